//! The `name: number` lines of `--stats` and `--time-phases`.

use std::time::Duration;

use attributor_core::Journal;
use attributor_ir::Module;

/// The figures of one module that its journal does not have.
pub(crate) struct Figures {
    /// How many definitions were read, opaque ones included.
    functions: usize,
    opaque_functions: usize,
    /// In the order in which they first ended.
    phases: Vec<(&'static str, Duration)>,
}

impl Figures {
    /// Counts what `module` has before it is edited.
    pub(crate) fn new(module: &Module) -> Self {
        let opaque_functions =
            module.functions().filter(|&func| module.function(func).is_opaque()).count();
        let functions = module.bodies().count() + opaque_functions;
        Self { functions, opaque_functions, phases: Vec::new() }
    }

    pub(crate) fn add_time(&mut self, phase: &'static str, time: Duration) {
        match self.phases.iter_mut().find(|(known, _)| *known == phase) {
            Some((_, total)) => *total += time,
            None => self.phases.push((phase, time)),
        }
    }

    pub(crate) fn statistics(&self, journal: &Journal) -> String {
        let own = [
            ("functions", self.functions as u64),
            ("opaque-functions", self.opaque_functions as u64),
            ("rewrites", journal.rewrites()),
        ];
        let all = own.into_iter().chain(journal.counters());
        all.map(|(name, count)| format!("{name}: {count}\n")).collect()
    }

    pub(crate) fn times(&self) -> String {
        let phases = self.phases.iter();
        phases.map(|(phase, time)| format!("time-{phase}-us: {}\n", time.as_micros())).collect()
    }
}
