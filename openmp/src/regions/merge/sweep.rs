//! Finds how far one team can run from a fork or from the header of a loop.
//!
//! The sweep takes blocks in reverse postorder, and remembers the last place through which all its
//! paths pass. It puts each barrier as late as it can. A join and a fork are two waits, so it stops
//! where the way from one region to the next would need a second barrier.

use std::collections::BTreeMap;

use attributor_ir::{Block, Body, Inst, Opcode, PieceEnd, Value};
use hashbrown::HashSet;

use super::blocker::{Blocker, Reason};
use super::conduct::Conduct;
use super::steps::{Forker, Step};
use crate::allowance::Allowance;
use crate::regions::forks::Clauses;

/// The most instructions that every thread repeats between two regions.
const MAX_GAP_LENGTH: u32 = 200;

/// The most regions and accesses to shared memory between two barriers.
const MAX_PENDING: usize = 24;

/// How often sweeps may enter one block.
const MAX_VISITS: u8 = 16;

/// The instructions and edges that all sweeps of a function may take, for each instruction. Those
/// that start at the forks of one block do not enter it.
const STEPS_PER_INSTRUCTION: usize = 32;

/// The most loops that are open at once, and the most edges back to one header. Each such edge
/// costs a look at those loops, at the header and at its phis.
const MAX_LOOP_DEPTH: usize = 64;
const MAX_BACK_EDGES: usize = 64;

/// What the sweeps of one function share, which keeps the search linear.
pub(super) struct Effort {
    /// By block.
    visits: Vec<u8>,
    allowance: Allowance,
}

impl Effort {
    pub(super) fn for_body(body: &Body) -> Self {
        let allowance = Allowance::for_body(body, STEPS_PER_INSTRUCTION);
        Self { visits: vec![0; body.block_count()], allowance }
    }
}

/// Code that one team can run.
#[derive(Clone, Debug)]
pub(super) struct Stretch {
    pub(super) end: PieceEnd,
    /// Its instructions, each after those that it needs.
    pub(super) steps: Vec<(Inst, Step)>,
    /// The instructions that a barrier comes before.
    pub(super) barriers: Vec<Inst>,
    /// The edges that get a barrier, each as a terminator and the index of a target.
    pub(super) edge_barriers: Vec<(Inst, usize)>,
    pub(super) has_loop: bool,
}

impl Stretch {
    pub(super) fn with_step(&self, wanted: Step) -> impl Iterator<Item = Inst> {
        self.steps.iter().filter(move |it| it.1 == wanted).map(|it| it.0)
    }
}

/// What may have happened since the last region, on any path to a place.
#[derive(Clone, Default)]
struct Gap {
    /// What some thread may still be doing.
    pending: Vec<(Inst, Step)>,
    length: u32,
    has_waited: bool,
    /// It has waited outside any loop, which pays only if a region follows.
    owes_region: bool,
    no_region_yet: bool,
    no_region_since_header: bool,
}

impl Gap {
    fn join(&mut self, other: &Self) {
        self.pending.extend(&other.pending);
        self.pending.sort_unstable_by_key(|it| it.0);
        self.pending.dedup();
        self.length = self.length.max(other.length);
        self.has_waited |= other.has_waited;
        self.owes_region |= other.owes_region;
        self.no_region_yet |= other.no_region_yet;
        self.no_region_since_header |= other.no_region_since_header;
    }

    fn has_pending(&self, step: Step) -> bool {
        self.pending.iter().any(|it| it.1 == step)
    }
}

/// An edge that the sweep has reached.
struct Arrival {
    edge: (Inst, usize),
    gap: Gap,
}

/// A loop that the sweep has entered, and not yet closed.
struct OpenLoop {
    header: Block,
    missing_edges: usize,
    /// What its code does, so far.
    conduct: Conduct,
}

/// The lengths of a sweep's lists at a place where it could end.
struct Cut {
    end: PieceEnd,
    steps: usize,
    barriers: usize,
    edge_barriers: usize,
    has_loop: bool,
}

pub(super) struct Sweep<'a> {
    forker: &'a Forker<'a>,
    effort: &'a mut Effort,
    /// The edges into the blocks ahead, by the rank of the block.
    ahead: BTreeMap<u32, Vec<Arrival>>,
    loops: Vec<OpenLoop>,
    steps: Vec<(Inst, Step)>,
    /// The results that do not exist before the fork.
    computed: HashSet<Value>,
    barriers: Vec<Inst>,
    edge_barriers: Vec<(Inst, usize)>,
    clauses: Option<Clauses>,
    conduct: Conduct,
    has_loop: bool,
    has_stores: bool,
    /// Whether some thread may still be loading when another has started the next iteration.
    has_late_loads: bool,
    /// Whether a region has followed another since the last cut.
    has_gained: bool,
    cut: Option<Cut>,
}

impl<'a> Sweep<'a> {
    /// The longest stretch from `first` that saves a wait, and what ends it. `first` is a fork, or
    /// with `is_loop` the start of a loop's header.
    pub(super) fn run(
        forker: &'a Forker<'a>,
        effort: &'a mut Effort,
        first: Inst,
        is_loop: bool,
    ) -> (Option<Stretch>, Blocker) {
        let mut sweep = Self {
            forker,
            effort,
            ahead: BTreeMap::new(),
            loops: Vec::new(),
            steps: Vec::new(),
            computed: HashSet::new(),
            barriers: Vec::new(),
            edge_barriers: Vec::new(),
            clauses: None,
            conduct: Conduct::empty(),
            has_loop: false,
            has_stores: false,
            has_late_loads: false,
            has_gained: false,
            cut: None,
        };
        let Err(blocker) = sweep.walk(first, is_loop);
        let Self { mut steps, mut barriers, mut edge_barriers, cut, .. } = sweep;
        let stretch = cut.map(|cut| {
            steps.truncate(cut.steps);
            barriers.truncate(cut.barriers);
            edge_barriers.truncate(cut.edge_barriers);
            Stretch { end: cut.end, steps, barriers, edge_barriers, has_loop: cut.has_loop }
        });
        (stretch, blocker)
    }

    fn walk(
        &mut self,
        mut first: Inst,
        is_loop: bool,
    ) -> Result<std::convert::Infallible, Blocker> {
        let (body, cfg) = (self.forker.body, self.forker.cfg);
        let mut gap = Gap { no_region_yet: true, ..Gap::default() };
        if is_loop {
            self.count_visit(body.inst(first).block)?;
            self.open_loop(body.inst(first).block, &mut gap)?;
        }
        loop {
            for inst in std::iter::once(first).chain(body.insts_after(first)) {
                self.take(inst, &mut gap)?;
            }
            self.leave(body.inst(first).block, &gap)?;
            let (rank, arrivals) =
                self.ahead.pop_first().ok_or(Blocker(Reason::ControlFlow, first))?;
            let block = cfg.reverse_postorder()[rank as usize];
            gap = self.enter(block, arrivals)?;
            first = start_of(self.forker, block);
        }
    }

    fn count_visit(&mut self, block: Block) -> Result<(), Blocker> {
        let visits = &mut self.effort.visits[block.index()];
        *visits = visits.saturating_add(1);
        if *visits > MAX_VISITS || self.forker.body.is_address_taken(block) {
            return Err(Blocker(Reason::ControlFlow, start_of(self.forker, block)));
        }
        Ok(())
    }

    fn enter(&mut self, block: Block, mut arrivals: Vec<Arrival>) -> Result<Gap, Blocker> {
        if arrivals.iter().all(|it| !it.gap.no_region_yet && !it.gap.owes_region) {
            self.try_cut(PieceEnd::At(block));
        }
        self.count_visit(block)?;
        let start = start_of(self.forker, block);
        let back_edges = back_edge_count(self.forker, block);
        if arrivals.len() + back_edges != self.forker.cfg.predecessors(block).len() {
            return Err(Blocker(Reason::ControlFlow, start));
        }
        let mut gap = Gap::default();
        for arrival in &mut arrivals {
            // A barrier in the header would come on top of that of the back edge.
            if back_edges > 0 && !arrival.gap.has_waited && !arrival.gap.pending.is_empty() {
                self.edge_barriers.push(arrival.edge);
                arrival.gap.pending.clear();
            }
            gap.join(&arrival.gap);
            if gap.pending.len() > MAX_PENDING {
                return Err(Blocker(Reason::LongCode, start));
            }
        }
        if back_edges > 0 {
            self.open_loop(block, &mut gap)?;
        }
        Ok(gap)
    }

    fn open_loop(&mut self, header: Block, gap: &mut Gap) -> Result<(), Blocker> {
        let missing_edges = back_edge_count(self.forker, header);
        if self.loops.len() == MAX_LOOP_DEPTH || missing_edges > MAX_BACK_EDGES {
            return Err(Blocker(Reason::Size, start_of(self.forker, header)));
        }
        self.loops.push(OpenLoop { header, missing_edges, conduct: Conduct::empty() });
        gap.has_waited = true;
        gap.no_region_since_header = true;
        Ok(())
    }

    /// What `inst` is to this stretch.
    fn step(&mut self, inst: Inst) -> Result<Step, Reason> {
        let body = self.forker.body;
        match self.forker.step(inst)? {
            Step::Unrepeatable
                if body.operands(inst).iter().any(|it| self.computed.contains(it)) =>
            {
                let is_freeze = body.inst(inst).opcode == Opcode::Freeze;
                Err(if is_freeze { Reason::Operation } else { Reason::Rounding })
            }
            Step::Unrepeatable | Step::Staying => Ok(Step::Staying),
            step => {
                self.computed.insert(Value::Inst(inst));
                Ok(step)
            }
        }
    }

    fn take(&mut self, inst: Inst, gap: &mut Gap) -> Result<(), Blocker> {
        let blocked = |reason: Reason| Err(Blocker(reason, inst));
        let body = self.forker.body;
        let cost: usize = usize::from(!body.inst(inst).is_debug()) + body.targets(inst).len();
        self.effort.allowance.take(cost).ok_or(Blocker(Reason::Size, inst))?;
        let step = self.step(inst).map_err(|reason| Blocker(reason, inst))?;
        let site = self.forker.sites.get(&inst);
        let conduct = match site {
            Some(site) => site.conduct,
            None => Conduct::of_operation(self.forker.module, body, inst),
        };
        if self.conduct.disturbs(conduct) {
            return blocked(if self.forker.is_nested { Reason::Nested } else { Reason::State });
        }
        // A barrier would not do: LLVM schedules a division above the calls in its block.
        if step == Step::Division && self.conduct.contains(Conduct::INTERACTS) {
            return blocked(Reason::Operation);
        }
        self.conduct |= conduct;
        if let Some(innermost) = self.loops.last_mut() {
            innermost.conduct |= conduct;
        }
        if matches!(step, Step::Load | Step::Store | Step::Region) {
            self.order(inst, step, gap)?;
        }
        self.steps.push((inst, step));
        if let Some(site) = site {
            self.has_gained |= self.clauses.is_some();
            if *self.clauses.get_or_insert(site.pushed.clauses) != site.pushed.clauses {
                return blocked(Reason::Clauses);
            }
            *gap = Gap { pending: std::mem::take(&mut gap.pending), ..Gap::default() };
            self.try_cut(PieceEnd::After(inst));
        } else if !matches!(step, Step::Nothing | Step::Marker(_)) {
            gap.length += 1;
        }
        if gap.length > MAX_GAP_LENGTH || gap.pending.len() > MAX_PENDING {
            return blocked(Reason::LongCode);
        }
        Ok(())
    }

    /// Puts a barrier before `inst` if it needs one.
    fn order(&mut self, inst: Inst, step: Step, gap: &mut Gap) -> Result<(), Blocker> {
        self.has_stores |= step == Step::Store;
        let must_wait = gap.pending.iter().any(|&it| self.forker.must_wait(it, (inst, step)));
        if (must_wait && gap.has_waited) || (self.has_stores && self.has_late_loads) {
            return Err(Blocker(Reason::Waits, inst));
        }
        if must_wait {
            self.barriers.push(inst);
            gap.pending.clear();
            gap.has_waited = true;
            gap.owes_region = self.loops.is_empty();
        }
        gap.pending.push((inst, step));
        Ok(())
    }

    fn leave(&mut self, block: Block, gap: &Gap) -> Result<(), Blocker> {
        let (body, cfg) = (self.forker.body, self.forker.cfg);
        let terminator = body.terminator(block);
        for (index, &target) in body.successors(block).iter().enumerate() {
            let edge = (terminator, index);
            match cfg.order(target).filter(|&rank| Some(rank) > cfg.order(block)) {
                Some(rank) => {
                    self.ahead.entry(rank).or_default().push(Arrival { edge, gap: gap.clone() });
                }
                None => self.loop_back(edge, target, gap).map_err(|it| Blocker(it, terminator))?,
            }
        }
        Ok(())
    }

    fn loop_back(&mut self, edge: (Inst, usize), header: Block, gap: &Gap) -> Result<(), Reason> {
        let depth = self.loops.iter().rposition(|it| it.header == header);
        let depth = depth.ok_or(Reason::ControlFlow)?;
        if gap.no_region_since_header {
            return Err(Reason::LongCode);
        }
        let conduct: Conduct = self.loops[depth..].iter().map(|it| it.conduct).collect();
        if conduct.disturbs(conduct) {
            return Err(Reason::State);
        }
        if !gap.has_waited {
            self.edge_barriers.push(edge);
        } else if !self.can_load_late(header, gap) {
            return Err(Reason::Waits);
        }
        self.loops[depth].missing_edges -= 1;
        if self.loops[depth].missing_edges == 0 {
            self.loops.remove(depth);
            if let Some(outer) = depth.checked_sub(1) {
                self.loops[outer].conduct |= conduct;
            }
        }
        (self.has_loop, self.has_gained) = (true, true);
        Ok(())
    }

    /// Whether the loads that are pending can overlap the start of the next iteration. Without
    /// stores, only its first region could write, since a barrier comes before the second.
    fn can_load_late(&mut self, header: Block, gap: &Gap) -> bool {
        let forker = self.forker;
        let first = forker.body.block_insts(header).find(|inst| forker.sites.contains_key(inst));
        let Some(first) = first else { return false };
        self.has_late_loads = true;
        !self.has_stores
            && !gap.has_pending(Step::Region)
            && gap.pending.iter().all(|&load| !forker.must_wait(load, (first, Step::Region)))
    }

    fn try_cut(&mut self, end: PieceEnd) {
        if self.ahead.is_empty() && self.loops.is_empty() && std::mem::take(&mut self.has_gained) {
            self.cut = Some(Cut {
                end,
                steps: self.steps.len(),
                barriers: self.barriers.len(),
                edge_barriers: self.edge_barriers.len(),
                has_loop: self.has_loop,
            });
        }
    }
}

pub(super) fn start_of(forker: &Forker<'_>, block: Block) -> Inst {
    forker.body.block_insts(block).next().expect("a block has a terminator")
}

/// How many edges lead to `block` from itself or from later blocks.
pub(super) fn back_edge_count(forker: &Forker<'_>, block: Block) -> usize {
    let cfg = forker.cfg;
    cfg.predecessors(block).iter().filter(|&&source| cfg.order(source) >= cfg.order(block)).count()
}
