//! Each search has a bound. Within it the rewrite is made, and past it the code stays as it is.

use attributor_core::{Arena, Journal, Program};
use attributor_driver::Pipeline;
use attributor_ir::{Module, Printing};
use attributor_openmp::model::{Model, Models};
use attributor_openmp::regions::static_loops::{StaticLoop, StaticLoops};

const LAYOUT: &str = "target datalayout = \"e-i64:64\"";
const DECLARATIONS: &str = "
    @ident = constant [24 x i8] zeroinitializer
    @out = global i32 0
    declare !callback !0 void @__kmpc_fork_call(ptr, i32, ptr, ...) nounwind
    declare i32 @__kmpc_reduce_nowait(ptr, i32, i32, i64, ptr, ptr, ptr) nounwind
    declare noalias ptr @malloc(i64) nounwind
    declare void @unknown()
    declare void @set(i32, i32) nounwind
    declare i32 @get(i32) nounwind
    declare void @__kmpc_for_static_init_4(ptr, i32, i32, ptr, ptr, ptr, ptr, i32, i32) nounwind
    declare void @__kmpc_for_static_fini(ptr, i32) nounwind
    !llvm.module.flags = !{!2}
    !2 = !{i32 7, !\"openmp\", i32 51}
    !0 = !{!1}
    !1 = !{i64 2, i64 -1, i64 -1, i1 true}";

const MODEL: &str = r#"
    version = 1
    state.cell = { scope = "thread" }
    [[function]]
    name = "set"
    signature = "void (i32, i32)"
    writes = { state = "cell", key = 0, arg = 1 }
    self_contained = true
    [[function]]
    name = "get"
    signature = "i32 (i32)"
    returns = { state = "cell", key = 0 }
    self_contained = true"#;

const X86_64: &str = "target triple = \"x86_64-pc-linux-gnu\"";
const FORK: &str = "call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @ident";
const TOO_LARGE: &str = "the size of its function";

struct Optimized {
    ir: String,
    journal: Journal,
    warnings: Vec<String>,
}

impl Optimized {
    fn count(&self, topic: &str) -> usize {
        self.journal.remarks().iter().filter(|it| it.topic.name == topic).count()
    }

    fn says(&self, words: &str) -> bool {
        self.journal.remarks().iter().any(|it| it.message.contains(words))
    }
}

fn optimize(text: &str) -> Optimized {
    let mut module = Module::parse(format!("{LAYOUT}\n{text}\n{DECLARATIONS}").as_str()).unwrap();
    let (mut pipeline, mut models) = (Pipeline::default(), Models::default());
    models.add(Model::parse(MODEL).unwrap()).unwrap();
    models.into_states().into_iter().for_each(|state| pipeline.add_plugin(state));
    let mut journal = Journal::default().with_remarks();
    let warnings: Vec<String> = pipeline.run(&mut module, &mut journal).warnings;
    let ir: String = String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).into_owned();
    Optimized { ir, journal, warnings }
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|i| line(i) + "\n").collect()
}

fn entry(code: &str) -> String {
    format!("define void @entry(i32 %x, i1 %c) {{\nstart:\n{code}\nret void\n}}\n")
}

fn region(captures: &str, code: &str) -> String {
    format!(
        "define internal void @region(ptr %g, ptr %b{captures}) {{\nstart:\n{code}\nret void\n}}\n"
    )
}

/// `code` forks a region with `fork()`.
fn forking(code: &str) -> Optimized {
    optimize(&format!("{X86_64}\n{}{}", entry(code), region("", "store i32 1, ptr @out")))
}

fn fork() -> String {
    format!("{FORK}, i32 0, ptr @region)")
}

fn in_loop(code: &str) -> String {
    format!(
        "br label %loop\nloop:\n{code}\n%more = load volatile i1, ptr @out
         br i1 %more, label %loop, label %end\nend:"
    )
}

#[test]
fn a_function_gets_256_shared_teams() {
    let done = forking(&lines(258, |_| format!("{}\n{}\ncall void @unknown()", fork(), fork())));
    assert_eq!(done.count("regions-merged"), 256);
    assert!(done.says(TOO_LARGE));
}

#[test]
fn a_team_goes_round_a_loop_with_64_back_edges() {
    for (edges, is_round_loop) in [(64, true), (65, false)] {
        let tests: String = lines(edges, |i| {
            format!(
                "{}\n%t{i} = icmp eq i32 %x, {i}\nbr i1 %t{i}, label %loop, label %b{i}\nb{i}:",
                fork()
            )
        });
        let done = forking(&format!("br label %loop\nloop:\n{tests}"));
        assert_eq!(done.says("a loop round them"), is_round_loop);
    }
}

#[test]
fn a_team_goes_round_64_nested_loops() {
    for depth in [64, 65] {
        let heads: String = lines(depth, |i| format!("br label %h{i}\nh{i}:"));
        let ends: String = lines(depth, |i| {
            format!(
                "%t{i} = icmp eq i32 %x, {i}\nbr i1 %t{i}, label %h{}, label %e{i}\ne{i}:",
                depth - 1 - i
            )
        });
        let done = forking(&format!("{heads}{}\n{ends}", fork()));
        let stays_in_loop: bool = done.ir.split("\n}").next().unwrap().contains("br i1");
        assert_eq!((done.count("regions-merged"), stays_in_loop), (1, depth == 65));
    }
}

#[test]
fn refused_stretches_use_up_the_search() {
    // Without a known target, a region has at most 15 captures.
    let slots: String = lines(20, |i| format!("%a{i} = alloca i32"));
    let forks: String = lines(1000, |i| format!("{FORK}, i32 1, ptr @region, ptr %a{})", i % 20));
    let done =
        optimize(&(entry(&(slots + &forks)) + &region(", ptr %a", "store volatile i32 1, ptr %a")));
    assert!(done.says("too many variables") && done.says(TOO_LARGE));
    assert_eq!(done.count("regions-merged"), 0);
}

#[test]
fn the_copies_of_an_old_body_are_bounded() {
    let body: String = region("", &lines(1990, |i| format!("store volatile i32 {i}, ptr @out")));
    let done = optimize(&format!("{X86_64}\n{}{body}", entry(&lines(18, |_| fork()))));
    assert_eq!(done.ir.matches("call void @region").count(), 2);
}

#[test]
fn a_region_of_many_parts_touches_all_memory() {
    for (parts, merged) in [(15, 1), (16, 0)] {
        let calls: String = lines(parts, |i| format!("call void @part{i}(ptr %g, ptr %b)"));
        let callees: String = lines(parts, |i| {
            format!("define void @part{i}(ptr %g, ptr %b) {{\nstore i32 1, ptr @out\nret void\n}}")
        });
        let code: String = format!("{}\nstore i32 %x, ptr @other\n{}", fork(), fork());
        let text = format!(
            "{X86_64}\n@other = global i32 0\n{}{}{callees}",
            entry(&code),
            region("", &calls)
        );
        assert_eq!(optimize(&text).count("regions-merged"), merged);
    }
}

#[test]
fn the_search_for_frees_ends() {
    let leaks: String = lines(600, |i| {
        format!("%m{i} = call ptr @malloc(i64 16)\nstore volatile ptr %m{i}, ptr @out")
    });
    let done = optimize(&entry(&leaks));
    assert!(done.says("may keep its address") && done.says("too large to search"));
    assert_eq!(done.count("allocations-moved"), 0);
}

#[test]
fn the_search_for_the_writes_of_reduction_variables_ends() {
    let combiner: &str = "define void @add(ptr %a, ptr %b) {
        %p = load ptr, ptr %a\nstore i32 0, ptr %p\nret void\n}\n";
    let slots: String =
        lines(1000, |i| format!("%v{i} = alloca i32, align 4\n%list{i} = alloca ptr"));
    let choices: String =
        lines(1000, |i| format!("%p{} = select i1 %c, ptr %p{i}, ptr %v{i}", i + 1));
    let reductions: String = lines(1000, |i| {
        format!(
            "store ptr %v{i}, ptr %list{i}
             call i32 @__kmpc_reduce_nowait(ptr @ident, i32 0, i32 1, i64 8, ptr %list{i}, ptr @add, ptr @out)"
        )
    });
    let code: String = format!(
        "{slots}%p0 = alloca i32\n{choices}{}\n{reductions}",
        in_loop("store volatile i32 1, ptr %p1000")
    );
    let done = optimize(&(entry(&code) + combiner));
    assert!((1..1000).contains(&done.count("reduction-variables-freed")));
    assert!(done.says("too many uses"));
}

#[test]
fn the_search_for_overwritten_entries_ends() {
    let others: String = lines(1000, |i| format!("call void @set(i32 {i}, i32 %x)"));
    let pair: &str = "call void @set(i32 -1, i32 1)\ncall void @set(i32 -1, i32 2)\n";
    assert_eq!(optimize(&entry(&format!("{pair}{others}"))).count("setters-dead"), 1);
    assert_eq!(optimize(&entry(&format!("{others}{pair}"))).count("setters-dead"), 0);
}

#[test]
fn the_search_for_a_certain_call_ends() {
    let stores: String = lines(3000, |i| format!("store i32 {i}, ptr @out"));
    for (getters, is_cut_short) in [(20, false), (1500, true)] {
        let calls: String = lines(getters, |i| format!("%g{i} = call i32 @get(i32 {i})"));
        let uses: String = lines(getters, |i| format!("store volatile i32 %g{i}, ptr @out"));
        let done = optimize(&entry(&in_loop(&format!("{stores}{calls}{uses}"))));
        assert!(done.count("getters-hoisted") > 0);
        assert_eq!(done.says("get stays"), is_cut_short);
    }
}

#[test]
fn the_search_round_a_loop_ends() {
    // Each of the first getters searches as far as the unknown call, in vain.
    for (getters, remembered) in [(10, 1), (1000, 0)] {
        let first: String = lines(getters, |i| {
            format!("%g{i} = call i32 @get(i32 {i})\nstore volatile i32 %g{i}, ptr @out")
        });
        let second: &str = "br label %again\nagain:\n%t = load volatile i1, ptr @out
            br i1 %t, label %ask, label %done
            ask:\n%g = call i32 @get(i32 -1)\nstore volatile i32 %g, ptr @out\nbr label %again\ndone:";
        let done = optimize(&entry(&(in_loop(&(first + "call void @unknown()")) + second)));
        assert_eq!(done.count("getters-remembered"), remembered);
    }
}

#[test]
fn a_region_with_over_1024_forks_gets_no_marks() {
    for (count, is_marked) in [(1024, true), (1025, false)] {
        let forks: String =
            lines(count, |_| format!("{FORK}, i32 1, ptr @region, ptr %a)\ncall void @unknown()"));
        let code: String = format!("%a = alloca [99 x i32]\nstore i32 %x, ptr %a\n{forks}");
        let reads: &str = "%i = load i32, ptr @out\n%p = getelementptr i32, ptr %a, i32 %i
            %v = load i32, ptr %p\nstore i32 %v, ptr @out";
        let done = optimize(&(entry(&code) + &region(", ptr %a", reads)));
        assert_eq!(done.count("captures-marked") > 0, is_marked);
    }
}

/// A switch whose `cases` all lead to the code after it.
fn wide_switch(cases: usize, default: &str) -> String {
    let cases: String = lines(cases, |i| format!("i32 {i}, label %next"));
    format!("switch i32 %x, label %{default} [{cases}]\nnext:\n")
}

#[test]
fn the_search_for_the_writes_of_bounds_ends() {
    for (cases, is_complete) in [(10, true), (1000, false)] {
        let slots: String = lines(4, |i| format!("%s{i} = alloca i32"));
        let loads: String = lines(100, |i| format!("%v{i} = load i32, ptr %s1"));
        let code: String = format!(
            "{slots}call void @__kmpc_for_static_init_4(ptr @ident, i32 0, i32 34, \
                 ptr %s0, ptr %s1, ptr %s2, ptr %s3, i32 1, i32 1)
             {}{loads}call void @__kmpc_for_static_fini(ptr @ident, i32 0)",
            wide_switch(cases, "next")
        );
        let module = Module::parse((entry(&code) + DECLARATIONS).as_str()).unwrap();
        let (arena, func) = (Arena::default(), module.find_function("entry").unwrap());
        let (body, flow) = Program::new(&module, &arena).body(func).unwrap();
        let loops: Vec<StaticLoop> = StaticLoops::new(&module).in_body(func, body, flow);
        assert_eq!(loops[0].lower.answers.len() == 100, is_complete);
    }
}

#[test]
fn the_proof_that_a_captured_pointer_is_set_ends() {
    for (cases, is_followed_early) in [(10, true), (4000, false)] {
        let code: String = format!(
            "%v = alloca [99 x i32]\n%closure = alloca [99 x ptr]\nstore ptr %v, ptr %closure
             %at = getelementptr i32, ptr %v, i32 %x\nstore i32 %x, ptr %at
             {}{FORK}, i32 1, ptr @region, ptr %closure)\nbr label %skip\nskip:",
            wide_switch(cases, "skip")
        );
        let reads: String = in_loop(
            "%p = load ptr, ptr %closure\n%n = load i32, ptr %p\nstore volatile i32 %n, ptr @out",
        );
        let done = optimize(&(entry(&code) + &region(", ptr %closure", &reads)));
        assert_eq!(!done.ir.contains("%n = load"), is_followed_early);
    }
}

#[test]
fn over_512_annotations_are_ignored() {
    let text: &str = "attributor:rt\\0Astate.s = { scope = 'thread' }\\0Areturns = 's'\\00";
    let length: usize = text.len() - 6;
    let module = |count: usize| {
        let entry = |i: usize| {
            format!("{{ ptr, ptr, ptr, i32 }} {{ ptr @f{i}, ptr @text, ptr @text, i32 1 }}")
        };
        let entries: Vec<String> = (0..count).map(entry).collect();
        format!(
            "{}@text = private constant [{length} x i8] c\"{text}\"
             @llvm.global.annotations = appending global [{count} x {{ ptr, ptr, ptr, i32 }}] [{}]",
            lines(count, |i| format!("declare i32 @f{i}()")),
            entries.join(", ")
        )
    };
    assert_eq!(optimize(&module(2)).warnings, [""; 0]);
    assert!(optimize(&module(513)).warnings[0].contains("over 512 annotations"));
}

#[test]
fn a_range_of_over_64_pairs_is_ignored() {
    let is_folded = |count: usize| {
        let pairs: Vec<String> =
            (0..count).map(|i| format!("i32 {}, i32 {}", 4 * i, 4 * i + 2)).collect();
        let function = "define i1 @f(ptr %p) {
            %v = load i32, ptr %p, !range !9
            %small = icmp ult i32 %v, 1000
            ret i1 %small }";
        optimize(&format!("{function}\n!9 = !{{{}}}", pairs.join(", "))).ir.contains("ret i1 true")
    };
    assert!(is_folded(64) && !is_folded(65));
}

#[test]
fn the_first_64_parameters_can_be_noalias() {
    let parameters: Vec<String> = (0..70).map(|i| format!("ptr byval([99 x i32]) %p{i}")).collect();
    let stores = lines(70, |i| format!("store volatile i32 0, ptr %p{i}"));
    let ir =
        optimize(&format!("define void @f({}) {{ {stores} ret void }}", parameters.join(", "))).ir;
    let header = ir.lines().find(|line| line.contains("@f(")).unwrap();
    assert_eq!(header.matches("noalias").count(), 64, "{header}");
}

/// The search outwards leaps, and must still end at the nearest use that dominates.
#[test]
fn each_branch_off_a_long_row_of_stores_knows_those_before_it() {
    let count = 29;
    let row = lines(count, |i| {
        let mut targets = [format!("label %x{i}"), format!("label %b{}", i + 1)];
        targets.rotate_left(usize::from(i < 10 || i % 8 == 0));
        format!("b{i}: store i8 0, ptr %p, align {} br i1 %c{i}, {}", 2 << i, targets.join(", "))
    });
    let exits = lines(count, |i| format!("x{i}: call void @g{i}(ptr %p) ret void"));
    let callees = lines(count, |i| {
        format!("define internal void @g{i}(ptr %q) noinline {{ store ptr %q, ptr @out ret void }}")
    });
    let flags: Vec<String> = (0..count).map(|i| format!("i1 %c{i}")).collect();
    let ir = optimize(&format!(
        "define void @f(ptr %p, {}) {{ br label %b0 {row} b{count}: ret void {exits} }}\n{callees}",
        flags.join(", ")
    ))
    .ir;
    for i in 0..count {
        let header =
            ir.lines().find(|line| line.contains(&format!("internal void @g{i}("))).unwrap();
        assert!(header.contains(&format!("align {} ", 2 << i)), "{header}");
    }
}
