//! Writing results so that a failure loses nothing.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::error::{Error, Result};
use crate::signals;

const BUFFER_BYTES: usize = 1 << 16;
/// Linux gives up at the same depth.
const MOST_SYMLINKS: usize = 40;

/// The file that an option names, unless it stands for standard input or output.
pub(crate) fn named_file(path: Option<&Path>) -> Option<&Path> {
    path.filter(|path| path.as_os_str() != "-")
}

/// Output that is complete, and has yet to take the place of the old file. Dropping it undoes it.
#[must_use]
pub(crate) struct Staged(Option<(TempPath, PathBuf)>);

impl Staged {
    /// Puts the new file in place.
    pub(crate) fn commit(self) -> Result<()> {
        let Some((new, target)) = self.0 else { return Ok(()) };
        new.persist(&target).map_err(|failure| Error::io("write", &target, &failure.error))
    }
}

/// Writes to `path`, or to standard output.
pub(crate) fn write(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    stage(path, fill)?.commit()
}

/// Like [`write`], but a regular file is replaced only by [`Staged::commit`].
pub(crate) fn stage(
    path: Option<&Path>,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<Staged> {
    match named_file(path) {
        Some(path) => stage_file(path, fill).map_err(|error| Error::io("write", path, &error)),
        None => match buffered(io::stdout().lock(), fill) {
            Ok(()) => Ok(Staged(None)),
            Err(error) => Err(Error::io("write", Path::new("standard output"), &error)),
        },
    }
}

fn buffered(
    sink: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(BUFFER_BYTES, sink);
    fill(&mut out)?;
    out.flush()
}

fn stage_file(
    path: &Path,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<Staged> {
    let old = match fs::metadata(path) {
        Ok(old) => Some(old),
        Err(error) if error.kind() == io::ErrorKind::NotFound => None,
        Err(error) => return Err(error),
    };
    let is_replaceable = old.as_ref().is_none_or(fs::Metadata::is_file);
    let target = if is_replaceable { follow_symlinks(path) } else { None };
    let Some(target) = target else {
        // A device, a fifo or an open descriptor: a rename would replace it, not feed it.
        buffered(File::options().append(true).open(path)?, fill)?;
        return Ok(Staged(None));
    };
    if old.is_some() {
        // A rename asks only the folder for permission, and would replace a read-only file.
        File::options().write(true).open(&target)?;
    }
    let folder = target.parent().unwrap_or(Path::new(""));
    // Made as any new file is, so that the umask decides its permissions.
    let create = |name: &Path| File::create_new(name);
    let make = || tempfile::Builder::new().prefix(".attributor-").make_in(folder, create);
    let new = signals::make_temporary(make)?;
    if let Some(old) = old {
        new.as_file().set_permissions(old.permissions())?;
    }
    buffered(new.as_file(), fill)?;
    Ok(Staged(Some((new.into_temp_path(), target))))
}

/// Where `path` leads, which need not exist. `None` if it names an open descriptor.
pub(crate) fn follow_symlinks(path: &Path) -> Option<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MOST_SYMLINKS {
        if path.starts_with("/dev/fd") || path.starts_with("/proc") {
            return None;
        }
        let Ok(next) = fs::read_link(&path) else { break };
        path.pop();
        path.push(next);
    }
    Some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_leaves_the_old_file_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("out.ll");
        fs::write(&path, "old").unwrap();
        let result = write(Some(&path), |out| {
            out.write_all(&vec![b'x'; 3 * BUFFER_BYTES])?;
            Err(io::ErrorKind::StorageFull.into())
        });
        assert!(result.unwrap_err().to_string().contains("out.ll"));
        assert_eq!(fs::read_to_string(&path).unwrap(), "old");
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
    }
}
