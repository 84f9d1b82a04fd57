//! Keeps the subprogram of a function right when the function is copied or changed.
//!
//! A subprogram describes one function, and each location and local variable must lead to the
//! subprogram of the function that uses it. So for a copy the subprogram is cloned, and with it each
//! local node that refers to a cloned one. Types and the scopes of inlined callees stay shared.

use std::collections::{BTreeMap, BTreeSet};

use crate::metadata::text::{field_text, mentions, renumber, with_field, without_distinct};
use crate::{Attachment, ConstKind, Context, Definition, Func, MetadataRef, Module, Value};

/// How the nodes start that may be local to a function. The first is a tuple.
const LOCAL_NODES: [&str; 9] = [
    "!{",
    "!DILocation(",
    "!DILexicalBlock(",
    "!DILexicalBlockFile(",
    "!DILocalVariable(",
    "!DILabel(",
    "!DIImportedEntity(",
    "!DICommonBlock(",
    ASSIGN_ID,
];

/// This node refers to nothing, but may be used in only one function.
const ASSIGN_ID: &str = "!DIAssignID(";

/// The kinds of attachment that may lead to a local node.
const LOCAL_ATTACHMENTS: [&[u8]; 3] = [b"dbg", b"llvm.loop", b"DIAssignID"];

impl Module {
    /// Clones the metadata that ties `copy` to the function that it was copied from.
    pub(super) fn separate_debug_scopes(&mut self, copy: Func) {
        let local = self.find_local_nodes(copy, self.subprogram(copy));
        if local.is_empty() {
            return;
        }
        let clones: BTreeMap<u32, u32> = local.into_iter().zip(self.next_metadata_id()..).collect();
        for &id in clones.keys() {
            let text = renumber(self.metadata_text(id).unwrap_or_default(), &clones);
            self.add_metadata(text);
        }

        let context = &mut self.context;
        let function = &mut self.functions[copy.index()];
        let Definition::Body(body) = &mut function.definition else { return };
        let on_function = &mut self.globals[function.global.index()].attachments;
        for Attachment { node, .. } in body.attachments.iter_mut().chain(on_function) {
            *node = redirect(context, *node, &clones);
        }
        for operand in &mut body.operands {
            if let Value::Const(constant) = operand
                && let ConstKind::Metadata(node) = context.constant(*constant).kind
            {
                let (ty, node) = (context.constant(*constant).ty, redirect(context, node, &clones));
                *constant = context.intern_constant(ty, ConstKind::Metadata(node));
            }
        }
    }

    /// Tells debuggers that `func` no longer takes or returns what its type in the source says.
    pub(super) fn mark_uncallable(&mut self, func: Func) {
        let Some(id) = self.subprogram(func) else { return };
        let subprogram = self.node_text(MetadataRef::Numbered(id)).to_vec();
        let Some(ty) = field_text(&subprogram, "type:").and_then(|text| self.node_spelled(text))
        else {
            return;
        };
        let ty = self.add_metadata(with_field(self.node_text(ty), "cc:", "DW_CC_nocall"));
        self.replace_metadata(id, with_field(&subprogram, "type:", &format!("!{ty}")));
    }

    /// Gives `func` an artificial subprogram in the file and unit of that of `like`, if it has one.
    pub(super) fn add_subprogram(&mut self, func: Func, like: Func) {
        let Some(id) = self.subprogram(like) else { return };
        let model = self.node_text(MetadataRef::Numbered(id));
        let name = self.function_name(func).replace(['"', '\\'], "_");
        let mut text = format!("distinct !DISubprogram(name: \"{name}\"").into_bytes();
        for (label, source) in
            [("scope:", "file:"), ("file:", "file:"), ("line:", "line:"), ("unit:", "unit:")]
        {
            if let Some(value) = field_text(model, source) {
                text.extend([b", ", label.as_bytes(), b" ", value].concat());
            }
        }
        text.extend(b", type: !DISubroutineType(types: !{null}), flags: DIFlagArtificial, ");
        text.extend(b"spFlags: DISPFlagLocalToUnit | DISPFlagDefinition | DISPFlagOptimized)");
        let node = MetadataRef::Numbered(self.add_metadata(text));
        let kind = self.context.intern_symbol(b"dbg");
        let global = self.function(func).global;
        self.globals[global.index()].attachments.push(Attachment { kind, node });
    }

    /// A location at line 0 of `func`, if it has debug information.
    pub(super) fn unknown_location(&mut self, func: Func) -> Option<Attachment> {
        let text = format!("!DILocation(line: 0, scope: !{})", self.subprogram(func)?);
        let node = MetadataRef::Inline(self.context.intern_symbol(text.as_bytes()));
        Some(Attachment { kind: self.context.intern_symbol(b"dbg"), node })
    }

    /// The numbered nodes that belong to `func` alone.
    fn find_local_nodes(&self, func: Func, subprogram: Option<u32>) -> BTreeSet<u32> {
        let Some(body) = self.function(func).body() else { return BTreeSet::new() };
        let attached = body
            .attachments
            .iter()
            .filter(|found| LOCAL_ATTACHMENTS.contains(&self.text(found.kind)));
        let operands = body.operands.iter().filter_map(|operand| match operand {
            Value::Const(constant)
                if let ConstKind::Metadata(node) = self.constant(*constant).kind =>
            {
                Some(node)
            }
            _ => None,
        });
        let mut pending = Vec::from_iter(subprogram);
        for node in attached.map(|found| found.node).chain(operands) {
            match node {
                MetadataRef::Numbered(id) => pending.push(id),
                MetadataRef::Inline(text) => {
                    pending.extend(mentions(self.text(text)).map(|(id, _)| id))
                }
            }
        }

        let mut seen = BTreeSet::new();
        let mut users: BTreeMap<u32, Vec<u32>> = BTreeMap::new();
        let mut tied = Vec::from_iter(subprogram);
        while let Some(id) = pending.pop() {
            if !seen.insert(id) {
                continue;
            }
            let text = without_distinct(self.metadata_text(id).unwrap_or_default());
            if text.starts_with(ASSIGN_ID.as_bytes()) {
                tied.push(id);
            }
            if Some(id) == subprogram
                || LOCAL_NODES.iter().any(|start| text.starts_with(start.as_bytes()))
            {
                for (used, _) in mentions(text) {
                    users.entry(used).or_default().push(id);
                    pending.push(used);
                }
            }
        }

        let mut local = BTreeSet::new();
        while let Some(id) = tied.pop() {
            if local.insert(id) {
                tied.extend(users.remove(&id).unwrap_or_default());
            }
        }
        local
    }
}

pub(super) fn redirect(
    context: &mut Context,
    node: MetadataRef,
    clones: &BTreeMap<u32, u32>,
) -> MetadataRef {
    match node {
        MetadataRef::Numbered(id) => MetadataRef::Numbered(clones.get(&id).copied().unwrap_or(id)),
        MetadataRef::Inline(text) => {
            let text = renumber(context.text(text), clones);
            MetadataRef::Inline(context.intern_symbol(&text))
        }
    }
}
