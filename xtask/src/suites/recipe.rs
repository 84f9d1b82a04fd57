//! How one test is built and run, according to its directives and to GCC's drivers of each folder.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::sources::{Suite, Test};
use super::{selector, tcl};
use crate::native::Language;
use crate::project;

/// The standards of C++ in the order tried. The first is GCC 12's default.
const STANDARDS: [&str; 6] = ["17", "20", "23", "14", "11", "98"];

/// How the options start that are left out, since the level is ours to choose, warnings are beside
/// the point, and with the rest the launcher would pass the command through.
const DROPPED: [&str; 9] = [
    "-O",
    "-W",
    "-pedantic",
    "--param",
    "-save-temps",
    "-fprofile",
    "-ftest-coverage",
    "--coverage",
    "-lgcov",
];

pub(super) struct Recipe {
    pub(super) language: Language,
    /// These may include options that only GCC has.
    pub(super) options: Vec<String>,
    pub(super) sources: Vec<PathBuf>,
    pub(super) environment: Vec<(String, String)>,
}

impl Recipe {
    /// `None` for a test that is not meant to run to a successful end on this machine.
    pub(super) fn of(test: &Test) -> Result<Option<Self>> {
        let text = project::read_text(&test.path)?;
        let directives: Vec<Vec<&str>> = tcl::directives(&text).collect();
        let runs_in = |standard: &&str| directives.iter().all(|words| allows(words, standard));
        let Some(standard) = STANDARDS.into_iter().find(runs_in) else { return Ok(None) };
        let mut recipe = Self::for_folder(test, standard);
        for words in &directives {
            recipe.obey(words, standard, &test.path);
        }
        Ok(Some(recipe))
    }

    fn for_folder(test: &Test, standard: &str) -> Self {
        let (language, path) = (test.suite.language(), &test.path);
        let (mut options, mut sources) = (Vec::new(), vec![path.clone()]);
        if language == Language::Cxx {
            options.push(format!("-std=gnu++{standard}"));
        }
        let folder = path.parent().and_then(Path::file_name).and_then(|name| name.to_str());
        match (test.suite, folder) {
            (Suite::GompC | Suite::GompCxx, _) => options.push("-fopenmp".to_owned()),
            (Suite::Cxx, Some("asan")) => options.push("-fsanitize=address".to_owned()),
            (Suite::Cxx, _) if test.name.contains("/coroutines/") => {
                options.push("-std=gnu++20".to_owned());
            }
            (Suite::Torture, Some("builtins")) => {
                let stem = path.file_stem().unwrap_or_default().display();
                sources.push(path.with_file_name(format!("{stem}-lib.c")));
                sources.push(path.with_file_name("lib/main.c"));
            }
            _ => {}
        }
        Self { language, options, sources, environment: Vec::new() }
    }

    fn obey(&mut self, directive: &[&str], standard: &str, test: &Path) {
        let applies = |rest: &[&str]| rest.iter().all(|it| selector::applies(it, standard));
        match directive {
            ["dg-options" | "dg-additional-options", options, rest @ ..] if applies(rest) => {
                self.options.extend(kept(options));
            }
            ["dg-additional-sources", names, rest @ ..] if applies(rest) => {
                self.sources.extend(names.split_whitespace().map(|name| test.with_file_name(name)));
            }
            ["dg-set-target-env-var", name, value] => {
                self.environment.push((name.to_string(), value.to_string()));
            }
            _ => {}
        }
    }
}

fn allows(directive: &[&str], standard: &str) -> bool {
    match directive {
        ["dg-do", action, selectors @ ..] => {
            *action == "run" && selectors.iter().all(|it| selector::applies(it, standard))
        }
        ["dg-require-effective-target", feature] => selector::holds(&[feature], standard),
        ["dg-shouldfail", ..] => false,
        _ => true,
    }
}

fn kept(options: &str) -> Vec<String> {
    let options = options.replace("--param ", "--param=");
    let is_dropped = |option: &str| {
        DROPPED.iter().any(|start| option.starts_with(start)) && !option.starts_with("-Wl,")
    };
    options.split_whitespace().filter(|option| !is_dropped(option)).map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn recipe(text: &str) -> Option<Recipe> {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("a.C");
        project::write(&path, text).unwrap();
        Recipe::of(&Test { suite: Suite::Cxx, name: "g++.dg/a.C".to_owned(), path }).unwrap()
    }

    #[test]
    fn directives_decide_the_command() {
        let text = "// { dg-do run { target c++20 } }\n// { dg-options \"-O3 --param a=1 -DX\" }\n\
            // { dg-additional-options -m32 { target ia32 } }\n// { dg-additional-sources b.cc }\n\
            // { dg-set-target-env-var A \"1 2\" }\n";
        let recipe = recipe(text).unwrap();
        assert_eq!(recipe.options, ["-std=gnu++20", "-DX"]);
        assert!(recipe.sources[1].ends_with("b.cc"));
        assert_eq!(recipe.environment, [("A".to_owned(), "1 2".to_owned())]);
    }

    #[test]
    fn a_test_that_is_not_to_run_has_no_recipe() {
        assert!(recipe("// { dg-do compile }").is_none());
        assert!(recipe("// { dg-do run }\n// { dg-shouldfail asan }").is_none());
    }
}
