//! Tells LLVM that the getters which are left only read the runtime's memory.
//!
//! A getter in a small function that a loop calls is out of reach here, but LLVM inlines that
//! function, and can then hoist the getter itself. This is sound for the state of a task, which only
//! calls change, and those are all taken to write the runtime's memory.
//!
//! `willreturn` is left out on purpose. Without it LLVM never deletes the call, and hoists it only to
//! where it was certain to run, so a call that starts the runtime still does. LLVM would infer it for
//! a `mustprogress` function that only reads, so every function that may reach the getter loses that.

use attributor_core::{Edits, Facts, Location, Pass, Position, Remark, Stage, Topic};
use attributor_ir::{
    AttrFlags, AttrPosition, Body, CallGraph, CallSite, Cfg, Func, InstFlags, MemoryEffects,
    Module, Opcode, Value,
};
use cranelift_entity::EntitySet;
use hashbrown::HashSet;

use super::OPENMP;
use crate::IcvSemantics;
use crate::icv::{Entry, Owner, Routine, TABLE, follows_icvs, is_writer_name, may_start, routine};

const ANNOTATED: Topic = Topic::new("openmp", "getters-annotated");
const PLAIN: Topic = Topic::new("openmp", "getter-not-annotated");

const READS_RUNTIME: MemoryEffects = MemoryEffects::READ.intersection(MemoryEffects::INACCESSIBLE);

/// With the first of these, plain stores change the environment, which a runtime reads when it starts.
/// With the rest, a handler can call a setter between two accesses that LLVM takes to be harmless.
const BACK_DOORS: [&str; 9] = [
    "environ",
    "_environ",
    "__environ",
    "_NSGetEnviron",
    "putenv",
    "signal",
    "__sysv_signal",
    "sigset",
    "sigaction",
];

/// The runtime calls these when it starts, and a program's own may write any variable.
const CALLED_AT_START: [&str; 6] =
    ["ompt_start_tool", "malloc", "calloc", "realloc", "free", "posix_memalign"];

/// The [setting](attributor_core::Settings) that says whether a module is optimized again together with others.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Linking {
    /// It becomes machine code alone, unless its own flags say otherwise.
    #[default]
    Separate,
    /// It is compiled for link-time optimization.
    LinkTime,
    /// It is all that a linker optimizes, so what it only declares is machine code.
    Linked,
}

/// Marks the declaration of each getter that LLVM may still move out of a loop.
pub struct AnnotateGetters;

impl Pass for AnnotateGetters {
    fn name(&self) -> &'static str {
        "getter-attributes"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let semantics = facts.setting::<IcvSemantics>();
        // The runtime's memory must be out of the module's reach, and a device's gets linked in.
        if !module.is_for_gpu() && follows_icvs(module, semantics) {
            annotate(module, semantics, facts.setting(), edits);
        }
    }
}

fn annotate(module: &Module, semantics: IcvSemantics, linking: Linking, edits: &mut Edits<'_>) {
    let getters: Vec<Func> = module.functions().filter(|&func| only_reads(module, func)).collect();
    if getters.is_empty() {
        return;
    }
    let graph = CallGraph::new(module);
    let mut annotated: Vec<Func> = Vec::new();
    for getter in getters {
        let may_be_hot = |site: &&CallSite| {
            graph.direct_callers(site.caller).next().is_some()
                || (semantics == IcvSemantics::Strict && has_loop(module, site.caller))
        };
        let by_caller = graph.callers(getter).chunk_by(|a, b| a.caller == b.caller);
        let Some(site) = by_caller.map(|sites| &sites[0]).find(may_be_hot) else { continue };
        let name = module.function_name(getter);
        let at = Position::CallSite(site.caller, site.inst);
        if semantics == IcvSemantics::Strict
            && let Some(obstacle) = obstacle(module, &graph, getter, linking)
        {
            edits.journal().remark(|| {
                let message =
                    format!("LLVM is not told that {name} only reads, because {obstacle}");
                Remark::missed(PLAIN, Location::of(module, at), message)
                    .blocked_by("what LLVM may not assume of a getter")
                    .with_advice(
                        "call it once, before any loop; or pass --icv-semantics runtime, which \
                         assumes that it only reads",
                    )
            });
            continue;
        }
        let what = "is declared to only read, so that LLVM can move it out of loops";
        if edits.rewrite(ANNOTATED, at, || format!("{name} {what}")).is_some() {
            annotated.push(getter);
        }
    }
    let callers = possible_callers(module, &graph, annotated.clone());
    edits.edit_module(move |module, _| {
        for getter in annotated {
            module.restrict_memory(getter, READS_RUNTIME);
            module.add_attributes(getter, AttrPosition::Function, AttrFlags::NO_UNWIND);
        }
        for func in callers {
            module.remove_attributes(func, AttrPosition::Function, AttrFlags::MUST_PROGRESS);
        }
    });
}

/// Whether `func` is a getter of a task's state that its declaration does not show to only read.
fn only_reads(module: &Module, func: Func) -> bool {
    let function = module.function(func);
    let is_getter = match routine(module, func) {
        Some(Routine::Getter(icv, _)) => TABLE[icv].owner != Owner::Device,
        other => other == Some(Routine::Entry(Entry::InParallel)),
    };
    is_getter
        && function.parameters.is_empty()
        && module.attrs(function.attrs).memory().intersects(MemoryEffects::WRITE)
}

fn has_loop(module: &Module, func: Func) -> bool {
    module.function(func).body().is_some_and(|body| Cfg::new(body).has_cycle())
}

/// Why the annotation of `getter` would rest on an assumption.
fn obstacle(module: &Module, graph: &CallGraph, getter: Func, linking: Linking) -> Option<String> {
    let has_lto_flag = ["EnableSplitLTOUnit", "ThinLTO"].iter().any(|flag| module.has_flag(flag));
    if linking == Linking::LinkTime || (has_lto_flag && linking != Linking::Linked) {
        return Some("link-time optimization may see the runtime's own variables".to_owned());
    }
    if linking == Linking::Linked && holds_part_of_the_runtime(module) {
        return Some("a part of the runtime is linked in as bitcode".to_owned());
    }
    if !may_start(module, getter) {
        return None;
    }
    if let Some(door) = BACK_DOORS.iter().find(|name| module.find_global(name).is_some()) {
        return Some(format!("this file uses {door}, which can change its result"));
    }
    let is_defined = |name: &&&str| {
        module.find_function(name).is_some_and(|func| !module.function(func).is_declaration())
    };
    if let Some(name) = CALLED_AT_START.iter().find(is_defined) {
        return Some(format!("this file defines {name}, which its first call runs"));
    }
    let has_setter = matches!(routine(module, getter), Some(Routine::Getter(icv, _)) if TABLE[icv].setter.is_some());
    if has_setter && module.bodies().any(|(_, body)| has_volatile_load(body)) {
        return Some("a volatile load here may wait for a signal handler that sets it".to_owned());
    }
    // Fast instruction selection drops any unused call that does not write. It compiles `optnone`
    // functions, with what is inlined into them, and everything at `-O0`.
    let is_optnone =
        |func: Func| module.attrs(module.function(func).attrs).has(AttrFlags::OPT_NONE);
    let may_be_dropped = module.bodies().any(|(func, _)| is_optnone(func))
        || graph
            .callers(getter)
            .chunk_by(|a, b| a.caller == b.caller)
            .any(|sites| any_is_unused(module, sites));
    may_be_dropped
        .then(|| "unoptimized code could then lose the call that starts the runtime".to_owned())
}

/// Then a getter in machine code may read a variable that this module writes.
fn holds_part_of_the_runtime(module: &Module) -> bool {
    let is_the_runtime_s = |name: &str| is_writer_name(name) || name.starts_with("__kmp");
    module.bodies().any(|(func, _)| is_the_runtime_s(&module.function_name(func)))
}

fn has_volatile_load(body: &Body) -> bool {
    let mut insts = body.insts().map(|inst| body.inst(inst));
    insts.any(|data| data.opcode == Opcode::Load && data.flags.contains(InstFlags::VOLATILE))
}

/// Whether the result of one of `sites`, which are in one function, is not used.
fn any_is_unused(module: &Module, sites: &[CallSite]) -> bool {
    let Some(body) = module.function(sites[0].caller).body() else { return true };
    let used: HashSet<Value> = body.insts().flat_map(|inst| body.operands(inst)).copied().collect();
    sites.iter().any(|site| !used.contains(&Value::Inst(site.inst)))
}

/// The functions that may call one of `getters`, once LLVM has resolved what indirect calls it can.
fn possible_callers(module: &Module, graph: &CallGraph, getters: Vec<Func>) -> Vec<Func> {
    let mut is_found: EntitySet<Func> = EntitySet::with_capacity(module.function_count());
    let mut found: Vec<Func> = Vec::new();
    let mut pending = getters;
    let mut has_indirect_callers = false;
    while let Some(func) = pending.pop() {
        if !is_found.insert(func) {
            continue;
        }
        found.push(func);
        pending.extend(graph.callers(func).iter().map(|site| site.caller));
        if !has_indirect_callers && graph.is_address_taken(func) {
            has_indirect_callers = true;
            pending.extend(module.functions().filter(|&func| calls_indirectly(module, func)));
        }
    }
    found
}

fn calls_indirectly(module: &Module, func: Func) -> bool {
    module.function(func).body().is_some_and(|body| {
        body.insts().filter_map(|inst| body.call(inst)).any(|call| module.callee(&call).is_none())
    })
}
