//! What must hold of the arguments of a function for a call of it to be defined.
//!
//! A use says so about a parameter if every way from the entry meets such a use before control can
//! leave or stall: by a return, an exception, a call that may not come back, or a volatile access,
//! which may trap. Callees go first and nothing is assumed round a cycle, so one pass over each
//! function is enough.

use attributor_core::Lattice;
use attributor_core::internals::PositionMap;
use attributor_ir::{Block, ControlFlow, Inst, InstFlags, Opcode, Value};
use smallvec::{SmallVec, smallvec};

use super::implied::for_each_implication;
use super::property::ValueProperty;
use super::roots::Roots;
use super::uses::{Extent, FunctionUses, Walk};
use crate::{Effects, FunctionFacts};

/// Each block has a list of parameters, so their number is limited.
const MAX_PARAMETERS: u32 = 64;

/// The states of some parameters, each at most once. The others have the worst state.
pub(super) type Parameters<S> = SmallVec<[(u32, S); 2]>;

/// The uses of one function that come before control may leave it.
#[derive(Default)]
pub(super) struct EarlyUses {
    uses: FunctionUses,
    /// By block: its number among the *early* ones, which control cannot leave a dominator of.
    numbers: Vec<u32>,
    early_count: u32,
    /// The early blocks that control cannot leave, in postorder. All their successors are early.
    passed_through: Vec<Block>,
}

impl EarlyUses {
    /// `ranks` orders the functions by index, callees first.
    pub(super) fn new(effects: &Effects<'_>, function: FunctionFacts<'_>, ranks: &[u32]) -> Self {
        let flow: &ControlFlow = function.body.control_flow();
        let mut early = Self { numbers: vec![0; function.body.block_count()], ..Self::default() };
        let mut walk = Walk::new(function, ranks, Extent::Parameters, &mut early.uses);
        let mut pending: SmallVec<[Block; 16]> = smallvec![Block::ENTRY];
        while let Some(block) = pending.pop() {
            early.numbers[block.index()] = early.early_count;
            early.early_count += 1;
            let leaves = |inst: Inst| {
                walk.visit(inst);
                may_leave_at(effects, function, inst)
            };
            if !function.live_insts_in(block).any(leaves) {
                early.passed_through.push(block);
                let children = flow.dominators.children(block).iter().copied();
                pending.extend(children.filter(|&child| function.is_block_live(child)));
            }
        }
        early
            .passed_through
            .sort_unstable_by_key(|&block| std::cmp::Reverse(flow.cfg.order(block)));
        early
    }

    /// What every way from the entry implies about the parameters. `callees` has the results so far.
    pub(super) fn implied<P: ValueProperty>(
        &self,
        function: FunctionFacts<'_>,
        callees: &PositionMap<P::State>,
    ) -> Parameters<P::State> {
        if self.uses.sites.is_empty() {
            return Parameters::new();
        }
        // For each early block: what it implies before control can leave it.
        let mut certain: Vec<Parameters<P::State>> = Vec::new();
        let roots = Roots::new::<P>(function, &self.uses);
        for_each_implication::<P>(function, &self.uses, &roots, callees, |index, root, state| {
            if let Value::Arg(parameter @ ..MAX_PARAMETERS) = root {
                certain.resize_with(self.early_count as usize, Parameters::new);
                let block: usize = self.number(self.uses.sites[index].block);
                add_parameter::<P>(&mut certain[block], parameter, &state);
            }
        });
        if certain.is_empty() { Parameters::new() } else { self.at_entry::<P>(function, certain) }
    }

    fn number(&self, block: Block) -> usize {
        self.numbers[block.index()] as usize
    }

    /// Gives each block in `certain` what follows it, and returns what the entry then has.
    fn at_entry<P: ValueProperty>(
        &self,
        function: FunctionFacts<'_>,
        mut certain: Vec<Parameters<P::State>>,
    ) -> Parameters<P::State> {
        // A block from which every way leads to `unreachable` implies anything.
        let mut is_undefined: SmallVec<[bool; 32]> = smallvec![false; certain.len()];
        // A successor that comes later in this order closes a loop, and counts for its own block only.
        for &block in &self.passed_through {
            let own: usize = self.number(block);
            let mut ahead: Option<Parameters<P::State>> = None;
            for (index, &next) in function.body.successors(block).iter().enumerate() {
                if !function.is_edge_live(block, index) {
                    continue;
                }
                let next: usize = self.number(next);
                match &mut ahead {
                    _ if is_undefined[next] => {}
                    Some(common) => join_parameters(common, &certain[next]),
                    None => ahead = Some(certain[next].clone()),
                }
            }
            is_undefined[own] = ahead.is_none();
            for (parameter, state) in ahead.iter().flatten() {
                add_parameter::<P>(&mut certain[own], *parameter, state);
            }
        }
        // A function that is undefined whatever it gets says nothing about any one parameter.
        if is_undefined[0] { Parameters::new() } else { certain.swap_remove(0) }
    }
}

fn may_leave_at(effects: &Effects<'_>, function: FunctionFacts<'_>, inst: Inst) -> bool {
    let data = function.body.inst(inst);
    match data.opcode {
        _ if data.flags.contains(InstFlags::VOLATILE) => true,
        Opcode::Call | Opcode::Invoke if let Some(call) = function.body.call(inst) => {
            !effects.always_returns(function.func, &call) || !function.call_may_return(inst)
        }
        Opcode::Br | Opcode::Switch | Opcode::Unreachable => false,
        opcode => opcode.is_terminator() || opcode.is_pad(),
    }
}

fn add_parameter<P: ValueProperty>(
    parameters: &mut Parameters<P::State>,
    parameter: u32,
    state: &P::State,
) {
    match parameters.iter_mut().find(|(index, _)| *index == parameter) {
        Some((_, known)) => *known = P::both(known, state),
        None => parameters.push((parameter, state.clone())),
    }
}

fn join_parameters<S: Lattice>(parameters: &mut Parameters<S>, others: &Parameters<S>) {
    parameters.retain(|(parameter, state)| {
        let Some((_, other)) = others.iter().find(|(index, _)| index == parameter) else {
            return false;
        };
        let _ = state.join(other);
        true
    });
}
