//! Many getters and setters.

use std::io::{Result, Write};

use super::text::{LINUX, OUT, entry};

const GETTER: &str = "declare i32 @omp_get_max_threads()";
const SETTER: &str = "declare void @omp_set_num_threads(i32)";

pub(super) fn diamonds(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{SETTER}\n{GETTER}\ndefine void @entry(i32 %x) {{")?;
    writeln!(out, "start:\n  call void @omp_set_num_threads(i32 4)\n  br label %d0")?;
    for i in 0..n {
        let next = i + 1;
        writeln!(out, "d{i}:\n  %c{i} = icmp eq i32 %x, {i}")?;
        writeln!(out, "  br i1 %c{i}, label %l{i}, label %r{i}")?;
        writeln!(out, "l{i}:\n  %g{i} = call i32 @omp_get_max_threads()")?;
        writeln!(out, "  store volatile i32 %g{i}, ptr @out\n  br label %d{next}")?;
        writeln!(out, "r{i}:\n  store volatile i32 0, ptr @out\n  br label %d{next}")?;
    }
    writeln!(out, "d{n}:\n  ret void\n}}")
}

/// Loop `i` has the header `h{i}` and the latch `l{i}`; `h0` and `l0` are outside every loop.
pub(super) fn loops(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{SETTER}\n{GETTER}")?;
    entry("ptr %again", "@f(i32 42, ptr %again)", out)?;
    writeln!(out, "define internal i32 @f(i32 %v0, ptr %again) {{")?;
    writeln!(out, "h0:\n  call void @omp_set_num_threads(i32 4)")?;
    for i in 1..=n {
        let outer = i - 1;
        writeln!(out, "  br label %h{i}\nh{i}:")?;
        writeln!(out, "  %v{i} = phi i32 [ %v{outer}, %h{outer} ], [ %v{n}, %l{i} ]")?;
    }
    writeln!(out, "  %g = call i32 @omp_get_max_threads()\n  store volatile i32 %g, ptr @out")?;
    writeln!(out, "  br label %l{n}")?;
    for i in (1..=n).rev() {
        writeln!(out, "l{i}:\n  %c{i} = load volatile i1, ptr %again")?;
        writeln!(out, "  br i1 %c{i}, label %h{i}, label %l{}", i - 1)?;
    }
    writeln!(out, "l0:\n  ret i32 %v{n}\n}}")
}

pub(super) fn keyed(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndeclare i32 @omp_get_team_size(i32)\ndefine void @entry() {{")?;
    for round in ["first", "second"] {
        for i in 0..n {
            writeln!(out, "  %{round}{i} = call i32 @omp_get_team_size(i32 {i})")?;
            writeln!(out, "  store volatile i32 %{round}{i}, ptr @out")?;
        }
    }
    writeln!(out, "  ret void\n}}")
}

pub(super) fn dispatch(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{GETTER}\ndeclare void @unknown()")?;
    writeln!(out, "define void @entry() {{\nstart:\n  br label %head")?;
    writeln!(out, "head:\n  %op = load volatile i32, ptr @out\n  switch i32 %op, label %done [")?;
    (0..n).try_for_each(|i| writeln!(out, "    i32 {i}, label %b{i}"))?;
    writeln!(out, "  ]")?;
    for i in 0..n {
        writeln!(out, "b{i}:\n  %g{i} = call i32 @omp_get_max_threads()")?;
        writeln!(out, "  store volatile i32 %g{i}, ptr @out")?;
        if i % 2 == 1 {
            writeln!(out, "  call void @unknown()")?;
        }
        writeln!(out, "  br label %head")?;
    }
    writeln!(out, "done:\n  ret void\n}}")
}

pub(super) fn continues(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{GETTER}\ndeclare void @sink(i32)")?;
    writeln!(out, "define void @entry() {{\nstart:\n  br label %d0")?;
    for i in 0..n {
        writeln!(out, "d{i}:\n  %c{i} = load volatile i1, ptr @out")?;
        writeln!(out, "  br i1 %c{i}, label %b{i}, label %d{}", i + 1)?;
        writeln!(out, "b{i}:\n  %g{i} = call i32 @omp_get_max_threads()")?;
        writeln!(out, "  call void @sink(i32 %g{i})\n  br label %d0")?;
    }
    writeln!(out, "d{n}:\n  ret void\n}}")
}

/// How many guards share a function. What one function gains by inlining is bounded.
const GUARDS_PER_FUNCTION: usize = 100;

/// The constructor and the destructor of a guard of the rounding mode, as C++ has them.
const GUARD: &str = "declare i32 @fegetround() nounwind
declare i32 @fesetround(i32) nounwind
define linkonce_odr void @enter(ptr %this, i32 %mode) inlinehint nounwind {
  %old = call i32 @fegetround()
  store i32 %old, ptr %this
  %status = call i32 @fesetround(i32 %mode)
  ret void
}
define linkonce_odr void @leave(ptr %this) inlinehint nounwind {
  %old = load i32, ptr %this
  %status = call i32 @fesetround(i32 %old)
  ret void
}";

/// Half of the guards are in `@entry`, and the others in functions of a usual size.
pub(super) fn guards(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{LINUX}\n{GUARD}")?;
    guarded_sums("entry", n.div_ceil(2), out)?;
    for first in (0..n / 2).step_by(GUARDS_PER_FUNCTION) {
        guarded_sums(&format!("f{first}"), GUARDS_PER_FUNCTION.min(n / 2 - first), out)?;
    }
    Ok(())
}

/// Every third guard is in a loop.
fn guarded_sums(name: &str, n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "define void @{name}(ptr %sum, double %limit) nounwind {{\nstart:")?;
    (0..n).try_for_each(|i| writeln!(out, "  %guard{i} = alloca i32"))?;
    for i in 0..n {
        let is_in_loop: bool = i % 3 == 2;
        if is_in_loop {
            writeln!(out, "  br label %loop{i}\nloop{i}:")?;
        }
        writeln!(out, "  call void @enter(ptr %guard{i}, i32 2048)")?;
        writeln!(out, "  %x{i} = load double, ptr %sum\n  %y{i} = fadd double %x{i}, 0.1")?;
        writeln!(out, "  store double %y{i}, ptr %sum\n  call void @leave(ptr %guard{i})")?;
        if is_in_loop {
            writeln!(out, "  %more{i} = fcmp olt double %y{i}, %limit")?;
            writeln!(out, "  br i1 %more{i}, label %loop{i}, label %after{i}\nafter{i}:")?;
        }
    }
    writeln!(out, "  ret void\n}}")
}
