//! Writes `!alias.scope` and `!noalias`.

use std::collections::BTreeMap;

use hashbrown::HashMap;

use crate::{
    Attachment, ConstKind, Definition, Edited, Func, Inst, MetadataItem, MetadataRef, Module,
    Patch, Span, Type,
};

const DECLARATION: &str = "llvm.experimental.noalias.scope.decl";

/// What an access says about the scopes of one function, which are numbered from 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ScopedAccess {
    /// A load, a store or a call.
    pub inst: Inst,
    /// The scope that all its memory is in.
    pub scope: Option<usize>,
    /// The scopes whose memory it does not touch.
    pub apart_from: Vec<usize>,
}

/// How long the claims of a set of scopes hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScopeLifetime {
    /// Between any two runs of the accesses.
    Program,
    /// Within one call of the function, even once that has been inlined into a loop.
    Call,
}

impl Module {
    /// Gives `accesses` a new domain of `count` scopes, beside those that they have. Ids of the
    /// body stay valid only for [`ScopeLifetime::Program`].
    pub fn add_alias_scopes(
        &mut self,
        func: Func,
        count: usize,
        accesses: &[ScopedAccess],
        lifetime: ScopeLifetime,
    ) {
        if !self.is_editable(func) {
            return;
        }
        let domain: u32 = self.next_metadata_id();
        self.add_metadata(format!("distinct !{{!{domain}}}").into_bytes());
        let mut scopes: Vec<u32> = Vec::new();
        for _ in 0..count {
            let text = format!("distinct !{{!{}, !{domain}}}", self.next_metadata_id());
            scopes.push(self.add_metadata(text.into_bytes()));
        }
        let mut lists = ScopeLists::default();
        if lifetime == ScopeLifetime::Call && self.declare(DECLARATION, "void (metadata)").is_err()
        {
            return;
        }
        for access in accesses {
            let members =
                [("alias.scope", access.scope.as_slice()), ("noalias", &access.apart_from)];
            for (kind, members) in members.into_iter().filter(|(_, members)| !members.is_empty()) {
                let members: Vec<u32> = members.iter().map(|&index| scopes[index]).collect();
                self.extend_scope_list(func, access.inst, kind, members, &mut lists);
            }
        }
        if lifetime == ScopeLifetime::Call {
            let mut patch = Patch::new(func);
            let declaration = patch.declare(DECLARATION, "void (metadata)");
            for scope in scopes {
                let list = ConstKind::Metadata(lists.node(self, vec![scope]));
                let list = self.context.intern_constant(Type::METADATA, list);
                patch.at_entry().call(declaration, &[list.into()]);
            }
            assert!(self.apply(patch).changed, "the scopes of {func} cannot be declared");
        }
    }

    fn extend_scope_list(
        &mut self,
        func: Func,
        inst: Inst,
        kind: &str,
        members: Vec<u32>,
        lists: &mut ScopeLists,
    ) {
        let mut attachments: Vec<Attachment> = self.body_of(func).attachments(inst).to_vec();
        let old: Option<MetadataRef> = self.attachment(&attachments, kind);
        let Some(node) = lists.extended(self, old, members) else { return };
        let kind = self.context.intern_symbol(kind.as_bytes());
        attachments.retain(|old| old.kind != kind);
        attachments.push(Attachment { kind, node });

        let function = &mut self.functions[func.index()];
        function.edited = Edited::Everything;
        let Definition::Body(body) = &mut function.definition else { return };
        body.insts[inst.index()].attachments = Span::push(&mut body.attachments, attachments);
    }
}

/// One node for each list, however many accesses have it.
#[derive(Default)]
struct ScopeLists {
    nodes: BTreeMap<Vec<u32>, u32>,
    /// Many accesses may share a long list, which is then read once.
    extended: HashMap<(MetadataRef, Vec<u32>), Option<MetadataRef>>,
}

impl ScopeLists {
    /// The list of `scopes` and those of `old`. `None` if `old` cannot be repeated. It then stays
    /// as it is, which only says less.
    fn extended(
        &mut self,
        module: &mut Module,
        old: Option<MetadataRef>,
        scopes: Vec<u32>,
    ) -> Option<MetadataRef> {
        let Some(old) = old else { return Some(self.node(module, scopes)) };
        let key = (old, scopes);
        if let Some(&known) = self.extended.get(&key) {
            return known;
        }
        let number = |item: MetadataItem| match item {
            MetadataItem::Node(MetadataRef::Numbered(scope)) => Some(scope),
            _ => None,
        };
        let others: Option<Vec<u32>> =
            module.metadata_tuple(old).unwrap_or_default().into_iter().map(number).collect();
        let node = others.map(|others| self.node(module, [&key.1[..], &others].concat()));
        self.extended.insert(key, node);
        node
    }

    fn node(&mut self, module: &mut Module, scopes: Vec<u32>) -> MetadataRef {
        MetadataRef::Numbered(*self.nodes.entry(scopes).or_insert_with_key(|scopes| {
            let members: Vec<String> = scopes.iter().map(|scope| format!("!{scope}")).collect();
            module.add_metadata(format!("!{{{}}}", members.join(", ")).into_bytes())
        }))
    }
}
