//! The code that remembers one question about a partition, and its answer.

use std::array;

use attributor_ir::{Body, Inst, IntPredicate, Operand, Patch, Type};

use crate::regions::static_loops::StaticLoop;

/// How often a remembered answer is taken to fit, and not to.
const WEIGHTS: [u32; 2] = [15, 1];

/// The slots of one memo.
#[derive(Clone, Copy)]
pub(super) struct Memo {
    is_filled: Operand,
    /// The lower bound, the upper bound, the increment and the chunk.
    question: [Operand; 4],
    /// Whether the thread has the last iteration, its bounds, and the stride.
    answer: [Operand; 4],
    /// Where the runtime writes those. No other slot has its address taken.
    lent: [Operand; 4],
    /// The types of those.
    types: [Type; 4],
}

impl Memo {
    /// Adds the slots, and empties the memo before `start`.
    pub(super) fn new(patch: &mut Patch, counter: Type, start: Inst) -> Self {
        let types = [Type::I32, counter, counter, counter];
        let memo = Self {
            is_filled: patch.stack_slot(Type::I1),
            question: array::from_fn(|_| patch.stack_slot(counter)),
            answer: types.map(|ty| patch.stack_slot(ty)),
            lent: types.map(|ty| patch.stack_slot(ty)),
            types,
        };
        patch.before(start).store(Operand::FALSE, memo.is_filled);
        memo
    }

    /// Makes `site` take its answer from the memo, and call the runtime only to fill that.
    pub(super) fn answer(
        &self,
        patch: &mut Patch,
        body: &Body,
        site: &StaticLoop,
        needs_fences: bool,
    ) {
        let slots = [&site.last, &site.lower, &site.upper, &site.stride]
            .map(|it| Operand::from(it.address));
        let split = patch.split(site.init);
        let ask = patch.new_block(split.head);

        let mut code = patch.in_block(split.head);
        let [lower, upper] = [slots[1], slots[2]].map(|slot| code.load(site.counter, slot));
        let question = [lower, upper, site.increment.into(), site.chunk.into()];
        let mut fits = code.load(Type::I1, self.is_filled);
        for (number, slot) in question.into_iter().zip(self.question) {
            let remembered = code.load(site.counter, slot);
            let is_same = code.icmp(IntPredicate::Eq, number, remembered);
            // Unlike `and`, this ignores what an empty memo holds.
            fits = code.select(fits, is_same, Operand::FALSE);
        }
        code.branch(fits, split.tail, ask, Some(WEIGHTS));

        let mut code = patch.in_block(ask);
        let before = [Operand::Int(Type::I32, 0), lower, upper, Operand::Int(site.counter, 1)];
        for (value, slot) in before.into_iter().zip(self.lent) {
            code.store(value, slot);
        }
        let call = body.call(site.init).expect("a loop starts with a call");
        let mut arguments: Vec<Operand> = call.arguments.iter().map(|&it| it.into()).collect();
        arguments[3..7].copy_from_slice(&self.lent);
        let init = code.copy_call(site.init, &arguments);
        let fini = code.copy_call(site.finis[0], &arguments[..2]);
        for (index, number) in question.into_iter().enumerate() {
            let answer = code.load(self.types[index], self.lent[index]);
            code.store(answer, self.answer[index]);
            code.store(number, self.question[index]);
        }
        code.store(Operand::TRUE, self.is_filled);
        patch.keep(init);
        patch.keep(fini);

        let mut code = patch.in_block(split.tail);
        for ((ty, remembered), slot) in self.types.into_iter().zip(self.answer).zip(slots) {
            let answer = code.load(ty, remembered);
            code.store(answer, slot);
        }
        if needs_fences {
            code.compiler_fence();
        }
        patch.delete(site.init);
        for &fini in &site.finis {
            if needs_fences {
                patch.before(fini).compiler_fence();
            }
            patch.delete(fini);
        }
    }
}
