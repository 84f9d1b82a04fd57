//! The members of static libraries, regular and thin.

use std::path::{Path, PathBuf};

use object::read::archive::ArchiveFile;

use crate::error::{Error, Result};

const MAGICS: [&[u8]; 3] = [b"!<arch>\n", b"!<thin>\n", b"<bigaf>\n"];

pub(crate) struct Member {
    /// Members may share a name.
    pub(crate) name: String,
    /// Where the member of a thin archive is kept.
    pub(crate) path: Option<PathBuf>,
    pub(crate) bytes: Vec<u8>,
}

pub(crate) fn is_archive(bytes: &[u8]) -> bool {
    MAGICS.iter().any(|magic| bytes.starts_with(magic))
}

/// The members of the archive `name`, which lies in `folder`.
pub(crate) fn members(name: &str, folder: &Path, bytes: &[u8]) -> Result<Vec<Member>> {
    let damaged = |error| Error::Failed(format!("{name} is a damaged archive: {error}"));
    let mut members = Vec::new();
    for member in ArchiveFile::parse(bytes).map_err(damaged)?.members() {
        let member = member.map_err(damaged)?;
        let name = String::from_utf8_lossy(member.name()).into_owned();
        let path = member.is_thin().then(|| folder.join(&name));
        let bytes = match &path {
            Some(path) => super::read(path)?,
            None => member.data(bytes).map_err(damaged)?.to_vec(),
        };
        members.push(Member { name, path, bytes });
    }
    Ok(members)
}
