//! Library calls that run the program's own code: streams, `operator new`, and fibers.

use super::{Context, Generator, Rights, Semantics, State};

impl Generator<'_> {
    /// Reads and sets a state inside a call that looks harmless. The opt-ins assume that none does.
    pub(super) fn meddle_through_library(&mut self) {
        let state = self.state();
        if self.semantics != Semantics::Default || !self.claim(self.rights_to_write(state)) {
            return;
        }
        if self.dice.percent(60) {
            self.write(state);
        }
        let (action, argument) = (state.meddling(), self.dice.within(1..=4));
        let stream = format!("meddling_streams[{action}]");
        self.line(self.dice.pick(&[
            format!("fputc('{argument}', {stream});"),
            format!("fputs(\"{argument}\", {stream});"),
            format!("fprintf({stream}, \"%d\", {argument});"),
            format!("fwrite(\"{argument}\", 1, 1, {stream}); fflush({stream});"),
            format!("{{ char *volatile block = new char[MEDDLING_SIZE({action}, {argument})]; delete[] block; }}"),
            format!("{{ void *volatile block = operator new[](MEDDLING_SIZE({action}, {argument})); operator delete[](block); }}"),
        ]));
        if self.dice.percent(50) {
            self.observe_state();
        } else {
            self.write(state);
        }
    }

    /// Code on a stack of its own, which the threads of a team resume in turn.
    pub(super) fn fiber(&mut self) {
        let needed = Rights::ACT | Rights::ALONE | Rights::FORK;
        if self.semantics != Semantics::Default || !self.claim(needed) {
            return;
        }
        let adjust = |context: &mut Context| {
            let Context { nesting, repeats, .. } = *context;
            let fresh = Context::new(Rights::ACT | Rights::THREAD_NUMBER);
            *context = Context { nesting, repeats: 6 * repeats, is_outermost: false, ..fresh };
        };
        self.block("run_fiber(a, [](int a) ", adjust, |this| {
            for _ in 0..this.dice.within(1..=2) {
                let head = this.dice.pick(&["", "for (int turn = 0; turn < 2; turn++) "]);
                this.block(head, |_| {}, Self::observe_across_switch);
            }
        });
        self.line(");");
    }

    /// It has no construct, since clang itself takes a function with one to stay on its thread.
    fn observe_across_switch(&mut self) {
        let value = match self.dice.below(4) {
            0 => self.query(),
            1 => self.read(State::Threads),
            _ => self.call_getter("omp_get_thread_num"),
        };
        if self.dice.percent(30) {
            self.write(self.state());
        }
        self.observe(&value);
        self.line("switch_thread();");
        self.observe(&value);
    }
}
