//! Many functions, many calls or many arguments.

use std::io::{Result, Write};

use super::text::{OUT, entry, listed};

/// Each link runs `work`, and hands `passed` to the next.
pub(super) fn chain(n: usize, work: &str, passed: &str, out: &mut dyn Write) -> Result<()> {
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

pub(super) fn scc(n: usize, out: &mut dyn Write) -> Result<()> {
    entry("i32 %n", "@f0(i32 42, i32 %n)", out)?;
    for i in 0..n {
        writeln!(out, "define internal i32 @f{i}(i32 %x, i32 %n) {{")?;
        writeln!(out, "start:\n  %z = icmp eq i32 %n, 0\n  br i1 %z, label %done, label %more")?;
        writeln!(out, "done:\n  ret i32 %x\nmore:\n  %m = sub i32 %n, 1")?;
        writeln!(out, "  %r = call i32 @f{}(i32 %x, i32 %m)\n  ret i32 %r\n}}", (i + 1) % n)?;
    }
    Ok(())
}

pub(super) fn call_sites(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndefine internal i32 @f(i32 %x) {{")?;
    writeln!(out, "  %y = add i32 %x, 1\n  ret i32 %y\n}}\ndefine void @entry() {{")?;
    for i in 0..n {
        writeln!(out, "  %r{i} = call i32 @f(i32 42)\n  store volatile i32 %r{i}, ptr @out")?;
    }
    writeln!(out, "  ret void\n}}")
}

/// Contexts are capped per function, so the result is one that also holds for calls past the cap.
pub(super) fn contexts(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{OUT}\ndefine internal i32 @f(i32 %x) {{")?;
    writeln!(out, "  %y = and i32 %x, 7\n  ret i32 %y\n}}\ndefine void @entry() {{")?;
    for i in 0..n {
        writeln!(out, "  %r{i} = call i32 @f(i32 {i})\n  %c{i} = icmp ult i32 %r{i}, 8")?;
        writeln!(out, "  store volatile i1 %c{i}, ptr @out")?;
    }
    writeln!(out, "  ret void\n}}")
}

pub(super) fn arguments(n: usize, out: &mut dyn Write) -> Result<()> {
    let pointers: String = listed(0..n, |i| format!("ptr %a{i}"));
    writeln!(out, "define void @entry({pointers}) {{\n  call void @f({pointers})\n  ret void\n}}")?;
    writeln!(out, "define internal void @f({pointers}) {{")?;
    (0..n).try_for_each(|i| writeln!(out, "  store i32 0, ptr %a{i}"))?;
    writeln!(out, "  ret void\n}}")
}

pub(super) fn rotate(n: usize, out: &mut dyn Write) -> Result<()> {
    let first: String = listed(0..n, |i| format!("i32 {}", u8::from(i == 0)));
    let parameters: String = listed(0..n, |i| format!("i32 %a{i}"));
    let rotated: String = listed(0..n, |i| format!("i32 %a{}", (i + 1) % n));
    writeln!(out, "{OUT}\ndefine void @entry() {{\n  call void @f({first})\n  ret void\n}}")?;
    writeln!(out, "define internal void @f({parameters}) {{\n  store volatile i32 %a0, ptr @out")?;
    writeln!(out, "  call void @f({rotated})\n  ret void\n}}")
}

pub(super) fn states(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "@state = internal global i32 0")?;
    for i in 0..n {
        writeln!(out, "define void @f{i}() {{\nstart:\n  %v = load i32, ptr @state")?;
        writeln!(out, "  %c = icmp eq i32 %v, {i}\n  br i1 %c, label %step, label %done")?;
        writeln!(out, "step:\n  store i32 {}, ptr @state\n  br label %done", i + 1)?;
        writeln!(out, "done:\n  ret void\n}}")?;
    }
    Ok(())
}
