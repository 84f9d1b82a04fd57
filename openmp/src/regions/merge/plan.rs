//! Divides a function into the stretches that share a team.

use std::collections::BTreeSet;

use attributor_ir::{AttrFlags, Block, Body, Inst, Opcode, Piece, PieceEnd, Type, Value};
use hashbrown::{HashMap, HashSet};

use super::blocker::{Blocker, Reason};
use super::steps::{Forker, Step};
use super::sweep::{Effort, Stretch, Sweep, back_edge_count, start_of};

/// The most captures that libomp can pass where it has no invoker in assembly.
const MAX_PORTABLE_CAPTURES: usize = 15;

/// The most new regions from one function. To cut one out takes a look at each phi next to it.
const MAX_TEAMS: usize = 256;

/// One new region.
pub(super) struct Team {
    pub(super) stretch: Stretch,
    pub(super) piece: Piece,
}

/// What is to become of the forks of one function.
#[derive(Default)]
pub(super) struct Plan {
    pub(super) teams: Vec<Team>,
    /// Each fork after which another follows with a team of its own.
    pub(super) misses: Vec<(Inst, Blocker)>,
}

impl Plan {
    pub(super) fn new(forker: &Forker<'_>, forks: &[Inst]) -> Self {
        let body = forker.body;
        let mut plan = Self::default();
        let mut effort = Effort::for_body(body);
        let mut is_taken: Vec<bool> = vec![false; body.inst_count()];
        let mut loop_blockers: HashMap<Block, Blocker> = HashMap::new();
        let can_move = can_move_code(forker);
        let sequel = Sequel::new(forker, forks);
        for &block in forker.cfg.reverse_postorder() {
            let header = (back_edge_count(forker, block) > 0).then(|| start_of(forker, block));
            let own = body.block_insts(block).filter(|inst| forks.binary_search(inst).is_ok());
            let starts = header.map(|it| (it, true)).into_iter().chain(own.map(|it| (it, false)));
            for (first, is_loop) in starts {
                if is_taken[first.index()] {
                    continue;
                }
                let (stretch, mut blocker) = match can_move {
                    true if plan.teams.len() == MAX_TEAMS => (None, Blocker(Reason::Size, first)),
                    true => Sweep::run(forker, &mut effort, first, is_loop),
                    false => (None, Blocker(Reason::Function, first)),
                };
                let mut last = (!is_loop).then_some(first);
                let mut end = PieceEnd::After(first);
                match stretch.map(|stretch| Team::new(forker, first, stretch)) {
                    Some(Ok(team)) => {
                        team.stretch.steps.iter().for_each(|it| is_taken[it.0.index()] = true);
                        last = team.stretch.with_step(Step::Region).last();
                        end = team.stretch.end;
                        plan.teams.push(team);
                    }
                    Some(Err(refusal)) => blocker = refusal,
                    None => {}
                }
                if is_loop && last.is_none() {
                    loop_blockers.insert(block, blocker);
                }
                // At the end of a loop's body, what matters is why the team is not round the loop.
                if blocker.0 == Reason::ControlFlow && body.inst(blocker.1).opcode == Opcode::Br {
                    let mut headers = body.targets(blocker.1).iter();
                    blocker = *headers.find_map(|it| loop_blockers.get(it)).unwrap_or(&blocker);
                }
                plan.misses.extend(last.filter(|_| sequel.may_fork(end)).zip(Some(blocker)));
            }
        }
        plan
    }
}

/// A sanitizer of memory would lose the lifetimes of slots, and `strictfp` code sees its thread.
fn can_move_code(forker: &Forker<'_>) -> bool {
    let (module, attrs) = (forker.module, forker.module.function(forker.func).attrs);
    let sanitizers =
        ["sanitize_address", "sanitize_hwaddress", "sanitize_memory", "sanitize_memtag"];
    !sanitizers.iter().any(|keyword| module.has_keyword(attrs, keyword))
        && !module.attrs(attrs).has(AttrFlags::STRICT_FP)
        && module.can_outline_from(forker.func)
}

/// The places from which a path leads to a fork.
struct Sequel<'a> {
    body: &'a Body,
    /// In the order of the text.
    forks: &'a [Inst],
    /// The blocks from whose start one does.
    blocks: HashSet<Block>,
}

impl<'a> Sequel<'a> {
    fn new(forker: &Forker<'a>, forks: &'a [Inst]) -> Self {
        let mut blocks: HashSet<Block> = HashSet::new();
        let mut pending: Vec<Block> = forks.iter().map(|&it| forker.body.inst(it).block).collect();
        while let Some(block) = pending.pop() {
            if blocks.insert(block) {
                pending.extend(forker.cfg.predecessors(block));
            }
        }
        Self { body: forker.body, forks, blocks }
    }

    fn may_fork(&self, end: PieceEnd) -> bool {
        match end {
            PieceEnd::At(block) => self.blocks.contains(&block),
            PieceEnd::After(inst) => {
                let block = self.body.inst(inst).block;
                let next = self.forks.get(self.forks.partition_point(|&fork| fork <= inst));
                next.is_some_and(|&fork| self.body.inst(fork).block == block)
                    || self.body.successors(block).iter().any(|it| self.blocks.contains(it))
            }
        }
    }
}

impl Team {
    fn new(forker: &Forker<'_>, first: Inst, stretch: Stretch) -> Result<Self, Blocker> {
        let members: HashMap<Inst, Step> = stretch.steps.iter().copied().collect();
        let mut piece = Piece::new(first, stretch.end);
        piece.marked_edges.clone_from(&stretch.edge_barriers);
        piece.staying.extend(stretch.with_step(Step::Staying));

        // The team gets the clauses of its first region, which round a loop are pushed inside it.
        let region = stretch.with_step(Step::Region).next().expect("a stretch has a region");
        let pushes = &forker.sites[&region].pushed.calls;
        let is_made_inside = |value: &Value| matches!(value, Value::Inst(inst) if members.get(inst).is_some_and(|it| *it != Step::Staying));
        for &push in pushes.iter().filter(|push| members.contains_key(*push)) {
            if forker.body.operands(push).iter().any(is_made_inside) {
                return Err(Blocker(Reason::Clauses, push));
            }
            piece.staying.push(push);
        }
        let is_kept = |inst: &Inst| pushes.binary_search(inst).is_ok();
        piece.dropped.extend(stretch.with_step(Step::Dropped).filter(|it| !is_kept(it)));

        place_slots(forker, &stretch, &members, &mut piece)?;
        if !has_any_number_of_captures(forker.module.triple())
            && capture_bound(forker, &members, &piece) > MAX_PORTABLE_CAPTURES
        {
            return Err(Blocker(Reason::Function, first));
        }
        drop_markers(forker, &stretch, &mut piece);
        Ok(Self { stretch, piece })
    }
}

/// Gives each thread a copy of the slots that the stretch stores to.
fn place_slots(
    forker: &Forker<'_>,
    stretch: &Stretch,
    members: &HashMap<Inst, Step>,
    piece: &mut Piece,
) -> Result<(), Blocker> {
    let mut copied: BTreeSet<Inst> = BTreeSet::new();
    for &(inst, step) in &stretch.steps {
        let Step::PrivateStore(alloca) = step else { continue };
        if !copied.insert(alloca) {
            continue;
        }
        let slot = forker.slots.copyable(alloca).expect("a private store is to a copyable slot");
        let is_inside = |inst: &Inst| members.contains_key(inst);
        if !slot.only_use.is_some_and(|(first, last)| is_inside(&first) && is_inside(&last)) {
            if !slot.is_scalar {
                return Err(Blocker(Reason::Stack, inst));
            }
            piece.carried.push(alloca);
        }
        piece.repeated.extend(&slot.addresses);
        piece.staying.extend(slot.addresses[1..].iter().copied().filter(is_inside));
    }
    Ok(())
}

/// A slot that the stretch copies or marks loses all its lifetime markers.
fn drop_markers(forker: &Forker<'_>, stretch: &Stretch, piece: &mut Piece) {
    let mut unmarked: BTreeSet<Inst> = BTreeSet::new();
    for &(_, step) in &stretch.steps {
        if let Step::PrivateStore(alloca) | Step::Marker(alloca) = step
            && unmarked.insert(alloca)
        {
            piece.dropped.extend(forker.slots.markers(alloca));
        }
    }
}

fn has_any_number_of_captures(triple: &str) -> bool {
    let is_known =
        ["x86_64", "aarch64", "arm64", "powerpc64"].iter().any(|it| triple.starts_with(it));
    is_known && (triple.starts_with("x86_64") || !triple.contains("windows"))
}

/// At least as many captures as the new region will have, or too many to be portable.
fn capture_bound(forker: &Forker<'_>, members: &HashMap<Inst, Step>, piece: &Piece) -> usize {
    let body = forker.body;
    let is_moved = |inst: &Inst| {
        members.get(inst).is_some_and(|step| !matches!(step, Step::Staying | Step::Nothing))
    };
    let mut inputs: HashSet<Value> = HashSet::new();
    let mut computed: usize = piece.staying.len();
    for &inst in members.keys().filter(|inst| is_moved(inst)) {
        inputs.extend(body.operands(inst).iter().filter(|operand| match operand {
            Value::Inst(used) => !is_moved(used),
            _ => matches!(operand, Value::Arg(_)),
        }));
        // Any value may be a result, and a phi may also need an input.
        computed += usize::from(body.inst(inst).ty != Type::VOID);
        computed += usize::from(body.inst(inst).opcode == Opcode::Phi);
    }
    let exit_phis: usize = match piece.end {
        PieceEnd::At(block) => body.phis(block).take(MAX_PORTABLE_CAPTURES + 1).count(),
        PieceEnd::After(_) => 0,
    };
    inputs.len() + computed + exit_phis + piece.carried.len()
}
