//! What is known about a module, for people and for tools.

mod dot;
mod json;
mod text;

use std::io::{self, Write};
use std::sync::Arc;

use attributor_aa::internals::write_value_graphs;
use attributor_core::{Arena, Budget, Claims, Facts, Journal, Position, Schedule, Subject};
use attributor_ir::{Block, Func, Module, Name};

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
    /// The value graph of each function with its facts, for people who work on the analyses.
    Graph,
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
        let arena = Arena::default();
        let budget = Arc::new(Budget::new(self.budget));
        let facts = Facts::new(module, &arena, self.settings()).with_budget(budget.clone());
        let known = Known { module, facts, schedule: self.schedule() };
        match format {
            FactsFormat::Text => text::write(&known, out)?,
            FactsFormat::Json => json::write(&known, out)?,
            FactsFormat::Dot => dot::write(&known, out)?,
            FactsFormat::Graph => write_value_graphs(&known.facts, out)?,
        }
        budget.count(journal);
        Ok(())
    }
}

/// What the passes claim, in the words that every format uses.
struct Known<'a> {
    module: &'a Module,
    facts: Facts<'a>,
    schedule: Schedule,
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
    attributes: Vec<String>,
}

impl ValueFacts {
    /// `None` if nothing is known.
    fn summary(&self) -> Option<String> {
        let mut parts: Vec<String> = Vec::new();
        parts.extend(self.equals.iter().map(|other| format!("equals {other}")));
        parts.extend(self.set.iter().map(|set| format!("set {set}")));
        parts.extend(self.range.iter().map(|range| format!("range {range}")));
        if self.undef {
            parts.push("or undef".to_owned());
        }
        parts.extend(self.attributes.iter().cloned());
        (!parts.is_empty()).then(|| parts.join(" "))
    }
}

impl Known<'_> {
    fn about(&self, subject: Subject) -> Claims {
        self.schedule.claims(&self.facts, subject)
    }

    fn at(&self, position: Position) -> Claims {
        self.about(Subject::At(position))
    }

    fn value(&self, position: Position) -> ValueFacts {
        let Claims { equals, set, range, may_be_undef, attributes, .. } = self.at(position);
        ValueFacts { equals, set, range, undef: may_be_undef, attributes }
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
        let indices = self.at(Position::Function(func)).pathway;
        indices.into_iter().map(|index| self.argument_name(func, index)).collect()
    }

    fn is_block_live(&self, func: Func, block: Block) -> bool {
        !self.about(Subject::Block(func, block)).is_dead
    }

    fn threads(&self, func: Func, block: Block) -> &'static str {
        self.about(Subject::Block(func, block)).threads.unwrap_or("any")
    }
}
