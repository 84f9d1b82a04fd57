//! The value of `--passes`, in our names or in those of `opt`.

use crate::Passes;

/// Parses a list of passes. Their order does not matter, since they share one fixpoint.
pub(super) fn parse(list: &str) -> Result<Passes, String> {
    if list.matches('(').count() != list.matches(')').count() {
        return Err("its parentheses do not match".to_owned());
    }
    let mut passes = Passes::empty();
    for item in list.split(',') {
        let mut nested = item.trim().trim_end_matches(')').rsplit('(');
        let name = nested.next().unwrap_or_default();
        if let Some(other) = nested.find(|outer| !is_pass_manager(outer)) {
            return Err(refusal(other));
        }
        passes |= match name {
            "none" => Passes::empty(),
            "all" => Passes::all(),
            "values" => Passes::VALUES,
            "attributes" => Passes::ATTRIBUTES,
            "hidden-state" => Passes::HIDDEN_STATE,
            "openmp" => Passes::OPENMP,
            "attributor" | "attributor-cgscc" => Passes::VALUES | Passes::ATTRIBUTES,
            "openmp-opt" | "openmp-opt-cgscc" => {
                Passes::VALUES | Passes::HIDDEN_STATE | Passes::OPENMP
            }
            _ => return Err(refusal(name)),
        };
    }
    Ok(passes)
}

fn is_pass_manager(name: &str) -> bool {
    matches!(name, "module" | "cgscc" | "function") || name.starts_with("devirt<")
}

fn refusal(name: &str) -> String {
    format!(
        "there is no pass `{name}` here; run LLVM's other passes with `opt`\n\
         The passes are values, attributes, hidden-state and openmp, or none.\n\
         Of opt's names, attributor, attributor-cgscc, openmp-opt and openmp-opt-cgscc work."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pass_managers_are_looked_through() {
        assert_eq!(parse("attributor,cgscc(devirt<2>(openmp-opt-cgscc))"), Ok(Passes::all()));
        assert_eq!(parse("values,openmp"), Ok(Passes::VALUES | Passes::OPENMP));
    }

    #[test]
    fn other_passes_are_refused_by_name() {
        assert!(parse("function(instcombine),attributor").unwrap_err().contains("`instcombine`"));
        assert!(parse("repeat<2>(attributor)").unwrap_err().contains("`repeat<2>`"));
        assert!(parse("cgscc(attributor").is_err());
        assert!(parse("").is_err());
    }
}
