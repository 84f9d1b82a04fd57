//! Deletes the local functions that nothing live refers to.

use hashbrown::HashMap;

use crate::graph::{Components, Lists};
use crate::{
    Const, ConstKind, Definition, Edited, Func, Global, GlobalKind, Module, Name, Symbol, Value,
};

impl Module {
    /// Deletes the local functions that nothing live refers to, and returns them.
    ///
    /// Dead local variables and aliases are deleted too if they refer to one. A comdat is deleted
    /// whole or not at all. A numbered global, such as `@0`, stays, because older LLVMs reject gaps.
    /// Debug uses keep nothing alive and become poison.
    ///
    /// `may_delete` is asked about each function, callers first. What it keeps stays with all that it
    /// refers to.
    pub fn delete_dead_functions(&mut self, may_delete: &mut dyn FnMut(Func) -> bool) -> Vec<Func> {
        let deletable = self.find_deletable(may_delete);
        let mut deleted = Vec::new();
        for &global in &deletable {
            self.globals[global.index()].deleted = true;
            if let Some(func) = self.as_function(global) {
                self.functions[func.index()].definition = Definition::Declared;
                deleted.push(func);
            }
        }
        if !deletable.is_empty() {
            self.poison_debug_uses();
        }
        deleted
    }

    fn find_deletable(&self, may_delete: &mut dyn FnMut(Func) -> bool) -> Vec<Global> {
        if self.functions().all(|func| self.is_root(self.function(func).global)) {
            return Vec::new();
        }
        self.digest_all();
        let mut marker = Marker::new(self);
        for global in self.globals().filter(|&global| self.is_root(global)) {
            marker.keep(global);
        }
        let dead: Vec<Global> =
            self.globals().filter(|global| !marker.is_live[global.index()]).collect();

        // The nodes of this graph are the globals and then the constants, which are shared.
        let mut edges = Vec::new();
        let mut pending: Vec<u32> = dead.iter().map(|global| global.0).collect();
        let mut is_seen = vec![false; marker.is_live.len()];
        pending.iter().for_each(|&node| is_seen[node as usize] = true);
        while let Some(node) = pending.pop() {
            marker.graph.visit_successors(node, |next| {
                if !marker.is_live[next as usize] {
                    edges.push((node, next));
                    if !std::mem::replace(&mut is_seen[next as usize], true) {
                        pending.push(next);
                    }
                }
            });
        }
        let successors = Lists::new(is_seen.len(), &edges);
        let roots = dead.iter().map(|global| global.0);
        let components = Components::new(is_seen.len(), roots, |node| {
            successors.get(node as usize).iter().copied()
        });
        let function_at = |node: u32| {
            (node < self.globals.len() as u32).then(|| self.as_function(Global(node)))?
        };
        for &node in components.order.iter().rev() {
            if let Some(func) = function_at(node)
                && !marker.is_live[node as usize]
                && !may_delete(func)
            {
                marker.keep(Global(node));
            }
        }

        // Other dead globals are deleted only if they lead to a deleted function.
        let mut leads_to_function = vec![false; components.order.len()];
        let component = |node: u32| components.numbers[node as usize] as usize;
        for &node in components.order.iter().filter(|&&node| !marker.is_live[node as usize]) {
            leads_to_function[component(node)] |= function_at(node).is_some()
                || successors
                    .get(node as usize)
                    .iter()
                    .any(|&next| leads_to_function[component(next)]);
        }
        dead.into_iter().filter(|global| leads_to_function[component(global.0)]).collect()
    }

    fn is_root(&self, global: Global) -> bool {
        let data = self.global(global);
        let must_stay = match data.kind {
            GlobalKind::Function(func) => self.function(func).body().is_none(),
            // The linker or the loader may find it by its section.
            GlobalKind::Variable(_) => self.has_section(global),
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) => false,
            GlobalKind::Opaque => true,
        };
        must_stay || self.is_visible_outside(global) || matches!(data.name, Name::Number(_))
    }

    fn poison_debug_uses(&mut self) {
        let mut is_dangling: Vec<bool> = Vec::with_capacity(self.constants.values.len());
        for constant in &self.constants.values {
            let names_deleted =
                constant.kind.named_global().is_some_and(|global| self.global(global).deleted);
            is_dangling.push(
                names_deleted || constant.kind.parts().iter().any(|part| is_dangling[part.index()]),
            );
        }
        for function in &mut self.functions {
            let Definition::Body(body) = &mut function.definition else { continue };
            for value in body.wrapped.iter_mut().flat_map(|wrapped| &mut wrapped.values) {
                if let Value::Const(constant) = value
                    && is_dangling[constant.index()]
                {
                    let ty = self.context.constant(*constant).ty;
                    *constant = self.context.intern_constant(ty, ConstKind::Poison);
                    function.edited = Edited::Everything;
                }
            }
        }
    }
}

/// What keeps what alive. Its nodes are the globals, followed by the constants.
struct References<'a> {
    module: &'a Module,
    /// Links the members of each comdat in a ring.
    next_in_comdat: Vec<u32>,
}

impl References<'_> {
    fn visit_successors(&self, node: u32, mut visit: impl FnMut(u32)) {
        let module = self.module;
        let first_constant = module.globals.len() as u32;
        if let Some(index) = node.checked_sub(first_constant) {
            let kind = &module.constant(Const(index)).kind;
            kind.parts().iter().for_each(|part| visit(first_constant + part.0));
            kind.named_global().into_iter().for_each(|global| visit(global.0));
            return;
        }
        visit(self.next_in_comdat[node as usize]);
        module
            .header_constants(Global(node))
            .for_each(|constant| visit(first_constant + constant.0));
        let func = module.as_function(Global(node));
        let Some(body) = func.and_then(|func| module.function(func).body()) else { return };
        module.visit_references(body, |constant| visit(first_constant + constant.0));
    }
}

struct Marker<'a> {
    graph: References<'a>,
    is_live: Vec<bool>,
}

impl<'a> Marker<'a> {
    fn new(module: &'a Module) -> Self {
        let mut next_in_comdat: Vec<u32> = (0..module.globals.len() as u32).collect();
        let mut first_members: HashMap<Symbol, Global> = HashMap::new();
        for global in module.globals() {
            if let Some(comdat) = module.global(global).comdat {
                let first = *first_members.entry(comdat).or_insert(global);
                next_in_comdat.swap(first.index(), global.index());
            }
        }
        // Most constants are leaves, and need no visit if they count as live from the start.
        let mut is_live = vec![false; module.globals.len()];
        is_live.extend(module.constants().map(|it| module.is_leaf(it)));
        Self { graph: References { module, next_in_comdat }, is_live }
    }

    /// Marks `global` and all that it refers to.
    fn keep(&mut self, global: Global) {
        if std::mem::replace(&mut self.is_live[global.index()], true) {
            return;
        }
        let mut pending = vec![global.0];
        while let Some(node) = pending.pop() {
            self.graph.visit_successors(node, |next| {
                if !std::mem::replace(&mut self.is_live[next as usize], true) {
                    pending.push(next);
                }
            });
        }
    }
}
