//! One large body.

use std::io::{Result, Write};

use super::text::entry;

pub(super) fn switch(n: usize, out: &mut dyn Write) -> Result<()> {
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

pub(super) fn defuse(n: usize, out: &mut dyn Write) -> Result<()> {
    entry("", "@f(i32 42)", out)?;
    writeln!(out, "define internal i32 @f(i32 %v0) {{")?;
    (0..n).try_for_each(|i| writeln!(out, "  %v{} = add i32 %v{i}, 1", i + 1))?;
    writeln!(out, "  ret i32 %v{n}\n}}")
}

pub(super) fn nest(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "define void @entry() {{\nstart:")?;
    (1..=n).try_for_each(|i| writeln!(out, "  %a{i} = alloca i32"))?;
    for i in 1..=n {
        writeln!(out, "  store i32 0, ptr %a{i}\n  br label %head{i}\nhead{i}:")?;
    }
    writeln!(out, "  br label %latch{n}")?;
    for i in (1..=n).rev() {
        writeln!(out, "latch{i}:\n  %i{i} = load i32, ptr %a{i}\n  %j{i} = add nsw i32 %i{i}, 1")?;
        writeln!(out, "  store i32 %j{i}, ptr %a{i}\n  %c{i} = icmp slt i32 %j{i}, {}", i + 5)?;
        writeln!(out, "  br i1 %c{i}, label %head{i}, label %latch{}", i - 1)?;
    }
    writeln!(out, "latch0:\n  ret void\n}}")
}
