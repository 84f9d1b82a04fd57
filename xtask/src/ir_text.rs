//! Just enough reading of IR in LLVM's layout to judge an output.
//!
//! This does not use the project's reader: a judge should not share its bugs.

use std::collections::HashMap;

/// A function definition.
pub(crate) struct Definition<'a> {
    pub(crate) name: &'a str,
    /// The line that starts with `define`.
    pub(crate) header: &'a str,
    body: &'a str,
}

impl<'a> Definition<'a> {
    /// The first line of each instruction, without its indentation.
    pub(crate) fn instructions(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        // The rest are continuation lines, ends of switches, debug records and comments.
        self.body
            .lines()
            .filter_map(|line| line.strip_prefix("  "))
            .filter(|line| !line.is_empty() && !line.starts_with([' ', ']', '#', ';']))
    }
}

pub(crate) fn definitions(ir: &str) -> impl Iterator<Item = Definition<'_>> {
    let starts = ir.match_indices("define ").map(|(start, _)| start);
    starts.filter(|&start| start == 0 || ir[..start].ends_with('\n')).filter_map(|start| {
        let (text, _) = ir[start..].split_once("\n}")?;
        let (header, body) = text.split_once('\n')?;
        let (_, symbol) = header.split_once('@')?;
        let (name, _) = match symbol.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => symbol.split_once('(')?,
        };
        Some(Definition { name, header, body })
    })
}

/// The text of each group of attributes, by its name such as `#0`.
pub(crate) fn attribute_groups(ir: &str) -> HashMap<&str, &str> {
    ir.lines().filter_map(|line| line.strip_prefix("attributes ")?.split_once(" = ")).collect()
}

/// The number of direct calls and invokes of `function`.
pub(crate) fn count_calls(ir: &str, function: &str) -> usize {
    let callee = format!("@{function}(");
    let is_call = |line: &&str| {
        line.split_once(&callee).is_some_and(|(before, _)| {
            !before.contains([';', '@'])
                && before.split_whitespace().any(|word| matches!(word, "call" | "invoke"))
        })
    };
    ir.lines().filter(is_call).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    const MODULE: &str = "; call void @g()\ndeclare void @g()\n\
        define void @\"a(b\"(i32 %x) {\nstart:\n  tail call void @g()\n    #dbg_value()\n  \
        switch i32 %x, label %end [\n    i32 0, label %end\n  ]\nend:\n  ret void\n}\n";

    #[test]
    fn each_instruction_counts_once() {
        let found: Vec<_> =
            definitions(MODULE).map(|f| (f.name, f.instructions().count())).collect();
        assert_eq!(found, [("a(b", 3)]);
    }

    #[test]
    fn comments_and_declarations_are_not_calls() {
        assert_eq!(count_calls(MODULE, "g"), 1);
    }
}
