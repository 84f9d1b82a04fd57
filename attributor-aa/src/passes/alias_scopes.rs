//! Tells LLVM which accesses of a loop touch different objects.
//!
//! A pointer that reaches a function through a capture, a parameter or a static variable has lost
//! what its origin knew: `restrict`, a Fortran dummy argument, an allocation of its own. Scopes bring
//! that back. Unlike `noalias` on a parameter, they say nothing about what other threads do, and
//! calls get none, so no access moves across a barrier.

use attributor_core::{Edits, Facts, Location, Pass, Position, Remark, Stage, Topic, Turn};
use attributor_ir::{AttrFlags, Func, Inst, IrAttribute, Module};

use super::ATTRIBUTES;
use crate::Aliases;
use crate::aliases::clients::{callback_bodies, loops_of, may_describe_memory};
use crate::aliases::scopes::Scopes;

const IN_REGION: Topic = Topic::new(ATTRIBUTES, "region-arrays-separated");
const ELSEWHERE: Topic = Topic::new(ATTRIBUTES, "arrays-separated").routine();
const UNKNOWN: Topic = Topic::new(ATTRIBUTES, "arrays-may-overlap");

/// Puts `!alias.scope` and `!noalias` on the loads and stores of functions with loops.
pub struct SeparateObjects {
    /// Whether a module is worth the analysis.
    pub applies_to: fn(&Module) -> bool,
}

impl Pass for SeparateObjects {
    fn name(&self) -> &'static str {
        "alias-scopes"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES, self.name()]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (program, module) = (facts.program(), facts.module());
        if !(self.applies_to)(module) {
            return;
        }
        let aliases = Aliases::of(facts);
        let regions = callback_bodies(program);
        let mut allocations = aliases.outside_allocations();
        for (func, _) in module.bodies().filter(|&(func, _)| may_describe_memory(program, func)) {
            let Some(loops) = loops_of(program, func).filter(|it| !it.headers().is_empty()) else {
                continue;
            };
            let is_region: bool = regions.contains(func);
            if let Some(Scopes { count, accesses, lifetime }) = aliases.scopes(func, &loops)
                && let Some(mut rewrite) = edits.rewrite(
                    if is_region { IN_REGION } else { ELSEWHERE },
                    Position::Function(func),
                    || "LLVM is told which arrays of these loops cannot overlap".to_owned(),
                )
            {
                // Link-time optimization could bring in an allocator that uses its memory again.
                for (caller, call) in allocations.by_ref() {
                    let at = Position::CallSite(caller, call);
                    rewrite.annotate(at, IrAttribute::Flags(AttrFlags::NO_INLINE));
                }
                rewrite.module(move |module| {
                    module.add_alias_scopes(func, count, &accesses, lifetime)
                });
            }
            if is_region
                && edits.journal().wants_remarks()
                && facts.setting::<Turn>() != Turn::BeforeInlining
                && let Some(store) = aliases.unknown_store(func, &loops)
                && !has_scope(module, func, store)
            {
                edits.journal().remark(|| explain(module, func, store));
            }
        }
    }
}

/// An earlier turn may have seen a `restrict` that inlining has since hidden.
fn has_scope(module: &Module, func: Func, store: Inst) -> bool {
    let body = module.function(func).body();
    body.is_some_and(|body| module.attachment(body.attachments(store), "alias.scope").is_some())
}

fn explain(module: &Module, func: Func, store: Inst) -> Remark {
    let blocker =
        "its pointer comes from outside this file, or from memory that other code can write";
    let message = format!("this store may overlap the other arrays of its loop, because {blocker}");
    Remark::missed(UNKNOWN, Location::new(module, func, Some(store)), message)
        .blocked_by("pointers of unknown origin")
        .with_advice(
            "pass the arrays as `restrict` parameters of the function that has the region, \
             or build with -flto",
        )
}
