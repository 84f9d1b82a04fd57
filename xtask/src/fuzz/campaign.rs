//! Trying generated programs in batches, and counting what happened.
//!
//! A batch only picks suspects. [`Case::judge`] then tries each suspect alone. One that passes
//! alone is still a failure, unless its original turns out to be unreliable.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::case::{Case, Fault, Route, Tools, Verdict};
use super::compare::{Comparison, Reference};
use super::execute::{Backend, Executable, Unit, merge};
use super::{all_passes, budgets};
use crate::project;

/// Every program is built at `-O0`. Seeds take turns at the other routes, which cost several times
/// as much.
const SECOND_ROUTES: [Option<Route>; 6] =
    [Some(Route::AllPasses), None, Some(Route::O2), Some(Route::AllPasses), None, None];

pub(super) struct Campaign<'a> {
    pub(super) tools: &'a Tools,
    pub(super) generate: fn(u64) -> Result<Case>,
    pub(super) batch_size: usize,
    pub(super) every_budget: bool,
    pub(super) check_facts: bool,
    /// Given to the optimizer, after a program's own.
    pub(super) flags: Vec<&'a str>,
}

pub(super) struct Failure {
    pub(super) case: Case,
    pub(super) fault: Fault,
    pub(super) detail: String,
}

#[derive(Default)]
pub(super) struct Findings {
    pub(super) programs: usize,
    /// The distinct outputs of the optimizer that were checked.
    pub(super) outputs: usize,
    /// The runs of those outputs that did what the original does.
    pub(super) runs: usize,
    /// For each counter of `--stats`, the number of programs in which it was not zero.
    pub(super) fired: BTreeMap<String, usize>,
    /// The names of programs that gave no verdict in some environment, by reason.
    pub(super) skipped: BTreeMap<String, BTreeSet<String>>,
    pub(super) failures: Vec<Failure>,
}

impl Findings {
    fn absorb(&mut self, other: Self) {
        self.programs += other.programs;
        self.outputs += other.outputs;
        self.runs += other.runs;
        for (counter, programs) in other.fired {
            *self.fired.entry(counter).or_default() += programs;
        }
        for (reason, names) in other.skipped {
            self.skipped.entry(reason).or_default().extend(names);
        }
        self.failures.extend(other.failures);
    }

    /// Counts the runs of a case. If any differs, returns the case with only those environments.
    fn sift(&mut self, case: &Case, comparisons: Vec<(&str, Comparison)>) -> Option<Suspect> {
        let (mut environments, mut symptom) = (Vec::new(), None);
        for (environment, comparison) in comparisons {
            match comparison {
                Comparison::Same => self.runs += 1,
                Comparison::Unclear(reason) => self.skip(case, &reason),
                Comparison::Differs(difference) => {
                    environments.push(environment.to_owned());
                    symptom.get_or_insert(difference);
                }
            }
        }
        symptom.map(|symptom| Suspect { case: Case { environments, ..case.clone() }, symptom })
    }

    fn skip(&mut self, case: &Case, reason: &str) {
        self.skipped.entry(reason.to_owned()).or_default().insert(case.name.clone());
    }
}

/// An output of the optimizer that awaits its run.
struct Trial {
    /// The index of the original in its batch.
    original: usize,
    case: Case,
    output: String,
}

/// A case that went wrong in a batch.
struct Suspect {
    case: Case,
    symptom: String,
}

impl Campaign<'_> {
    pub(super) fn run(&self, seeds: Range<u64>) -> Result<Findings> {
        let seeds: Vec<u64> = seeds.collect();
        let per_thread = seeds.len().div_ceil(rayon::current_num_threads());
        let batches = seeds.par_chunks(per_thread.clamp(1, self.batch_size)).with_max_len(1);
        let mut findings = Findings::default();
        for batch in batches.map(|seeds| self.batch(seeds)).collect::<Result<Vec<_>>>()? {
            findings.absorb(batch);
        }
        Ok(findings)
    }

    fn batch(&self, seeds: &[u64]) -> Result<Findings> {
        let mut findings = Findings { programs: seeds.len(), ..Findings::default() };
        let (mut originals, mut trials, mut suspects) = (Vec::new(), Vec::new(), Vec::new());
        for (original, &seed) in seeds.iter().enumerate() {
            let case = (self.generate)(seed).with_context(|| format!("seed {seed}"))?;
            let case = case.with_flags(&self.flags);
            match self.optimize(&case, seed, &mut findings) {
                Ok(outputs) => trials.extend(outputs.into_iter().map(|(case, output)| Trial {
                    original,
                    case,
                    output,
                })),
                Err(crashing) => suspects.push(*crashing),
            }
            originals.push(case);
        }
        findings.outputs = trials.len();

        match self.compare(&originals, &trials, &mut findings) {
            Ok(differing) => suspects.extend(differing),
            // Some module does not build, and only trying each alone tells which.
            Err(_) => {
                for trial in trials {
                    self.judge(trial.case, None, &mut findings)?;
                }
            }
        }
        for Suspect { case, symptom } in suspects {
            self.judge(case, Some(symptom), &mut findings)?;
        }
        Ok(findings)
    }

    /// Records the verdict on a case, unless its program has failed already.
    fn judge(
        &self,
        mut case: Case,
        symptom: Option<String>,
        findings: &mut Findings,
    ) -> Result<()> {
        if findings.failures.iter().any(|failure| failure.case.name == case.name) {
            return Ok(());
        }
        let mut verdict = case.judge(self.tools).with_context(|| case.name.clone())?;
        if let Some(symptom) = symptom {
            // A batch is built with fast instruction selection, and a case alone at first is not.
            if matches!(verdict, Verdict::Passed) && case.route == Route::O0 {
                case.route = Route::O0Fast;
                verdict = case.judge(self.tools).with_context(|| case.name.clone())?;
            }
            if matches!(verdict, Verdict::Passed) {
                verdict = Verdict::Failed(Fault::Unrepeatable, symptom);
            }
        }
        match verdict {
            Verdict::Passed => {}
            Verdict::Unusable(reason) => findings.skip(&case, &reason),
            Verdict::Failed(fault, detail) => {
                // Saving at once keeps the failure if a long run is interrupted.
                println!("FAIL {} ({fault:?})", project::short_name(&super::save(&case)?));
                findings.failures.push(Failure { case, fault, detail });
            }
        }
        Ok(())
    }

    /// Each variant of a program with its output, or the variant on which the optimizer fails.
    fn optimize(
        &self,
        case: &Case,
        seed: u64,
        findings: &mut Findings,
    ) -> Result<Vec<(Case, String)>, Box<Suspect>> {
        let optimize = |case: &Case| match case.optimize(&self.tools.optimizer) {
            Ok(done) => Ok((String::from_utf8_lossy(&done.ir).into_owned(), done.stats)),
            Err(error) => {
                Err(Box::new(Suspect { case: case.clone(), symptom: format!("{error:#}") }))
            }
        };
        let (output, stats) = optimize(case)?;
        for (counter, amount) in stats.0 {
            *findings.fired.entry(counter).or_default() += usize::from(amount > 0);
        }
        let mut outputs = vec![(case.clone(), output.clone())];
        if let Some(route) = SECOND_ROUTES[(seed % SECOND_ROUTES.len() as u64) as usize]
            && !case.environments.is_empty()
        {
            outputs.push((Case { route, ..case.clone() }, output));
        }

        let mut add = |variant: Case, output: String| {
            if outputs.iter().all(|(_, earlier)| *earlier != output) {
                outputs.push((variant, output));
            }
        };
        let mut variants = vec![case.clone()];
        if self.every_budget {
            let limited = |budget: u64| case.with_flags(&["--budget", &budget.to_string()]);
            let results = budgets::distinct_results(
                |budget| optimize(&limited(budget)),
                |(_, stats)| stats.get("budget-spent").is_none_or(|spent| spent == 0),
            )?;
            for (budget, (output, _)) in results {
                add(limited(budget), output);
                variants.push(limited(budget));
            }
        }
        if self.check_facts && !case.passes_poison {
            for variant in variants {
                let checked = variant.with_flags(&["--check-facts"]);
                let (output, _) = optimize(&checked)?;
                add(checked, output);
            }
        }
        Ok(outputs)
    }

    /// The cases that behave unlike their originals.
    fn compare(
        &self,
        originals: &[Case],
        trials: &[Trial],
        findings: &mut Findings,
    ) -> Result<Vec<Suspect>> {
        if originals.iter().all(|case| case.environments.is_empty()) {
            merge(trials.iter().map(|trial| trial.output.as_str()).enumerate())?;
            return Ok(Vec::new());
        }
        let Tools { harness, optimizer } = self.tools;
        let [at_o0, at_o2, with_all_passes] =
            [Route::O0, Route::O2, Route::AllPasses].map(|route| {
                trials.iter().filter(|trial| trial.case.route == route).collect::<Vec<_>>()
            });
        let mut units: Vec<Unit<'_>> = at_o0.iter().map(|trial| trial.unit()).collect();
        units.extend(originals.iter().map(|case| Unit { ir: &case.ir, other: &case.other }));
        let quick = harness.build(&units, Backend::Quick)?;
        let mut references = Vec::new();
        for (index, case) in originals.iter().enumerate() {
            references
                .push(Reference::record(quick.program(at_o0.len() + index), &case.environments)?);
        }

        let mut differing = Vec::new();
        let mut check = |built: &Executable, trials: &[&Trial]| -> Result<()> {
            for (unit, trial) in trials.iter().enumerate() {
                let comparisons = references[trial.original].compare(built.program(unit))?;
                differing.extend(findings.sift(&trial.case, comparisons));
            }
            Ok(())
        };
        check(&quick, &at_o0)?;
        if !at_o2.is_empty() {
            let units: Vec<Unit<'_>> = at_o2.iter().map(|trial| trial.unit()).collect();
            check(&harness.build(&units, Backend::Optimizing)?, &at_o2)?;
        }
        if !with_all_passes.is_empty() {
            let cases: Vec<&Case> = with_all_passes.iter().map(|trial| &trial.case).collect();
            check(&all_passes::build(harness, &cases, Some(optimizer))?, &with_all_passes)?;
        }
        Ok(differing)
    }
}

impl Trial {
    fn unit(&self) -> Unit<'_> {
        Unit { ir: &self.output, other: &self.case.other }
    }
}
