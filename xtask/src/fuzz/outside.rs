//! Programs from other people's generators, and the way from source code to IR.

use anyhow::Result;

use super::case::Case;
use super::dice::Dice;
use crate::llvm::CURRENT;
use crate::native::UNOPTIMIZED_IR;
use crate::process::{Run, tool};

/// A case that holds `source` and its IR. `dice` decide on debug information and on SROA.
pub(super) fn front_end(source: String, flags: &[&str], dice: &Dice) -> Result<Case> {
    let flags = dice.percent(20).then_some("-g").into_iter().chain(flags.iter().copied());
    let cflags: Vec<String> = flags.map(str::to_owned).collect();
    let mut clang = CURRENT.tool("clang");
    clang.args(UNOPTIMIZED_IR).args(&cflags);
    let mut ir = clang.args(["-w", "-", "-o", "-"]).succeed_with_input(source.as_bytes())?.stdout;
    if dice.percent(50) {
        ir = CURRENT.run_passes("sroa", &ir)?;
    }
    Ok(Case { ir: String::from_utf8(ir)?, source, cflags, ..Case::default() })
}

/// Settings of the optimizer under which any program must stay correct. Most programs get none.
pub(super) fn tuning(dice: &Dice) -> Vec<String> {
    let flags = [
        dice.maybe(12, "--shallow-wrappers"),
        dice.maybe(8, dice.pick(&["--context-depth=0", "--context-depth=30"])),
        dice.maybe(8, dice.pick(&["--max-potential-values=1", "--max-potential-values=3"])),
    ];
    flags.into_iter().filter(|flag| !flag.is_empty()).map(str::to_owned).collect()
}

pub(super) fn csmith(seed: u64) -> Result<Case> {
    let dice = Dice::new(seed);
    // Csmith writes a file into the folder in which it runs.
    let scratch = tempfile::tempdir()?;
    let mut csmith = tool("csmith");
    csmith.current_dir(&scratch).args(["--concise", "--no-argc", "--seed", &seed.to_string()]);
    csmith.args(["--max-funcs", dice.pick(&["2", "4", "6"]), "--max-array-dim", "2"]);
    csmith.args(["--max-block-depth", dice.pick(&["2", "3", "4"])]);
    // Each feature that is left out makes more of the rest foldable.
    for feature in ["--no-volatiles", "--no-pointers", "--no-arrays", "--no-structs"] {
        csmith.args(dice.percent(35).then_some(feature));
    }
    let source = csmith.text()?;
    let flags = ["-x", "c", "-I/usr/include/csmith", "-Dmain=fz_main"];
    let compiled = front_end(source, &flags, &dice)?;
    Ok(Case {
        name: format!("csmith-{seed}"),
        flags: tuning(&dice),
        environments: vec!["INPUT=1".to_owned()],
        ..compiled
    })
}

/// A function from llvm-stress. It is full of undefined behaviour, so it is never run.
pub(super) fn stress(seed: u64) -> Result<Case> {
    let dice = Dice::new(seed);
    let mut stress = CURRENT.tool("llvm-stress");
    stress.arg(format!("--seed={}", seed as u32)).arg(format!("--size={}", dice.within(20..=400)));
    let mut ir = stress.text()?.replace(&format!("@autogen_SD{}", seed as u32), "@fz_stress");
    if dice.percent(60) {
        // A known caller gives the arguments values.
        ir = ir.replace("define void", "define internal void");
        ir += &format!(
            "define void @fz_main(ptr %p) {{\n  %slot = alloca [64 x i64]\n  \
             call void @fz_stress(ptr %slot, ptr %p, ptr {}, i32 {}, i64 {}, i8 {})\n  ret void\n}}\n",
            dice.pick(&["%slot", "%p", "null"]),
            dice.within(-2..=2),
            dice.pick(&["0", "-1", "undef", "64"]),
            dice.pick(&["1", "-128", "poison"]),
        );
    }
    Ok(Case { name: format!("stress-{seed}"), ir, flags: tuning(&dice), ..Case::default() })
}
