//! Parallel regions and worksharing loops, as clang's front end writes them.

use std::io::{Result, Write};

use super::text::{LINUX, OUT, listed};

const FORK: &str = "call void (ptr, i32, ptr, ...) @__kmpc_fork_call";
const CALLBACK: &str = "!1 = !{!2}\n!2 = !{i64 2, i64 -1, i64 -1, i1 true}";
const RUNTIME: &str = "@ident = private constant { i32, i32, i32, i32, ptr } zeroinitializer
declare !callback !1 void @__kmpc_fork_call(ptr, i32, ptr, ...) nounwind
declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32) nounwind
declare void @__kmpc_for_static_fini(ptr, i32) nounwind";
const OWN_PARAMETERS: &str = "ptr noalias %global_id, ptr noalias %bound_id";

pub(super) fn captured(n: usize, out: &mut dyn Write) -> Result<()> {
    let pointers: String = listed(0..n, |i| format!("ptr %a{i}"));
    writeln!(out, "{OUT}\ndeclare !callback !1 void @__kmpc_fork_call(ptr, i32, ptr, ...)")?;
    writeln!(out, "define void @entry() {{")?;
    (0..n).try_for_each(|i| writeln!(out, "  %a{i} = alloca i32\n  store i32 {i}, ptr %a{i}"))?;
    writeln!(out, "  {FORK}(ptr null, i32 {n}, ptr @region, {pointers})\n  ret void\n}}")?;
    writeln!(out, "define internal void @region(ptr %global_id, ptr %bound_id, {pointers}) {{")?;
    for i in 0..n {
        writeln!(out, "  %v{i} = load i32, ptr %a{i}\n  store volatile i32 %v{i}, ptr @out")?;
    }
    writeln!(out, "  ret void\n}}\n{CALLBACK}")
}

/// The regions copy between two arrays, back and forth.
pub(super) fn regions(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(out, "{LINUX}\n{RUNTIME}\ndefine void @entry(ptr %first, ptr %second) nounwind {{")?;
    writeln!(out, "  %a0 = alloca ptr\n  %a1 = alloca ptr")?;
    writeln!(out, "  store ptr %first, ptr %a0\n  store ptr %second, ptr %a1")?;
    for i in 0..n {
        let (to, from) = (i % 2, 1 - i % 2);
        writeln!(out, "  {FORK}(ptr @ident, i32 2, ptr @region{i}, ptr %a{to}, ptr %a{from})")?;
    }
    writeln!(out, "  ret void\n}}")?;
    (0..n).try_for_each(|i| copying_region(i, out))?;
    writeln!(out, "{CALLBACK}")
}

/// The loops fill two arrays in turn, so every other barrier is needed.
pub(super) fn barriers(n: usize, out: &mut dyn Write) -> Result<()> {
    writeln!(
        out,
        "{LINUX}\n{RUNTIME}\ndeclare void @__kmpc_barrier(ptr, i32) convergent nounwind"
    )?;
    (0..2).try_for_each(|i| writeln!(out, "@array{i} = global [100 x i32] zeroinitializer"))?;
    writeln!(out, "define void @entry() nounwind {{")?;
    writeln!(out, "  {FORK}(ptr @ident, i32 0, ptr @region)\n  ret void\n}}")?;
    writeln!(out, "define internal void @region({OWN_PARAMETERS}) nounwind {{\nstart:")?;
    (0..n).try_for_each(|i| loop_slots(i, out))?;
    for i in 0..n {
        let work: String = format!(
            "  %at{i} = getelementptr inbounds i32, ptr @array{}, i32 %i{i}\n  \
             store i32 %i{i}, ptr %at{i}",
            i % 2
        );
        static_loop(i, &work, out)?;
        writeln!(out, "  call void @__kmpc_barrier(ptr @ident, i32 %thread{i})")?;
    }
    writeln!(out, "  ret void\n}}\n{CALLBACK}")
}

/// Of each four allocations, two are small and private, and a region copies between the others.
pub(super) fn allocations(n: usize, out: &mut dyn Write) -> Result<()> {
    let is_shared = |i: usize| i % 4 >= 2;
    writeln!(out, "{LINUX}\n{RUNTIME}\n{OUT}")?;
    writeln!(out, "declare noalias ptr @malloc(i64) nounwind\ndeclare void @free(ptr) nounwind")?;
    writeln!(out, "define void @entry(i32 %x) nounwind {{")?;
    (0..n).try_for_each(|i| writeln!(out, "  %a{i} = alloca ptr"))?;
    for i in 0..n {
        let bytes: usize = if is_shared(i) { 4000 } else { 16 };
        writeln!(out, "  %m{i} = call noalias ptr @malloc(i64 {bytes})")?;
        writeln!(out, "  store ptr %m{i}, ptr %a{i}\n  store i32 %x, ptr %m{i}")?;
        if i % 4 == 3 {
            writeln!(
                out,
                "  {FORK}(ptr @ident, i32 2, ptr @region{i}, ptr %a{i}, ptr %a{})",
                i - 1
            )?;
        }
    }
    for i in 0..n {
        writeln!(out, "  %p{i} = load ptr, ptr %a{i}\n  %v{i} = load i32, ptr %p{i}")?;
        writeln!(out, "  store volatile i32 %v{i}, ptr @out\n  call void @free(ptr %p{i})")?;
    }
    writeln!(out, "  ret void\n}}")?;
    (3..n).step_by(4).try_for_each(|i| copying_region(i, out))?;
    writeln!(out, "{CALLBACK}")
}

/// `@region{number}`, which captures two pointers by reference.
fn copying_region(number: usize, out: &mut dyn Write) -> Result<()> {
    let work: &str = "  %source = load ptr, ptr %from
  %read = getelementptr inbounds i32, ptr %source, i32 %i0
  %value = load i32, ptr %read
  %target = load ptr, ptr %to
  %written = getelementptr inbounds i32, ptr %target, i32 %i0
  store i32 %value, ptr %written";
    write!(out, "define internal void @region{number}({OWN_PARAMETERS}, ")?;
    writeln!(out, "ptr dereferenceable(8) %to, ptr dereferenceable(8) %from) nounwind {{\nstart:")?;
    loop_slots(0, out)?;
    static_loop(0, work, out)?;
    writeln!(out, "  ret void\n}}")
}

fn loop_slots(k: usize, out: &mut dyn Write) -> Result<()> {
    let slots: [&str; 5] = ["last", "lower", "upper", "stride", "counter"];
    slots.iter().try_for_each(|slot| writeln!(out, "  %{slot}{k} = alloca i32"))
}

/// Loop `k` of its function, which runs `work` for each `%i{k}` below 100.
fn static_loop(k: usize, work: &str, out: &mut dyn Write) -> Result<()> {
    writeln!(
        out,
        "  store i32 0, ptr %last{k}
  store i32 0, ptr %lower{k}
  store i32 99, ptr %upper{k}
  store i32 1, ptr %stride{k}
  %thread{k} = load i32, ptr %global_id
  call void @__kmpc_for_static_init_4(ptr @ident, i32 %thread{k}, i32 34, ptr %last{k}, \
         ptr %lower{k}, ptr %upper{k}, ptr %stride{k}, i32 1, i32 1)
  %answer{k} = load i32, ptr %upper{k}
  %beyond{k} = icmp sgt i32 %answer{k}, 99
  %clamped{k} = select i1 %beyond{k}, i32 99, i32 %answer{k}
  store i32 %clamped{k}, ptr %upper{k}
  %first{k} = load i32, ptr %lower{k}
  store i32 %first{k}, ptr %counter{k}
  br label %test{k}
test{k}:
  %i{k} = load i32, ptr %counter{k}
  %end{k} = load i32, ptr %upper{k}
  %more{k} = icmp sle i32 %i{k}, %end{k}
  br i1 %more{k}, label %body{k}, label %exit{k}
body{k}:
{work}
  %next{k} = add nsw i32 %i{k}, 1
  store i32 %next{k}, ptr %counter{k}
  br label %test{k}
exit{k}:
  call void @__kmpc_for_static_fini(ptr @ident, i32 %thread{k})"
    )
}
