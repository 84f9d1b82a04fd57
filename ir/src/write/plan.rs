//! What is decided for the whole module before it is written, so that its parts are independent.

use std::io;
use std::sync::OnceLock;

use hashbrown::HashMap;

use super::Printing;
use super::stale_names::StaleNames;
use crate::{Attribute, Attrs, Edited, EntityKind, Function, Module, Span, Symbol};

pub(super) struct Plan {
    printing: Printing,
    pub(super) is_edited: bool,
    pub(super) stale_names: StaleNames,
    /// The nodes whose text an edit replaced, in the order of the source.
    pub(super) replaced_nodes: Vec<(Span, u32)>,
    /// For each comdat that has or had members, whether any is left.
    pub(super) comdats: HashMap<Symbol, bool>,
    /// The lists that need a new `attributes #N`, in the order in which they are first printed.
    pub(super) new_groups: Vec<Attrs>,
    /// For each list, the number of its new group.
    pub(super) group_numbers: Vec<Option<u32>>,
    /// For each list, its text once it has been printed. A module repeats a few at every call.
    pub(super) attribute_texts: Vec<OnceLock<Vec<u8>>>,
}

impl Plan {
    pub(super) fn new(module: &Module, printing: Printing) -> io::Result<Self> {
        if module.source.is_imported {
            let message = "a module imported from llvm-ir cannot be written";
            return Err(io::Error::new(io::ErrorKind::Unsupported, message));
        }
        let mut plan = Self {
            printing,
            is_edited: module.is_edited(),
            stale_names: StaleNames::new(module),
            replaced_nodes: replaced_nodes(module),
            comdats: live_comdats(module),
            new_groups: Vec::new(),
            group_numbers: vec![None; module.attribute_sets.len()],
            attribute_texts: vec![OnceLock::new(); module.attribute_sets.len()],
        };
        plan.number_groups(module);
        Ok(plan)
    }

    /// How much of `function` is printed from the model. The rest is copied.
    pub(super) fn printed_part(&self, function: &Function) -> Edited {
        match self.printing {
            _ if function.is_opaque() => Edited::Nothing,
            Printing::Lossless => function.edited,
            Printing::Reprint => Edited::Everything,
        }
    }

    /// Gives a group to each printed list of a function or call that is not empty and names none.
    fn number_groups(&mut self, module: &Module) {
        let read = module.source.entities.iter().filter_map(|entity| match entity.kind {
            EntityKind::Global(global) if !module.global(global).deleted => {
                module.as_function(global)
            }
            _ => None,
        });
        let added = module.functions().filter(|func| func.index() >= module.source.function_count);
        for function in read.chain(added).map(|func| module.function(func)) {
            let printed = self.printed_part(function);
            if printed != Edited::Nothing {
                self.number_group(module, function.attrs);
            }
            if let (Some(body), Edited::Everything) = (function.body(), printed) {
                body.calls.iter().for_each(|call| self.number_group(module, call.function_attrs));
            }
        }
    }

    fn number_group(&mut self, module: &Module, attrs: Attrs) {
        let list = &module.attribute_lists.values[attrs.index()];
        if !list.is_empty()
            && self.group_numbers[attrs.index()].is_none()
            && !list.iter().any(|item| matches!(item, Attribute::Group(_)))
        {
            let number = module.source.next_attribute_group + self.new_groups.len() as u32;
            self.group_numbers[attrs.index()] = Some(number);
            self.new_groups.push(attrs);
        }
    }
}

fn live_comdats(module: &Module) -> HashMap<Symbol, bool> {
    let mut comdats = HashMap::new();
    for global in &module.globals {
        if let Some(name) = global.comdat {
            *comdats.entry(name).or_default() |= !global.deleted;
        }
    }
    comdats
}

fn replaced_nodes(module: &Module) -> Vec<(Span, u32)> {
    let ids = module.metadata.replaced.keys();
    let mut nodes: Vec<_> = ids.map(|&id| (module.metadata.nodes.get(id), id)).collect();
    nodes.sort_unstable_by_key(|(span, _)| span.start);
    nodes
}
