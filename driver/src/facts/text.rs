//! The IR, with the facts in comments.

use std::io::{self, Write};

use attributor_core::{Position, Subject};
use attributor_ir::{Annotator, Block, Func, Inst};

use super::Known;

pub(super) fn write(known: &Known<'_>, mut out: &mut dyn Write) -> io::Result<()> {
    known.module.write_annotated(&mut out, known)?;
    for note in known.about(Subject::Module).notes {
        writeln!(out)?;
        note.lines().try_for_each(|line| writeln!(out, "; {line}"))?;
    }
    Ok(())
}

impl Annotator for Known<'_> {
    fn function(&self, func: Func) -> Option<String> {
        let body = self.module.function(func).body()?;
        let claims = self.at(Position::Function(func));
        if claims.is_dead {
            return Some("dead".to_owned());
        }
        let mut lines: Vec<String> = claims.notes;
        if !claims.attributes.is_empty() {
            lines.insert(0, format!("attributes: {}", claims.attributes.join(" ")));
        }
        for index in 0..self.module.function(func).parameters.len() as u32 {
            if let Some(summary) = self.value(Position::Argument(func, index)).summary() {
                lines.push(format!("%{}: {summary}", self.argument_name(func, index)));
            }
        }
        if let Some(summary) = self.value(Position::Returned(func)).summary() {
            lines.push(format!("returns: {summary}"));
        }
        let pathway = self.pathway(func);
        if !pathway.is_empty() {
            lines.push(format!("argument pathway: %{}", pathway.join(", %")));
        }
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
        let data = self.module.function(func).body()?.inst(inst);
        let position = Position::Floating(func, inst);
        let claims = self.at(position);
        if claims.is_dead {
            // A dead block says so once, at its top.
            let is_news = self.is_block_live(func, data.block) && !data.is_debug();
            return is_news.then(|| "dead".to_owned());
        }
        let mut parts: Vec<String> = self.value(position).summary().into_iter().collect();
        parts.extend(claims.notes);
        (!parts.is_empty()).then(|| parts.join("; "))
    }
}
