//! Tells LLVM which pointers the runtime does not keep.
//!
//! A loop's bounds are in stack slots that go to the runtime. Unless LLVM knows that they do not
//! escape, any store in the loop may change them, and the loop has no trip count.
//!
//! Only a pointer that [stays with the caller](PointerRole::stays_with_caller) gets attributes.
//! One that other threads see must go on escaping, or LLVM could move accesses through it across a
//! later barrier. Nothing is said about a call as a whole, so none can move or be deleted, and each
//! still orders all accesses to shared memory.

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{AttrFlags, Func, IrAttribute, Module};

use super::takes_memory_facts;
use crate::icv::{PointerRole, pointer_roles};
use crate::passes::OPENMP;

const NAME: &str = "runtime-attributes";
const ANNOTATED: Topic = Topic::new(NAME, "runtime-calls-annotated").routine();

/// Writes the table of [`pointer_roles`] on the runtime's declarations.
pub struct AnnotateRuntime;

impl Pass for AnnotateRuntime {
    fn name(&self) -> &'static str {
        NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        if !takes_memory_facts(module) {
            return;
        }
        for func in module.functions() {
            let missing = missing_attributes(module, func);
            let why = || {
                let name = module.function_name(func);
                format!("{name} is declared not to keep its pointers to the loop's bounds")
            };
            if !missing.is_empty()
                && let Some(mut rewrite) = edits.rewrite(ANNOTATED, Position::Function(func), why)
            {
                for (index, flags) in missing {
                    rewrite.annotate(Position::Argument(func, index), IrAttribute::Flags(flags));
                }
            }
        }
    }
}

/// The parameters of `func` that lack attributes, with those.
fn missing_attributes(module: &Module, func: Func) -> Vec<(u32, AttrFlags)> {
    let roles = pointer_roles(module, func).unwrap_or_default();
    let mut missing: Vec<(u32, AttrFlags)> = Vec::new();
    for (index, (role, parameter)) in (0..).zip(roles.iter().zip(&module.function(func).parameters))
    {
        let present = module.attrs(parameter.attrs).flags();
        let flags = role.map_or(AttrFlags::empty(), attributes) - present;
        if !flags.is_empty() {
            missing.push((index, flags));
        }
    }
    missing
}

fn attributes(role: PointerRole) -> AttrFlags {
    match role {
        PointerRole::Read => AttrFlags::NO_CAPTURE | AttrFlags::READ_ONLY,
        PointerRole::Written => AttrFlags::NO_CAPTURE | AttrFlags::WRITE_ONLY,
        PointerRole::Updated => AttrFlags::NO_CAPTURE,
        PointerRole::Location
        | PointerRole::Lock
        | PointerRole::Callback
        | PointerRole::HandedOver => AttrFlags::empty(),
    }
}
