//! Trying generated programs in batches, and counting what happened.
//!
//! A batch only picks suspects. [`Case::judge`] then tries each suspect alone. One that passes
//! alone is still a failure, unless its original turns out to be unreliable.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use anyhow::{Context, Result};
use rayon::prelude::*;

use super::budgets;
use super::case::{Case, Fault, Tools, Verdict};
use super::execute::{Backend, Executable, Patience, Unit, merge};
use crate::project;

/// One program in this many is also built at `-O2`, which costs several times as much.
const O2_SHARE: u64 = 4;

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
    /// For each counter of `--stats`, the number of programs in which it was not zero.
    pub(super) fired: BTreeMap<String, usize>,
    /// The names of programs that gave no verdict, by reason.
    pub(super) skipped: BTreeMap<String, BTreeSet<String>>,
    pub(super) failures: Vec<Failure>,
}

impl Findings {
    fn absorb(&mut self, other: Self) {
        self.programs += other.programs;
        self.outputs += other.outputs;
        for (counter, programs) in other.fired {
            *self.fired.entry(counter).or_default() += programs;
        }
        for (reason, names) in other.skipped {
            self.skipped.entry(reason).or_default().extend(names);
        }
        self.failures.extend(other.failures);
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
    fn judge(&self, case: Case, symptom: Option<String>, findings: &mut Findings) -> Result<()> {
        if findings.failures.iter().any(|failure| failure.case.name == case.name) {
            return Ok(());
        }
        let verdict = match (case.judge(self.tools), symptom) {
            (Ok(Verdict::Passed), Some(symptom)) => case.judge_unrepeated(self.tools, symptom),
            (verdict, _) => verdict,
        };
        match verdict.with_context(|| case.name.clone())? {
            Verdict::Passed => {}
            Verdict::Unusable(reason) => findings.skip(&case, &format!("the original: {reason}")),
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
        if seed.is_multiple_of(O2_SHARE) && !case.environments.is_empty() {
            outputs.push((Case { at_o2: true, ..case.clone() }, output));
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
        let (at_o2, at_o0): (Vec<&Trial>, Vec<&Trial>) =
            trials.iter().partition(|trial| trial.case.at_o2);
        let mut units: Vec<Unit<'_>> = at_o0.iter().map(|trial| trial.unit()).collect();
        units.extend(originals.iter().map(|case| Unit { ir: &case.ir, other: &case.other }));
        let quick = self.tools.harness.build(&units, Backend::Quick)?;

        let mut expected = Vec::new();
        for (index, case) in originals.iter().enumerate() {
            let runs = quick.run(at_o0.len() + index, &case.environments, Patience::Short)?;
            let bad = runs.iter().find(|run| !run.succeeded());
            bad.inspect(|bad| findings.skip(case, &format!("the original: {}", bad.ending)));
            expected.push(bad.is_none().then_some(runs));
        }

        let mut differing = Vec::new();
        let mut check = |built: &Executable, trials: &[&Trial]| -> Result<()> {
            for (unit, Trial { original, case, .. }) in trials.iter().enumerate() {
                if let Some(expected) = &expected[*original]
                    && let actual = built.run(unit, &case.environments, Patience::Long)?
                    && let Some(symptom) = case.difference(expected, &actual)
                {
                    differing.push(Suspect { case: case.clone(), symptom });
                }
            }
            Ok(())
        };
        check(&quick, &at_o0)?;
        if !at_o2.is_empty() {
            let units: Vec<Unit<'_>> = at_o2.iter().map(|trial| trial.unit()).collect();
            check(&self.tools.harness.build(&units, Backend::Optimizing)?, &at_o2)?;
        }
        Ok(differing)
    }
}

impl Trial {
    fn unit(&self) -> Unit<'_> {
        Unit { ir: &self.output, other: &self.case.other }
    }
}
