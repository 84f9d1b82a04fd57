//! The value of `--passes`, in our names or in those of `opt`.

use std::collections::BTreeSet;

use attributor_core::{Groups, Schedule};

/// Parses a list of groups of passes. Their order does not matter, since the schedule has its own.
pub(super) fn parse(list: &str) -> Result<BTreeSet<String>, String> {
    if list.matches('(').count() != list.matches(')').count() {
        return Err("its parentheses do not match".to_owned());
    }
    let mut names: Vec<&str> = Vec::new();
    for item in list.split(',') {
        let mut nested = item.trim().trim_end_matches(')').rsplit('(');
        let name = nested.next().unwrap_or_default();
        if let Some(other) = nested.find(|outer| !is_pass_manager(outer)) {
            return Err(format!("there is no pass manager `{other}` here"));
        }
        match name {
            "none" => {}
            "attributor" | "attributor-cgscc" => {
                names.extend(["values", "attributes", "heap-to-stack", "signatures"])
            }
            "openmp-opt" | "openmp-opt-cgscc" => names.extend(["values", "hidden-state", "openmp"]),
            _ => names.push(name),
        }
    }
    Ok(names.into_iter().map(str::to_owned).collect())
}

fn is_pass_manager(name: &str) -> bool {
    matches!(name, "module" | "cgscc" | "function") || name.starts_with("devirt<")
}

/// The groups that `names` select. It refuses a name that no pass of `schedule` has.
pub(super) fn select_groups(
    names: &BTreeSet<String>,
    schedule: &Schedule,
) -> Result<Groups, String> {
    let known: BTreeSet<&str> = schedule.passes().flat_map(|pass| pass.groups()).collect();
    let Some(name) = names.iter().find(|&name| name != "all" && !known.contains(name.as_str()))
    else {
        return Ok(if names.contains("all") { Groups::All } else { Groups::Only(names.clone()) });
    };
    Err(format!(
        "there is no pass `{name}` here; run LLVM's other passes with `opt`\n\
         The passes are {}; or all, or none.\n\
         Of opt's names, attributor, attributor-cgscc, openmp-opt and openmp-opt-cgscc work.",
        Vec::from_iter(known).join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Pipeline;

    fn select(list: &str) -> Result<Groups, String> {
        select_groups(&parse(list)?, &Pipeline::default().schedule())
    }

    #[test]
    fn pass_managers_are_looked_through() {
        let all = Groups::only([
            "values",
            "attributes",
            "heap-to-stack",
            "signatures",
            "hidden-state",
            "openmp",
        ]);
        assert_eq!(select("attributor,cgscc(devirt<2>(openmp-opt-cgscc))"), Ok(all));
        assert_eq!(select("values,openmp"), Ok(Groups::only(["values", "openmp"])));
        assert_eq!(select("values,all"), Ok(Groups::All));
    }

    #[test]
    fn other_passes_are_refused_by_name() {
        assert!(select("function(instcombine),attributor").unwrap_err().contains("`instcombine`"));
        assert!(select("all,instcombine").unwrap_err().contains("`instcombine`"));
        assert!(select("repeat<2>(attributor)").unwrap_err().contains("`repeat<2>`"));
        assert!(select("cgscc(attributor").is_err());
        assert!(select("").is_err());
    }
}
