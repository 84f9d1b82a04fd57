//! The pipeline as the options set it up, and one module's way through it.

use std::fmt::Write;
use std::io;
use std::num::NonZeroUsize;
use std::path::Path;
use std::rc::Rc;
use std::time::{Duration, Instant};

use attributor_core::{Journal, Remark, RemarkKind};
use attributor_ir::{Module, ParseError};

use crate::cli::{self, Settings};
use crate::console::{Console, Excerpt};
use crate::error::{Error, Result};
use crate::input::Source;
use crate::output::{self, Staged};
use crate::report::{remarks, warnings, yaml};
use crate::{FactsFormat, IcvSemantics, Linking, Pipeline, models};

/// Below this, starting threads takes longer than they save.
const PARALLEL_INPUT_BYTES: usize = 1 << 20;
/// Each thread costs CPU time and some megabytes, which other jobs of a build could use. So unless the
/// user says otherwise it needs this much input, and past a few the serial solver is all that is left.
const BYTES_PER_THREAD: usize = 3 << 20;
const MAX_USUAL_THREADS: usize = 4;
/// The same as a main thread's, so that the number of threads decides nothing.
const STACK_BYTES: usize = 8 << 20;

pub(crate) struct Session<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) console: Console,
    pipeline: Rc<Pipeline>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        mut pipeline: Pipeline,
        console: Console,
    ) -> Result<Self> {
        let Settings { tuning, opt, .. } = settings;
        if let Some(names) = &tuning.passes {
            pipeline.groups =
                cli::select_groups(names, &pipeline.schedule()).map_err(Error::Usage)?;
        }
        if opt.openmp_deduce_icv_values == Some(true) {
            pipeline.icv_semantics = IcvSemantics::Runtime;
        }
        if opt.attributor_enable_call_site_specific_deduction == Some(false) {
            pipeline.context_depth = 0;
        }
        pipeline.icv_semantics = tuning.icv_semantics.unwrap_or(pipeline.icv_semantics);
        pipeline.context_depth = tuning.context_depth.unwrap_or(pipeline.context_depth);
        pipeline.max_potential_values =
            tuning.max_potential_values.unwrap_or(pipeline.max_potential_values);
        pipeline.shallow_wrappers =
            tuning.shallow_wrappers || opt.attributor_allow_shallow_wrappers == Some(true);
        pipeline.budget = tuning.budget;
        pipeline.print_icv_values = opt.openmp_print_icv_values == Some(true);
        pipeline.check_facts = tuning.check_facts;
        models::load(&tuning.models)?.into_iter().for_each(|state| pipeline.add_plugin(state));
        Ok(Self { settings, console, pipeline: Rc::new(pipeline) })
    }

    /// The same session, for repeating work that has been reported already.
    pub(crate) fn muted(&self) -> Self {
        Self { console: self.console.muted(), pipeline: Rc::clone(&self.pipeline), ..*self }
    }

    pub(crate) fn wants_remarks(&self) -> bool {
        let Settings { reporting, opt, .. } = self.settings;
        reporting.remarks
            || reporting.remarks_output.is_some()
            || opt.pass_remarks.is_some()
            || opt.pass_remarks_missed.is_some()
            || opt.pass_remarks_analysis.is_some()
            || self.pipeline.print_icv_values
    }

    /// Parses `source`, whose loading began at `started`.
    pub(crate) fn read(&self, source: Source, started: Instant) -> Result<Run<'_>> {
        let Source { name, text, llvm_version, .. } = source;
        self.start_threads(text.len());
        let original = if self.settings.reporting.remarks { text.clone() } else { Vec::new() };
        let mut module = Module::parse(text).map_err(|error| syntax_error(&name, error))?;
        if let Some(version) = self.settings.tuning.llvm_version.or(llvm_version) {
            module.set_llvm_version(version);
        }
        for warning in warnings::opaque_functions(&module, &name) {
            self.console.warning(&warning);
        }
        let mut journal = Journal::default();
        if self.wants_remarks() {
            journal = journal.with_remarks();
        }
        if let Some(limit) = self.settings.tuning.bisect {
            journal = journal.with_limit(limit);
        }
        let opaque = module.functions().filter(|&func| module.function(func).is_opaque()).count();
        let counts =
            [("functions", module.bodies().count() + opaque), ("opaque-functions", opaque)];
        let phases = vec![("read", started.elapsed())];
        let linking = Linking::default();
        Ok(Run { session: self, module, journal, linking, name, original, counts, phases })
    }

    pub(crate) fn start_threads(&self, input_bytes: usize) {
        let threads = match self.settings.tuning.threads {
            _ if input_bytes < PARALLEL_INPUT_BYTES => 1,
            Some(chosen) => chosen.get(),
            None => {
                let cores = std::thread::available_parallelism().map_or(1, NonZeroUsize::get);
                (input_bytes / BYTES_PER_THREAD).clamp(1, MAX_USUAL_THREADS).min(cores)
            }
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES);
        // This fails if there is a pool already, which then serves.
        pool.use_current_thread().build_global().ok();
    }
}

fn syntax_error(file: &str, error: ParseError) -> Error {
    let at = Excerpt {
        file: file.to_owned(),
        line: error.line as usize,
        column: error.column as usize,
        text: Some(error.source_line),
        offset: Some(error.source_line_offset),
    };
    Error::Syntax { message: error.message, at: Box::new(at) }
}

/// A module that has been read, and the record of what happens to it.
pub(crate) struct Run<'a> {
    session: &'a Session<'a>,
    pub(crate) module: Module,
    pub(crate) journal: Journal,
    pub(crate) linking: Linking,
    name: String,
    /// The text as it was read, if remarks will quote it.
    original: Vec<u8>,
    counts: [(&'static str, usize); 2],
    phases: Vec<(&'static str, Duration)>,
}

impl Run<'_> {
    /// Does `work`, and records its time as the phase `name`.
    pub(crate) fn timed<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        let result = work(self);
        self.phases.push((name, started.elapsed()));
        result
    }

    pub(crate) fn warn_if_unoptimized(&self) {
        let advice = warnings::unoptimized_build(&self.module, &self.name);
        if let Some(advice) = advice.filter(|_| !self.session.pipeline.groups.is_empty()) {
            self.session.console.warning(&advice);
        }
    }

    pub(crate) fn optimize(&mut self) {
        let mut pipeline = Pipeline::clone(&self.session.pipeline);
        pipeline.linking = self.linking;
        let report = pipeline.run(&mut self.module, &mut self.journal);
        for warning in &report.warnings {
            self.session.console.warning(warning);
        }
        self.phases.extend(report.phases);
    }

    pub(crate) fn facts(&mut self, format: FactsFormat, out: &mut dyn io::Write) -> io::Result<()> {
        self.session.pipeline.facts(&self.module, format, out, &mut self.journal)
    }

    /// Writes the remarks to `path`, if there is one.
    pub(crate) fn stage_remarks(&self, path: Option<&Path>) -> Result<Option<Staged>> {
        path.map(|path| output::stage(Some(path), |out| self.write_remarks(out))).transpose()
    }

    pub(crate) fn write_remarks(&self, out: &mut dyn io::Write) -> io::Result<()> {
        let filter = self.session.settings.opt.pass_remarks_filter.as_ref();
        let is_wanted = |remark: &&Remark| filter.is_none_or(|it| remarks::is_from(remark, it));
        self.journal.remarks().iter().filter(is_wanted).try_for_each(|it| yaml::write(it, out))
    }

    pub(crate) fn show_remarks(&self) {
        let Session { settings, console, pipeline } = self.session;
        if settings.reporting.remarks {
            let mut viewer = remarks::Viewer::new(&self.name, &self.original, *console);
            self.journal.remarks().iter().for_each(|remark| viewer.show(remark));
            return;
        }
        for remark in self.journal.remarks() {
            let (pattern, otherwise) = match remark.kind {
                RemarkKind::Passed => (&settings.opt.pass_remarks, false),
                RemarkKind::Missed => (&settings.opt.pass_remarks_missed, false),
                _ => (&settings.opt.pass_remarks_analysis, pipeline.print_icv_values),
            };
            if pattern.as_ref().map_or(otherwise, |pattern| remarks::is_from(remark, pattern)) {
                remarks::print_briefly(remark, *console);
            }
        }
    }

    /// Prints the counters and the times, if they were asked for.
    pub(crate) fn show_figures(&self) {
        let reporting = &self.session.settings.reporting;
        let mut figures: Vec<(String, u128)> = Vec::new();
        if reporting.stats {
            let ours = self.counts.map(|(name, count)| (name, count as u64)).into_iter();
            let all = ours.chain([("rewrites", self.journal.rewrites())]);
            let all = all.chain(self.journal.counters());
            figures.extend(all.map(|(name, count)| (name.to_owned(), count.into())));
        }
        for (phase, time) in self.phases.iter().filter(|_| reporting.time_phases) {
            // A phase comes up once in each round.
            let name = format!("time-{phase}-us");
            match figures.iter_mut().find(|(known, _)| *known == name) {
                Some((_, total)) => *total += time.as_micros(),
                None => figures.push((name, time.as_micros())),
            }
        }
        let mut text = String::new();
        for (name, number) in figures {
            writeln!(text, "{name}: {number}").expect("writing to memory cannot fail");
        }
        self.session.console.raw(text);
    }
}
