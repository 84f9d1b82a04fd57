//! The facts as JSON. Keys are only ever added.

use std::io::{self, Write};

use attributor_core::Position;
use attributor_ir::{Block, Body, Func, Type};
use serde::Serialize;

use super::{Known, ValueFacts};

#[derive(Serialize)]
struct Document {
    version: u32,
    functions: Vec<Function>,
}

#[derive(Serialize)]
struct Function {
    name: String,
    live: bool,
    attributes: Vec<String>,
    arguments: Vec<Named>,
    returns: ValueFacts,
    pathway: Vec<String>,
    blocks: Vec<BlockFacts>,
}

#[derive(Serialize)]
struct BlockFacts {
    name: String,
    live: bool,
    threads: &'static str,
    /// Only those about which something is known.
    values: Vec<Named>,
}

#[derive(Serialize)]
struct Named {
    name: String,
    #[serde(flatten)]
    facts: ValueFacts,
}

pub(super) fn write(known: &Known<'_>, out: &mut dyn Write) -> io::Result<()> {
    let functions = known.module.bodies().map(|(func, body)| function(known, func, body)).collect();
    serde_json::to_writer_pretty(&mut *out, &Document { version: 1, functions })?;
    writeln!(out)
}

fn function(known: &Known<'_>, func: Func, body: &Body) -> Function {
    let argument = |index: u32| Named {
        name: known.argument_name(func, index),
        facts: known.value(Position::Argument(func, index)),
    };
    let claims = known.at(Position::Function(func));
    Function {
        name: known.module.function_name(func).into_owned(),
        live: !claims.is_dead,
        attributes: claims.attributes,
        arguments: (0..known.module.function(func).parameters.len() as u32).map(argument).collect(),
        returns: known.value(Position::Returned(func)),
        pathway: known.pathway(func),
        blocks: body.blocks().map(|each| block(known, func, body, each)).collect(),
    }
}

fn block(known: &Known<'_>, func: Func, body: &Body, block: Block) -> BlockFacts {
    let results = body.block_insts(block).filter(|&inst| body.inst(inst).ty != Type::VOID);
    let values = results.map(|inst| Named {
        name: known.name(body.inst(inst).name, inst.index()),
        facts: known.value(Position::Floating(func, inst)),
    });
    BlockFacts {
        name: known.block_name(func, block),
        live: known.is_block_live(func, block),
        threads: known.threads(func, block),
        values: values.filter(|value| value.facts.summary().is_some()).collect(),
    }
}
