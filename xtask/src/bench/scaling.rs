//! How time and memory grow when the input grows tenfold.

use std::fs::{self, File};
use std::io::{BufWriter, Write};

use anyhow::{Result, ensure};
use clap::ValueEnum;

use super::measure::{self, Job, Usage};
use super::{Bench, table};
use crate::project;
use crate::shapes::{Scale, Shape};

const GROWTH: usize = 10;

pub(super) fn print_shapes(bench: &Bench) -> Result<()> {
    let named = &bench.options.shapes[..];
    let shapes: &[Shape] = if named.is_empty() { Shape::value_variants() } else { named };
    print(bench, "Shapes", shapes, Shape::scale)
}

/// The larger of the two modules has about 150 MB.
pub(super) fn print_huge(bench: &Bench) -> Result<()> {
    print(bench, "A huge module", &[Shape::Chainext], |shape| Scale {
        small: 110_000,
        ..shape.scale()
    })
}

fn print(bench: &Bench, title: &str, shapes: &[Shape], scale: fn(Shape) -> Scale) -> Result<()> {
    let caption = format!(
        "The modules of `cargo xtask shape NAME N`, for N (small) and {GROWTH} N (large). The limit \
         is that of the time ratio."
    );
    let columns = [
        "Shape",
        "N",
        "input MB, large",
        "CPU s, small",
        "CPU s, large",
        "time ratio",
        "limit",
        "peak MB, small",
        "peak MB, large",
        "memory ratio",
        "result found",
    ];
    table::start(title, &caption, &columns);
    let mut all_found = true;
    for &shape in shapes {
        all_found &= print_row(bench, shape, scale(shape))?;
    }
    ensure!(all_found, "a shape's result was not found");
    Ok(())
}

/// Returns whether the shape's result was found at both sizes.
fn print_row(bench: &Bench, shape: Shape, scale: Scale) -> Result<bool> {
    let sizes: [usize; 2] = [scale.small, scale.small * GROWTH];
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
    let compare = |figure: fn(&Usage) -> f64, show: fn(f64) -> String| {
        let each = outcomes.iter().map(move |it| measure::cell(it, |usage| show(figure(usage))));
        each.chain([table::ratio(measure::ratio(&outcomes[1], &outcomes[0], figure))])
    };
    let mut cells =
        vec![shape.to_string(), scale.small.to_string(), table::megabytes(bytes as f64)];
    cells.extend(compare(|usage| usage.cpu_seconds, table::seconds));
    cells.push(scale.limit.to_string());
    cells.extend(compare(|usage| usage.peak_bytes, table::megabytes));
    cells.push(table::yes_or_no(found));
    table::row(&cells);
    Ok(found)
}
