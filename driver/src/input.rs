//! From the files on the command line to the text of one module.

use std::fs;
use std::io::{self, IsTerminal, Read};
use std::path::Path;

use crate::cli::Inputs;
use crate::error::{Error, Result};
use crate::llvm::{self, Tools};
use crate::output::named_file;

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
    /// `version` is the user's choice of LLVM, for inputs that do not name their own.
    pub(crate) fn load(inputs: &Inputs, version: Option<u32>, tools: &Tools<'_>) -> Result<Self> {
        match &inputs.paths[..] {
            [] if io::stdin().is_terminal() => {
                Err(Error::Usage("no input: name a file, or try --help".to_owned()))
            }
            [] => Self::single(None, version, tools),
            [path] => Self::single(named_file(Some(path)), version, tools),
            _ if inputs.whole_program => Self::linked(inputs, version, tools),
            _ => Err(Error::Usage(
                "several inputs need --whole-program; to name the output, use -o".to_owned(),
            )),
        }
    }

    fn single(path: Option<&Path>, version: Option<u32>, tools: &Tools<'_>) -> Result<Self> {
        let name = path.map_or_else(|| "<stdin>".to_owned(), |path| path.display().to_string());
        let bytes = match path {
            Some(path) => read(path)?,
            None => {
                let mut bytes = Vec::new();
                let done = io::stdin().read_to_end(&mut bytes);
                done.map_err(|error| Error::io("read", Path::new("standard input"), &error))?;
                bytes
            }
        };
        if bytes.starts_with(b"\x7fELF") {
            return Err(Error::Failed(format!(
                "{name} holds machine code, not LLVM IR; compile with -emit-llvm or -flto"
            )));
        }
        if !llvm::is_bitcode(&bytes) {
            return Ok(Self { name, text: bytes, format: Format::Text, llvm_version: None });
        }
        let llvm_version = llvm::producer_version(&bytes);
        let mut text = tools.disassemble(&bytes, llvm_version.or(version))?;
        let summarized = llvm::remove_summary(&mut text);
        let format = if summarized { Format::SummarizedBitcode } else { Format::Bitcode };
        Ok(Self { name: format!("{name} (disassembled)"), text, format, llvm_version })
    }

    fn linked(inputs: &Inputs, version: Option<u32>, tools: &Tools<'_>) -> Result<Self> {
        let (mut newest, mut format) = (None, Format::Text);
        for path in &inputs.paths {
            if path.exists() && !path.is_file() || named_file(Some(path)).is_none() {
                let path = path.display();
                return Err(Error::Usage(format!("cannot link {path}: it is not a regular file")));
            }
            let bytes = read(path)?;
            newest = newest.max(llvm::writer_version(&bytes));
            if llvm::is_bitcode(&bytes) {
                format = Format::Bitcode;
            }
        }
        let llvm_version = newest.max(version);
        let text = tools.link(&inputs.paths, llvm_version)?;
        Ok(Self { name: "<linked>".to_owned(), text, format, llvm_version })
    }
}

pub(crate) fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).map_err(|error| Error::io("read", path, &error))
}
