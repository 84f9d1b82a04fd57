//! Walks a module of the `llvm-ir` crate, and prints the unsigned range of each integer result.

use std::env;
use std::error::Error;

use attributor_aa::{Analysis, Options};
use attributor_core::{Arena, Position, Program};
use attributor_ir::{Imported, Value};

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: example-from-llvm-ir FILE.ll")?;
    let module = llvm_ir::Module::from_ir_path(path)?;

    let imported = Imported::new(&module)?;
    let arena = Arena::default();
    let program = Program::new(&imported, &arena);
    let analysis = Analysis::new(&program, &Options::default());
    let bounds = |function: &str, name: &llvm_ir::Name| {
        let func = imported.find_function(function)?;
        let Value::Inst(inst) = imported.find_value(func, name)? else { return None };
        analysis.range(Position::Floating(func, inst))?.unsigned_bounds()
    };

    for function in &module.functions {
        let instructions = function.basic_blocks.iter().flat_map(|block| &block.instrs);
        for name in instructions.filter_map(llvm_ir::Instruction::try_get_result) {
            if let Some((least, greatest)) = bounds(&function.name, name) {
                println!("{}: {name} is in {least}..={greatest}", function.name);
            }
        }
    }
    Ok(())
}
