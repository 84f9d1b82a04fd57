//! Which remarks plain `--remarks` shows.
//!
//! The instances of a template and the private copies of a function repeat each other's remarks,
//! often in other words. So one function speaks for each place and topic: the one where it is in
//! the deepest loop, or else the first. All that this function says there is kept, since one
//! construct can have several things wrong with it.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;
use std::mem;

use attributor_core::Remark;

use super::names;

/// What a remark is compared by.
pub(crate) struct Likeness<Subject, Speaker, Statement> {
    /// Its place and topic.
    pub(crate) subject: Subject,
    /// The function that it is in.
    pub(crate) speaker: Speaker,
    /// What tells it from others of the same subject and speaker.
    pub(crate) statement: Statement,
    pub(crate) loop_depth: Option<u32>,
}

/// `items` without their repeats, in order.
pub(crate) fn once_for_each_place<'a, T, A: Eq + Hash, B: Eq, C: Eq + Hash>(
    items: impl IntoIterator<Item = &'a T>,
    likeness: impl Fn(&'a T) -> Likeness<A, B, C>,
) -> Vec<&'a T> {
    let items: Vec<(&T, Likeness<A, B, C>)> =
        items.into_iter().map(|item| (item, likeness(item))).collect();
    let mut deepest: HashMap<&A, &Likeness<A, B, C>> = HashMap::new();
    let mut chosen: HashMap<(&A, &C), usize> = HashMap::new();
    for (_, it) in &items {
        let best = deepest.entry(&it.subject).or_insert(it);
        if it.loop_depth > best.loop_depth {
            *best = it;
        }
    }
    for (index, (_, it)) in items.iter().enumerate() {
        if it.speaker == deepest[&it.subject].speaker {
            let best = chosen.entry((&it.subject, &it.statement)).or_insert(index);
            if it.loop_depth > items[*best].1.loop_depth {
                *best = index;
            }
        }
    }
    let chosen: HashSet<usize> = chosen.into_values().collect();
    (0..items.len()).filter(|index| chosen.contains(index)).map(|index| items[index].0).collect()
}

#[derive(PartialEq, Eq, Hash)]
enum Place<'a> {
    Source {
        directory: &'a str,
        file: &'a str,
        line: u32,
        column: u32,
    },
    /// Without debug information, the function is all that instances have in common.
    Family(String),
}

/// The remarks that are not routine, once for each place.
pub(crate) fn important(remarks: &[Remark]) -> Vec<&Remark> {
    once_for_each_place(remarks.iter().filter(|remark| !remark.topic.is_routine), |remark| {
        let Remark { kind, topic, location, message, .. } = remark;
        let (place, ir_line) = match location.source.as_ref().filter(|source| source.line > 0) {
            Some(it) => {
                let (directory, file) = (&it.directory, &it.file);
                (Place::Source { directory, file, line: it.line, column: it.column }, None)
            }
            None => (Place::Family(names::family(&location.function)), location.ir_line),
        };
        Likeness {
            subject: (place, mem::discriminant(kind), topic.pass, topic.name),
            speaker: &location.function,
            statement: (ir_line, message),
            loop_depth: remark.loop_depth,
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deepest_function_speaks_for_a_place() {
        let items = [
            (1, "f<int>", "x stays", 0),
            (1, "f<long>", "y stays", 1),
            (1, "f<long>", "y stays", 2),
            (1, "f<long>", "z stays", 2),
            (2, "f<int>", "x stays", 0),
            (2, "f<long>", "y stays", 0),
        ];
        let kept = once_for_each_place(&items, |&(subject, speaker, statement, depth)| Likeness {
            subject,
            speaker,
            statement,
            loop_depth: Some(depth),
        });
        assert_eq!(kept, [&items[2], &items[3], &items[4]]);
    }
}
