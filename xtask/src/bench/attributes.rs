//! How much is deduced and deleted, beside LLVM's passes.

use std::collections::HashMap;

use anyhow::Result;

use super::{Bench, table};
use crate::corpus::Module;
use crate::ir_text::{attribute_groups, definitions};
use crate::llvm::CURRENT;
use crate::project;

const MODULES: [Module; 3] = [Module::Sqlite, Module::Zstd, Module::Lua];
const ATTRIBUTES: [&str; 8] = [
    "nounwind",
    "nofree",
    "nosync",
    "willreturn",
    "norecurse",
    "memory",
    "nonnull",
    "captures(none)",
];
/// Those of [`ATTRIBUTES`] that are counted on parameters and results, and not on functions.
const VALUE_ATTRIBUTES: [&str; 2] = ["nonnull", "captures(none)"];
const ATTRIBUTE_PEERS: [&str; 3] = ["attributor", "attributor-light", "function-attrs"];
const INSTRUCTION_PEERS: [&str; 2] = ["attributor", "ipsccp"];

/// What a module holds.
struct Census {
    /// For each defined function, how often each of [`ATTRIBUTES`] is in its signature.
    functions: HashMap<String, [usize; ATTRIBUTES.len()]>,
    instructions: usize,
}

impl Census {
    /// Reads IR that `opt` printed, so that every side has the same spellings and layout.
    fn of(ir: &[u8]) -> Self {
        let ir = String::from_utf8_lossy(ir);
        let groups: HashMap<&str, &str> = attribute_groups(&ir);
        let mut census = Self { functions: HashMap::new(), instructions: 0 };
        for function in definitions(&ir) {
            let group = function.header.split(' ').find_map(|word| groups.get(word));
            let count = |attribute| {
                // `nofree` can also be on a parameter, where it is a different, weaker claim.
                let is_on_values = VALUE_ATTRIBUTES.contains(&attribute);
                let text = if is_on_values { function.header } else { group.unwrap_or(&"") };
                text.split(' ').filter(|word| spells(word, attribute)).count()
            };
            census.functions.insert(function.name.to_owned(), ATTRIBUTES.map(count));
            census.instructions += function.instructions().count();
        }
        census
    }

    fn count(&self, attribute: usize, functions: &[&String]) -> usize {
        functions.iter().map(|&name| self.functions[name][attribute]).sum()
    }
}

/// Whether `word` is `attribute`, with any arguments.
fn spells(word: &str, attribute: &str) -> bool {
    word.strip_prefix(attribute).is_some_and(|rest| rest.is_empty() || rest.starts_with('('))
}

/// One module, before and after each optimizer.
struct Comparison {
    module: Module,
    input: Census,
    ours: Census,
    /// By pass; a pass that crashes is absent.
    peers: HashMap<&'static str, Census>,
}

impl Comparison {
    fn make(bench: &Bench, module: Module) -> Result<Self> {
        eprintln!("counting {module}");
        let path = bench.corpus.path(module);
        let ir = project::read(&path)?;
        let input = Census::of(&CURRENT.run_passes("verify", &ir)?);
        let ours = Census::of(&CURRENT.run_passes("verify", &bench.optimizer.optimize(&path)?)?);
        let mut passes = [&ATTRIBUTE_PEERS[..], &INSTRUCTION_PEERS].concat();
        passes.sort_unstable();
        passes.dedup();
        let peer = |pass| Some((pass, Census::of(&CURRENT.run_passes(pass, &ir).ok()?)));
        Ok(Self { module, input, ours, peers: passes.into_iter().filter_map(peer).collect() })
    }

    /// The cells of one figure: the input's, ours, each peer's, and ours over the `best` peer's.
    fn cells(
        &self,
        peers: &[&str],
        figure: impl Fn(&Census) -> usize,
        best: fn(usize, usize) -> usize,
    ) -> Vec<String> {
        let ours = figure(&self.ours);
        let theirs: Vec<_> = peers.iter().map(|pass| self.peers.get(pass).map(&figure)).collect();
        let show = |count: &Option<usize>| count.map_or("crashes".to_owned(), |n| n.to_string());
        let mut cells = vec![figure(&self.input).to_string(), ours.to_string()];
        cells.extend(theirs.iter().map(show));
        let best = theirs.into_iter().flatten().reduce(best);
        cells.push(table::ratio(best.map(|best| ours as f64 / best as f64)));
        cells
    }

    /// The functions that every output still defines. Deleting one must not count as a loss.
    fn common_functions(&self) -> Vec<&String> {
        let peers = ATTRIBUTE_PEERS.iter().filter_map(|pass| self.peers.get(pass));
        let all: Vec<&Census> = peers.chain([&self.ours]).collect();
        let is_common = |name: &&String| all.iter().all(|side| side.functions.contains_key(*name));
        self.input.functions.keys().filter(is_common).collect()
    }
}

fn columns(leading: &[&str], peers: &[&str]) -> Vec<String> {
    let mut columns: Vec<String> = leading.iter().map(|&name| name.to_owned()).collect();
    columns.extend(["input", "ours"].map(String::from));
    columns.extend(peers.iter().map(|pass| format!("`{pass}`")));
    columns.push("ours / best".to_owned());
    columns
}

pub(super) fn print(bench: &Bench) -> Result<()> {
    let comparisons = bench.modules(&MODULES)?.into_iter().map(|m| Comparison::make(bench, m));
    let comparisons = comparisons.collect::<Result<Vec<_>>>()?;

    let caption = "Attributes on the functions that every output still defines; `nonnull` and \
                   `captures(none)` on their parameters and results. More is better.";
    table::start("Attributes", caption, &columns(&["Module", "Attribute"], &ATTRIBUTE_PEERS));
    for comparison in &comparisons {
        let common = comparison.common_functions();
        for (index, attribute) in ATTRIBUTES.iter().enumerate() {
            let count = |census: &Census| census.count(index, &common);
            let mut cells = vec![comparison.module.to_string(), format!("`{attribute}`")];
            cells.extend(comparison.cells(&ATTRIBUTE_PEERS, count, usize::max));
            table::row(&cells);
        }
    }

    let caption = "Instructions in the whole module. Fewer is better.";
    table::start("Instructions left", caption, &columns(&["Module"], &INSTRUCTION_PEERS));
    for comparison in &comparisons {
        let mut cells = vec![comparison.module.to_string()];
        cells.extend(comparison.cells(&INSTRUCTION_PEERS, |side| side.instructions, usize::min));
        table::row(&cells);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn attributes_are_counted_in_groups_and_signatures() {
        let census = Census::of(
            b"define nonnull ptr @f(ptr nofree nonnull captures(none) %p) #1 {\n  ret ptr null\n}\n\
              attributes #0 = { nosync }\n\
              attributes #1 = { nounwind memory(read, argmem: none) }\n",
        );
        assert_eq!(census.functions["f"], [1, 0, 0, 0, 0, 1, 2, 1]);
        assert_eq!(census.instructions, 1);
    }
}
