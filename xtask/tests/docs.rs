//! Keeps the manual in step with the code that it quotes and names.

use std::fs;
use std::path::{Path, PathBuf};

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(root().join(path)).unwrap()
}

fn pages() -> Vec<PathBuf> {
    let files = [root().to_owned(), root().join("docs")].map(|it| fs::read_dir(it).unwrap());
    let paths = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    paths.filter(|path| path.extension().is_some_and(|it| it == "md")).collect()
}

#[test]
fn the_tutorial_quotes_its_example() {
    let (tutorial, example) = (read("docs/tutorial.md"), read("examples/pass/src/main.rs"));
    let blocks: Vec<&str> = tutorial.split("```rust\n").skip(1).collect();
    assert!(!blocks.is_empty());
    for block in blocks {
        let code = block.split("```").next().unwrap();
        assert!(example.contains(code), "not in examples/pass:\n{code}");
    }
}

#[test]
fn named_source_files_exist() {
    for page in pages() {
        for quoted in read(&page).split('`').skip(1).step_by(2) {
            if quoted.contains("/src/") && !quoted.contains([' ', '\n']) {
                assert!(root().join(quoted).exists(), "{}: no {quoted}", page.display());
            }
        }
    }
}

#[test]
fn links_lead_to_files() {
    for page in pages() {
        for rest in read(&page).split("](").skip(1) {
            let target = rest.split([')', '#']).next().unwrap();
            let exists = page.parent().unwrap().join(target).exists();
            assert!(exists || target.starts_with("https:"), "{}: no {target}", page.display());
        }
    }
}
