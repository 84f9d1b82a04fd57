//! A private folder that is removed when the command ends, even by a signal.

use std::path::{Path, PathBuf};
use std::{env, fs};

use tempfile::TempDir;

use crate::error::{Error, Result};
use crate::signals;

pub(crate) struct Scratch(TempDir);

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("attributor-");
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = signals::make_temporary(|| builder.tempdir());
        folder.map(Self).map_err(|error| Error::io("make a folder in", &env::temp_dir(), &error))
    }

    pub(crate) fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes the file `name`, and returns its path.
    pub(crate) fn write(&self, name: &str, bytes: &[u8]) -> Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, bytes).map_err(|error| Error::io("write", &path, &error))?;
        Ok(path)
    }
}
