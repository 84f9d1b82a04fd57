//! `attributor cc ccache clang`: getting behind the cache, so that a hit skips the optimizer too.
//!
//! The command is handed to ccache with this program as its prefix command, which it runs on a miss.
//! ccache hashes neither that program nor its options, so they go into the name of a namespace.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::cli::{Cc, FLAGS_VARIABLE, PREFIX_VARIABLE};
use crate::llvm::on_path;

/// The variables with which ccache runs the compiler through us, if `options` names ccache or one
/// of the links by which it poses as a compiler.
pub(super) fn variables(options: &Cc) -> Option<[(&'static str, OsString); 4]> {
    if env::var_os(PREFIX_VARIABLE).is_some() || !is_ccache(Path::new(&options.command[0])) {
        return None;
    }
    // ccache splits its prefix command at spaces.
    let us = env::current_exe().ok().filter(|us| !us.to_string_lossy().contains(' '))?;
    let flags: Option<Vec<&str>> = options.own_words.iter().map(|word| word.to_str()).collect();
    let flags = shell_words::join(flags?);

    let mut key = DefaultHasher::new();
    let binary = fs::metadata(&us).ok()?;
    (env::var_os("CCACHE_NAMESPACE"), &flags, binary.len(), binary.modified().ok()).hash(&mut key);
    for model in &options.settings.tuning.models {
        fs::read(model).ok().hash(&mut key);
    }
    Some([
        ("CCACHE_NAMESPACE", format!("attributor-{:016x}", key.finish()).into()),
        ("CCACHE_PREFIX", us.into()),
        (PREFIX_VARIABLE, "1".into()),
        (FLAGS_VARIABLE, flags.into()),
    ])
}

fn is_ccache(program: &Path) -> bool {
    let found: Option<PathBuf> = match program.to_str() {
        Some(name) if program.components().count() == 1 => on_path(name).next(),
        _ => Some(program.to_owned()),
    };
    let real = found.and_then(|found| found.canonicalize().ok());
    real.is_some_and(|real| real.file_stem().is_some_and(|name| name == "ccache"))
}
