//! `attributor cc ccache clang`: getting behind the cache, so that a hit skips the optimizer too.
//!
//! The command is handed to ccache with this program as its prefix command, which it runs on a miss.
//! ccache hashes neither that program nor its options, so they go into the name of a namespace.

use std::env;
use std::ffi::OsString;

use super::invocation::real_program;
use crate::cli::{Cc, FLAGS_VARIABLE, PREFIX_VARIABLE};
use crate::plugin::{digest, optimizer_stamp};

/// The variables with which ccache runs the compiler through us, if `options` names ccache or one
/// of the links by which it poses as a compiler.
pub(super) fn variables(options: &Cc) -> Option<[(&'static str, OsString); 4]> {
    let is_ccache = real_program(&options.command[0])?.file_stem()? == "ccache";
    if env::var_os(PREFIX_VARIABLE).is_some() || !is_ccache {
        return None;
    }
    // ccache splits its prefix command at spaces.
    let us = env::current_exe().ok().filter(|us| !us.to_string_lossy().contains(' '))?;
    let flags: Option<Vec<&str>> = options.own_words.iter().map(|word| word.to_str()).collect();
    let flags = shell_words::join(flags?);

    let stamp = optimizer_stamp(&us, &options.settings.tuning.models).ok()?;
    let key = digest(&(env::var_os("CCACHE_NAMESPACE"), &flags, stamp));
    Some([
        ("CCACHE_NAMESPACE", format!("attributor-{key}").into()),
        ("CCACHE_PREFIX", us.into()),
        (PREFIX_VARIABLE, "1".into()),
        (FLAGS_VARIABLE, flags.into()),
    ])
}
