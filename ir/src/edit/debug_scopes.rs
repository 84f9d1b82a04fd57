//! Gives a copied function debug information of its own.
//!
//! A subprogram describes one function, and each location and local variable must lead to the
//! subprogram of the function that uses it. So the subprogram is cloned, and with it each local node
//! that refers to a cloned one. Types and the scopes of inlined callees stay shared.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use crate::read::lexer::{Kind, Lexer};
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
            let text = self.metadata_text(id).unwrap_or_default();
            let text = text.strip_prefix(b"distinct").unwrap_or(text).trim_ascii_start();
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

fn redirect(context: &mut Context, node: MetadataRef, clones: &BTreeMap<u32, u32>) -> MetadataRef {
    match node {
        MetadataRef::Numbered(id) => MetadataRef::Numbered(clones.get(&id).copied().unwrap_or(id)),
        MetadataRef::Inline(text) => {
            let text = renumber(context.text(text), clones);
            MetadataRef::Inline(context.intern_symbol(&text))
        }
    }
}

/// `text` with each mention of a cloned node changed to the clone.
fn renumber(text: &[u8], clones: &BTreeMap<u32, u32>) -> Vec<u8> {
    let mut result = Vec::with_capacity(text.len() + 8);
    let mut copied = 0;
    for (id, digits) in mentions(text) {
        if let Some(clone) = clones.get(&id) {
            result.extend_from_slice(&text[copied..digits.start]);
            result.extend_from_slice(clone.to_string().as_bytes());
            copied = digits.end;
        }
    }
    result.extend_from_slice(&text[copied..]);
    result
}

/// Each `!12` in `text`, with the place of its digits.
fn mentions(text: &[u8]) -> impl Iterator<Item = (u32, Range<usize>)> {
    let mut lexer = Lexer::new(text, 0);
    let tokens = std::iter::from_fn(move || {
        let token = lexer.token;
        lexer.advance();
        (token.kind != Kind::End).then_some(token)
    });
    let numbers = tokens.filter(|token| token.kind == Kind::MetadataNumber);
    numbers
        .filter_map(|token| Some((token.number()?, token.start as usize + 1..token.end as usize)))
}
