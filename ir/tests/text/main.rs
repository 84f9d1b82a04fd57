//! Reading and writing text.

mod edited;
mod errors;
mod facts;
mod generated;
mod layout;
mod metadata;
mod round_trip;
mod threads;
mod unfamiliar;

use attributor_ir::{Func, Inst, Module, Printing};

/// Every kind of entity, instruction and constant of LLVM 22, laid out as the writer does.
const ALL_SYNTAX: &str = include_str!("samples/all_syntax.ll");
/// What LLVM 14 has and later versions dropped.
const TYPED_POINTERS: &str = include_str!("samples/typed_pointers.ll");

#[track_caller]
fn parse(text: &str) -> Module {
    match Module::parse(text) {
        Ok(module) => module,
        Err(error) => panic!("{error}\n{}", error.source_line),
    }
}

fn print(module: &Module, printing: Printing) -> String {
    String::from_utf8(module.to_bytes(printing)).unwrap()
}

fn function(module: &Module, name: &str) -> Func {
    module.find_function(name).unwrap()
}

fn insts(module: &Module, func: Func) -> Vec<Inst> {
    module.function(func).body().unwrap().insts().collect()
}

/// Whether something that the model cannot see may use the internal global `name`.
fn escapes(module: &Module, name: &str) -> bool {
    module.is_visible_outside(module.find_global(name).unwrap())
}
