//! Which LLVM a compiler is made of.

use std::path::{Path, PathBuf};

const OLDEST_VERSION: u32 = 14;

/// A clang or flang, as it describes itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Compiler {
    /// The major version, which is LLVM's.
    pub(crate) version: u32,
    /// The whole version, such as `22.1.8`.
    pub(crate) release: String,
    pub(super) is_flang: bool,
    /// Where it says that it is installed.
    folder: Option<PathBuf>,
}

impl Compiler {
    /// Reads what `-###` or `--version` prints, or says why we can never optimize for that compiler.
    pub(crate) fn from_banner(text: &str) -> Result<Self, String> {
        let Some(banner) = text.lines().find(|line| Self::is_banner(line)) else {
            let is_gcc = text.contains("gcc version ") || text.contains("Free Software Foundation");
            let what = if is_gcc { "gcc, not" } else { "not" };
            return Err(format!("the compiler is {what} clang or flang"));
        };
        if banner.starts_with("Apple") {
            return Err("the version of Apple's clang does not tell its LLVM's".to_owned());
        }
        let (name, rest) = banner.split_once(" version ").unwrap_or_default();
        let release: String =
            rest.chars().take_while(|&c| c == '.' || c.is_ascii_digit()).collect();
        let version: u32 = release.split('.').next().and_then(|it| it.parse().ok()).unwrap_or(0);
        if version < OLDEST_VERSION {
            return Err(format!("the compiler is older than LLVM {OLDEST_VERSION}"));
        }
        let folder = text.lines().find_map(|line| line.strip_prefix("InstalledDir: "));
        let folder = folder.map(PathBuf::from);
        Ok(Self { version, release, is_flang: name.contains("flang"), folder })
    }

    pub(crate) fn is_banner(line: &str) -> bool {
        line.contains("lang version ") || line.contains("flang-new version ")
    }

    /// The compiler's own binary, behind all wrappers and links.
    pub(super) fn program(&self) -> Option<PathBuf> {
        let names: &[&str] = if self.is_flang { &["flang", "flang-new"] } else { &["clang"] };
        let folder = self.folder.as_deref()?;
        names.iter().find_map(|name| self.tool_in(folder, name))?.canonicalize().ok()
    }

    /// The program `name` in `folder`, which may hold those of several versions.
    pub(super) fn tool_in(&self, folder: &Path, name: &str) -> Option<PathBuf> {
        let spellings = [format!("{name}-{}", self.version), name.to_owned()];
        spellings.iter().map(|spelling| folder.join(spelling)).find(|tool| tool.is_file())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_banner_tells_the_release_or_why_there_is_none() {
        let text = "AMD clang version 17.0.6git (based on version 3)\nInstalledDir: /a b\n";
        let compiler = Compiler::from_banner(text).unwrap();
        assert_eq!((compiler.version, &*compiler.release), (17, "17.0.6"));
        assert_eq!(compiler.folder.unwrap(), Path::new("/a b"));
        for (text, reason) in [
            ("Apple clang version 16.0.0", "Apple"),
            ("clang version 13.0.1", "older"),
            ("gcc version 12.2.0", "is gcc"),
            ("", "not clang"),
        ] {
            assert!(Compiler::from_banner(text).unwrap_err().contains(reason), "{text}");
        }
    }
}
