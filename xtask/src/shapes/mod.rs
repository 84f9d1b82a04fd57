//! Modules that grow in one direction, each with a result that a complete analysis finds.

use std::fmt;
use std::io::{Result, Write};

use clap::ValueEnum;

use crate::ir_text::{count_calls, definitions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Shape {
    /// 42 goes down N internal calls and back up: @entry returns 42
    Chain,
    /// Each link of the chain also has a side effect and adds 1: @entry returns 42 + N
    Chainext,
    /// One setter, then N diamonds with a getter each: every getter is 4
    Diamonds,
    /// N mutually recursive functions pass 42 around: @entry returns 42
    Scc,
    /// An N-way switch feeds a phi of N equal values: @entry returns 42
    Switch,
    /// N dependent adds start from a constant argument: @entry returns 42 + N
    Defuse,
    /// N calls pass 42 to one function: every call returns 43
    Callsites,
    /// N nested loops carry 42, with a getter in the innermost: it is 4, and @entry returns 42
    Loops,
    /// N keys of one getter are each read twice: at most N calls are left
    Keyed,
    /// N calls pass N different constants to one function: every result is below 8
    Contexts,
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.to_possible_value().expect("no shape is hidden").get_name())
    }
}

impl Shape {
    /// Writes the module of size `n`, which is at least 1.
    pub(crate) fn write(self, n: usize, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Chain => chain(n, "", "%x", out),
            Self::Chainext => {
                chain(n, "  call void @sink(i32 %x)\n  %y = add i32 %x, 1\n", "%y", out)
            }
            Self::Diamonds => diamonds(n, out),
            Self::Scc => scc(n, out),
            Self::Switch => switch(n, out),
            Self::Defuse => defuse(n, out),
            Self::Callsites => call_sites(n, out),
            Self::Loops => loops(n, out),
            Self::Keyed => keyed(n, out),
            Self::Contexts => contexts(n, out),
        }?;
        // LLVM's openmp-opt skips a module without this flag, which would make comparisons unfair.
        writeln!(out, "!llvm.module.flags = !{{!0}}\n!0 = !{{i32 7, !\"openmp\", i32 51}}")
    }

    /// The optimizer's flags for this shape. Only an opt-in folds a set thread count.
    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Diamonds | Self::Loops => &["--icv-semantics=runtime"],
            _ => &[],
        }
    }

    /// Whether `ir`, the optimized module of size `n`, shows the shape's result.
    pub(crate) fn result_is_found(self, n: usize, ir: &str) -> bool {
        let stores = |value: &str| ir.matches(&format!("store volatile {value},")).count();
        match self {
            Self::Chain | Self::Scc | Self::Switch => entry_returns(ir, 42),
            Self::Chainext | Self::Defuse => entry_returns(ir, 42 + n),
            Self::Diamonds => stores("i32 4") == n,
            Self::Callsites => stores("i32 43") == n,
            Self::Loops => stores("i32 4") == 1 && entry_returns(ir, 42),
            Self::Keyed => count_calls(ir, "omp_get_team_size") <= n,
            Self::Contexts => stores("i1 true") == n,
        }
    }
}

fn entry_returns(ir: &str, value: usize) -> bool {
    let wanted = format!("ret i32 {value}");
    let entry = definitions(ir).find(|function| function.name == "entry");
    entry.is_some_and(|entry| entry.instructions().any(|line| line == wanted))
}

const OUT: &str = "@out = global i32 0";
const THREAD_COUNT: &str =
    "declare void @omp_set_num_threads(i32)\ndeclare i32 @omp_get_max_threads()";

/// An `@entry` that returns the result of `call`.
fn entry(parameters: &str, call: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "define i32 @entry({parameters}) {{\n  %r = call i32 {call}\n  ret i32 %r\n}}")
}

/// Each link runs `work`, and hands `passed` to the next.
fn chain(n: usize, work: &str, passed: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "declare void @sink(i32)")?;
    entry("", "@f0(i32 42)", out)?;
    for i in 0..n {
        write!(out, "define internal i32 @f{i}(i32 %x) {{\n{work}")?;
        if i + 1 < n {
            writeln!(out, "  %r = call i32 @f{}(i32 {passed})\n  ret i32 %r\n}}", i + 1)?;
        } else {
            writeln!(out, "  ret i32 {passed}\n}}")?;
        }
    }
    Ok(())
}

fn diamonds(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{THREAD_COUNT}\ndefine void @entry(i32 %x) {{")?;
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

fn scc(n: usize, out: &mut dyn Write) -> Result<()> {
    entry("i32 %n", "@f0(i32 42, i32 %n)", out)?;
    for i in 0..n {
        writeln!(out, "define internal i32 @f{i}(i32 %x, i32 %n) {{")?;
        writeln!(out, "start:\n  %z = icmp eq i32 %n, 0\n  br i1 %z, label %done, label %more")?;
        writeln!(out, "done:\n  ret i32 %x\nmore:\n  %m = sub i32 %n, 1")?;
        writeln!(out, "  %r = call i32 @f{}(i32 %x, i32 %m)\n  ret i32 %r\n}}", (i + 1) % n)?;
    }
    Ok(())
}

fn switch(n: usize, out: &mut dyn Write) -> Result<()> {
    entry("i32 %s", "@f(i32 42, i32 %s)", out)?;
    writeln!(out, "define internal i32 @f(i32 %x, i32 %s) {{")?;
    writeln!(out, "start:\n  switch i32 %s, label %b0 [")?;
    (1..n).try_for_each(|i| writeln!(out, "    i32 {i}, label %b{i}"))?;
    writeln!(out, "  ]")?;
    (0..n).try_for_each(|i| writeln!(out, "b{i}:\n  br label %join"))?;
    write!(out, "join:\n  %p = phi i32 [ %x, %b0 ]")?;
    (1..n).try_for_each(|i| write!(out, ", [ %x, %b{i} ]"))?;
    writeln!(out, "\n  ret i32 %p\n}}")
}

fn defuse(n: usize, out: &mut dyn Write) -> Result<()> {
    entry("", "@f(i32 42)", out)?;
    writeln!(out, "define internal i32 @f(i32 %v0) {{")?;
    (0..n).try_for_each(|i| writeln!(out, "  %v{} = add i32 %v{i}, 1", i + 1))?;
    writeln!(out, "  ret i32 %v{n}\n}}")
}

fn call_sites(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndefine internal i32 @f(i32 %x) {{")?;
    writeln!(out, "  %y = add i32 %x, 1\n  ret i32 %y\n}}\ndefine void @entry() {{")?;
    for i in 0..n {
        writeln!(out, "  %r{i} = call i32 @f(i32 42)\n  store volatile i32 %r{i}, ptr @out")?;
    }
    writeln!(out, "  ret void\n}}")
}

/// Loop `i` has the header `h{i}` and the latch `l{i}`; `h0` and `l0` are outside every loop.
fn loops(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\n{THREAD_COUNT}")?;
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

fn keyed(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndeclare i32 @omp_get_team_size(i32)\ndefine void @entry() {{")?;
    for round in ["first", "second"] {
        for i in 0..n {
            writeln!(out, "  %{round}{i} = call i32 @omp_get_team_size(i32 {i})")?;
            writeln!(out, "  store volatile i32 %{round}{i}, ptr @out")?;
        }
    }
    writeln!(out, "  ret void\n}}")
}

/// Contexts are capped per function, so the result is one that also holds for calls past the cap.
fn contexts(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndefine internal i32 @f(i32 %x) {{")?;
    writeln!(out, "  %y = and i32 %x, 7\n  ret i32 %y\n}}\ndefine void @entry() {{")?;
    for i in 0..n {
        writeln!(out, "  %r{i} = call i32 @f(i32 {i})\n  %c{i} = icmp ult i32 %r{i}, 8")?;
        writeln!(out, "  store volatile i1 %c{i}, ptr @out")?;
    }
    writeln!(out, "  ret void\n}}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shape_starts_with_its_result() {
        for &shape in Shape::value_variants() {
            let mut ir = Vec::new();
            shape.write(3, &mut ir).unwrap();
            assert!(!shape.result_is_found(3, str::from_utf8(&ir).unwrap()), "{shape}");
        }
    }

    #[test]
    fn only_the_right_constant_counts() {
        let ir = "define i32 @entry() {\n  ret i32 45\n}\n";
        assert!(Shape::Defuse.result_is_found(3, ir));
        assert!(!Shape::Defuse.result_is_found(4, ir));
    }
}
