//! Each function's control flow for Graphviz. Dead code is grey, and code for one thread is coloured.

use std::io::{self, Write};

use attributor_core::Subject;
use attributor_ir::Annotator;

use super::Known;

pub(super) fn write(known: &Known<'_>, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "digraph module {{\n  node [shape=box, fontname=monospace];")?;
    for (func, body) in known.module.bodies() {
        let node = |block: attributor_ir::Block| format!("f{}b{}", func.index(), block.index());
        writeln!(out, "  subgraph cluster_{} {{", func.index())?;
        writeln!(out, "    label=\"{}\";", escape(&known.module.function_name(func)))?;
        for block in body.blocks() {
            let mut label = escape(&format!(
                "{}: ; {}",
                known.block_name(func, block),
                known.block(func, block).unwrap_or_default()
            ));
            for inst in body.block_insts(block).filter(|&inst| !body.inst(inst).is_debug()) {
                let comment =
                    known.inst(func, inst).map(|facts| format!(" ; {facts}")).unwrap_or_default();
                label += &format!(
                    "\\l  {}",
                    escape(&(known.module.display_inst(func, inst) + &comment))
                );
            }
            let style = match known.threads(func, block) {
                _ if !known.is_block_live(func, block) => {
                    ", style=dashed, color=gray, fontcolor=gray"
                }
                "primary" => ", style=filled, fillcolor=lightblue",
                "one" => ", style=filled, fillcolor=lightyellow",
                _ => "",
            };
            writeln!(out, "    {} [label=\"{label}\\l\"{style}];", node(block))?;
            for (index, &next) in body.successors(block).iter().enumerate() {
                let is_dead = known.about(Subject::Edge(func, block, index)).is_dead;
                let style = if is_dead { " [style=dashed, color=gray]" } else { "" };
                writeln!(out, "    {} -> {}{style};", node(block), node(next))?;
            }
        }
        writeln!(out, "  }}")?;
    }
    writeln!(out, "}}")
}

/// Makes `text` stay text inside a quoted label.
fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in text.chars() {
        match character {
            '"' | '\\' => escaped.extend(['\\', character]),
            '&' => escaped += "&amp;",
            '\n' => escaped += "\\l",
            _ if character.is_control() => escaped += &format!("\\\\{:02X}", u32::from(character)),
            _ => escaped.push(character),
        }
    }
    escaped
}
