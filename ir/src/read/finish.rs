//! What can be checked or worked out only when the whole module is read.

use hashbrown::{HashMap, HashSet};

use super::opaque::Mentioner;
use super::{Parsed, Parser, invalid};
use crate::{
    Attribute, Definition, Func, Function, Global, GlobalKind, IntrinsicKind, MetadataItem, Module,
    Name, names_symbol,
};

impl Parser<'_> {
    pub(super) fn finish(mut self) -> Parsed<Module> {
        self.check_types_defined()?;
        self.check_comdats_defined()?;
        self.check_globals()?;
        self.check_metadata_defined()?;
        self.resolve_attribute_groups();
        self.hide_functions_with_unfamiliar_attributes();
        self.mark_mentioned_globals()?;
        self.mark_globals_in_assembly();
        self.mark_address_taken_blocks()?;
        self.infer_version_from_globals();

        let mut module = self.module;
        module.source.function_count = module.functions.len();
        // Text is read twice where a function turns out to be opaque.
        module.source.fragile.sort_unstable_by_key(|span| span.start);
        module.source.fragile.dedup();
        module.layout.measure(&module.context);
        Ok(module)
    }

    fn check_comdats_defined(&self) -> Parsed<()> {
        let undefined = self.globals.comdats.iter().filter(|(_, (_, defined))| !defined);
        match undefined.min_by_key(|(_, (offset, _))| offset) {
            Some((&name, &(offset, _))) => {
                let name = self.quote_name('$', Name::Text(name));
                invalid(offset, format!("the comdat {name} is not defined"))
            }
            None => Ok(()),
        }
    }

    /// Checks the uses of each global against its definition, and declares intrinsics that lack one.
    fn check_globals(&mut self) -> Parsed<()> {
        for (index, state) in std::mem::take(&mut self.globals.states).into_iter().enumerate() {
            let (global, name) = (Global(index as u32), self.module.globals[index].name);
            if !state.defined {
                let Some(signature) = state.called_as else {
                    return self.undefined_global(name, state.first_mention);
                };
                self.needs_version(18);
                let func = Func(self.module.functions.len() as u32);
                self.module.functions.push(Function::blank(&self.module, global, signature));
                self.module.globals[index].kind = GlobalKind::Function(func);
            }
            if let (Some((address, offset)), Some(known)) = (state.first_use, state.address_type)
                && self.module.constant(address).ty != known
            {
                return self.conflicting_use(
                    offset,
                    '@',
                    name,
                    self.module.constant(address).ty,
                    known,
                );
            }
        }
        Ok(())
    }

    fn undefined_global(&self, name: Name, offset: u32) -> Parsed<()> {
        invalid(offset, format!("{} is not defined", self.quote_name('@', name)))
    }

    fn mark_mentioned_globals(&mut self) -> Parsed<()> {
        for &(name, offset, mentioner) in &self.mentions.globals {
            match (self.module.global_names.get(&name), mentioner) {
                (Some(&global), Mentioner::DebugInfo) => {
                    self.module.source.debug_mentions.push((offset, global));
                }
                (Some(global), _) => {
                    self.module.globals[global.index()].named_by_opaque_text = true
                }
                // It may be an intrinsic, which needs no declaration.
                (None, Mentioner::UnfamiliarSyntax) => {}
                (None, _) => return self.undefined_global(name, offset),
            }
        }
        Ok(())
    }

    fn mark_address_taken_blocks(&mut self) -> Parsed<()> {
        let mut indexed = HashSet::new();
        let mut blocks = HashMap::new();
        for &(function, block, offset) in &self.mentions.blocks {
            let Some(&global) = self.module.global_names.get(&function) else { continue };
            let func = self.module.as_function(global);
            match func.map(|func| &mut self.module.functions[func.index()].definition) {
                Some(Definition::Opaque) => continue,
                Some(Definition::Body(body)) => {
                    if indexed.insert(global) {
                        blocks.extend(body.blocks().map(|id| ((global, body.block_name(id)), id)));
                    }
                    if let Some(id) = blocks.get(&(global, Some(block))) {
                        body.blocks[id.index()].address_taken = true;
                        continue;
                    }
                }
                Some(Definition::Declared) | None => {}
            }
            let (function, block) = (self.quote_name('@', function), self.quote_name('%', block));
            return invalid(offset, format!("{function} has no block {block}"));
        }
        Ok(())
    }

    fn infer_version_from_globals(&mut self) {
        let module = &self.module;
        let has_unsized_lifetime = module.functions().any(|func| {
            module.function(func).parameters.len() == 1
                && module.intrinsic(func).is_some_and(|it| it.kind == IntrinsicKind::Lifetime)
        });
        if has_unsized_lifetime {
            self.needs_version(22);
        }
    }
}

/// Marks the globals that attributes and module flags name, such as the hook of `-ftrap-function`.
pub(super) fn mark_globals_in_attributes(module: &mut Module) {
    let mut values: Vec<Vec<u8>> = Vec::new();
    for member in module.attribute_sets.iter().flat_map(|set| &set.members) {
        if let Attribute::String { key, value: Some(value) } = *member
            && names_symbol(module.text(key))
        {
            values.push(module.text(value).to_vec());
        }
    }
    for flag in module.named_metadata("llvm.module.flags") {
        if let Some([_, MetadataItem::String(key), MetadataItem::String(value)]) =
            module.metadata_tuple(flag).as_deref()
            && names_symbol(key)
        {
            values.push(value.to_vec());
        }
    }
    for name in values.iter().flat_map(|value| value.split(|byte| b",()".contains(byte))) {
        let symbol = module.find_symbol(name).map(Name::Text);
        if let Some(&global) = symbol.and_then(|name| module.global_names.get(&name)) {
            module.globals[global.index()].named_by_opaque_text = true;
        }
    }
}
