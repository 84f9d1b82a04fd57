//! A generator of IR programs that end, are deterministic and have no undefined behaviour.
//!
//! These rules make that so:
//!
//! - Every value in a [`Builder`]'s scope is neither undef nor poison. One that may be is made,
//!   passed around and disarmed within one step of `poison.rs`.
//! - Memory is initialized before its address enters the scope, and accessed only in bounds.
//! - Loops count to a bound. A function calls only later ones, except in one run of neighbours,
//!   which pass each other a depth that falls.
//!
//! Constants are small and comparisons aim at the bounds of values, so that many facts can be
//! deduced and a fact that is off by one shows.

mod builder;
mod calls;
mod control;
mod floats;
mod heap;
mod integers;
mod memory;
mod plan;
mod poison;
mod records;

use std::fmt::Write;

use super::Size;
use super::case::Case;
use super::dice::Dice;
use super::outside::tuning;
use builder::Builder;
use plan::{File, Linkage, Plan};

/// What both files start with. `harness.cpp` defines the first three functions.
const PRELUDE: &str = r#"target datalayout = "e-i64:64-i128:128-n8:16:32:64-S128"

declare void @observe(i64) nounwind
declare i64 @conceal(i64) nounwind willreturn memory(none)
declare void @throw_if(i32)
declare void @exit(i32) noreturn nounwind
declare noalias ptr @malloc(i64) nounwind
declare noalias ptr @calloc(i64, i64) nounwind
declare noalias ptr @aligned_alloc(i64, i64) nounwind
declare void @free(ptr) nounwind
declare nonnull ptr @_Znwm(i64) nobuiltin
declare void @_ZdlPv(ptr) nobuiltin nounwind
declare i32 @__gxx_personality_v0(...)
declare ptr @__cxa_begin_catch(ptr)
declare void @__cxa_end_catch()
"#;

pub(super) fn generate(seed: u64, size: Size) -> Case {
    let dice = Dice::new(seed);
    let plan = Plan::new(&dice, size);
    let (mut seen, mut other) = (Module::new(&plan, File::Seen), Module::new(&plan, File::Other));

    // Callees come first, so that a caller knows what a call costs.
    let mut costs = vec![0; plan.functions.len()];
    for (index, function) in plan.functions.iter().enumerate().rev() {
        let mut body = |module: &mut Module| {
            let body = Builder::new(&dice, &plan, index, &costs, module.file).finish();
            costs[index] = costs[index].max(body.cost);
            body
        };
        match function.linkage {
            Linkage::Elsewhere => {
                seen.line(format!("declare {}", function.header()));
                let body = body(&mut other);
                other.define("", &function.header(), &body);
            }
            Linkage::Overridden(keyword) => {
                let (loser, winner) = (body(&mut seen), body(&mut other));
                seen.define(keyword, &function.header(), &loser);
                other.define("", &function.header(), &winner);
            }
            Linkage::Duplicated(keyword) => {
                let body = body(&mut other);
                seen.define(keyword, &function.header(), &body);
                other.define("weak_odr", &function.header(), &body);
            }
            Linkage::Local(keyword) | Linkage::Exported(keyword) => {
                let body = body(&mut seen);
                seen.define(keyword, &function.header(), &body);
                if function.linkage.is_shared() {
                    other.line(format!("declare {}", function.header()));
                }
            }
        }
        if function.has_alias {
            seen.line(format!("{0}.alias = internal alias i8, ptr {0}", function.name));
        }
    }

    let mut flags = tuning(&dice);
    if plan.is_whole_program {
        flags.extend(["--whole-program", "--export=fz_main"].map(str::to_owned));
    }
    Case {
        name: size.name("ir", seed),
        ir: seen.text,
        other: if plan.is_whole_program { String::new() } else { other.text },
        flags,
        passes_poison: plan.passes_poison,
        environments: [0, 1, dice.within(2..=9), -dice.within(1..=300)]
            .map(|input| format!("INPUT={input}"))
            .to_vec(),
        ..Case::default()
    }
}

/// The text of one file.
struct Module {
    file: File,
    text: String,
    declarations: Vec<String>,
}

impl Module {
    fn new(plan: &Plan, file: File) -> Self {
        let mut module = Self { file, text: PRELUDE.to_owned(), declarations: Vec::new() };
        for global in &plan.globals {
            module.line(if file == File::Seen { &global.seen } else { &global.other });
        }
        module
    }

    fn line(&mut self, line: impl AsRef<str>) {
        writeln!(self.text, "{}", line.as_ref()).expect("a string takes any text");
    }

    fn define(&mut self, linkage: &str, header: &str, body: &builder::Body) {
        self.line(format!("\ndefine {linkage} {header} {}", body.text));
        for declaration in &body.declarations {
            if !self.declarations.contains(declaration) {
                self.line(declaration);
                self.declarations.push(declaration.clone());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_seed_alone_decides_the_program() {
        for seed in 0..50 {
            assert_eq!(generate(seed, Size::Any).ir, generate(seed, Size::Any).ir);
            assert_ne!(generate(seed, Size::Any).ir, generate(seed + 1, Size::Any).ir);
        }
    }
}
