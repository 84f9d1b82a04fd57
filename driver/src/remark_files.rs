//! Where the remarks of a build go: one file for a command, or a folder with a file for each module.

use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::cli::Settings;
use crate::error::{Error, Result};
use crate::in_build::Subject;
use crate::plugin::digest;
use crate::report::yaml;
use crate::{Turn, input, output};

pub(crate) enum RemarkFiles {
    None,
    /// The YAML is held back until all the command's modules are done.
    File(PathBuf, Vec<u8>),
    Folder(PathBuf),
}

impl RemarkFiles {
    /// Makes the folder that `--remarks-output` names or leads through.
    pub(crate) fn new(settings: &Settings) -> Result<Self> {
        let Some(path) = &settings.reporting.remarks_output else { return Ok(Self::None) };
        let is_folder = names_folder(path);
        let folder = if is_folder { path } else { path.parent().unwrap_or(Path::new("")) };
        fs::create_dir_all(folder).map_err(|error| Error::io("make", folder, &error))?;
        Ok(if is_folder {
            Self::Folder(path.clone())
        } else {
            Self::File(path.clone(), Vec::new())
        })
    }

    pub(crate) fn file(&self) -> Option<&Path> {
        if let Self::File(path, _) = self { Some(path) } else { None }
    }

    pub(crate) fn folder(&self) -> Option<&Path> {
        if let Self::Folder(path) = self { Some(path) } else { None }
    }

    pub(crate) fn optimized(&mut self, subject: &Subject, remarks: &[u8]) -> Result<()> {
        if let Self::File(path, yaml) = self {
            if subject.turn == Turn::AfterInlining {
                *yaml = first_turn_s(path);
            }
            yaml.extend(remarks);
        }
        self.record(subject, None, remarks)
    }

    pub(crate) fn passed_through(&self, subject: &Subject, reason: &str) -> Result<()> {
        self.record(subject, Some(reason), &[])
    }

    /// Takes the remarks that plugins have left in `folder`, without the record of each outcome.
    pub(crate) fn collect_from(&mut self, folder: &Path) -> Result<()> {
        let Self::File(_, yaml) = self else { return Ok(()) };
        let entries = fs::read_dir(folder).map_err(|error| Error::io("read", folder, &error))?;
        let mut files: Vec<PathBuf> = entries.flatten().map(|entry| entry.path()).collect();
        files.sort();
        for file in files {
            let text = input::read(&file)?;
            if let Some(end) = memchr::memmem::find(&text, b"\n...\n") {
                yaml.extend(&text[end + "\n...\n".len()..]);
            }
        }
        Ok(())
    }

    pub(crate) fn finish(&self) -> Result<()> {
        let Self::File(path, yaml) = self else { return Ok(()) };
        output::write(Some(path), |out| out.write_all(yaml))
    }

    /// The name is the same in each build, so a module's new remarks replace its old ones.
    fn record(&self, subject: &Subject, reason: Option<&str>, remarks: &[u8]) -> Result<()> {
        let Some(folder) = self.folder() else { return Ok(()) };
        let Subject { file, is_link, variant, .. } = subject;
        let identity = digest(&(env::current_dir().ok(), file, is_link, variant));
        let name: String = Path::new(file)
            .file_name()
            .unwrap_or_default()
            .to_string_lossy()
            .chars()
            .take(50)
            .collect();
        let path = folder.join(format!("{name}-{identity}.opt.yaml"));
        output::write(Some(&path), |out| {
            if subject.turn == Turn::AfterInlining {
                out.write_all(&first_turn_s(&path))?;
            } else {
                yaml::write_outcome(file, if *is_link { "link" } else { "compile" }, reason, out)?;
            }
            out.write_all(remarks)
        })
    }
}

/// What the first turn has written, unless it went to a stream.
fn first_turn_s(path: &Path) -> Vec<u8> {
    if path.is_file() && output::follow_symlinks(path).is_some() {
        fs::read(path).unwrap_or_default()
    } else {
        Vec::new()
    }
}

/// What does not exist yet is a folder, unless it has an extension and no final slash.
fn names_folder(path: &Path) -> bool {
    if path.exists() || path.is_symlink() || output::named_file(Some(path)).is_none() {
        return path.is_dir();
    }
    path.extension().is_none() || path.to_string_lossy().ends_with(std::path::is_separator)
}
