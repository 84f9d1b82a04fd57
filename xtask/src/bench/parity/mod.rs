//! Of what LLVM's Attributor gains on some modules, the share that the optimizer gains too.

mod claims;
mod outline;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use rayon::prelude::*;
use walkdir::WalkDir;

use super::{Bench, table};
use crate::corpus;
use crate::llvm::CURRENT;
use crate::project;
use outline::{Outline, REMOVED, outlines};

/// Gains of one kind: LLVM's, and those of them that are ours too.
struct Gain {
    kind: &'static str,
    peer: usize,
    ours: usize,
}

pub(super) fn print(bench: &Bench) -> Result<()> {
    let modules = bench.modules(&corpus::named_or_all(&[]))?;
    let paths: Vec<PathBuf> = modules.into_iter().map(|it| bench.corpus.path(it)).collect();
    print_table(bench, "the corpus", &paths)?;
    let Some(folder) = &bench.options.external else { return Ok(()) };
    let mut paths: Vec<PathBuf> = Vec::new();
    for entry in WalkDir::new(folder).sort_by_file_name() {
        paths.extend(Some(entry?.into_path()).filter(|it| it.extension() == Some("ll".as_ref())));
    }
    print_table(bench, &folder.display().to_string(), &paths)
}

fn print_table(bench: &Bench, subject: &str, paths: &[PathBuf]) -> Result<()> {
    let compare = |(index, path): (usize, &PathBuf)| {
        let copy: PathBuf = bench.scratch(&format!("parity-{index}.ll"));
        compare_module(bench, path, &copy).with_context(|| path.display().to_string())
    };
    let modules: Vec<Option<Vec<Gain>>> =
        paths.par_iter().enumerate().map(compare).collect::<Result<_>>()?;
    let mut sums: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for gain in modules.iter().flatten().flatten() {
        for kind in [gain.kind, "all"] {
            let (peer, ours) = sums.entry(kind).or_default();
            (*peer, *ours) = (*peer + gain.peer, *ours + gain.ours);
        }
    }
    let caption: String = format!(
        "Gains of `opt -passes=attributor` on the {} of {} modules that it finishes.",
        modules.iter().flatten().count(),
        paths.len()
    );
    table::start(&format!("Parity on {subject}"), &caption, &["Kind", "LLVM", "ours too", "share"]);
    let mut rows: Vec<(&str, (usize, usize))> = sums.into_iter().collect();
    rows.sort_by_key(|&(_, (peer, _))| Reverse(peer));
    for (kind, (peer, ours)) in rows {
        let share: String = table::ratio(Some(ours as f64 / peer as f64));
        table::row(&[kind, &peer.to_string(), &ours.to_string(), &share]);
    }
    Ok(())
}

/// `None` if LLVM fails. Both sides get the module as LLVM prints it, which is saved as `copy`.
fn compare_module(bench: &Bench, path: &Path, copy: &Path) -> Result<Option<Vec<Gain>>> {
    let Ok(input) = CURRENT.run_passes("verify", &project::read(path)?) else { return Ok(None) };
    let Ok(peer) = CURRENT.run_passes("attributor", &input) else { return Ok(None) };
    fs::write(copy, &input)?;
    let ours: Vec<u8> = bench.optimizer.run(copy, &["--llvm-version", "22"])?.ir;
    let [input, peer, ours]: [HashMap<String, Outline>; 3] =
        [input, peer, CURRENT.run_passes("verify", &ours)?].map(|ir| outlines(&ir));
    let compare = |(name, peer)| Some(gains(input.get(name)?, peer, ours.get(name)));
    Ok(Some(peer.iter().filter_map(compare).flatten().collect()))
}

/// `ours` is `None` for a function that was deleted, which removes all that it had.
fn gains(input: &Outline, peer: &Outline, ours: Option<&Outline>) -> Vec<Gain> {
    let mut gains: Vec<Gain> = Vec::new();
    for (index, kind) in REMOVED.into_iter().enumerate() {
        let removed = |side: &Outline| input.counts[index].saturating_sub(side.counts[index]);
        let peer: usize = removed(peer);
        if peer > 0 {
            gains.push(Gain { kind, peer, ours: ours.map_or(peer, removed).min(peer) });
        }
    }
    // Positions can be matched only where neither side has changed the signature.
    let is_alike = |side: &Outline| side.positions.len() == input.positions.len();
    let Some(ours) = ours.filter(|it| is_alike(it) && is_alike(peer)) else { return gains };
    for (index, claims) in peer.positions.iter().enumerate() {
        for name in claims.kinds().filter(|it| !input.positions[index].cover(claims, it)) {
            let kind: &str = match name {
                "readonly" | "writeonly" if claims.has("readnone") => continue,
                "nofree" if index > 0 && peer.positions[0].has("nofree") => continue,
                "nofree" if index > 0 => "nofree on parameters",
                _ => name,
            };
            gains.push(Gain {
                kind,
                peer: 1,
                ours: ours.positions[index].cover(claims, name).into(),
            });
        }
    }
    gains
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_peer_adds_counts() {
        let function = |parameter: &str, loads: usize| {
            let body = "  %x = load i8, ptr %p\n".repeat(loads);
            let ir = format!(
                "define void @f({{ i8, i8 }} %s, ptr {parameter} %p) {{\n{body}  ret void\n}}\n"
            );
            outlines(ir.as_bytes()).remove("f").unwrap()
        };
        let input = function("nonnull", 3);
        let (peer, ours) =
            (function("nonnull noundef align 8", 1), function("noalias noundef align 4", 2));
        let found: Vec<_> = gains(&input, &peer, Some(&ours))
            .iter()
            .map(|it| (it.kind, it.peer, it.ours))
            .collect();
        assert_eq!(found, [("loads removed", 2, 1), ("align", 1, 0), ("noundef", 1, 1)]);
    }
}
