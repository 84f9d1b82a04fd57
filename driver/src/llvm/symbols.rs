//! The symbols of object files, as `llvm-nm` lists them.

use super::StandIn;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    Definition,
    Reference,
    /// A reference for which no member is taken from an archive.
    WeakReference,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Symbol {
    pub(crate) name: Vec<u8>,
    pub(crate) role: Role,
}

/// Reads lines of the form `FILE: NAME TYPE VALUE SIZE`, which come in the order of `files`.
pub(super) fn parse(listing: &[u8], files: &[StandIn]) -> Option<Vec<Vec<Symbol>>> {
    let mut symbols = vec![Vec::new(); files.len()];
    let mut file = 0;
    for line in listing.split(|&byte| byte == b'\n').filter(|line| !line.is_empty()) {
        let entry = loop {
            let rest = line.strip_prefix(files.get(file)?.path.as_os_str().as_encoded_bytes());
            match rest.and_then(|rest| rest.strip_prefix(b": ")) {
                Some(entry) => break entry,
                None => file += 1,
            }
        };
        // A name may hold spaces.
        let mut fields = entry.rsplitn(4, |&byte| byte == b' ').skip(2);
        let role = match fields.next()? {
            b"U" => Role::Reference,
            b"w" | b"v" => Role::WeakReference,
            _ => Role::Definition,
        };
        symbols[file].push(Symbol { name: fields.next()?.to_vec(), role });
    }
    Some(symbols)
}

/// How IR spells the global that an ELF linker knows as `name`.
pub(crate) fn global_name(name: &[u8]) -> String {
    let escaped: String = name.iter().map(|byte| format!("\\{byte:02X}")).collect();
    format!("@\"{escaped}\"")
}
