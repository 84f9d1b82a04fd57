//! Markdown tables, and the numbers in them.

/// The cell of a figure that does not exist.
pub(super) const NOTHING: &str = "-";

/// Prints a heading, a sentence and the head of a table. Rows follow as they are measured.
pub(super) fn start(title: &str, caption: &str, columns: &[impl AsRef<str>]) {
    println!("\n## {title}\n\n{caption}\n");
    row(columns);
    println!("|---|{}", "---:|".repeat(columns.len() - 1));
}

pub(super) fn row(cells: &[impl AsRef<str>]) {
    println!("| {} |", cells.iter().map(AsRef::as_ref).collect::<Vec<_>>().join(" | "));
}

pub(super) fn ratio(value: Option<f64>) -> String {
    let finite = value.filter(|value| value.is_finite());
    finite.map_or_else(|| NOTHING.to_owned(), |value| format!("{value:.3}"))
}

pub(super) fn megabytes(bytes: f64) -> String {
    format!("{:.1}", bytes / 1e6)
}

pub(super) fn seconds(seconds: f64) -> String {
    format!("{seconds:.3}")
}

pub(super) fn yes_or_no(holds: bool) -> String {
    if holds { "yes" } else { "NO" }.to_owned()
}

pub(super) fn geometric_mean(values: impl IntoIterator<Item = f64>) -> Option<f64> {
    let logarithms: Vec<f64> = values.into_iter().map(f64::ln).collect();
    let mean = logarithms.iter().sum::<f64>() / logarithms.len() as f64;
    (!logarithms.is_empty()).then(|| mean.exp())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_mean_is_geometric() {
        assert_eq!(ratio(geometric_mean([0.5, 8.0])), "2.000");
        assert_eq!(ratio(geometric_mean([])), NOTHING);
    }
}
