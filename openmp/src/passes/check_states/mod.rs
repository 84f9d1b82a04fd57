//! What `--check-facts` checks of the plugins' own claims.
//!
//! Each thread keeps a table of the values that the plugins say the states have: what a getter last
//! returned or a setter stored, for each variable and key. Every getter must agree with it. A variable's
//! *epoch* goes up wherever its plugin allows a change, which voids its entries. A setter that could be
//! deleted is also compared with a getter's answer, before and after.

mod accessors;
mod table;

use attributor_aa::may_rewrite;
use attributor_aa::passes::{CheckSite, FactCheck};
use attributor_core::internals::VariableSet;
use attributor_core::{Edits, Facts, Pass, Stage};
use attributor_ir::{
    BinaryOp, Block, Func, Inst, IntPredicate, NewConst, NewVariable, Opcode, Operand, Type,
    TypeData,
};

use self::accessors::AccessorCheck;
use self::table::{NAME, Table, number, words_for};
use crate::engine::{Descriptions, InstModRef, ModRef, Tracker};

/// Declares the getters that the checks call.
pub struct DeclareGetters;

impl Pass for DeclareGetters {
    fn name(&self) -> &'static str {
        "getters-for-checks"
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let descriptions: &Descriptions = Descriptions::of_module(facts);
        if descriptions.variables.dynamic().is_empty() {
            return;
        }
        let getters: Vec<(String, String)> = descriptions.getters_for_checks.clone();
        edits.edit_module(move |module, _| {
            for (name, signature) in getters {
                // The module may use the name for something else, and then has fewer checks.
                module.declare(&name, &signature).ok();
            }
        });
    }
}

/// Adds the table that [`CheckStates`] fills.
pub struct AddStateTable;

impl Pass for AddStateTable {
    fn name(&self) -> &'static str {
        "state-table"
    }

    fn stage(&self) -> Stage {
        Stage::Prepare
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let length: u64 = words_for(Descriptions::of_module(facts).variables.dynamic());
        if length == 0 || facts.module().is_for_gpu() {
            return;
        }
        edits.edit_module(move |module, _| {
            let ty: Type = module
                .add_type(TypeData::Array { length, element: Type::I64 })
                .expect("it is an array of words");
            let mut table = NewVariable::new(
                NAME,
                module.add_constant(NewConst::Zero(ty)).expect("an array has a zero"),
            );
            table.thread_local = true;
            module.add_variable(table).expect("the name is not reserved");
        });
    }
}

/// Checks that the runtime's states behave as their plugins say. It needs [`AddStateTable`].
pub struct CheckStates;

impl FactCheck for CheckStates {
    fn check_block(&self, facts: &Facts<'_>, func: Func, block: Block, site: &mut CheckSite<'_>) {
        let Some(table) = Table::find(facts, site) else { return };
        let Some((body, flow)) = facts.program().body(func) else { return };
        if block == Block::ENTRY {
            note_entry(table, func, site);
        }
        // There was no room for code after the call that leads here.
        let sources: &[Block] = flow.cfg.predecessors(block);
        let is_after_call = |&source: &Block| match *body.targets(body.terminator(source)) {
            [normal, _] if body.inst(body.terminator(source)).opcode == Opcode::Invoke => {
                normal != block || sources.len() > 1
            }
            _ => body.inst(body.terminator(source)).opcode == Opcode::CallBr,
        };
        if sources.iter().any(is_after_call) {
            table.advance(&mut site.code(), table.variables, number(1));
        }
    }

    fn check_inst(&self, facts: &Facts<'_>, func: Func, inst: Inst, site: &mut CheckSite<'_>) {
        let (tracker, module): (&Tracker, _) = (facts.get(), facts.module());
        let Some((body, _)) = facts.program().body(func) else { return };
        let insts: &[InstModRef] = tracker.insts(func);
        let local: Option<&InstModRef> =
            insts.binary_search_by_key(&inst, |it| it.inst).ok().map(|it| &insts[it]);
        let call = body.call(inst).filter(|it| module.called_intrinsic(it).is_none());
        if local.is_none() && call.is_none() {
            return;
        }
        let Some(table) = Table::find(facts, site) else { return };
        if let Some(callee) = local.and_then(|it| it.callee).filter(|&it| may_rewrite(module, it)) {
            return table.set(&mut site.code(), Table::CALLEE, number(callee.index() as u64 + 1));
        }
        let description = call.and_then(|it| tracker.descriptions.of_call(module, func, &it));
        let accessor = description.zip(call).map(|(description, call)| AccessorCheck {
            module,
            descriptions: &tracker.descriptions,
            table,
            func,
            inst,
            call,
            description,
        });
        let writes: VariableSet =
            local.map_or(ModRef::default(), |it| tracker.mod_ref(it)).writes & table.variables;
        let predicted: VariableSet = description.map_or(VariableSet::EMPTY, |it| it.sets());
        accessor.iter().for_each(|it| it.probe(site));
        let pointees = accessor.as_ref().map(|it| it.read_pointees(site)).unwrap_or_default();
        let entries: Operand = table.get(&mut site.code(), Table::ENTRIES);
        if !site.move_after() {
            return table.advance(&mut site.code(), writes, number(1));
        }
        // What a callback has recorded may have been undone since.
        let mut code = site.code();
        let now: Operand = table.get(&mut code, Table::ENTRIES);
        let callbacks: Operand = code.binary(BinaryOp::Sub, now, entries);
        table.advance(&mut code, table.variables, callbacks);
        table.advance(&mut code, writes - predicted, number(1));
        if let Some(accessor) = accessor {
            accessor.check_and_record(pointees, site);
        }
    }
}

/// Voids the table, unless the caller has named this function, and so has kept the table up to date.
fn note_entry(table: Table, func: Func, site: &mut CheckSite<'_>) {
    let mut code = site.code();
    let named: Operand = table.get(&mut code, Table::CALLEE);
    let is_stranger: Operand = code.icmp(IntPredicate::Ne, named, number(func.index() as u64 + 1));
    let step: Operand = code.select(is_stranger, number(1), number(0));
    table.set(&mut code, Table::CALLEE, number(0));
    table.add(&mut code, Table::ENTRIES, step);
    table.advance(&mut code, table.variables, step);
}
