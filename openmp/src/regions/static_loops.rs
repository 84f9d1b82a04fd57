//! Reads the worksharing loops whose partition comes from `__kmpc_for_static_init_*`.
//!
//! The caller stores the whole range in two slots, and the runtime replaces it with the calling
//! thread's part. That part depends only on the range, the schedule, the increment, the chunk, and
//! the thread's place in its team. `sections` and `distribute` use the same calls.

use attributor_core::ControlFlow;
use attributor_ir::{Block, Body, Func, Inst, Module, Opcode, Type, Value};
use hashbrown::{HashMap, HashSet};

use super::slots::{PlainSlot, Uses};
use crate::allowance::Allowance;
use crate::icv::pointer_roles;

const INIT: &str = "__kmpc_for_static_init_";
const FINI: &str = "__kmpc_for_static_fini";

/// The bits of a schedule for `monotonic` and `nonmonotonic`, which a static loop ignores.
const MODIFIERS: u128 = 3 << 29;

/// How many instructions the searches in one function may visit, for each one that it has.
const STEPS_PER_INSTRUCTION: usize = 8;
/// The same for the edges that lead back from a read of a bound to its write.
const EDGES_PER_INSTRUCTION: usize = 16;

/// How the iterations are dealt out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StaticSchedule {
    /// One block for each thread. The chunk is ignored.
    Blocks,
    /// Chunks, in turn. The bounds are those of the thread's first, and the stride leads to the next.
    Chunks,
    /// One block for each thread, of a multiple of the chunk.
    SimdBlocks,
    /// `distribute`: one block for each team.
    TeamBlocks,
    /// `distribute`: chunks for the teams, in turn.
    TeamChunks,
}

impl StaticSchedule {
    fn from_number(number: u128) -> Option<Self> {
        match number & !MODIFIERS {
            33 => Some(Self::Chunks),
            34 => Some(Self::Blocks),
            45 => Some(Self::SimdBlocks),
            91 => Some(Self::TeamChunks),
            92 => Some(Self::TeamBlocks),
            _ => None,
        }
    }
}

/// One of the four slots in which the runtime answers.
#[derive(Clone, Debug)]
pub struct BoundSlot {
    /// The argument of the call.
    pub address: Value,
    /// Whether it is an `alloca` that only loads, stores and the runtime touch, and that the call
    /// takes once. If not, the fields below are empty.
    pub is_plain: bool,
    /// What it holds before the call, if one store decides that.
    pub stored: Option<Value>,
    /// The loads that always give the answer of the call's latest run.
    pub answers: Vec<Inst>,
    /// The other loads that one store decides, each with the stored value. clang clamps the upper
    /// bound in its slot, and LLVM may not have forwarded that yet. Of the loops that share a slot, only
    /// the first has these.
    pub reloads: Vec<(Inst, Value)>,
}

/// A call of `__kmpc_for_static_init_*`, and what belongs to it.
#[derive(Clone, Debug)]
pub struct StaticLoop {
    /// The call. It is no `invoke`.
    pub init: Inst,
    /// What it calls, which tells the width and signedness of the counter.
    pub callee: Func,
    /// The type of the bounds, the stride, the increment and the chunk.
    pub counter: Type,
    /// The calls of `__kmpc_for_static_fini` that come first on the paths from `init`, in order.
    pub finis: Vec<Inst>,
    /// Whether every path from `init` that goes on meets one of `finis` before it returns or starts
    /// a static loop, and no other path leads to those.
    pub is_paired: bool,
    /// The schedule.
    pub schedule: StaticSchedule,
    /// The global number of the calling thread.
    pub thread: Value,
    /// An `i32` that is not 0 on the thread with the last iteration.
    pub last: BoundSlot,
    /// The first iteration.
    pub lower: BoundSlot,
    /// The last iteration. The answer may lie beyond the whole range.
    pub upper: BoundSlot,
    /// The distance between a thread's chunks.
    pub stride: BoundSlot,
    /// The loop's step.
    pub increment: Value,
    /// The size of a chunk.
    pub chunk: Value,
}

/// Finds the static loops of a module's functions.
pub struct StaticLoops<'m> {
    module: &'m Module,
    inits: Vec<Func>,
    fini: Option<Func>,
}

impl<'m> StaticLoops<'m> {
    /// Looks up the runtime's declarations.
    pub fn new(module: &'m Module) -> Self {
        let declared = |name: &str| {
            module.find_function(name).filter(|&func| pointer_roles(module, func).is_some())
        };
        let names = ["4", "4u", "8", "8u"].map(|suffix| format!("{INIT}{suffix}"));
        let inits: Vec<Func> = names.iter().filter_map(|name| declared(name)).collect();
        Self { module, inits, fini: declared(FINI) }
    }

    /// The loops of `func` that can be reached and have a known schedule, in the order of the text.
    pub fn in_body(&self, func: Func, body: &Body, flow: &ControlFlow) -> Vec<StaticLoop> {
        let is_start =
            |&inst: &Inst| self.is_init(body, inst) && flow.cfg.is_reachable(body.inst(inst).block);
        let inits: Vec<Inst> = body.insts().filter(is_start).collect();
        if inits.is_empty() {
            return Vec::new();
        }
        let uses = Uses::of_pointers(self.module, body);
        let real_count = body.insts().filter(|&inst| !body.inst(inst).is_debug()).count();
        let mut steps = STEPS_PER_INSTRUCTION * real_count;
        let allowance = Allowance::for_body(body, EDGES_PER_INSTRUCTION);
        let mut slots =
            Slots { module: self.module, func, body, flow, uses, allowance, known: HashMap::new() };
        let read = |init: Inst| {
            let ends = self.ends(body, init, &mut steps);
            let is_paired = ends.is_closed && !ends.has_side_entry(body, flow, init);
            self.read(&mut slots, init, ends.finis, is_paired)
        };
        inits.into_iter().filter_map(read).collect()
    }

    fn read(
        &self,
        slots: &mut Slots<'_>,
        init: Inst,
        finis: Vec<Inst>,
        is_paired: bool,
    ) -> Option<StaticLoop> {
        let call =
            slots.body.call(init).filter(|_| slots.body.inst(init).opcode == Opcode::Call)?;
        let &[_, thread, Value::Const(schedule), last, lower, upper, stride, increment, chunk] =
            call.arguments
        else {
            return None;
        };
        let callee = self.module.callee(&call)?;
        let counter = self.module.function(callee).parameters.last()?.ty;
        Some(StaticLoop {
            init,
            callee,
            counter,
            finis,
            is_paired,
            schedule: StaticSchedule::from_number(self.module.integer(schedule)?)?,
            thread,
            last: slots.read(init, last, Type::I32),
            lower: slots.read(init, lower, counter),
            upper: slots.read(init, upper, counter),
            stride: slots.read(init, stride, counter),
            increment,
            chunk,
        })
    }

    fn callee(&self, body: &Body, inst: Inst) -> Option<Func> {
        self.module.callee(&body.call(inst)?)
    }

    fn is_init(&self, body: &Body, inst: Inst) -> bool {
        self.callee(body, inst).is_some_and(|callee| self.inits.contains(&callee))
    }

    /// Follows the paths from `init`, for at most `steps` instructions.
    fn ends(&self, body: &Body, init: Inst, steps: &mut usize) -> Ends {
        let mut ends = Ends { finis: Vec::new(), is_closed: true, left: HashSet::new() };
        let mut seen: HashSet<Block> = HashSet::new();
        let mut pending: Vec<Inst> = body.insts_after(init).take(1).collect();
        while let Some(first) = pending.pop() {
            for inst in std::iter::once(first).chain(body.insts_after(first)) {
                let data = body.inst(inst);
                *steps = steps.saturating_sub(usize::from(!data.is_debug()));
                if self.fini.is_some() && self.callee(body, inst) == self.fini {
                    ends.finis.push(inst);
                    break;
                }
                let leaves = matches!(data.opcode, Opcode::Ret | Opcode::Resume);
                if leaves || *steps == 0 || self.is_init(body, inst) {
                    ends.is_closed = false;
                    break;
                }
                if data.opcode.is_terminator() {
                    ends.left.insert(data.block);
                    let unseen = body.targets(inst).iter().filter(|&&next| seen.insert(next));
                    pending.extend(unseen.filter_map(|&next| body.block_insts(next).next()));
                }
            }
        }
        ends.finis.sort_unstable();
        ends
    }
}

/// Where the paths from one init end.
struct Ends {
    finis: Vec<Inst>,
    is_closed: bool,
    /// The blocks whose terminators lie on the paths.
    left: HashSet<Block>,
}

impl Ends {
    /// Whether control can reach one of the finis from elsewhere than the paths from `init`.
    fn has_side_entry(&self, body: &Body, flow: &ControlFlow, init: Inst) -> bool {
        let start = body.inst(init).block;
        let is_further = |&&fini: &&Inst| body.inst(fini).block != start || fini < init;
        let mut pending: Vec<Block> =
            self.finis.iter().filter(is_further).map(|&fini| body.inst(fini).block).collect();
        let mut seen: HashSet<Block> = HashSet::from([start]);
        while let Some(block) = pending.pop() {
            for &from in flow.cfg.predecessors(block) {
                if flow.cfg.is_reachable(from) && !self.left.contains(&from) {
                    return true;
                }
                pending.extend((self.left.contains(&from) && seen.insert(from)).then_some(from));
            }
        }
        false
    }
}

/// The slots of one function. Several loops may use one, so each is read once.
struct Slots<'a> {
    module: &'a Module,
    func: Func,
    body: &'a Body,
    flow: &'a ControlFlow,
    uses: Uses,
    allowance: Allowance,
    known: HashMap<(Value, Type), Option<Reads>>,
}

struct Reads {
    slot: PlainSlot,
    /// The loads that see each call's answer.
    answers: HashMap<Inst, Vec<Inst>>,
    /// The loads that see one store, each with its value.
    reloads: Vec<(Inst, Value)>,
}

impl Slots<'_> {
    fn read(&mut self, init: Inst, address: Value, ty: Type) -> BoundSlot {
        let Self { module, func, body, flow, .. } = *self;
        let stored_by = |write: Inst| {
            (body.inst(write).opcode == Opcode::Store).then(|| body.operands(write)[0])
        };
        let reads = self.known.entry((address, ty)).or_insert_with(|| {
            let slot = PlainSlot::new(module, func, body, &self.uses, address, ty)?;
            let mut answers: HashMap<Inst, Vec<Inst>> = HashMap::new();
            let mut reloads: Vec<(Inst, Value)> = Vec::new();
            for &load in &slot.loads {
                let Some(write) = slot.last_write(body, flow, load, &self.allowance) else {
                    continue;
                };
                match stored_by(write) {
                    Some(value) => reloads.push((load, value)),
                    None => answers.entry(write).or_default().push(load),
                }
            }
            Some(Reads { slot, answers, reloads })
        });
        let is_taken_once = body.operands(init).iter().filter(|&&it| it == address).count() == 1;
        let Some(Reads { slot, answers, reloads }) = reads.as_mut().filter(|_| is_taken_once)
        else {
            let (answers, reloads) = (Vec::new(), Vec::new());
            return BoundSlot { address, is_plain: false, stored: None, answers, reloads };
        };
        BoundSlot {
            address,
            is_plain: true,
            stored: slot.last_write(body, flow, init, &self.allowance).and_then(stored_by),
            answers: answers.remove(&init).unwrap_or_default(),
            reloads: std::mem::take(reloads),
        }
    }
}
