//! Data flow and path walks, over code of which a test says what is live.

use attributor_core::dataflow::{LiveCode, PathWalk, Reachable, TooLong, Visit, backward, forward};
use attributor_core::{Arena, Flat, Holds, Program};
use attributor_ir::{Block, Body, Func, Inst, Module, Opcode};

/// The comments give the numbers of the blocks and of their instructions.
const LOOP: &str = "
define void @f(i1 %c, ptr %p) {
entry:                                    ; block 0: 0
  br label %head
head:                                     ; block 1: 1
  br i1 %c, label %body, label %exit
body:                                     ; block 2: 2 to 4
  %x = load i8, ptr %p
  store i8 %x, ptr %p
  br label %head
exit:                                     ; block 3: 5
  ret void
orphan:                                   ; block 4: 6 and 7
  store i8 0, ptr %p
  br label %exit
}";

/// Reachable code in which the instructions of one block are dead after `last`.
#[derive(Clone, Copy)]
struct Cut<'a> {
    code: Reachable<'a>,
    last: Option<Inst>,
}

impl LiveCode for Cut<'_> {
    fn func(&self) -> Func {
        self.code.func()
    }

    fn body(&self) -> &Body {
        self.code.body()
    }

    fn is_block_live(&self, block: Block) -> bool {
        self.code.is_block_live(block)
    }

    fn is_live(&self, inst: Inst) -> bool {
        let is_cut = |last: Inst| self.body().insts_after(last).any(|dead| dead == inst);
        self.code.is_live(inst) && !self.last.is_some_and(is_cut)
    }

    fn is_edge_live(&self, block: Block, _: usize) -> bool {
        self.is_live(self.body().terminator(block))
    }

    fn live_sources(&self, block: Block) -> impl Iterator<Item = Block> {
        self.code.live_sources(block).filter(|&source| self.is_edge_live(source, 0))
    }
}

/// Gives `test` the function of [`LOOP`], cut after the instruction with the number `last`.
fn with_loop<R>(last: Option<usize>, test: impl FnOnce(Cut<'_>) -> R) -> R {
    let module = Module::parse(LOOP).unwrap();
    let arena = Arena::default();
    let program = Program::new(&module, &arena);
    let (func, body) = module.bodies().next().unwrap();
    let last = last.map(|number| body.insts().nth(number).unwrap());
    test(Cut { code: Reachable::of(&program, func).unwrap(), last })
}

fn has(code: &Cut<'_>, block: Block, opcode: Opcode) -> bool {
    let body = code.body();
    body.block_insts(block).any(|inst| code.is_live(inst) && body.inst(inst).opcode == opcode)
}

/// For each block, whether no path to it has loaded.
fn nothing_loaded(code: Cut<'_>) -> Vec<bool> {
    let step = |block: Block, state: Holds| Holds(state.0 && !has(&code, block, Opcode::Load));
    forward(&code, Holds(true), step, |_, _, state| state).values().map(|state| state.0).collect()
}

/// For each block, whether no path from it returns.
fn never_returns(code: Cut<'_>) -> Vec<bool> {
    let step = |block: Block, state: Holds| Holds(state.0 && !has(&code, block, Opcode::Ret));
    backward(&code, step).values().map(|state| state.0).collect()
}

#[test]
fn forward_flow_goes_round_a_loop_unless_its_back_edge_is_dead() {
    assert_eq!(with_loop(None, nothing_loaded), [true, false, false, false, true]);
    assert_eq!(with_loop(Some(2), nothing_loaded), [true; 5]);
}

#[test]
fn backward_flow_goes_round_a_loop_unless_its_back_edge_is_dead() {
    assert_eq!(with_loop(None, never_returns), [false, false, false, false, true]);
    assert_eq!(with_loop(Some(2), never_returns), [false, false, true, false, true]);
}

#[test]
fn each_edge_may_carry_its_own_state() {
    let states: Vec<Flat<(usize, usize)>> = with_loop(None, |code| {
        let edge = |from: Block, index: usize, _| Flat::One((from.index(), index));
        forward(&code, Flat::One((9, 9)), |_, state| state, edge).values().copied().collect()
    });
    let expected =
        [Flat::One((9, 9)), Flat::Many, Flat::One((1, 0)), Flat::One((1, 1)), Flat::Unreached];
    assert_eq!(states, expected);
}

/// What [`visits`] records for the entry of the function.
const ENTRY: usize = usize::MAX;

/// The numbers of the instructions that `walk` visits from `start`. A path ends at each of `ends`.
fn visits<'a>(
    mut walk: PathWalk<Cut<'a>>,
    code: Cut<'a>,
    start: usize,
    ends: &[usize],
) -> Result<Vec<usize>, TooLong> {
    let mut numbers: Vec<usize> = Vec::new();
    walk.start_at(code, code.body().insts().nth(start).unwrap());
    while let Some(visit) = walk.advance()? {
        let number = match visit {
            Visit::Inst(_, inst) => inst.index(),
            Visit::Entry(_) => ENTRY,
        };
        numbers.push(number);
        if ends.contains(&number) {
            walk.end_path();
        }
    }
    Ok(numbers)
}

#[test]
fn a_walk_enters_each_block_once_and_may_come_back_to_its_start() {
    with_loop(None, |code| {
        assert_eq!(visits(PathWalk::forward(99), code, 3, &[]), Ok(vec![4, 1, 5, 2, 3, 4]));
        let backwards = vec![2, 1, 4, 3, 2, 0, ENTRY];
        assert_eq!(visits(PathWalk::backward(99), code, 3, &[]), Ok(backwards));
    });
}

#[test]
fn ending_one_path_leaves_the_others() {
    with_loop(None, |code| {
        assert_eq!(visits(PathWalk::forward(99), code, 0, &[2]), Ok(vec![1, 5, 2]));
        assert_eq!(visits(PathWalk::forward(99), code, 0, &[1]), Ok(vec![1]));
        assert_eq!(visits(PathWalk::backward(99), code, 5, &[0, 4]), Ok(vec![1, 4, 0]));
    });
}

#[test]
fn a_walk_sees_no_dead_code() {
    with_loop(Some(2), |code| {
        assert_eq!(visits(PathWalk::forward(99), code, 0, &[]), Ok(vec![1, 5, 2]));
        assert_eq!(visits(PathWalk::backward(99), code, 5, &[]), Ok(vec![1, 0, ENTRY]));
        assert_eq!(visits(PathWalk::backward(99), code, 4, &[]), Ok(vec![]));
    });
}

#[test]
fn a_walk_fails_when_it_needs_one_step_more_than_it_has() {
    with_loop(None, |code| {
        assert_eq!(visits(PathWalk::forward(5), code, 0, &[]), Ok(vec![1, 5, 2, 3, 4]));
        assert_eq!(visits(PathWalk::forward(4), code, 0, &[]), Err(TooLong));
        let mut walk = PathWalk::forward(5);
        walk.spend().unwrap();
        assert_eq!(visits(walk, code, 0, &[]), Err(TooLong));
    });
}
