//! Makes the definitions of a whole program local to its module.
//!
//! The caller promises that the program's own code outside the module uses only the exports. That
//! says nothing of the toolchain, so a definition also stays visible if:
//!
//! - a compiler may emit a call to its name, or a language's runtime may call or define that name;
//! - the linker may prefer another definition (`weak`, `linkonce`, `common`);
//! - it is a variable that a shared library may hold a copy of, which must be merged with this one;
//! - it is in `llvm.used`, has a section, is `dllexport` or a kernel, or assembly names it;
//! - it shares a comdat with something that stays, since the linker takes a comdat whole.

use hashbrown::HashSet;

use crate::semantics::belongs_to_toolchain;
use crate::{Edited, Func, Global, GlobalKind, Linkage, Module, Name, Visibility};

impl Module {
    /// Gives internal linkage to each definition that only the program itself could use, except
    /// those whose names `is_exported` accepts. Returns how many it changed.
    pub fn internalize(&mut self, is_exported: &dyn Fn(&str) -> bool) -> usize {
        let mut must_stay = vec![false; self.globals.len()];
        for global in self.globals() {
            let data = self.global(global);
            let name = self.display_name(data.name);
            // A template from a header of the runtime is compiled again wherever it is needed.
            let is_inline = data.linkage == Linkage::LinkOnceOdr && name.starts_with("_Z");
            let is_wanted = is_exported(&name) || (belongs_to_toolchain(&name) && !is_inline);
            must_stay[global.index()] |=
                !self.can_be_local(global) || (is_wanted && !data.linkage.is_local());

            // An alias is in the comdat of its target.
            let keeps_targets = matches!(&*name, "llvm.used" | "llvm.compiler.used")
                || matches!(data.kind, GlobalKind::Alias(_));
            if !keeps_targets {
                continue;
            }
            for constant in self.header_constants(global) {
                self.visit_globals(constant, &mut |target| must_stay[target.index()] = true);
            }
        }
        let staying = self.globals().filter(|global| must_stay[global.index()]);
        let staying_comdats: HashSet<_> = staying.filter_map(|it| self.global(it).comdat).collect();

        let mut changed = 0;
        for global in self.globals().collect::<Vec<_>>() {
            let data = self.global(global);
            let stays = must_stay[global.index()]
                || data.comdat.is_some_and(|comdat| staying_comdats.contains(&comdat));
            if !stays && (!data.linkage.is_local() || data.comdat.is_some()) {
                changed += usize::from(!data.linkage.is_local());
                self.make_local(global);
            }
        }
        changed
    }

    /// Those of `functions` that every other module defines for itself, and that share no comdat.
    pub fn discardable_alone(&self, mut functions: Vec<Func>) -> Vec<Func> {
        if !functions.is_empty() {
            let comdats = self.globals().filter_map(|global| self.global(global).comdat);
            let mut seen = HashSet::new();
            let shared: HashSet<_> = comdats.filter(|&comdat| !seen.insert(comdat)).collect();
            functions.retain(|&func| {
                let symbol = self.symbol_of(func);
                symbol.linkage == Linkage::LinkOnceOdr
                    && self.can_be_local(self.function(func).global)
                    && symbol.comdat.is_none_or(|comdat| !shared.contains(&comdat))
            });
        }
        functions
    }

    fn can_be_local(&self, global: Global) -> bool {
        let data = self.global(global);
        let is_plain_definition = match &data.kind {
            GlobalKind::Function(func) => {
                let function = self.function(*func);
                let is_kernel = function.convention.is_some_and(|it| self.text(it) != b"fastcc");
                function.body().is_some() && !is_kernel
            }
            GlobalKind::Variable(variable) => {
                variable.initializer.is_some()
                    && !variable.externally_initialized
                    && data.linkage == Linkage::External
                    && data.comdat.is_none()
            }
            GlobalKind::Alias(_) | GlobalKind::IFunc(_) | GlobalKind::Opaque => false,
        };
        let is_final = match data.linkage {
            Linkage::External | Linkage::Private | Linkage::Internal => true,
            Linkage::LinkOnceOdr | Linkage::WeakOdr => true,
            Linkage::AvailableExternally | Linkage::Appending | Linkage::ExternWeak => false,
            Linkage::LinkOnce | Linkage::Weak | Linkage::Common => false,
        };
        is_plain_definition
            && is_final
            && matches!(data.name, Name::Text(_))
            && !self.has_section(global)
            && data.dll_storage.is_none()
            && !data.named_by_opaque_text
    }

    /// Gives a definition internal linkage. No other module may need it, or the rest of its comdat.
    pub fn make_local(&mut self, global: Global) {
        let func = self.as_function(global);
        let data = &mut self.globals[global.index()];
        if !data.linkage.is_local() {
            data.linkage = Linkage::Internal;
        }
        data.visibility = Visibility::Default;
        data.dso_local = true;
        // The linker would discard the comdat in favour of a library's, under our references to it.
        data.comdat = None;
        match func {
            Some(func) => {
                let edited = &mut self.functions[func.index()].edited;
                *edited = Edited::Header.max(*edited);
            }
            None => {
                self.source.internalized_variables.insert(global);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Module, Printing};

    fn internalized(text: &str) -> String {
        let mut module = Module::parse(text).unwrap();
        module.internalize(&|name| name == "main");
        let text = String::from_utf8(module.to_bytes(Printing::Lossless)).unwrap();
        Module::parse(text.as_str()).unwrap();
        text
    }

    #[test]
    fn plain_definitions_become_internal() {
        let text = internalized(
            "$f = comdat any\n\
             @v = dso_local hidden thread_local global i32 0, align 4\n\
             @\"a b\" = constant i8 1\n\
             define linkonce_odr hidden void @f() comdat { ret void }\n\
             define i32 @main() { ret i32 0 }\n",
        );
        assert!(text.contains("@v = internal thread_local global i32 0, align 4\n"), "{text}");
        assert!(text.contains("@\"a b\" = internal constant i8 1\n"), "{text}");
        assert!(text.contains("define internal void @f() {"), "{text}");
        assert!(text.contains("define i32 @main()"), "{text}");
    }

    #[test]
    fn what_the_toolchain_may_need_stays() {
        let text = "$c = comdat any\n\
             $d = comdat any\n\
             module asm \"call in_assembly\"\n\
             @llvm.used = appending global [1 x ptr] [ptr @used], section \"llvm.metadata\"\n\
             @outside = external global i32\n\
             @tentative = common global i32 0\n\
             @placed = global i32 0, section \"table\"\n\
             @guard = linkonce_odr global i32 0, comdat($c)\n\
             @opterr = global i32 0\n\
             @other_name = weak_odr alias void (), ptr @aliased\n\
             define weak_odr void @aliased() comdat($d) { ret void }\n\
             define weak_odr void @beside_alias() comdat($d) { ret void }\n\
             define linkonce_odr void @beside_guard() comdat($c) { ret void }\n\
             define void @used() { ret void }\n\
             define void @in_assembly() { ret void }\n\
             define weak void @replaceable() { ret void }\n\
             define available_externally void @copy() { ret void }\n\
             define dllexport void @in_dll() { ret void }\n\
             define amdgpu_kernel void @kernel() { ret void }\n\
             define void @memcpy() { ret void }\n\
             define void @sqrtf() { ret void }\n\
             define void @_Znwm() { ret void }\n\
             define void @__asan_default_options() { ret void }\n\
             define void @ompt_start_tool() { ret void }\n";
        assert_eq!(internalized(text), text);
    }
}
