//! Which members a linker takes from archives.
//!
//! A member is taken when it defines a name that is wanted and has no definition yet. As with lld,
//! the first member that offers the name serves, even if the reference comes later.

use std::collections::{HashMap, HashSet};

use crate::llvm::{Role, Symbol};

/// The indices of the files that are linked, in the order in which they are taken.
pub(super) fn select<'a>(
    symbols: &'a [Vec<Symbol>],
    is_member: impl Fn(usize) -> bool,
    roots: impl Iterator<Item = &'a [u8]>,
) -> Vec<usize> {
    let mut wanted: HashSet<&[u8]> = roots.collect();
    let mut defined: HashSet<&[u8]> = HashSet::new();
    let mut offers: HashMap<&[u8], usize> = HashMap::new();
    let names = |file: usize, role: Role| {
        symbols[file].iter().filter(move |it| it.role == role).map(|it| &it.name[..])
    };
    let mut taken = Vec::new();
    for file in 0..symbols.len() {
        let is_missing = |name: &[u8]| wanted.contains(name) && !defined.contains(name);
        if is_member(file) && !names(file, Role::Definition).any(is_missing) {
            for name in names(file, Role::Definition) {
                offers.entry(name).or_insert(file);
            }
            continue;
        }
        let mut next = taken.len();
        taken.push(file);
        defined.extend(names(file, Role::Definition));
        while let Some(&user) = taken.get(next) {
            next += 1;
            for name in names(user, Role::Reference) {
                wanted.insert(name);
                if let Some(&member) = offers.get(name).filter(|_| !defined.contains(name)) {
                    taken.push(member);
                    defined.extend(names(member, Role::Definition));
                }
            }
        }
    }
    taken
}
