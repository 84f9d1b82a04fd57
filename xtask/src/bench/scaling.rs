//! How time and memory grow when the input grows tenfold.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::measure::{self, Job, Usage};
use super::{Bench, table};
use crate::project;
use crate::shapes::Shape;

const GROWTH: usize = 10;

pub(super) fn print_shapes(bench: &Bench) -> Result<()> {
    let named = &bench.options.shapes[..];
    print(bench, "Shapes", if named.is_empty() { Shape::value_variants() } else { named }, 10_000)
}

/// The larger of the two modules has about 150 MB.
pub(super) fn print_huge(bench: &Bench) -> Result<()> {
    print(bench, "A huge module", &[Shape::Chainext], 110_000)
}

fn print(bench: &Bench, title: &str, shapes: &[Shape], small: usize) -> Result<()> {
    let sizes = [small, small * GROWTH];
    let caption = format!(
        "The modules of `cargo xtask shape NAME N`, for N = {} (small) and {} (large).",
        sizes[0], sizes[1]
    );
    let columns = [
        "Shape",
        "input MB, large",
        "CPU s, small",
        "CPU s, large",
        "time ratio",
        "peak MB, small",
        "peak MB, large",
        "memory ratio",
        "result found",
    ];
    table::start(title, &caption, &columns);
    let mut all_found = true;
    for &shape in shapes {
        all_found &= print_row(bench, shape, sizes)?;
    }
    ensure!(all_found, "a shape's result was not found");
    Ok(())
}

/// Returns whether the shape's result was found at both sizes.
fn print_row(bench: &Bench, shape: Shape, sizes: [usize; 2]) -> Result<bool> {
    let input = |size: usize| bench.scratch(&format!("shape{size}.ll"));
    let mut jobs = Vec::new();
    for size in sizes {
        let mut file = BufWriter::new(File::create(input(size))?);
        shape.write(size, &mut file)?;
        file.flush()?;
        let output = bench.scratch(&format!("shape{size}.out.ll"));
        jobs.push(Job::new(&bench.optimizer.path, shape.flags(), &input(size), output));
    }
    let outcomes = bench.measure(&jobs)?;
    let mut found = true;
    for ((size, job), outcome) in sizes.into_iter().zip(&jobs).zip(&outcomes) {
        found &= outcome.is_ok() && shape.result_is_found(size, &project::read_text(&job.output)?);
    }

    let bytes = fs::metadata(input(sizes[1]))?.len();
    let mut cells = vec![shape.to_string(), table::megabytes(bytes as f64)];
    let mut add = |figure: fn(&Usage) -> f64, show: fn(f64) -> String| {
        cells.extend(outcomes.iter().map(|outcome| measure::cell(outcome, |u| show(figure(u)))));
        cells.push(table::ratio(measure::ratio(&outcomes[1], &outcomes[0], figure)));
    };
    add(|usage| usage.cpu_seconds, table::seconds);
    add(|usage| usage.peak_bytes, table::megabytes);
    cells.push(table::yes_or_no(found));
    table::row(&cells);
    Ok(found)
}
