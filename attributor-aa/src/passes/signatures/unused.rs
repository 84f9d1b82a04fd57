//! Drops the parameters that a function does not use, and a result that no caller uses.
//!
//! Callees go first, so a parameter that is only handed to a dropped one goes too.

use attributor_core::{Claims, Edits, Facts, Pass, Position, Program, Stage, Subject, Topic};
use attributor_ir::{Body, Func, Module, Opcode, ParameterChange, SignatureChange, Type, Value};
use cranelift_entity::{EntitySet, SecondaryMap};

use super::{Changeable, Changes, FindBrokers, SIGNATURES, name_parameters};
use crate::per_function::map_functions;

const DROPPED: Topic = Topic::new(SIGNATURES, "signatures-trimmed").routine();

pub(super) struct DropUnused {
    pub(super) brokers: FindBrokers,
}

impl Pass for DropUnused {
    fn name(&self) -> &'static str {
        "unused-parameters"
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![SIGNATURES]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let (program, module) = (facts.program(), facts.module());
        let Changeable(changeable) = facts.get();
        let (brokers, used_results) = ((self.brokers)(module), used_results(program, changeable));
        let mut dropped: SecondaryMap<Func, Vec<bool>> = SecondaryMap::new();
        let mut changes = Changes::new(program);
        for &func in program.call_graph().bottom_up().iter().filter(|&&it| changeable.contains(it))
        {
            let mut change = SignatureChange::new(module, func);
            change.brokers.clone_from(&brokers);
            change.drops_result = module.function(func).result_type != Type::VOID
                && !used_results.contains(func)
                && !program.call_graph().callers(func).iter().any(|site| site.is_callback());
            let unused: Vec<bool> = unused_parameters(program, func, change.drops_result, &dropped);
            for (fate, _) in
                change.parameters.iter_mut().zip(&unused).filter(|(_, unused)| **unused)
            {
                *fate = ParameterChange::Drop;
            }
            let drops_result: bool = change.drops_result;
            if (drops_result || unused.contains(&true))
                && changes.offer(change, edits, DROPPED, || describe(&unused, drops_result))
            {
                dropped[func] = unused;
            }
        }
        changes.make(edits);
    }

    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        if let Subject::At(Position::Function(func)) = subject
            && facts.get::<Changeable>().0.contains(func)
            && let unused = unused_parameters(facts.program(), func, false, &SecondaryMap::new())
            && unused.contains(&true)
        {
            claims.notes.push(describe(&unused, false));
        }
    }
}

fn describe(unused: &[bool], drops_result: bool) -> String {
    let parameters = name_parameters((0..unused.len()).filter(|&index| unused[index]));
    match (unused.contains(&true), drops_result) {
        (true, true) => format!("nothing uses the result or {parameters}"),
        (true, false) => format!("nothing uses {parameters}"),
        (false, _) => "nothing uses the result".to_owned(),
    }
}

/// Those of `functions` of which some direct call has its result used.
fn used_results(program: &Program<'_>, functions: &EntitySet<Func>) -> EntitySet<Func> {
    let module: &Module = program.module();
    let by_caller: Vec<Vec<Func>> = map_functions(program, |is_used: &mut Vec<bool>, caller| {
        let calls = program.call_graph().direct_calls(caller);
        let mut calls = calls.filter(|site| functions.contains(site.callee)).peekable();
        let Some(body) = calls.peek().and(module.function(caller).body()) else {
            return Vec::new();
        };
        is_used.clear();
        is_used.resize(body.inst_count(), false);
        for inst in body.insts() {
            for &operand in body.operands(inst) {
                if let Value::Inst(used) = operand {
                    is_used[used.index()] = true;
                }
            }
        }
        calls.filter(|site| is_used[site.inst.index()]).map(|site| site.callee).collect()
    });
    let mut used: EntitySet<Func> = EntitySet::with_capacity(module.function_count());
    used.extend(by_caller.into_iter().flatten());
    used
}

/// Whether each parameter of `func` can go, given those that have been `dropped` from its callees.
fn unused_parameters(
    program: &Program<'_>,
    func: Func,
    drops_result: bool,
    dropped: &SecondaryMap<Func, Vec<bool>>,
) -> Vec<bool> {
    let (module, graph) = (program.module(), program.call_graph());
    let function = module.function(func);
    let body: &Body = function.body().expect("only a definition may change");
    let mut unused: Vec<bool> = vec![true; function.parameters.len()];
    // A broker supplies the first parameters of its callback by position.
    for callback in graph.callers(func).iter().filter_map(|&site| graph.callback(site)) {
        unused.iter_mut().take(callback.arguments.len()).for_each(|it| *it = false);
    }
    let mut left: usize = unused.iter().filter(|&&is_unused| is_unused).count();
    for inst in body.insts() {
        if left == 0 {
            break;
        }
        for (position, &operand) in body.operands(inst).iter().enumerate() {
            let Value::Arg(index) = operand else { continue };
            if !unused[index as usize] {
                continue;
            }
            let goes_too: bool = match body.call(inst).and_then(|call| module.callee(&call)) {
                Some(callee) if callee == func => position == index as usize,
                Some(callee) => dropped[callee].get(position) == Some(&true),
                None => drops_result && body.inst(inst).opcode == Opcode::Ret,
            };
            unused[index as usize] = goes_too;
            left -= usize::from(!goes_too);
        }
    }
    unused
}
