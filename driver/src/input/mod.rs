//! From the files on the command line to the text of one module.

mod not_ir;

use std::fs::{self, File};
use std::io::{self, IsTerminal, Read, Seek, SeekFrom};
use std::path::Path;

use rayon::prelude::*;

use crate::cli::{Inputs, Tuning};
use crate::error::{Error, Result};
use crate::llvm::{self, StandIn, Tools};
use crate::output::named_file;
use crate::scratch::Scratch;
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
        match &inputs.paths[..] {
            [] if io::stdin().is_terminal() => {
                Err(Error::Usage("no input: name a file, or try --help".to_owned()))
            }
            [] => Self::single(None, tuning, tools),
            [path] => Self::single(named_file(Some(path)), tuning, tools),
            _ if inputs.whole_program => Self::linked(inputs, tuning, tools),
            _ => Err(Error::Usage(
                "several inputs need --whole-program; to name the output, use -o".to_owned(),
            )),
        }
    }

    fn single(path: Option<&Path>, tuning: &Tuning, tools: &Tools<'_>) -> Result<Self> {
        let (name, bytes) = read_module(path, tuning)?;
        if !llvm::is_bitcode(&bytes) {
            return Ok(Self { name, text: bytes, format: Format::Text, llvm_version: None });
        }
        let llvm_version = llvm::producer_version(&bytes);
        let mut text = tools.disassemble(&bytes, llvm_version.or(tuning.llvm_version))?;
        let summarized = llvm::remove_summary(&mut text);
        let format = if summarized { Format::SummarizedBitcode } else { Format::Bitcode };
        Ok(Self { name: format!("{name} (disassembled)"), text, format, llvm_version })
    }

    fn linked(inputs: &Inputs, tuning: &Tuning, tools: &Tools<'_>) -> Result<Self> {
        // The user's choice of LLVM serves for inputs that do not name their own.
        let mut llvm_version = tuning.llvm_version;
        let mut format = Format::Text;
        // The linker gets copies, since it takes no byte order mark and a pipe cannot be read twice.
        let scratch = Scratch::new()?;
        let mut copies = Vec::new();
        for path in &inputs.paths {
            let (name, bytes) = read_module(named_file(Some(path)), tuning)?;
            llvm_version = llvm_version.max(llvm::writer_version(&bytes));
            if llvm::is_bitcode(&bytes) {
                format = Format::Bitcode;
            }
            let module = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes);
            let path = scratch.write(&format!("{}.input", copies.len()), module)?;
            copies.push(StandIn { path, name });
        }
        let text = tools.link(&copies, llvm_version)?;
        Ok(Self { name: "<linked>".to_owned(), text, format, llvm_version })
    }
}

/// The name and the bytes of a file, or of standard input, that may hold one module.
fn read_module(path: Option<&Path>, tuning: &Tuning) -> Result<(String, Vec<u8>)> {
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
    match not_ir::objection(&bytes) {
        Some(objection) => Err(Error::Failed(format!("{name} {objection}"))),
        None => Ok((name, bytes)),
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
