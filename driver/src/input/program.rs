//! The inputs of `--whole-program`, linked into one module.

use std::collections::{BTreeSet, HashSet};

use super::{Format, InputFile, Source, archive, not_ir, selection};
use crate::error::{Error, Result};
use crate::llvm::{self, Role, StandIn, Symbol, Tools};
use crate::scratch::Scratch;

/// The first LLVM that writes `ptr` by default.
const OPAQUE_POINTERS: u32 = 15;

/// An input, or a member of one.
struct Part {
    name: String,
    bytes: Vec<u8>,
    is_member: bool,
}

/// `chosen_version` serves for inputs that do not name their own LLVM.
pub(super) fn link(
    files: Vec<InputFile>,
    exports: &[String],
    chosen_version: Option<u32>,
    tools: &Tools<'_>,
) -> Result<Source> {
    let mut parts = parts_of(files)?;
    let modules = || parts.iter().filter(|part| !not_ir::is_machine_code(&part.bytes));
    let llvm_version =
        modules().filter_map(|part| llvm::writer_version(&part.bytes)).chain(chosen_version).max();
    let has_bitcode = modules().any(|part| llvm::is_bitcode(&part.bytes));
    if parts.iter().any(|part| part.is_member) {
        parts = needed(parts, exports, llvm_version, tools)?;
    }
    if parts.is_empty() {
        return Err(Error::Failed(
            "no member with LLVM IR defines `main` or an export; compile with -flto, \
             and name the entry points with --export"
                .to_owned(),
        ));
    }
    // The linker gets copies, since it takes no byte order mark and a pipe cannot be read twice.
    let scratch = Scratch::new()?;
    let mut copies = Vec::new();
    for Part { name, bytes, .. } in parts {
        not_ir::check(&name, &bytes)?;
        let path = scratch.write(&format!("{}.input", copies.len()), &bytes)?;
        copies.push(StandIn { path, name });
    }
    let text = tools.link(&copies, llvm_version)?;
    let format = if has_bitcode { Format::Bitcode } else { Format::Text };
    Ok(Source { name: "<linked>".to_owned(), text, format, llvm_version })
}

fn parts_of(files: Vec<InputFile>) -> Result<Vec<Part>> {
    let mut parts = Vec::new();
    for InputFile { name, folder, bytes } in files {
        if !archive::is_archive(&bytes) {
            not_ir::check(&name, &bytes)?;
            let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&bytes).to_vec();
            parts.push(Part { name, bytes, is_member: false });
            continue;
        }
        for member in archive::members(&name, &folder, &bytes)? {
            // Linkers too pass over what is not an object.
            if llvm::is_bitcode(&member.bytes) || not_ir::is_machine_code(&member.bytes) {
                let name = format!("{name}({})", member.name);
                parts.push(Part { name, bytes: member.bytes, is_member: true });
            }
        }
    }
    Ok(parts)
}

/// The modules that a linker would take of `parts`.
fn needed(
    parts: Vec<Part>,
    exports: &[String],
    version: Option<u32>,
    tools: &Tools<'_>,
) -> Result<Vec<Part>> {
    let symbols = symbols_of(&parts, version, tools)?;
    let entries = || exports.iter().map(String::as_str).chain(["main"]);
    // Mach-O puts an underscore before each name.
    let is_mach_o = parts.iter().any(|part| llvm::is_wrapped(&part.bytes));
    let prefix = if is_mach_o { "_" } else { "" };
    let roots: Vec<String> = entries().map(|name| format!("{prefix}{name}")).collect();
    let is_member = |index: usize| parts[index].is_member;
    let taken = selection::select(&symbols, is_member, roots.iter().map(String::as_bytes));

    let is_native = |index: &usize| not_ir::is_machine_code(&parts[*index].bytes);
    let (natives, modules): (Vec<usize>, Vec<usize>) = taken.into_iter().partition(is_native);
    for Part { name, bytes, .. } in natives.iter().map(|&index| &parts[index]) {
        // Other formats spell a name in another way than IR, so its uses could not be kept.
        if !bytes.starts_with(b"\x7fELF") {
            not_ir::check(name, bytes)?;
        }
        tools.console.warning(&format!(
            "{name} is needed and holds machine code, so it is left out; link it with the result"
        ));
    }
    let definitions = modules.iter().flat_map(|&index| &symbols[index]);
    let defined: HashSet<&[u8]> =
        definitions.filter(|it| it.role == Role::Definition).map(|it| &it.name[..]).collect();
    // Code that is not among the inputs may need any other member.
    let named = (0..parts.len()).filter(is_native).flat_map(|index| &symbols[index]);
    let shared: BTreeSet<&[u8]> =
        named.map(|it| &it.name[..]).filter(|name| defined.contains(name)).collect();

    let keeper = (!shared.is_empty()).then(|| module_that_uses(&shared, version));
    let mut parts: Vec<Option<Part>> = parts.into_iter().map(Some).collect();
    Ok(keeper.into_iter().chain(modules.iter().filter_map(|&index| parts[index].take())).collect())
}

fn symbols_of(parts: &[Part], version: Option<u32>, tools: &Tools<'_>) -> Result<Vec<Vec<Symbol>>> {
    let scratch = Scratch::new()?;
    let mut objects = Vec::new();
    for Part { name, bytes, is_member } in parts {
        let file = format!("{}.input", objects.len());
        let path = if *is_member || llvm::is_bitcode(bytes) {
            scratch.write(&file, bytes)?
        } else {
            let text = StandIn { path: scratch.write(&file, bytes)?, name: name.clone() };
            scratch.write(&file, &tools.assemble_file(text, version)?)?
        };
        objects.push(StandIn { path, name: name.clone() });
    }
    tools.symbols(&objects, version)
}

/// A module that tells every optimizer that unseen code uses `names`.
fn module_that_uses(names: &BTreeSet<&[u8]>, version: Option<u32>) -> Part {
    let pointer = if version.is_some_and(|it| it < OPAQUE_POINTERS) { "i8*" } else { "ptr" };
    let globals: Vec<String> = names.iter().map(|name| llvm::global_name(name)).collect();
    let mut text: String =
        globals.iter().map(|it| format!("{it} = external global i8\n")).collect();
    let uses: Vec<String> = globals.iter().map(|global| format!("{pointer} {global}")).collect();
    text += &format!(
        "@llvm.compiler.used = appending global [{} x {pointer}] [{}], section \"llvm.metadata\"\n",
        uses.len(),
        uses.join(", ")
    );
    Part { name: "<uses by machine code>".to_owned(), bytes: text.into_bytes(), is_member: false }
}
