//! What is known about a module, for people and for tools.

mod dot;
mod json;
mod text;

use std::io::{self, Write};

use attributor_aa::{Analysis, Effects, Trust};
use attributor_core::{Journal, Position};
use attributor_ir::{Block, Func, Module, Name, Operand, Value};
use attributor_openmp::{Domain, Domains, Tracker};

use crate::Pipeline;

/// How [`Pipeline::facts`] prints.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FactsFormat {
    /// For people.
    #[default]
    Text,
    /// For tools.
    Json,
    /// For Graphviz.
    Dot,
}

impl Pipeline {
    /// Prints what is known about `module`, and changes nothing.
    pub fn facts(
        &self,
        module: &Module,
        format: FactsFormat,
        out: &mut dyn Write,
        journal: &mut Journal,
    ) -> io::Result<()> {
        self.with_descriptions(module, self.icv_semantics, |module, descriptions| {
            self.with_analysis(module, descriptions, Trust::ExactBodies, |analysis, tracker| {
                analysis.count_work(journal);
                let (effects, domains) = (Effects::new(analysis), Domains::new(analysis, tracker));
                let known = Known { module, analysis, tracker, effects, domains };
                match format {
                    FactsFormat::Text => text::write(&known, out),
                    FactsFormat::Json => json::write(&known, out),
                    FactsFormat::Dot => dot::write(&known, out),
                }
            })
        })
    }
}

/// All the results, in the words that every format uses.
struct Known<'a> {
    module: &'a Module,
    analysis: &'a Analysis<'a>,
    tracker: &'a Tracker<'a>,
    effects: Effects<'a>,
    domains: Domains,
}

/// What is known about one value. Numbers are text, since they may have 128 bits.
#[derive(Default, serde::Serialize)]
struct ValueFacts {
    #[serde(skip_serializing_if = "Option::is_none")]
    equals: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    set: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    range: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    undef: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    attributes: Vec<&'static str>,
}

impl ValueFacts {
    /// `None` if nothing is known.
    fn summary(&self) -> Option<String> {
        let mut parts: Vec<String> = Vec::new();
        parts.extend(self.equals.iter().map(|other| format!("equals {other}")));
        parts.extend(self.set.iter().map(|set| format!("set {set}")));
        parts.extend(self.range.iter().map(|range| format!("range {range}")));
        parts.extend(self.undef.then(|| "or undef".to_owned()));
        parts.extend(self.attributes.iter().map(|&keyword| keyword.to_owned()));
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}

impl Known<'_> {
    fn value(&self, position: Position) -> ValueFacts {
        let (analysis, Some(func)) = (self.analysis, position.function()) else {
            return ValueFacts::default();
        };
        if !analysis.is_live(position) {
            return ValueFacts::default();
        }
        let range = analysis.range(position).filter(|range| !range.is_full() && !range.is_empty());
        let equals = analysis.simplified(position).and_then(|operand| match operand {
            Operand::Value(Value::Arg(index)) => {
                Some(format!("%{}", self.argument_name(func, index)))
            }
            Operand::Value(Value::Const(constant)) => Some(self.module.display_constant(constant)),
            Operand::Null(_) => Some("null".to_owned()),
            _ => None,
        });
        let mut attributes = self.attributes(position);
        attributes.retain(|&keyword| keyword != "range");
        if analysis.is_non_null(position) && !attributes.contains(&"nonnull") {
            attributes.push("nonnull");
        }
        ValueFacts {
            equals,
            set: range.and(analysis.potential_values(position)).map(|set| set.to_string()),
            range: range.map(|range| range.to_string()),
            undef: range.is_some() && analysis.includes_undef(position),
            attributes,
        }
    }

    fn attributes(&self, position: Position) -> Vec<&'static str> {
        self.effects.attributes(position).keywords().collect()
    }

    fn name(&self, name: Option<Name>, index: usize) -> String {
        name.map_or_else(|| index.to_string(), |name| self.module.display_name(name).into_owned())
    }

    fn argument_name(&self, func: Func, index: u32) -> String {
        self.name(self.module.function(func).parameters[index as usize].name, index as usize)
    }

    fn block_name(&self, func: Func, block: Block) -> String {
        self.name(
            self.module.function(func).body().and_then(|body| body.block_name(block)),
            block.index(),
        )
    }

    fn pathway(&self, func: Func) -> Vec<String> {
        self.analysis
            .argument_pathway(func)
            .into_iter()
            .map(|index| self.argument_name(func, index))
            .collect()
    }

    fn is_block_live(&self, func: Func, block: Block) -> bool {
        let facts = self.analysis.function(func);
        facts.map_or_else(
            || self.analysis.is_live(Position::Function(func)),
            |facts| facts.is_block_live(block),
        )
    }

    fn threads(&self, func: Func, block: Block) -> &'static str {
        match self.domains.of(func, block) {
            Domain::Primary => "primary",
            Domain::One => "one",
            _ => "any",
        }
    }

    /// The `memory(...)` that holds for `func`, unless it says nothing.
    fn memory(&self, func: Func) -> Option<String> {
        use attributor_ir::MemoryEffects as Memory;
        let effects = self.effects.function(func).memory();
        let access = |location: Memory| match (
            effects.intersects(location & Memory::READ),
            effects.intersects(location & Memory::WRITE),
        ) {
            (true, true) => "readwrite",
            (true, false) => "read",
            (false, true) => "write",
            (false, false) => "none",
        };
        let mut text = format!("memory({}", access(Memory::OTHER));
        for (name, location) in
            [("argmem", Memory::ARGUMENT), ("inaccessiblemem", Memory::INACCESSIBLE)]
        {
            if access(location) != access(Memory::OTHER) {
                text += &format!(", {name}: {}", access(location));
            }
        }
        (!effects.is_all()).then(|| text + ")")
    }
}
