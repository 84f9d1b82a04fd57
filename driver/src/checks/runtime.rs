//! The functions that checks call, as IR that needs only the C library.

use std::collections::HashMap;
use std::fmt::Write;

use attributor_ir::{Func, Module};

const PREFIX: &str = "attributor.facts.";

/// A function is running on this thread while its slot holds the present epoch. An exception or a
/// `longjmp` skips the clearing of slots, so it starts a new epoch.
const CODE: &str = r#"
@$epoch = internal thread_local global i32 1
@$slots = internal thread_local global SLOTS zeroinitializer

define internal void @$check(i1 %holds, i32 %function, i32 %line, i32 %claim) {
  br i1 %holds, label %pass, label %fail
fail:
  %format = call BYTE* @$message(i32 0)
  %name = call BYTE* @$message(i32 %function)
  %text = call BYTE* @$message(i32 %claim)
  %printed = call i32 (i32, BYTE*, ...) DPRINTF(i32 2, BYTE* %format, BYTE* %name, i32 %line, BYTE* %text)
  call void ABORT()
  unreachable
pass:
  ret void
}

define internal i1 @$enter(i32 %function) {
  %slot = getelementptr SLOTS, SLOTS* @$slots, i32 0, i32 %function
  %epoch = load i32, WORD* @$epoch
  %old = load i32, WORD* %slot
  store i32 %epoch, WORD* %slot
  %is_outermost = icmp ne i32 %old, %epoch
  ret i1 %is_outermost
}

define internal void @$leave(i32 %function) {
  %slot = getelementptr SLOTS, SLOTS* @$slots, i32 0, i32 %function
  store i32 0, WORD* %slot
  ret void
}

define internal void @$forget() {
  %epoch = load i32, WORD* @$epoch
  %next = add i32 %epoch, 1
  store i32 %next, WORD* @$epoch
  ret void
}
"#;

const PRIMARY: &str = r#"
define internal i1 @$is_primary() {
  %number = call i32 THREAD_NUMBER()
  %is_zero = icmp eq i32 %number, 0
  ret i1 %is_zero
}
"#;

/// The runtime's functions in a module that has [`code`].
pub(super) struct Runtime {
    /// Takes whether a claim holds, and then its function, line and text.
    pub(super) check: Func,
    /// Marks a function as running, and says whether it was not.
    pub(super) enter: Func,
    pub(super) leave: Func,
    /// Marks every function as not running.
    pub(super) forget: Func,
    /// `None` unless the module uses OpenMP.
    pub(super) is_primary: Option<Func>,
}

impl Runtime {
    pub(super) fn find(module: &Module) -> Self {
        let find = |name: &str| module.find_function(&format!("{PREFIX}{name}"));
        let [check, enter, leave, forget] = ["check", "enter", "leave", "forget"]
            .map(|name| find(name).expect("the runtime was added"));
        Self { check, enter, leave, forget, is_primary: find("is_primary") }
    }

    pub(super) fn owns(module: &Module, func: Func) -> bool {
        module.function_name(func).starts_with(PREFIX)
    }
}

fn pointer_to(module: &Module, pointee: &str) -> String {
    if module.dialect().typed_pointers { format!("{pointee}*") } else { "ptr".to_owned() }
}

/// The text to add to `module`, but for [`Messages::definition`].
pub(super) fn code(module: &Module) -> String {
    let uses_openmp = module.functions().any(|func| {
        let name = module.function_name(func);
        module.function(func).is_declaration()
            && (name.starts_with("omp_") || name.starts_with("__kmpc_"))
    });
    let (slots, bytes) = (format!("[{} x i32]", module.function_count()), pointer_to(module, "i8"));
    let mut code = [CODE, if uses_openmp { PRIMARY } else { "" }]
        .concat()
        .replace('$', PREFIX)
        .replace("BYTE*", &bytes)
        .replace("WORD*", &pointer_to(module, "i32"))
        .replace("SLOTS*", &pointer_to(module, &slots))
        .replace("SLOTS", &slots);
    for (word, result, name, parameters) in [
        ("DPRINTF", "i32", "dprintf", &*format!("i32, {bytes}, ...")),
        ("ABORT", "void", "abort", ""),
        ("THREAD_NUMBER", "i32", "omp_get_thread_num", ""),
    ] {
        let mut callee = format!("@{name}");
        match module.find_function(name) {
            _ if !code.contains(word) => continue,
            None => code += &format!("\ndeclare {result} {callee}({parameters})\n"),
            Some(func) if module.dialect().typed_pointers => {
                let declared = module.display_type(module.function(func).signature);
                callee = format!("bitcast ({declared}* {callee} to {result} ({parameters})*)");
            }
            Some(_) => {}
        }
        code = code.replace(word, &callee);
    }
    code
}

/// The strings that a failed check prints, each named by its offset in one array.
pub(super) struct Messages {
    bytes: Vec<u8>,
    offsets: HashMap<String, u32>,
}

impl Default for Messages {
    fn default() -> Self {
        let format = b"attributor: false fact in @%s, line %u: %s\n\0";
        Self { bytes: format.to_vec(), offsets: HashMap::new() }
    }
}

impl Messages {
    pub(super) fn offset(&mut self, message: String) -> u32 {
        *self.offsets.entry(message).or_insert_with_key(|message| {
            let offset = self.bytes.len() as u32;
            self.bytes.extend(message.escape_debug().to_string().bytes().chain([0]));
            offset
        })
    }

    /// The array, and the function that turns an offset into a pointer.
    pub(super) fn definition(&self, module: &Module) -> String {
        let mut escaped = String::new();
        for &byte in &self.bytes {
            match byte {
                b' '..=b'~' if byte != b'"' && byte != b'\\' => escaped.push(byte.into()),
                _ => write!(escaped, "\\{byte:02X}").expect("writing to memory cannot fail"),
            }
        }
        let array = format!("[{} x i8]", self.bytes.len());
        let (bytes, address) = (pointer_to(module, "i8"), pointer_to(module, &array));
        format!(
            "\n@{PREFIX}messages = internal constant {array} c\"{escaped}\"\n\n\
             define internal {bytes} @{PREFIX}message(i32 %offset) {{\n  \
             %text = getelementptr {array}, {address} @{PREFIX}messages, i32 0, i32 %offset\n  \
             ret {bytes} %text\n}}\n"
        )
    }
}
