//! Loading the pass plugin into lld, to which the compiler does not forward `-fpass-plugin`.

use std::path::Path;

use super::{arguments, banner_of};
use crate::launcher::Launch;
use crate::plugin::{self, Compiler, Retry, Shim};
use crate::remark_files::RemarkFiles;

/// Whether `program` looks like lld, which may be installed as `ld`.
pub(super) fn is_named(program: &str) -> bool {
    let says_so =
        |path: &Path| path.file_name().is_some_and(|it| it.to_string_lossy().contains("lld"));
    let path = Path::new(program);
    says_so(path) || path.canonicalize().is_ok_and(|real| says_so(&real))
}

/// The version in a banner such as `Debian LLD 22.1.8 (compatible with GNU linkers)`.
pub(super) fn release(banner: &str) -> Option<&str> {
    let (_, rest) = banner.split_once("LLD ").filter(|_| banner.contains("GNU linkers"))?;
    rest.split(|c: char| c != '.' && !c.is_ascii_digit()).next()
}

/// What to add to `words`, the arguments of the lld `program`.
pub(super) fn arguments(
    launch: &Launch<'_>,
    compiler: &Compiler,
    program: &str,
    release: &str,
    words: &[String],
    remarks: &RemarkFiles,
) -> Result<Vec<String>, String> {
    // LLVM keeps no binary interface between releases.
    if release != compiler.release {
        return Err(format!("lld is of LLVM {release}, and the compiler of {}", compiler.release));
    }
    if banner_of(program, &["--load-pass-plugin=unused"]).is_none() {
        return Err(format!("lld {release} cannot load a pass plugin"));
    }
    let shim = Shim::of(compiler, Retry::Never, launch.session.console);
    let plugin = shim.and_then(|shim| plugin::path(&shim, launch.options, remarks.folder()));
    let plugin = plugin.map_err(|error| error.to_string())?;
    let path = plugin.to_str().ok_or("the path of the plugin is not UTF-8")?;
    let mut added = vec![format!("--load-pass-plugin={path}")];
    // The keys of ThinLTO's cache do not cover plugins. The plugin's path covers all that we do.
    if let Some(cache) = cache_folder(words) {
        added.push(format!("--thinlto-cache-dir={cache}/attributor-{}", plugin::digest(&path)));
    }
    Ok(added)
}

fn cache_folder(words: &[String]) -> Option<&str> {
    let of_plugin =
        arguments::values(words, "plugin-opt").filter_map(|it| it.strip_prefix("cache-dir="));
    arguments::value(words, "thinlto-cache-dir").or(of_plugin.last()).filter(|it| !it.is_empty())
}
