//! The optimizer as a pass plugin of LLVM.
//!
//! A plugin is one file: the C++ of `shim.cpp`, built once for a compiler, followed by a `Recipe`
//! that says how to start this program again. `serve` is what that child process does.

mod compiler;
mod recipe;
pub(crate) mod serve;
mod shim;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{fs, io};

use etcetera::BaseStrategy;

use crate::cli::Cc;
use crate::error::{Error, Result};
use crate::remark_files::RemarkFiles;
use crate::session::Session;
use crate::{input, output, signals};
pub(crate) use compiler::Compiler;
use recipe::Recipe;
pub(crate) use shim::{Retry, Shim};

/// `attributor pass-plugin`.
pub(crate) fn print_path(options: &Cc, session: &Session<'_>) -> Result<()> {
    let name = options.command[0].display();
    let mut ask = Command::new(&options.command[0]);
    ask.args(&options.command[1..]).arg("--version");
    let banner = signals::output_of(&mut ask, Stdio::null())
        .map_err(|error| Error::Failed(format!("cannot run {name}: {error}")))?;
    let compiler = Compiler::from_banner(&String::from_utf8_lossy(&banner.stdout))
        .map_err(|reason| Error::Failed(format!("there is no plugin for {name}: {reason}")))?;
    let shim = Shim::of(&compiler, Retry::Always, session.console)?;
    let remarks = RemarkFiles::new(session.settings)?;
    let path = path(&shim, options, remarks.folder().or(remarks.file()))?;
    output::write(None, |out| out.write_all(&[path.as_os_str().as_encoded_bytes(), b"\n"].concat()))
}

/// The path of the plugin that runs the optimizer as `options` say. It is made if it is not there.
pub(crate) fn path(shim: &Shim, options: &Cc, remarks: Option<&Path>) -> Result<PathBuf> {
    let trailer = Recipe::new(options, remarks)?.trailer(options.strict)?;
    let path = shim.path.with_file_name(format!("attributor-{}.so", digest(&trailer)));
    if !path.is_file() {
        let library = input::read(&shim.path)?;
        output::write(Some(&path), |out| out.write_all(&[library, trailer].concat()))?;
    }
    Ok(path)
}

fn cache_folder() -> Result<PathBuf> {
    let folders = etcetera::choose_base_strategy()
        .map_err(|error| Error::Failed(format!("there is no cache folder: {error}")))?;
    Ok(folders.cache_dir().join("attributor"))
}

/// A name for `value` that is the same in each run of one binary.
pub(crate) fn digest(value: &impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Changes whenever the program at `path` is replaced. Reading all of it would take too long.
fn stamp_of(path: &Path) -> io::Result<String> {
    let file = fs::metadata(path)?;
    Ok(digest(&(path, file.len(), file.modified()?)))
}

/// Changes with this program, and with the text of each of `models`.
pub(crate) fn optimizer_stamp(program: &Path, models: &[PathBuf]) -> Result<String> {
    let program = stamp_of(program).map_err(|error| Error::io("read", program, &error))?;
    let models: Vec<Option<Vec<u8>>> = models.iter().map(|model| fs::read(model).ok()).collect();
    Ok(digest(&(program, models)))
}
