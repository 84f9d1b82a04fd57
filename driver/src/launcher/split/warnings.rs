//! Warnings that are true of the code that was built, at their places in the source.
//!
//! The back half knows which warnings are true, but has no source to point into. The undivided job
//! has the source, but warns of code that the optimizer has changed since: of a loop that can now be
//! vectorized, say. So its messages are shown as far as the halves confirm them.

use std::collections::HashMap;

use regex_lite::Regex;

/// What a back end adds to each warning of the assembler when it has no source.
const ECHO: &str = "cannot compile inline asm";

/// What a job has printed.
pub(super) struct Messages<'a> {
    blocks: Vec<Block<'a>>,
    ends_with_count: bool,
}

/// A warning with its notes and excerpts, or else some other text.
#[derive(Default)]
struct Block<'a> {
    lines: Vec<&'a [u8]>,
    warning: Option<Warning>,
}

struct Warning {
    /// `FILE:LINE:COLUMN`, if the back end took that from debug information.
    place: Option<String>,
    text: String,
    /// The part of the text that is the same with and without the source.
    gist: String,
}

impl<'a> Messages<'a> {
    pub(super) fn read(printed: &'a [u8]) -> Self {
        let pattern = |text| Regex::new(text).expect("the pattern is valid");
        let heading = pattern(concat!(
            r"^(?:\S.*?: ?)??warning: (?:<unknown>:0:0: |(?<place>.+?:\d+:\d+): )?",
            r"(?<text>(?<gist>.*?)(?: in (?:function )?'.*')?(?: \[[^ ]*-W.*\])?)$"
        ));
        let count = pattern(r"^\d+ warnings? generated\.$");

        let mut messages = Self { blocks: Vec::new(), ends_with_count: false };
        let mut block = Block::default();
        for line in printed.split_inclusive(|&byte| byte == b'\n') {
            let plain = anstream::adapter::strip_str(&String::from_utf8_lossy(line)).to_string();
            let plain = plain.trim_end();
            if count.is_match(plain) {
                messages.ends_with_count = true;
                continue;
            }
            let warning = heading.captures(plain).map(|parts| Warning {
                place: parts.name("place").map(|place| place.as_str().to_owned()),
                text: parts["text"].to_owned(),
                gist: parts["gist"].to_owned(),
            });
            let starts_block = warning.is_some() || plain.starts_with("In file included from ");
            if starts_block && block.warning.is_some() {
                messages.blocks.push(std::mem::take(&mut block));
            }
            block.lines.push(line);
            block.warning = block.warning.or(warning);
        }
        messages.blocks.push(block);
        messages
    }

    /// Whether each of these warnings is among those of the `halves`.
    pub(super) fn are_confirmed_by(&self, halves: &Self) -> bool {
        self.confirmed_gists(halves).len() == self.counts().len()
    }

    /// These messages, with the warnings of the `halves` in place of the unconfirmed ones.
    pub(super) fn corrected_by(&self, halves: &Self, source: &str) -> Vec<u8> {
        let confirmed = self.confirmed_gists(halves);
        let is_confirmed = |warning: &Warning| confirmed.contains(&&*warning.gist);
        let (mut text, mut count) = (Vec::new(), 0);
        for block in self.blocks.iter().filter(|it| it.warning.as_ref().is_none_or(is_confirmed)) {
            text.extend(block.lines.concat());
            count += usize::from(block.warning.is_some());
        }
        for warning in halves.warnings().filter(|it| !is_confirmed(it) && it.gist != ECHO) {
            let place = warning.place.as_deref().unwrap_or(source);
            text.extend(format!("{place}: warning: {}\n", warning.text).bytes());
            count += 1;
        }
        if halves.ends_with_count && count > 0 {
            let plural = if count == 1 { "" } else { "s" };
            text.extend(format!("{count} warning{plural} generated.\n").bytes());
        }
        text
    }

    /// If the halves have fewer warnings of one wording, there is no telling which are the true ones.
    fn confirmed_gists(&self, halves: &Self) -> Vec<&str> {
        let true_counts = halves.counts();
        let is_confirmed = |gist, count| true_counts.get(gist).is_some_and(|&it| it >= count);
        let counts = self.counts().into_iter();
        counts.filter(|&(gist, count)| is_confirmed(gist, count)).map(|(gist, _)| gist).collect()
    }

    fn counts(&self) -> HashMap<&str, usize> {
        let mut counts = HashMap::new();
        for warning in self.warnings() {
            *counts.entry(&*warning.gist).or_default() += 1;
        }
        counts
    }

    fn warnings(&self) -> impl Iterator<Item = &Warning> {
        self.blocks.iter().filter_map(|block| block.warning.as_ref())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const UNUSED: &str = "In file included from a.c:1:\na.h:1:5: warning: unused [-Wunused]\n  ^\n";

    #[test]
    fn a_warning_is_recognised_without_its_place() {
        let whole = b"a.c:2:6: warning: frame (99) in 'f()' [-Wframe]\n1 warning generated.\n";
        let halves = b"warning: <unknown>:0:0: frame (99) in function '_Z1fv' [-Wframe]\n";
        assert!(Messages::read(whole).are_confirmed_by(&Messages::read(halves)));
    }

    #[test]
    fn only_unconfirmed_warnings_are_replaced() {
        let slow = "a.c:3:6: warning: slow loop [-Wpass]\n  ^\n";
        let whole = format!("{slow}{UNUSED}{slow}3 warnings generated.\n");
        let halves =
            format!("{UNUSED}warning: a.c:9:3: slow loop [-Wpass]\n1 warning generated.\n");
        let (whole, halves) = (Messages::read(whole.as_bytes()), Messages::read(halves.as_bytes()));
        assert!(!whole.are_confirmed_by(&halves));
        assert_eq!(
            String::from_utf8(whole.corrected_by(&halves, "a.c")).unwrap(),
            format!("{UNUSED}a.c:9:3: warning: slow loop [-Wpass]\n2 warnings generated.\n")
        );
    }
}
