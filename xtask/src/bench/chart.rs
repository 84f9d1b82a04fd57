//! A chart of grouped horizontal bars, as SVG.

use std::fmt::{Result, Write};

/// The bars for one subject: a length for each series, or a word on why there is none.
pub(super) struct Group {
    pub(super) label: String,
    pub(super) bars: Vec<std::result::Result<f64, String>>,
}

/// The first series stands out.
const COLORS: [&str; 4] = ["#0b6bcb", "#c2571a", "#e3a869", "#8a9199"];
const WIDTH: usize = 760;
const LABEL_WIDTH: usize = 110;
const LONGEST_BAR: f64 = 590.0;
const HEADER_HEIGHT: usize = 64;
const BAR_HEIGHT: usize = 12;

pub(super) fn write(out: &mut String, title: &str, series: &[String], groups: &[Group]) -> Result {
    let group_height = (series.len() + 1) * BAR_HEIGHT;
    let height = HEADER_HEIGHT + groups.len() * group_height;
    let longest =
        groups.iter().flat_map(|group| &group.bars).flatten().copied().fold(0.0, f64::max);
    let text = |out: &mut String, x: f64, y: usize, size: u32, words: &str| {
        writeln!(out, r#"<text x="{x:.0}" y="{y}" font-size="{size}">{words}</text>"#)
    };
    let bar = |out: &mut String, x: usize, y: usize, length: f64, color: &str| {
        let height = BAR_HEIGHT - 1;
        writeln!(
            out,
            r#"<rect x="{x}" y="{y}" width="{length:.1}" height="{height}" fill="{color}"/>"#
        )
    };
    let size = format!(r#"width="{WIDTH}" height="{height}""#);
    writeln!(out, r#"<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif">"#)?;
    writeln!(out, r#"<rect {size} fill="white"/>"#)?;
    text(out, 10.0, 22, 15, title)?;
    for (index, (name, color)) in series.iter().zip(COLORS).enumerate() {
        let x = LABEL_WIDTH + index * 160;
        bar(out, x, 36, 11.0, color)?;
        text(out, x as f64 + 16.0, 46, 12, name)?;
    }
    for (index, group) in groups.iter().enumerate() {
        let top = HEADER_HEIGHT + index * group_height;
        text(out, 10.0, top + group_height / 2, 13, &group.label)?;
        for (index, (value, color)) in group.bars.iter().zip(COLORS).enumerate() {
            let y = top + index * BAR_HEIGHT;
            let length = value.as_ref().map_or(0.0, |value| value / longest * LONGEST_BAR);
            let caption = value.as_ref().map_or_else(String::clone, |value| format!("{value:.2}"));
            bar(out, LABEL_WIDTH, y, length, color)?;
            text(out, LABEL_WIDTH as f64 + length + 4.0, y + BAR_HEIGHT - 3, 10, &caption)?;
        }
    }
    writeln!(out, "</svg>")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_in_proportion_and_a_missing_one_says_why() {
        let group =
            Group { label: "m".into(), bars: vec![Ok(1.0), Ok(4.0), Err("crashes".into())] };
        let mut svg = String::new();
        write(&mut svg, "t", &["a", "b", "c"].map(String::from), &[group]).unwrap();
        for part in [r#"width="147.5""#, r#"width="590.0""#, ">4.00<", ">crashes<"] {
            assert!(svg.contains(part), "{part} in {svg}");
        }
    }
}
