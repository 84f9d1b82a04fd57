//! Adapts the metadata of a callee's instructions to one place where they are inlined.
//!
//! Each location gains that place as the end of its `inlinedAt` chain. Nodes whose identity stands
//! for one run of the callee are cloned: loops, assignments and alias scopes.

use std::collections::btree_map::{BTreeMap, Entry};

use hashbrown::{HashMap, HashSet};

use super::open_body::OpenInst;
use crate::metadata::text::{field_text, mentions, renumber, with_field, without_distinct};
use crate::{
    Attachment, ConstKind, Func, IntrinsicKind, MetadataItem, MetadataRef, Module, Opcode, Type,
    Value,
};

pub(super) struct InlinedMetadata {
    /// The location of the call; `None` if the caller has no debug information.
    call_location: Option<Attachment>,
    /// A copy of that with an identity of its own, if both functions have debug information.
    inlined_at: Option<u32>,
    locations: HashMap<MetadataRef, u32>,
    clones: BTreeMap<u32, u32>,
}

impl InlinedMetadata {
    pub(super) fn new(
        module: &mut Module,
        caller: Func,
        callee: Func,
        call: &[Attachment],
    ) -> Self {
        let mut call_location = module.unknown_location(caller);
        let mut inlined_at = None;
        if let Some(location) = &mut call_location {
            location.node = module.attachment(call, "dbg").unwrap_or(location.node);
            if module.subprogram(callee).is_some() {
                let text = distinct(module.node_text(location.node));
                inlined_at = Some(module.add_metadata(text));
            }
        }
        Self { call_location, inlined_at, locations: HashMap::new(), clones: BTreeMap::new() }
    }

    /// Changes the metadata of a copy of one of the callee's instructions, and says whether it
    /// stays.
    pub(super) fn adapt(&mut self, module: &mut Module, inst: &mut OpenInst) -> bool {
        if inst.data.is_debug() && self.inlined_at.is_none() {
            return false;
        }
        let mut has_location = false;
        for Attachment { kind, node } in std::mem::take(&mut inst.attachments) {
            let node = match module.text(kind) {
                b"dbg" => self.location(module, node).inspect(|_| has_location = true),
                b"llvm.loop" => Some(self.clone_loop(module, node)),
                b"DIAssignID" if self.inlined_at.is_none() => None,
                b"DIAssignID" | b"alias.scope" | b"noalias" => Some(self.clone_graph(module, node)),
                // These describe the stack of calls.
                b"memprof" | b"callsite" => None,
                _ => Some(node),
            };
            inst.attachments.extend(node.map(|node| Attachment { kind, node }));
        }
        // A call needs a location if it may turn out to call a function with debug information.
        let stands_for_call = self.inlined_at.is_none() && inst.data.opcode != Opcode::Alloca;
        if !has_location && (stands_for_call || inst.data.opcode.is_call()) {
            inst.attachments.extend(self.call_location);
        }

        let declares_scope = intrinsic_kind(module, inst) == Some(IntrinsicKind::AliasScope);
        for operand in &mut inst.operands {
            let Value::Const(constant) = operand else { continue };
            let ConstKind::Metadata(node) = module.constant(*constant).kind else { continue };
            let node = if is_a(module, node, "!DILocation(") {
                self.location(module, node).unwrap_or(node)
            } else if declares_scope || is_a(module, node, "!DIAssignID(") {
                self.clone_graph(module, node)
            } else {
                continue;
            };
            *constant = module.context.intern_constant(Type::METADATA, ConstKind::Metadata(node));
        }
        true
    }

    /// `location` as the caller sees it.
    fn location(&mut self, module: &mut Module, location: MetadataRef) -> Option<MetadataRef> {
        let mut outer = self.inlined_at?;
        let (mut chain, mut seen) = (Vec::new(), HashSet::new());
        let mut next = Some(location);
        while let Some(node) = next {
            if let Some(&known) = self.locations.get(&node) {
                outer = known;
                break;
            }
            if !seen.insert(node) {
                break;
            }
            chain.push(node);
            let field = field_text(module.node_text(node), "inlinedAt:").map(<[u8]>::to_vec);
            next = field.and_then(|text| module.node_spelled(&text));
        }
        for node in chain.into_iter().rev() {
            outer = module.add_metadata(with_field(
                module.node_text(node),
                "inlinedAt:",
                &format!("!{outer}"),
            ));
            self.locations.insert(node, outer);
        }
        Some(MetadataRef::Numbered(outer))
    }

    /// A loop's node names itself, and then its locations and properties.
    fn clone_loop(&mut self, module: &mut Module, node: MetadataRef) -> MetadataRef {
        let MetadataRef::Numbered(id) = node else { return node };
        if let Some(&clone) = self.clones.get(&id) {
            return MetadataRef::Numbered(clone);
        }
        let mut members = Vec::new();
        for item in module.metadata_tuple(node).unwrap_or_default() {
            match item {
                MetadataItem::Node(member) if is_a(module, member, "!DILocation(") => {
                    members.extend(self.location(module, member))
                }
                MetadataItem::Node(member) if member != node => members.push(member),
                _ => {}
            }
        }
        let mut text = format!("distinct !{{!{}", module.next_metadata_id()).into_bytes();
        for member in members {
            text.extend(b", ");
            match member {
                MetadataRef::Numbered(id) => text.extend(format!("!{id}").bytes()),
                MetadataRef::Inline(symbol) => text.extend(module.text(symbol)),
            }
        }
        text.push(b'}');
        let clone = module.add_metadata(text);
        self.clones.insert(id, clone);
        MetadataRef::Numbered(clone)
    }

    /// Clones `node` and all that it names. The clones are `distinct`, or LLVM could merge them
    /// back.
    fn clone_graph(&mut self, module: &mut Module, node: MetadataRef) -> MetadataRef {
        let mut pending = match node {
            MetadataRef::Numbered(id) => vec![id],
            MetadataRef::Inline(text) => mentions(module.text(text)).map(|(id, _)| id).collect(),
        };
        let mut found = Vec::new();
        while let Some(id) = pending.pop() {
            if let Entry::Vacant(entry) = self.clones.entry(id) {
                entry.insert(module.next_metadata_id() + found.len() as u32);
                found.push(MetadataRef::Numbered(id));
                pending.extend(
                    mentions(module.node_text(MetadataRef::Numbered(id))).map(|(id, _)| id),
                );
            }
        }
        for original in found {
            module.add_metadata(distinct(&renumber(module.node_text(original), &self.clones)));
        }
        super::debug_scopes::redirect(&mut module.context, node, &self.clones)
    }
}

fn intrinsic_kind(module: &Module, inst: &OpenInst) -> Option<IntrinsicKind> {
    let (Some(_), Some(&Value::Const(callee))) = (inst.call, inst.operands.last()) else {
        return None;
    };
    Some(module.intrinsic(module.as_function(module.addressed_global(callee)?)?)?.kind)
}

fn is_a(module: &Module, node: MetadataRef, start: &str) -> bool {
    without_distinct(module.node_text(node)).starts_with(start.as_bytes())
}

fn distinct(text: &[u8]) -> Vec<u8> {
    [b"distinct ", without_distinct(text)].concat()
}
