//! Which values and which paths may differ between the threads of a team.
//!
//! A value is *uniform* if it is computed from uniform values only. So is a load from a uniform
//! address, if the thread has not synchronised since its last barrier: any write that only some
//! threads saw would race with the load of another. A branch on any other value makes the blocks up
//! to its join *divergent*, and with them their phis and the variables that they store to.
//!
//! Everything starts uniform and is marked at most once.

use attributor_ir::{Block, Const, Inst, IntrinsicFlags, Module, Opcode, Value};
use hashbrown::HashSet;

use super::actions::{Code, is_math};
use super::joins::Joins;
use super::obstacle::Obstacle;
use super::steps::Steps;
use super::teams::Arrival;

/// The constants that name a thread-local variable.
pub(super) fn thread_constants(module: &Module) -> HashSet<Const> {
    let mut found: HashSet<Const> = HashSet::new();
    if !module.globals().any(|global| module.global(global).thread_local) {
        return found;
    }
    for constant in module.constants() {
        let kind = &module.constant(constant).kind;
        if kind.named_global().is_some_and(|global| module.global(global).thread_local)
            || kind.parts().iter().any(|part| found.contains(part))
        {
            found.insert(constant);
        }
    }
    found
}

/// What may differ between the threads in one function.
pub(super) struct Divergence {
    values: HashSet<Value>,
    blocks: HashSet<Block>,
    joins: Joins,
    after_synchronisation: HashSet<Inst>,
}

impl Divergence {
    pub(super) fn new(
        code: &Code<'_>,
        arrival: &Arrival,
        thread_constants: &HashSet<Const>,
    ) -> Result<Self, Obstacle> {
        let steps = Steps::for_body(code.body);
        let found = Self {
            values: HashSet::new(),
            blocks: HashSet::new(),
            joins: Joins::new(code, &steps)?,
            after_synchronisation: code.after_synchronisation(arrival.has_synchronised),
        };
        let mut search = Search { code, steps, found, slots: HashSet::new(), pending: Vec::new() };
        for (index, _) in (0..).zip(&arrival.parameters).filter(|(_, differs)| **differs) {
            search.found.values.insert(Value::Arg(index));
            search.pending.extend(code.users.of(Value::Arg(index)));
        }
        for inst in code.insts() {
            for &operand in code.body.operands(inst) {
                if matches!(operand, Value::Const(constant) if thread_constants.contains(&constant))
                {
                    search.found.values.insert(operand);
                    search.pending.push(inst);
                }
            }
            if search.is_source(inst) {
                search.pending.push(inst);
            }
        }
        // The stack then starts with the first instruction, so outer branches mostly come first.
        search.pending.reverse();
        while let Some(inst) = search.pending.pop() {
            search.mark(inst)?;
        }
        Ok(search.found)
    }

    pub(super) fn is_uniform(&self, value: Value) -> bool {
        !self.values.contains(&value)
    }

    /// Whether all threads run `block` equally often, and in the same order with other such blocks.
    pub(super) fn is_in_step(&self, block: Block) -> bool {
        self.can_return(block) && !self.blocks.contains(&block)
    }

    pub(super) fn can_return(&self, block: Block) -> bool {
        self.joins.can_return(block)
    }

    pub(super) fn may_have_synchronised(&self, inst: Inst) -> bool {
        self.after_synchronisation.contains(&inst)
    }
}

struct Search<'s> {
    code: &'s Code<'s>,
    steps: Steps,
    found: Divergence,
    /// The variables whose contents may differ.
    slots: HashSet<Value>,
    pending: Vec<Inst>,
}

impl Search<'_> {
    /// Whether `inst` may differ although its operands do not.
    fn is_source(&self, inst: Inst) -> bool {
        let Code { module, body, locals, .. } = self.code;
        let data = body.inst(inst);
        match data.opcode {
            Opcode::Load if locals.is_slot(body.operands(inst)[0]) => false,
            Opcode::Load => {
                // An address in another space may count from the thread's own segment.
                let address = module.value_type(self.code.func, body.operands(inst)[0]);
                !data.is_simple_access()
                    || module.address_space(address) != Some(0)
                    || self.found.may_have_synchronised(inst)
            }
            Opcode::Store | Opcode::Br | Opcode::Switch => false,
            Opcode::Call => !body.call(inst).is_some_and(|call| {
                module.called_intrinsic(&call).is_some_and(|it| it.has(IntrinsicFlags::PURE))
                    || is_math(module, self.code.func, &call)
                    || self.code.calls(inst, "omp_get_num_threads")
            }),
            opcode => !opcode.is_computation(),
        }
    }

    fn mark(&mut self, inst: Inst) -> Result<(), Obstacle> {
        let Code { body, users, locals, .. } = self.code;
        let value = Value::Inst(inst);
        if !self.found.values.insert(value) {
            return Ok(());
        }
        // A variable's address differs between the threads, but its contents need not.
        if !locals.is_slot(value) {
            self.pending.extend(users.of(value));
        }
        let data = body.inst(inst);
        if let (Opcode::Store, &[_, slot]) = (data.opcode, body.operands(inst))
            && locals.is_slot(slot)
            && self.slots.insert(slot)
        {
            let is_load = |user: &&Inst| body.inst(**user).opcode == Opcode::Load;
            self.pending.extend(users.of(slot).iter().filter(is_load));
        }
        if data.opcode.is_terminator() { self.mark_paths(data.block) } else { Ok(()) }
    }

    /// Marks what depends on the way that a thread takes from `branch`.
    fn mark_paths(&mut self, branch: Block) -> Result<(), Obstacle> {
        let body = self.code.body;
        let Divergence { blocks, joins, .. } = &mut self.found;
        let ways = |block: Block| {
            body.successors(block).iter().copied().filter(|&next| joins.can_return(next))
        };
        // The paths from a divergent block meet again within those that made it so.
        if blocks.contains(&branch) || ways(branch).count() < 2 {
            return Ok(());
        }
        let join = joins.of(branch);
        self.pending.extend(join.into_iter().flat_map(|join| body.phis(join)));
        let mut seen: HashSet<Block> = join.into_iter().collect();
        let mut open: Vec<Block> = ways(branch).collect();
        while let Some(block) = open.pop() {
            self.steps.take()?;
            if !seen.insert(block) {
                continue;
            }
            open.extend(ways(block));
            if blocks.insert(block) {
                let assigns =
                    |&inst: &Inst| matches!(body.inst(inst).opcode, Opcode::Phi | Opcode::Store);
                self.pending.extend(body.block_insts(block).filter(assigns));
            }
        }
        Ok(())
    }
}
