//! `attributor report`: the remark files of a whole build, summed up. `docs/reports.md` is the manual.

mod records;
mod tally;
mod text;

use std::collections::{BTreeSet, HashSet};
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use walkdir::WalkDir;

use crate::cli::{Report, ReportFormat};
use crate::error::{Error, Result};
use crate::{Pipeline, output};
use records::Author;
use tally::Tally;

const EXTENSION: &str = ".opt.yaml";

const HOW_TO_GET_REMARKS: &str = "Build with `attributor cc --remarks-output DIR COMPILER`, with \
    an absolute DIR. Clean first, so that every file is compiled.";

pub(crate) fn run(options: &Report, pipeline: &Pipeline) -> Result<()> {
    let schedule = pipeline.schedule();
    let own_passes: BTreeSet<&str> = schedule.passes().flat_map(|it| it.groups()).collect();
    let mut tally = Tally::default();
    for path in find_files(&options.paths)? {
        let bytes = fs::read(&path).map_err(|error| Error::io("read", &path, &error))?;
        let name = path.display().to_string();
        match records::author(&bytes, &own_passes) {
            Author::Attributor => tally.add(name.clone(), records::read(&name, &bytes)?),
            Author::Another => tally.add_foreign(),
            Author::Unknown => tally.add_empty(name),
        }
    }
    let summary = tally.finish();
    if summary.files.is_empty() {
        let paths: Vec<String> = options.paths.iter().map(|it| it.display().to_string()).collect();
        let paths = paths.join(", ");
        let problem = match summary.skipped {
            0 => format!("there is no *{EXTENSION} file in {paths}"),
            _ => format!("the remarks in {paths} are the compiler's own, and not attributor's"),
        };
        return Err(Error::Failed(format!("{problem}\n{HOW_TO_GET_REMARKS}")));
    }
    output::write(None, |out| match options.format {
        ReportFormat::Text => {
            let here = env::current_dir().unwrap_or_default();
            out.write_all(text::render(&summary, &here, options.all).as_bytes())
        }
        ReportFormat::Json => {
            serde_json::to_writer_pretty(&mut *out, &summary)?;
            writeln!(out)
        }
    })
}

/// The files among `paths` and the remark files under its folders, each once, in a fixed order.
fn find_files(paths: &[PathBuf]) -> Result<Vec<PathBuf>> {
    let mut files: Vec<PathBuf> = Vec::new();
    for root in paths {
        let metadata = fs::metadata(root).map_err(|error| unreadable_root(root, &error))?;
        if !metadata.is_dir() {
            files.push(root.clone());
            continue;
        }
        for entry in WalkDir::new(root).sort_by_file_name() {
            let entry = entry.map_err(|error| {
                Error::Failed(format!("cannot search {}: {error}", root.display()))
            })?;
            let has_extension =
                entry.file_name().as_encoded_bytes().ends_with(EXTENSION.as_bytes());
            if has_extension && entry.path().is_file() {
                files.push(entry.into_path());
            }
        }
    }
    let mut seen: HashSet<PathBuf> = HashSet::new();
    files.retain(|path| seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.clone())));
    Ok(files)
}

fn unreadable_root(root: &Path, error: &io::Error) -> Error {
    match error.kind() {
        io::ErrorKind::NotFound => {
            Error::Failed(format!("{} does not exist\n{HOW_TO_GET_REMARKS}", root.display()))
        }
        _ => Error::io("read", root, error),
    }
}
