//! What `--check-facts` checks of execution domains and of hidden state.

use attributor_aa::passes::{CheckSite, FactCheck};
use attributor_core::{Claims, Deduced, Facts, Pass, Position, Subject};
use attributor_ir::{Block, Func, Inst, IntPredicate, Operand, Type};

use super::accessors::ReportState;
use crate::{Domain, Domains};

/// Checks that a block for the primary thread runs on thread 0.
pub struct CheckDomains;

impl FactCheck for CheckDomains {
    fn check_block(&self, facts: &Facts<'_>, func: Func, block: Block, site: &mut CheckSite<'_>) {
        if facts.get::<LinksRuntime>().0
            && facts.get::<Domains>().of(func, block) == Domain::Primary
            && let Some(number) = site.call("omp_get_thread_num", Type::I32)
        {
            let holds = site.code().icmp(IntPredicate::Eq, number, Operand::Int(Type::I32, 0));
            site.require(holds, "checks-domain", "only thread 0 gets here".to_owned());
        }
    }
}

/// Whether the module needs an OpenMP runtime already, so that a check may call it too.
struct LinksRuntime(bool);

impl Deduced for LinksRuntime {
    fn deduce(facts: &Facts<'_>) -> Self {
        let module = facts.module();
        Self(module.functions().any(|func| {
            let name = module.function_name(func);
            module.function(func).is_declaration()
                && (name.starts_with("omp_") || name.starts_with("__kmpc_"))
        }))
    }
}

/// Counts the checks of what the getters and setters of any plugin return as `checks-hidden-state`.
pub struct CountAccessorChecks;

impl FactCheck for CountAccessorChecks {
    fn statistic_for_call(
        &self,
        facts: &Facts<'_>,
        func: Func,
        call: Inst,
    ) -> Option<&'static str> {
        // There is a note for each piece of state that the call gets or sets.
        let mut claims = Claims::default();
        ReportState.claims(facts, Subject::At(Position::Floating(func, call)), &mut claims);
        if claims.notes.is_empty() { None } else { Some("checks-hidden-state") }
    }
}
