//! Prints the unsigned range of each function's integer arguments and result.

use std::error::Error;
use std::{env, fs};

use attributor_aa::{Analysis, Options};
use attributor_core::{Arena, Position, Program};
use attributor_ir::Module;

fn main() -> Result<(), Box<dyn Error>> {
    let path = env::args_os().nth(1).ok_or("usage: example-ranges FILE.ll")?;
    let module = Module::parse(fs::read(path)?)?;
    let arena = Arena::default();
    let program = Program::new(&module, &arena);
    let analysis = Analysis::new(&program, &Options::default());

    for (func, _) in module.bodies() {
        let report = |what: &str, position| {
            let range = analysis.range(position);
            if let Some((least, greatest)) = range.and_then(|range| range.unsigned_bounds()) {
                println!("{}: {what} is in {least}..={greatest}", module.function_name(func));
            }
        };
        for index in 0..module.function(func).parameters.len() as u32 {
            report(&format!("argument {index}"), Position::Argument(func, index));
        }
        report("the result", Position::Returned(func));
    }
    Ok(())
}
