//! The tests that the compiler alone fails, remembered from one run to the next.
//!
//! Each is an empty file, named by a hash of the compiler's version and the test's recipe. So a new
//! compiler or a changed command asks again, and threads and runs can share the folder.

use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;

use anyhow::Result;

use crate::native::Language;
use crate::process::Run;
use crate::project;

pub(super) struct KnownFailures {
    folder: PathBuf,
    compiler_version: String,
}

impl KnownFailures {
    pub(super) fn open(folder: PathBuf) -> Result<Self> {
        fs::create_dir_all(&folder)?;
        Ok(Self { folder, compiler_version: Language::C.compiler().arg("--version").text()? })
    }

    pub(super) fn contains(&self, recipe: &impl Hash) -> bool {
        self.file(recipe).exists()
    }

    pub(super) fn insert(&self, recipe: &impl Hash) -> Result<()> {
        project::write(&self.file(recipe), "")
    }

    fn file(&self, recipe: &impl Hash) -> PathBuf {
        let mut hasher = DefaultHasher::new();
        (&self.compiler_version, recipe).hash(&mut hasher);
        self.folder.join(format!("{:016x}", hasher.finish()))
    }
}
