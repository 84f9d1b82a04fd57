//! Files that are given in place of a module, and what to say about each.

use super::archive;
use crate::error::{Error, Result};
use crate::llvm;

const MACHINE_CODE: &[&[u8]] = &[
    b"\x7fELF",
    // Mach-O: 32 bits, 64 bits, and several architectures.
    b"\xCE\xFA\xED\xFE",
    b"\xCF\xFA\xED\xFE",
    b"\xCA\xFE\xBA\xBE",
    // COFF: x86, x86-64, ARM, AArch64, a big object, and a program.
    b"\x4C\x01",
    b"\x64\x86",
    b"\xC4\x01",
    b"\x64\xAA",
    b"\0\0\xFF\xFF",
    b"MZ",
    // XCOFF: 32 and 64 bits.
    b"\x01\xDF",
    b"\x01\xF7",
    b"\0asm",
];
/// gzip, xz, zstd, bzip2 and zip.
const COMPRESSED: &[&[u8]] =
    &[b"\x1F\x8B", b"\xFD7zXZ", b"\x28\xB5\x2F\xFD", b"BZh", b"PK\x03\x04"];

/// Fails unless the file `name` may hold one module.
pub(super) fn check(name: &str, bytes: &[u8]) -> Result<()> {
    objection(bytes).map_or(Ok(()), |objection| Err(Error::Failed(format!("{name} {objection}"))))
}

pub(super) fn is_machine_code(bytes: &[u8]) -> bool {
    MACHINE_CODE.iter().any(|magic| bytes.starts_with(magic))
}

/// The rest of a sentence that starts with the file's name, if `bytes` cannot be read as one module.
fn objection(bytes: &[u8]) -> Option<String> {
    if is_machine_code(bytes) {
        return Some(
            "holds machine code, not LLVM IR; compile with -emit-llvm or -flto".to_owned(),
        );
    }
    if archive::is_archive(bytes) {
        return Some("is an archive, which only --whole-program reads".to_owned());
    }
    if COMPRESSED.iter().any(|magic| bytes.starts_with(magic)) {
        return Some("is compressed; unpack it first".to_owned());
    }
    if let Some(encoding) = wide_encoding(bytes) {
        return Some(format!("is text in {encoding}; save it as UTF-8"));
    }
    let modules = llvm::module_count(bytes);
    (modules > 1).then(|| {
        format!(
            "holds {modules} modules, and only bitcode with one can be optimized\n\
             With -flto=thin, clang splits a module for -fwhole-program-vtables, -fsanitize=cfi \
             and -fsplit-lto-unit. Compile through `attributor cc`, or with -flto=full."
        )
    })
}

fn wide_encoding(bytes: &[u8]) -> Option<&'static str> {
    match bytes {
        [0xFF, 0xFE, 0, 0, ..] | [0, 0, 0xFE, 0xFF, ..] => Some("UTF-32"),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => Some("UTF-16"),
        // Without a byte order mark, the first two characters tell, since IR starts in ASCII.
        [1..128, 0, 1..128, 0, ..] | [0, 1..128, 0, 1..128, ..] => Some("UTF-16"),
        _ => None,
    }
}
