//! Prints the module, with its variables, aliases and the headers of its functions.

use hashbrown::HashMap;
use llvm_ir::function::{FunctionDeclaration, Parameter};
use llvm_ir::module::{GlobalVariable, Linkage, ThreadLocalMode, Visibility};
use llvm_ir::{Function, Name};

use super::attributes::{convention, function_attributes};
use super::{LOST, Printer, bare_name, list, local, quoted, word_if};

/// The declarations that have `returns_twice`, which `llvm-ir` drops.
const RETURN_TWICE: [&str; 7] =
    ["setjmp", "_setjmp", "sigsetjmp", "__sigsetjmp", "savectx", "getcontext", "vfork"];

impl<'m> Printer<'m> {
    pub(super) fn new(source: &'m llvm_ir::Module) -> Self {
        let variables = source.global_vars.iter().map(|g| (&g.name, g.addr_space));
        let aliases = source.global_aliases.iter().map(|g| (&g.name, g.addr_space));
        let unnamed = function_names(source).filter(|name| name.is_empty()).count();
        let data = variables.chain(aliases).map(|(name, space)| (as_used(name, unnamed), space));
        let code_space = source.data_layout.program_address_space;
        let code = function_names(source).map(|name| (name.as_str().into(), code_space));
        Self {
            source,
            address_spaces: data.chain(code).filter(|&(_, space)| space != 0).collect(),
            structs: HashMap::new(),
            lost_constants: 0,
            may_name_any_global: false,
        }
    }

    pub(super) fn module(&mut self) -> String {
        let source = self.source;
        let mut lines = vec![
            format!("target datalayout = {}", quoted(&source.data_layout.layout_str)),
            format!("target triple = {}", quoted(source.target_triple.as_deref().unwrap_or(""))),
            format!("module asm {}", quoted(&source.inline_assembly)),
        ];
        // This is the order in which `llvm-ir` numbers unnamed globals.
        let mut unnamed = 0;
        let mut function_name = |name: &str| {
            unnamed += usize::from(name.is_empty());
            if name.is_empty() { (unnamed - 1).to_string() } else { quoted(name) }
        };
        for function in &source.functions {
            lines.push(self.definition(function, &function_name(&function.name)));
        }
        for function in &source.func_declarations {
            lines.push(self.declaration(function, &function_name(&function.name)));
        }
        let name = |name: &Name| bare_name(&as_used(name, unnamed));
        for variable in &source.global_vars {
            lines.push(format!("@{} = {}", name(&variable.name), self.variable(variable)));
        }
        for alias in &source.global_aliases {
            let linking = linking(alias.linkage, alias.visibility);
            let thread_local = thread_local(alias.thread_local_mode);
            let (name, aliasee) = (name(&alias.name), self.constant(&alias.aliasee));
            lines.push(format!("@{name} = {linking} {thread_local} alias i8, {aliasee}"));
        }
        for ifunc in &source.global_ifuncs {
            let linking = linking(ifunc.linkage, ifunc.visibility);
            let (name, resolver) = (name(&ifunc.name), self.constant(&ifunc.resolver_fn));
            lines.push(format!("@{name} = {linking} ifunc void (...), {resolver}"));
        }
        for number in 1..=self.lost_constants {
            lines.push(format!("@{} = external global i8", quoted(&format!("{LOST}{number}"))));
        }
        lines.join("\n")
    }

    fn variable(&mut self, variable: &GlobalVariable) -> String {
        // The type of a declared variable is dropped, so nothing is known of its size.
        let (external, contents) = match &variable.initializer {
            Some(initializer) => (false, self.constant(initializer).to_string()),
            None => (variable.linkage == Linkage::External, "[0 x i8]".to_owned()),
        };
        format!(
            "{} {} {} addrspace({}) {} {contents}{}{}",
            word_if(external, "external"),
            linking(variable.linkage, variable.visibility),
            thread_local(variable.thread_local_mode),
            variable.addr_space,
            if variable.is_constant { "constant" } else { "global" },
            section(", ", variable.section.as_deref()),
            alignment(variable.alignment),
        )
    }

    fn parameters(&mut self, parameters: &[Parameter], variadic: bool) -> String {
        let fixed = parameters.iter().map(|parameter| {
            let attributes = self.parameter_attributes(&parameter.attributes);
            format!("{} {attributes} {}", self.ty(&parameter.ty), local(&parameter.name))
        });
        list(fixed.chain(variadic.then(|| "...".to_owned())))
    }

    fn declaration(&mut self, function: &FunctionDeclaration, name: &str) -> String {
        format!(
            "declare {} {} {} {} @{name}({}) {}",
            linking(function.linkage, function.visibility),
            convention(function.calling_convention),
            self.parameter_attributes(&function.return_attributes),
            self.ty(&function.return_type),
            self.parameters(&function.parameters, function.is_var_arg),
            word_if(RETURN_TWICE.contains(&function.name.as_str()), "returns_twice"),
        )
    }

    fn definition(&mut self, function: &Function, name: &str) -> String {
        let mut body = String::new();
        for block in &function.basic_blocks {
            body += &format!("{}:\n", bare_name(&block.name));
            for instruction in &block.instrs {
                body += &format!("  {}\n", self.instruction(instruction));
            }
            body += &format!("  {}\n", self.terminator(&block.term));
        }
        let personality = function.personality_function.as_ref().map(|f| self.constant(f));
        let collector = function.garbage_collector_name.as_deref().map(quoted);
        format!(
            "define {} {} {} {} @{name}({}) {} {}{} {} {} {{\n{body}}}",
            linking(function.linkage, function.visibility),
            convention(function.calling_convention),
            self.parameter_attributes(&function.return_attributes),
            self.ty(&function.return_type),
            self.parameters(&function.parameters, function.is_var_arg),
            function_attributes(&function.function_attributes),
            // `llvm-ir` does not know this attribute, but every such coroutine calls the intrinsic.
            word_if(body.contains("@\"llvm.coro.id"), "presplitcoroutine"),
            section(" ", function.section.as_deref()),
            collector.map(|name| format!("gc {name}")).unwrap_or_default(),
            personality.map(|routine| format!("personality {routine}")).unwrap_or_default(),
        )
    }
}

fn function_names(source: &llvm_ir::Module) -> impl Iterator<Item = &String> {
    let defined = source.functions.iter().map(|function| &function.name);
    let declared = source.func_declarations.iter().map(|function| &function.name);
    defined.chain(declared)
}

/// `llvm-ir` counts unnamed functions where it numbers a use of a variable, but not its definition.
fn as_used(name: &Name, unnamed_functions: usize) -> Name {
    match name {
        Name::Number(number) => Name::Number(number + unnamed_functions),
        Name::Name(_) => name.clone(),
    }
}

fn linking(linkage: Linkage, visibility: Visibility) -> String {
    let linkage = match linkage {
        Linkage::External | Linkage::DLLImport | Linkage::DLLExport => "",
        Linkage::Private | Linkage::LinkerPrivate => "private",
        Linkage::Internal => "internal",
        Linkage::ExternalWeak => "extern_weak",
        Linkage::AvailableExternally => "available_externally",
        Linkage::LinkOnceAny => "linkonce",
        Linkage::LinkOnceODR | Linkage::LinkOnceODRAutoHide => "linkonce_odr",
        Linkage::WeakAny | Linkage::Ghost | Linkage::LinkerPrivateWeak => "weak",
        Linkage::WeakODR => "weak_odr",
        Linkage::Common => "common",
        Linkage::Appending => "appending",
    };
    match visibility {
        Visibility::Default => linkage.to_owned(),
        Visibility::Hidden => format!("{linkage} hidden"),
        Visibility::Protected => format!("{linkage} protected"),
    }
}

fn thread_local(mode: ThreadLocalMode) -> &'static str {
    word_if(mode != ThreadLocalMode::NotThreadLocal, "thread_local")
}

fn section(separator: &str, name: Option<&str>) -> String {
    name.map(|name| format!("{separator}section {}", quoted(name))).unwrap_or_default()
}

pub(super) fn alignment(bytes: u32) -> String {
    if bytes == 0 { String::new() } else { format!(", align {bytes}") }
}
