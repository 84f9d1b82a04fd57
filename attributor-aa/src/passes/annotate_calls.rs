//! Writes on a call what holds of its result and not of every result of its callee.
//!
//! That is the range or the non-nullness that a call-site context finds. All else that is known at a
//! call, LLVM reads off the callee or off the definitions of the arguments.

use attributor_core::{Edits, Facts, Pass, Position, Stage, Topic};
use attributor_ir::{AttrFlags, CallSite, InstFlags, IrAttribute, Value};

use super::ATTRIBUTES;
use super::annotate::{is_narrower, is_one_value};
use super::spelling::spell;
use crate::effects::followed_callee;
use crate::per_function::map_functions;
use crate::properties::{NonNull, Property};
use crate::{Effects, FunctionFacts, may_rewrite};

const ANNOTATED: Topic = Topic::new(ATTRIBUTES, "calls-annotated").routine();

/// Gives the results of calls the attributes that their callees cannot have.
pub struct AnnotateCalls;

impl Pass for AnnotateCalls {
    fn name(&self) -> &'static str {
        "annotate-calls"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![ATTRIBUTES]
    }

    fn stage(&self) -> Stage {
        Stage::Annotate
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (effects, non_null) = (Effects::of(facts), Property::<NonNull>::of(facts));
        let program = facts.program();
        let gains: Vec<Vec<(Position, IrAttribute)>> = map_functions(program, |(), func| {
            let caller =
                effects.analysis.function(func).filter(|_| may_rewrite(program.module(), func));
            let Some(caller) = caller else { return Vec::new() };
            let at = |site: &CallSite| Position::CallSiteResult(func, site.inst);
            let sites = program.call_graph().direct_calls(func);
            sites
                .filter_map(|site| Some((at(site), gain(&effects, &non_null, caller, *site)?)))
                .collect()
        });
        for (at, attribute) in gains.into_iter().flatten() {
            let why = || format!("deduced {} on the result of this call", spell(&attribute));
            if let Some(mut rewrite) = edits.rewrite(ANNOTATED, at, why) {
                rewrite.annotate(at, attribute);
            }
        }
    }
}

fn gain(
    effects: &Effects<'_>,
    non_null: &Property<'_, NonNull>,
    caller: FunctionFacts<'_>,
    site: CallSite,
) -> Option<IrAttribute> {
    let (analysis, module) = (&effects.analysis, effects.analysis.module());
    let here = Position::CallSiteResult(caller.func, site.inst);
    let everywhere = Position::Returned(site.callee);
    let call = caller.body.call(site.inst)?;
    let fact = caller.fact(caller.node(Value::Inst(site.inst)));
    if fact.is_unknown()
        || !caller.is_undecided(site.inst)
        || followed_callee(analysis, caller.func, &call).is_none()
        || caller.body.inst(site.inst).flags.contains(InstFlags::MUSTTAIL)
        || analysis.feeds_constancy_test(here)
        || analysis.includes_undef(here)
    {
        return None;
    }
    let present = module.attrs(call.result_attrs);
    if fact.is_non_null() {
        let is_said: bool = present.has(AttrFlags::NON_NULL) || non_null.at(everywhere).0;
        return (!is_said).then_some(IrAttribute::Flags(AttrFlags::NON_NULL));
    }
    let range = effects.range(here).filter(|it| is_narrower(it, present) && !is_one_value(it))?;
    let is_said: bool = effects.range(everywhere).is_some_and(|it| it.is_subset_of(&range));
    let (lower, upper) = range.half_open()?;
    (!is_said && module.dialect().has_range_attribute()).then_some(IrAttribute::Range(lower, upper))
}
