//! Any bytes are refused or read. What is read is copied faithfully, and can be printed, explained
//! and optimized without a panic, however ill-typed it is.

#![no_main]

use std::io::sink;

use attributor_core::Journal;
use attributor_driver::{FactsFormat, Pipeline};
use attributor_ir::{Module, Printing};

libfuzzer_sys::fuzz_target!(
    // On one thread, coverage depends on the input alone.
    init: rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap(),
    |text: &[u8]| check(text)
);

fn check(text: &[u8]) {
    let Ok(mut module) = Module::parse(text.to_vec()) else { return };
    let without_mark = text.strip_prefix("\u{feff}".as_bytes()).unwrap_or(text);
    assert!(module.to_bytes(Printing::Lossless) == without_mark, "the copy differs");
    module.to_bytes(Printing::Reprint);

    // The length picks the settings, so that the input stays plain IR.
    let mut pipeline = Pipeline::default();
    pipeline.shallow_wrappers = text.len() % 5 == 0;
    pipeline.check_facts = text.len() % 7 == 0;
    let formats = [FactsFormat::Text, FactsFormat::Json, FactsFormat::Dot, FactsFormat::Graph];
    if let Some(&format) = formats.get(text.len() % 8) {
        pipeline.facts(&module, format, &mut sink(), &mut Journal::default()).unwrap();
    }
    pipeline.run(&mut module, &mut Journal::default().with_remarks());
    module.to_bytes(Printing::Lossless);
}
