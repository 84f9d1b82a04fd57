//! From the files on the command line to the text of one module.

pub(crate) mod archive;
mod not_ir;
mod program;
mod selection;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::cli::{Inputs, Tuning};
use crate::error::{Error, Result};
use crate::llvm::{self, Tools};
use crate::output::named_file;
use crate::threads;

/// A file of at least two such parts is loaded by all threads.
const PART_BYTES: usize = 2 << 20;

/// The form in which a module is stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Text,
    Bitcode,
    /// Bitcode with the summary that link-time optimization reads.
    SummarizedBitcode,
}

/// A module as text, and where it came from.
pub(crate) struct Source {
    /// What messages call the text.
    pub(crate) name: String,
    pub(crate) text: Vec<u8>,
    /// What the text was made from.
    pub(crate) format: Format,
    /// The version of LLVM that printed the text, where that is certain.
    pub(crate) llvm_version: Option<u32>,
}

impl Source {
    pub(crate) fn load(inputs: &Inputs, tuning: &Tuning, tools: &Tools<'_>) -> Result<Self> {
        if inputs.paths.is_empty() && io::stdin().is_terminal() {
            return Err(Error::Usage("no input: name a file, or try --help".to_owned()));
        }
        if inputs.paths.len() > 1 && !inputs.whole_program {
            return Err(Error::Usage(
                "several inputs need --whole-program; to name the output, use -o".to_owned(),
            ));
        }
        let read = |path: &PathBuf| InputFile::read(named_file(Some(path)), tuning);
        let mut files: Vec<InputFile> = inputs.paths.iter().map(read).collect::<Result<_>>()?;
        if files.is_empty() {
            files.push(InputFile::read(None, tuning)?);
        }
        if files.len() > 1 || (inputs.whole_program && archive::is_archive(&files[0].bytes)) {
            return program::link(files, &inputs.exports, tuning.llvm_version, tools);
        }
        Self::single(files.remove(0), tuning, tools)
    }

    fn single(file: InputFile, tuning: &Tuning, tools: &Tools<'_>) -> Result<Self> {
        let InputFile { name, bytes, .. } = file;
        not_ir::check(&name, &bytes)?;
        if !llvm::is_bitcode(&bytes) {
            return Ok(Self { name, text: bytes, format: Format::Text, llvm_version: None });
        }
        let llvm_version = llvm::producer_version(&bytes);
        let mut text = tools.disassemble(&bytes, llvm_version.or(tuning.llvm_version))?;
        let summarized = llvm::remove_summary(&mut text);
        let format = if summarized { Format::SummarizedBitcode } else { Format::Bitcode };
        Ok(Self { name: format!("{name} (disassembled)"), text, format, llvm_version })
    }
}

/// A file of the command line, or standard input.
struct InputFile {
    name: String,
    /// Where the members of a thin archive are looked for.
    folder: PathBuf,
    bytes: Vec<u8>,
}

impl InputFile {
    fn read(path: Option<&Path>, tuning: &Tuning) -> Result<Self> {
        let name = path.map_or_else(|| "<stdin>".to_owned(), |path| path.display().to_string());
        let bytes = match path {
            Some(path) => read_on_threads(path, tuning).map_or_else(|| read(path), Ok)?,
            None => {
                let mut bytes = Vec::new();
                let done = io::stdin().read_to_end(&mut bytes);
                done.map_err(|error| Error::io("read", Path::new("standard input"), &error))?;
                bytes
            }
        };
        let folder = path.and_then(Path::parent).map(Path::to_owned).unwrap_or_default();
        Ok(Self { name, folder, bytes })
    }
}

/// Loads a large file, whose cost is in faulting in fresh memory. `None` if it is small or that fails.
fn read_on_threads(path: &Path, tuning: &Tuning) -> Option<Vec<u8>> {
    // Such a path may name a descriptor, whose position every opening shares.
    if path.starts_with("/dev") {
        return None;
    }
    let length =
        u32::try_from(fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len()).ok()? as usize;
    if length < 2 * PART_BYTES {
        return None;
    }
    // The number of threads goes by the size of the text, which for bitcode is not known yet.
    let mut start = [0; 32];
    File::open(path).ok()?.read_exact(&mut start).ok()?;
    if llvm::is_bitcode(&start) {
        return None;
    }
    threads::start(tuning.threads, length);
    let mut bytes = vec![0; length];
    let loaded = bytes.par_chunks_mut(PART_BYTES).enumerate().try_for_each(|(index, part)| {
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start((index * PART_BYTES) as u64))?;
        file.read_exact(part)
    });
    loaded.ok().map(|()| bytes)
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io("read", path, &error))
}
