//! One module's way through a session: read, optimized and reported on.

use std::io;
use std::path::Path;
use std::time::Instant;

use attributor_core::Journal;
use attributor_ir::{Module, ParseError};

use crate::error::{Error, Result};
use crate::excerpt::Excerpt;
use crate::input::Source;
use crate::output::{self, Staged};
use crate::printable::printable;
use crate::report::figures::Figures;
use crate::report::{remarks, warnings, yaml};
use crate::session::Session;
use crate::{FactsFormat, Linking, Pipeline, Turn, models, threads};

/// A module that has been read, and the record of what happens to it.
pub(crate) struct Unit<'a> {
    session: &'a Session<'a>,
    pub(crate) module: Module,
    pub(crate) journal: Journal,
    name: String,
    /// The text as it was read, if remarks will quote it.
    original: Vec<u8>,
    figures: Figures,
}

impl<'a> Unit<'a> {
    /// Parses `source`, whose loading began at `started`.
    pub(crate) fn read(session: &'a Session<'a>, source: Source, started: Instant) -> Result<Self> {
        let settings = session.settings;
        let Source { name, text, llvm_version, .. } = source;
        threads::start(settings.tuning.threads, text.len());
        let original = if settings.reporting.remarks.is_some() { text.clone() } else { Vec::new() };
        let mut module = Module::parse(text).map_err(|error| syntax_error(&name, error))?;
        if let Some(version) = settings.tuning.llvm_version.or(llvm_version) {
            module.set_llvm_version(version);
        }
        for warning in warnings::opaque_functions(&module, &name) {
            session.console.warning(&warning);
        }
        let mut journal = Journal::default();
        if settings.wants_remarks() {
            journal = journal.with_remarks();
        }
        if let Some(limit) = settings.tuning.bisect {
            journal = journal.with_limit(limit);
        }
        let mut figures = Figures::new(&module);
        figures.add_time("read", started.elapsed());
        Ok(Self { session, module, journal, name, original, figures })
    }

    /// Does `work`, and records its time as the phase `name`.
    pub(crate) fn timed<T>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> T) -> T {
        let started = Instant::now();
        let result = work(self);
        self.figures.add_time(name, started.elapsed());
        result
    }

    pub(crate) fn warn_if_unoptimized(&self) {
        if !self.session.pipeline.groups.is_empty()
            && let Some(advice) = warnings::unoptimized_build(&self.module, &self.name)
        {
            self.session.console.warning(&advice);
        }
    }

    /// Notes which models the module uses. Only if it `is_all` that is built is an unused one a mistake.
    pub(crate) fn note_models(&mut self, is_all: bool) {
        let warnings: Vec<String> =
            models::note_uses(&self.session.models, &self.module, &mut self.journal);
        warnings.iter().filter(|_| is_all).for_each(|it| self.session.console.warning(it));
    }

    pub(crate) fn optimize(&mut self, linking: Linking, turn: Turn) {
        let mut pipeline = Pipeline::clone(&self.session.pipeline);
        pipeline.linking = linking;
        pipeline.turn = turn;
        let report = pipeline.run(&mut self.module, &mut self.journal);
        for warning in &report.warnings {
            self.session.console.warning(warning);
        }
        for (phase, time) in report.phases {
            self.figures.add_time(phase, time);
        }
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
        for remark in self.journal.remarks() {
            if filter.is_none_or(|pattern| remarks::is_from(remark, pattern)) {
                yaml::write(remark, out)?;
            }
        }
        Ok(())
    }

    pub(crate) fn show_remarks(&self) {
        let Session { settings, console, .. } = *self.session;
        if let Some(which) = settings.reporting.remarks {
            let mut viewer = remarks::Viewer::new(&self.name, &self.original, console);
            return viewer.show_all(self.file_name(), self.journal.remarks(), which);
        }
        for remark in self.journal.remarks() {
            if remarks::is_selected_as_in_opt(remark, settings) {
                remarks::print_briefly(remark, console);
            }
        }
    }

    /// The file that the user knows. The launcher marks its name, since lines count in the IR.
    fn file_name(&self) -> &str {
        self.name.strip_suffix(" (IR)").unwrap_or(&self.name)
    }

    /// Prints the counters and the times, if they were asked for.
    pub(crate) fn show_figures(&self) {
        let reporting = &self.session.settings.reporting;
        let mut text = String::new();
        if reporting.stats {
            text += &format!("file: {}\n", printable(self.file_name()));
            text += &self.figures.statistics(&self.journal);
        }
        if reporting.time_phases {
            text += &self.figures.times();
        }
        self.session.console.raw(text);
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
