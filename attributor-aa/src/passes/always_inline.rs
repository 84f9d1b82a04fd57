//! Makes the inline functions internal that LLVM will inline at every call.
//!
//! Callers may then learn from them. A [private copy](super::private_copies) would do that too, but
//! these cost no code, so they need no trial.

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{AttrFlags, Func};

use super::VALUES;
use super::private_copies::is_odr;
use crate::may_rewrite;

const MADE_INTERNAL: Topic = Topic::new(VALUES, "inline-functions-made-internal").routine();

/// Gives internal linkage to `alwaysinline` ODR functions that are only called.
pub struct OwnAlwaysInline;

impl Pass for OwnAlwaysInline {
    fn name(&self) -> &'static str {
        "always-inline"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![VALUES]
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        let is_wanted = |&func: &Func| {
            module.attrs(module.function(func).attrs).has(AttrFlags::ALWAYS_INLINE)
                && is_odr(module, func)
                && may_rewrite(module, func)
                && !facts.program().call_graph().is_address_taken(func)
                && !facts.program().call_graph().callers(func).is_empty()
        };
        let wanted: Vec<Func> = module.functions().filter(is_wanted).collect();
        for func in module.discardable_alone(wanted) {
            let why = || "no other file needs this definition".to_owned();
            if let Some(mut rewrite) = edits.rewrite(MADE_INTERNAL, Position::Function(func), why) {
                rewrite.module(move |module| module.make_local(module.function(func).global));
            }
        }
    }
}
