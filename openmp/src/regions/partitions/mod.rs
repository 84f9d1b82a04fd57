//! A static loop that runs again with the same bounds does not ask the runtime again.
//!
//! The function remembers its last question and the answer, in slots that LLVM turns into registers.
//! The answer depends only on the question, the thread's place in its team and `KMP_SCHEDULE`, so it
//! holds for as long as one [stretch](stretches) lasts. Each question is compared with the last at run
//! time, so nothing need be known about the bounds, or about whether the loop is entered. Loops of one
//! stretch that ask the same share an answer.
//!
//! Besides answering, the two calls of the runtime only tell tools, and under `KMP_CONSISTENCY_CHECK`
//! push and pop a record. So the closing call follows the opening one at once, and they stay paired
//! however the loop is left.

mod memo;
mod stretches;
mod variation;

use attributor_aa::internals::returns_twice;
use attributor_aa::may_rewrite;
use attributor_core::{ControlFlow, Edits, Facts, Location, Pass, Position, Remark, Stage, Topic};
use attributor_ir::{Body, Func, Inst, Loops, Module, Opcode, Value};
use hashbrown::HashMap;

use self::memo::Memo;
use self::stretches::{Disturbances, Start, Stretches};
use super::static_loops::{StaticLoop, StaticLoops, StaticSchedule};
use super::{has_constructs, has_tags_for_one_call};
use crate::passes::OPENMP;

const NAME: &str = "partitions";
const REMEMBERED: Topic = Topic::new(NAME, "partitions-remembered");
const ASKED: Topic = Topic::new(NAME, "partition-asked-again");

/// Remembers the partitions of static loops.
pub struct RememberPartitions;

impl Pass for RememberPartitions {
    fn name(&self) -> &'static str {
        NAME
    }

    fn groups(&self) -> Vec<&'static str> {
        vec![OPENMP, NAME]
    }

    fn stage(&self) -> Stage {
        Stage::Finish
    }

    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
        let module = facts.module();
        if !has_constructs(module) {
            return;
        }
        // With that routine, another thread can change `KMP_SCHEDULE` at any time.
        let sets_defaults = module.functions().any(|func| {
            let name = module.function_name(func);
            name.starts_with("kmp") && name.contains("_set_defaults")
        });
        let needs_fences: bool = has_tags_for_one_call(module);
        let reader = StaticLoops::new(module);
        let mut disturbances: Option<Disturbances<'_>> = None;
        for func in module.functions().filter(|&func| may_rewrite(module, func)) {
            let Some((body, flow)) = facts.program().body(func) else { continue };
            let mut sites = reader.in_body(func, body, flow);
            // What ends at once is our own output, or has nothing to gain.
            sites.retain(|site| !ends_at_once(body, site));
            if sites.is_empty() {
                continue;
            }
            let disturbances =
                disturbances.get_or_insert_with(|| Disturbances::new(facts.program()));
            let function = Function::new(disturbances, module, func, body, flow);
            let hidden_edge = find_hidden_edge(module, body).map(Obstacle::HiddenEdge);
            match hidden_edge.or(sets_defaults.then_some(Obstacle::SetsDefaults)) {
                Some(obstacle) => {
                    sites.iter().for_each(|site| function.explain(site, obstacle, edits));
                }
                None => function.rewrite(&sites, needs_fences, edits),
            }
        }
    }
}

fn ends_at_once(body: &Body, site: &StaticLoop) -> bool {
    let next = body.insts_after(site.init).find(|&inst| !body.inst(inst).is_debug());
    next.is_some_and(|next| site.finis == [next])
}

/// An instruction of `body` that control may reach in ways that the branches do not show.
fn find_hidden_edge(module: &Module, body: &Body) -> Option<Inst> {
    body.insts().find(|&inst| {
        matches!(body.inst(inst).opcode, Opcode::CatchSwitch | Opcode::CleanupPad)
            || body.call(inst).is_some_and(|call| returns_twice(module, &call))
    })
}

/// Why a loop in a loop asks each time.
#[derive(Clone, Copy)]
enum Obstacle {
    /// The runtime leaves a part of the answer unwritten.
    SimdSchedule,
    Shape,
    ChangingBounds,
    /// A call in the outer loop, if one is to blame, may change the answer.
    Disturbed(Option<Inst>),
    HiddenEdge(Inst),
    SetsDefaults,
}

/// What loops must have in common to be likely to get one answer.
#[derive(PartialEq, Eq, Hash)]
struct Question {
    stretch: Start,
    callee: Func,
    schedule: StaticSchedule,
    numbers: [Value; 4],
}

struct Function<'a> {
    module: &'a Module,
    func: Func,
    body: &'a Body,
    loops: Loops,
    stretches: Stretches,
}

impl<'a> Function<'a> {
    fn new(
        disturbances: &Disturbances<'_>,
        module: &'a Module,
        func: Func,
        body: &'a Body,
        flow: &ControlFlow,
    ) -> Self {
        let loops = Loops::new(body, &flow.cfg, &flow.dominators);
        let stretches = Stretches::new(disturbances, func, body, &flow.cfg, &loops);
        Self { module, func, body, loops, stretches }
    }

    fn rewrite(&self, sites: &[StaticLoop], needs_fences: bool, edits: &mut Edits<'_>) {
        let mut groups: Vec<Vec<&StaticLoop>> = Vec::new();
        let mut group_of: HashMap<Question, usize> = HashMap::new();
        for site in sites {
            if let Err(obstacle) = check_shape(site) {
                self.explain(site, obstacle, edits);
                continue;
            }
            let index = *group_of.entry(self.question(site)).or_insert(groups.len());
            groups.resize(groups.len().max(index + 1), Vec::new());
            groups[index].push(site);
        }
        let mut memos: Vec<(Memo, &StaticLoop)> = Vec::new();
        for group in groups {
            if let [site] = group[..]
                && let Err(obstacle) = self.check_repeats(site)
            {
                self.explain(site, obstacle, edits);
                continue;
            }
            let at = Position::CallSite(self.func, group[0].init);
            let why = || match group.len() - 1 {
                0 => {
                    "this loop asks for its partition only when its bounds have changed".to_owned()
                }
                1 => "this loop and another with the same bounds share a partition".to_owned(),
                more => {
                    format!("this loop and {more} others with the same bounds share a partition")
                }
            };
            let Some(mut rewrite) = edits.rewrite(REMEMBERED, at, why) else { continue };
            let patch = rewrite.body(self.func);
            let start = self.stretches.start(self.body, group[0].init);
            let memo = Memo::new(patch, group[0].counter, start.inst(self.body));
            memos.extend(group.into_iter().map(|site| (memo, site)));
        }
        // A stretch may start at a loop's own call, so all memos are cleared before any is consulted.
        for (memo, site) in memos {
            let (patches, _) = edits.patches();
            let index = patches.partition_point(|patch| patch.func() < self.func);
            memo.answer(&mut patches[index], self.body, site, needs_fences);
        }
    }

    fn question(&self, site: &StaticLoop) -> Question {
        let [lower, upper] =
            [&site.lower, &site.upper].map(|bound| bound.stored.unwrap_or(bound.address));
        Question {
            stretch: self.stretches.start(self.body, site.init),
            callee: site.callee,
            schedule: site.schedule,
            numbers: [lower, upper, site.increment, site.chunk],
        }
    }

    /// Whether `site` is likely to ask the same again within its stretch.
    fn check_repeats(&self, site: &StaticLoop) -> Result<(), Obstacle> {
        let body = self.body;
        let header = self.loops.innermost(body.inst(site.init).block).ok_or(Obstacle::Shape)?;
        let start = self.stretches.start(body, site.init).inst(body);
        if self.loops.contains(header, body.inst(start).block) {
            return Err(Obstacle::Disturbed(self.stretches.disturbance_in(header)));
        }
        if variation::follows_counter(body, &self.loops, header, &self.question(site).numbers) {
            return Err(Obstacle::ChangingBounds);
        }
        Ok(())
    }

    fn explain(&self, site: &StaticLoop, obstacle: Obstacle, edits: &mut Edits<'_>) {
        if self.loops.depth(self.body.inst(site.init).block) == 0 {
            return;
        }
        let place = |inst: Inst| Location::new(self.module, self.func, Some(inst));
        let missed = |reason: &str| {
            let message =
                format!("this loop asks the runtime for its partition each time: {reason}");
            Remark::missed(ASKED, place(site.init), message)
        };
        edits.journal().remark(|| match obstacle {
            Obstacle::SimdSchedule => missed("its schedule has the modifier `simd`")
                .blocked_by("a simd schedule")
                .with_advice("use schedule(static)"),
            Obstacle::Shape => missed("its calls of the runtime are entangled with other code")
                .blocked_by("a worksharing loop of unknown shape")
                .with_advice("move the loop out of the branch or construct that it is in"),
            Obstacle::ChangingBounds => missed("its bounds change with the loop round it")
                .blocked_by("bounds that change")
                .with_advice("share out a loop whose bounds stay the same"),
            Obstacle::Disturbed(call) => {
                let remark = missed("the loop round it may change the team or the schedule")
                    .blocked_by("a call that may change the team or the schedule")
                    .with_advice(
                        "move the call out of the outer loop, or define its callee in this file",
                    );
                match call {
                    Some(call) => remark.with_note(place(call), "this call may change them"),
                    None => remark,
                }
            }
            Obstacle::HiddenEdge(inst) => missed("its function uses setjmp or Windows' exceptions")
                .blocked_by("a jump that the branches do not show")
                .with_advice("move the outer loop into a function of its own")
                .with_note(place(inst), "control may arrive here"),
            Obstacle::SetsDefaults => missed("kmp_set_defaults may change the schedule")
                .blocked_by("kmp_set_defaults")
                .with_advice("set the variables in the environment instead"),
        });
    }
}

fn check_shape(site: &StaticLoop) -> Result<(), Obstacle> {
    if site.schedule == StaticSchedule::SimdBlocks {
        return Err(Obstacle::SimdSchedule);
    }
    let slots = [&site.last, &site.lower, &site.upper, &site.stride];
    let is_known = site.is_paired && !site.finis.is_empty() && slots.iter().all(|it| it.is_plain);
    is_known.then_some(()).ok_or(Obstacle::Shape)
}
