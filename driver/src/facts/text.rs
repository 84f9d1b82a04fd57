//! The IR, with the facts in comments.

use std::io::{self, Write};

use attributor_core::{Journal, Position};
use attributor_ir::{Annotator, Block, Func, Inst};
use attributor_openmp::{IcvSemantics, icv_states, initial_values};

use super::Known;

pub(super) fn write(known: &Known<'_>, mut out: &mut dyn Write) -> io::Result<()> {
    known.module.write_annotated(&mut out, known)?;
    if !icv_states(known.module, IcvSemantics::Runtime).is_empty() {
        writeln!(out)?;
        initial_values().try_for_each(|line| writeln!(out, "; {line}"))?;
    }
    let mut work = Journal::default();
    known.analysis.count_work(&mut work);
    let count = |wanted: &str| {
        work.counters().find(|&(name, _)| name == wanted).map_or(0, |(_, count)| count)
    };
    let (made, saved) = (count("contexts"), count("contexts-saved-by-pathway"));
    writeln!(out, "\n; {made} call-site contexts; the argument pathway saved {saved} more")
}

impl Annotator for Known<'_> {
    fn function(&self, func: Func) -> Option<String> {
        let body = self.module.function(func).body()?;
        if !self.analysis.is_live(Position::Function(func)) {
            return Some("dead".to_owned());
        }
        let mut attributes: Vec<String> =
            self.attributes(Position::Function(func)).into_iter().map(String::from).collect();
        attributes.extend(self.memory(func));
        let mut lines: Vec<String> = Vec::new();
        lines.extend(
            (!attributes.is_empty()).then(|| format!("attributes: {}", attributes.join(" "))),
        );
        for index in 0..self.module.function(func).parameters.len() as u32 {
            let summary = self.value(Position::Argument(func, index)).summary();
            lines.extend(
                summary.map(|summary| format!("%{}: {summary}", self.argument_name(func, index))),
            );
        }
        lines.extend(
            self.value(Position::Returned(func))
                .summary()
                .map(|summary| format!("returns: {summary}")),
        );
        let pathway = self.pathway(func);
        lines.extend(
            (!pathway.is_empty()).then(|| format!("argument pathway: %{}", pathway.join(", %"))),
        );
        let primary = body.blocks().filter(|&block| self.threads(func, block) == "primary").count();
        lines.push(format!("{primary}/{} blocks thread 0 only", body.block_count()));
        Some(lines.join("\n"))
    }

    fn block(&self, func: Func, block: Block) -> Option<String> {
        Some(if self.is_block_live(func, block) {
            format!("live, threads: {}", self.threads(func, block))
        } else {
            "dead".to_owned()
        })
    }

    fn inst(&self, func: Func, inst: Inst) -> Option<String> {
        let facts = self.analysis.function(func)?;
        let data = facts.body().inst(inst);
        if !facts.is_live(inst) {
            return (facts.is_block_live(data.block) && !data.is_debug())
                .then(|| "dead".to_owned());
        }
        let mut parts: Vec<String> =
            self.value(Position::Floating(func, inst)).summary().into_iter().collect();
        parts.extend(self.tracker.state_at(&facts, inst));
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
