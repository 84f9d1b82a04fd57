//! Whether two paths, however they are spelled, lead to one file.

use std::fs;
use std::path::{self, Path, PathBuf};

use crate::error::{Error, Result};
use crate::output::{follow_symlinks, named_file};

/// Fails if the remarks would replace, or be mixed into, one of `others`. There `-` is standard output.
pub(crate) fn keep_remarks_apart<'a>(
    remarks: Option<&Path>,
    others: impl IntoIterator<Item = &'a Path>,
) -> Result<()> {
    // Whoever merges standard error with the output has asked for the mixture.
    let is_standard_error =
        |path: &&Path| ["/dev/stderr", "/dev/fd/2"].map(Path::new).contains(path);
    let Some(remarks) = remarks.filter(|path| !is_standard_error(path)) else { return Ok(()) };
    let Some(place) = Place::of(remarks) else { return Ok(()) };
    match others.into_iter().find(|other| Place::of(other).as_ref() == Some(&place)) {
        None => Ok(()),
        Some(other) => Err(Error::Usage(format!(
            "the remarks cannot go to {}: that is the same file as {}\n\
             Give --remarks-output a file of its own.",
            remarks.display(),
            named_file(Some(other)).unwrap_or(Path::new("standard output")).display()
        ))),
    }
}

#[derive(PartialEq, Eq)]
enum Place {
    #[cfg(unix)]
    Existing { device: u64, inode: u64 },
    /// A path without links, `.` or `..`.
    Named(PathBuf),
}

impl Place {
    /// `None` for a terminal or the null device, which keep nothing and so can be shared.
    fn of(path: &Path) -> Option<Self> {
        let path = named_file(Some(path)).unwrap_or(Path::new("/dev/stdout"));
        #[cfg(unix)]
        if let Ok(file) = fs::metadata(path) {
            use std::os::unix::fs::{FileTypeExt, MetadataExt};
            if file.file_type().is_char_device() {
                return None;
            }
            return Some(Self::Existing { device: file.dev(), inode: file.ino() });
        }
        let path = path::absolute(follow_symlinks(path)?).ok()?;
        Some(Self::Named(fs::canonicalize(path.parent()?).ok()?.join(path.file_name()?)))
    }
}
