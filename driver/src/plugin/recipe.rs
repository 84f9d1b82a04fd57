//! What a plugin remembers of the command that made it.

use std::env;
use std::ffi::OsString;
use std::path::{self, Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::optimizer_stamp;
use crate::cli::{Cc, SERVE_COMMAND};
use crate::error::{Error, Result};
use crate::models;

const REMARKS_OPTIONS: [&str; 2] = ["--remarks-output", "--pass-remarks-output"];

/// The plugin's path is a digest of this, so whatever can change an object is in it.
#[derive(Serialize, Deserialize)]
pub(super) struct Recipe {
    /// The user's options. The paths among them give way to those below, which hold in any folder.
    pub(super) words: Vec<OsString>,
    pub(super) models: Vec<OsString>,
    pub(super) remarks: Option<OsString>,
    /// Of the optimizer's binary and of the models, when the plugin was made.
    stamp: String,
}

impl Recipe {
    pub(super) fn new(options: &Cc, remarks: Option<&Path>) -> Result<Self> {
        let mut models: Vec<PathBuf> = options.settings.tuning.models.clone();
        for model in models.iter_mut().filter(|model| !models::is_shipped(model)) {
            if !model.is_file() {
                let model = model.display();
                return Err(Error::Failed(format!("a plugin cannot read {model} again")));
            }
            *model = absolute(model)?;
        }
        Ok(Self {
            words: without_remarks_output(&options.own_words),
            stamp: optimizer_stamp(&this_program()?, &models)?,
            models: models.into_iter().map(OsString::from).collect(),
            remarks: remarks.map(absolute).transpose()?.map(OsString::from),
        })
    }

    /// What follows the shim in a plugin's file. `read_command` in `shim.cpp` reads it.
    pub(super) fn trailer(&self, is_strict: bool) -> Result<Vec<u8>> {
        let program = this_program()?;
        let recipe = serde_json::to_vec(self).expect("a recipe has no map");
        let words = [program.as_os_str().as_encoded_bytes(), SERVE_COMMAND.as_bytes(), &recipe];
        Ok(trailer(&words, is_strict))
    }

    /// Fails if the plugin's path no longer stands for what would run, which would mislead ccache.
    pub(super) fn require_current(&self) -> Result<()> {
        let models: Vec<PathBuf> = self.models.iter().map(PathBuf::from).collect();
        if optimizer_stamp(&this_program()?, &models)? == self.stamp {
            return Ok(());
        }
        Err(Error::Failed(
            "attributor or a model file has changed since the plugin was made; \
             run `attributor pass-plugin` again for the new path"
                .to_owned(),
        ))
    }
}

pub(super) fn trailer(words: &[&[u8]], is_strict: bool) -> Vec<u8> {
    let policy: &[u8] = if is_strict { b"strict" } else { b"lenient" };
    let count = words.len().to_string();
    [&[&b""[..]], words, &[policy, count.as_bytes()]].concat().join(&0)
}

/// A build may name a remarks file for each object, and one plugin is to serve them all.
fn without_remarks_output(words: &[OsString]) -> Vec<OsString> {
    let mut kept: Vec<OsString> = Vec::new();
    let mut words = words.iter();
    while let Some(word) = words.next() {
        let text = word.to_string_lossy();
        match text.split_once('=') {
            Some((option, _)) if REMARKS_OPTIONS.contains(&option) => {}
            None if REMARKS_OPTIONS.contains(&&*text) => _ = words.next(),
            _ => kept.push(word.clone()),
        }
    }
    kept
}

fn this_program() -> Result<PathBuf> {
    env::current_exe().map_err(|error| Error::io("find", Path::new("this program"), &error))
}

fn absolute(path: &Path) -> Result<PathBuf> {
    path::absolute(path).map_err(|error| Error::io("find", path, &error))
}
