//! LLVM's own tools, which stand between the optimizer and bitcode.

mod bitcode;
mod symbols;
mod tools;

pub(crate) use bitcode::{is_bitcode, is_wrapped, module_count, producer_version};
pub(crate) use symbols::{Role, Symbol, global_name};
pub(crate) use tools::{StandIn, Tools, on_path};

/// The major version in a banner such as `Debian clang version 22.1.8`.
pub(crate) fn version_after(text: &[u8], phrase: &str) -> Option<u32> {
    let rest = &text[memchr::memmem::rfind(text, phrase.as_bytes())? + phrase.len()..];
    let digits = rest.iter().take_while(|byte| byte.is_ascii_digit()).count();
    str::from_utf8(&rest[..digits]).ok()?.parse().ok()
}

/// The version of LLVM that wrote `ir`, as far as it says.
pub(crate) fn writer_version(ir: &[u8]) -> Option<u32> {
    if is_bitcode(ir) {
        return producer_version(ir);
    }
    version_after(ir, "clang version ").or_else(|| version_after(ir, "flang version "))
}

/// Removes the summary that link-time optimization reads, which edits would make untrue, from the
/// output of LLVM's printer. Says whether there was one.
pub(crate) fn remove_summary(text: &mut Vec<u8>) -> bool {
    let start = memchr::memmem::find(text, b"\n^0 = ");
    start.inspect(|&start| text.truncate(start + 1)).is_some()
}
