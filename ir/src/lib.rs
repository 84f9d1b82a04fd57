//! A lossless reader, writer and editor for textual LLVM IR, with no need for LLVM.
//!
//! This folds `x * 1` to `x`:
//!
//! ```
//! use attributor_ir::{BinaryOp, Module, Opcode, Patch, Printing, Value};
//!
//! let text = "\
//! ; What is not edited is copied, this comment included.
//! define i32 @f(i32 %x) {
//!   %same = mul i32 %x, 1
//!   ret i32 %same
//! }
//! ";
//! let mut module = Module::parse(text.as_bytes().to_vec())?;
//!
//! let mut patches = Vec::new();
//! for (func, body) in module.bodies() {
//!     let mut patch = Patch::new(func);
//!     for inst in body.insts() {
//!         if body.inst(inst).opcode == Opcode::Binary(BinaryOp::Mul)
//!             && let &[left, Value::Const(right)] = body.operands(inst)
//!             && module.integer(right) == Some(1)
//!         {
//!             patch.replace(Value::Inst(inst), left.into());
//!             patch.remove_dead_code();
//!         }
//!     }
//!     patches.push(patch);
//! }
//! module.apply_all(patches);
//!
//! let expected = "\
//! ; What is not edited is copied, this comment included.
//! define i32 @f(i32 %x) {
//!   ret i32 %x
//! }
//! ";
//! assert_eq!(module.to_bytes(Printing::Lossless), expected.as_bytes());
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```
//!
//! # The model
//!
//! A [`Module`] is flat tables indexed by 32-bit ids. [`Type`], [`Const`], [`Attrs`] and [`Symbol`]
//! are interned in its [`Context`], so equal ids mean equal things. A [`Global`] is anything named
//! with `@`, and a [`Func`] is a function. These ids last as long as the module. [`Block`] and
//! [`Inst`] index one [`Body`], and last until an edit of that body.
//!
//! # Reading and writing
//!
//! [`Module::parse`] reads what LLVM 14 to 22 print. A function with syntax that it does not know
//! is *opaque*: it is copied as it is, and anything may be done with the globals that it names.
//! [`Module::write`] copies every byte that no edit touched, and spells the rest in the input's
//! [`Dialect`].
//!
//! # Graphs
//!
//! [`Cfg`], [`Dominators`] and [`Loops`] describe one body. [`CallGraph`] describes the module, and
//! includes the calls that brokers such as `pthread_create` make; see [`Callback`]. None of them
//! follows later edits.
//!
//! # Editing
//!
//! | To | Use |
//! |---|---|
//! | change a body | [`Patch`], then [`Module::apply`] or [`Module::apply_all`] |
//! | add instructions and blocks | [`Patch::before`], [`Patch::split`], [`Patch::new_block`], [`Builder`] |
//! | make types and constants | [`Module::add_type`], [`Module::parse_type`], [`Module::add_constant`] |
//! | add globals | [`Module::declare`], [`Module::define`], [`Module::add_variable`] |
//! | do those while the module is borrowed | [`Patch::ty`], [`Patch::constant`], [`Patch::declare`], [`Patch::variable`] |
//! | change attributes of a function or call | [`Module::annotate`], [`Module::remove_attributes`] |
//! | drop, retype or expand parameters | [`SignatureChange`], then [`Module::change_signatures`] |
//! | inline | [`Module::check_inline`], [`Module::inline_calls`] |
//! | outline | [`Module::can_outline_from`], [`Module::outline`] |
//! | make an exact version of a function | [`Module::private_copy`], [`Module::shallow_wrap`] |
//! | delete functions | [`Module::delete_dead_functions`] |
//!
//! A [`Patch`], a [`SignatureChange`] and an [`IrAttribute`] are plain data, so passes can make
//! them on many threads while they share the module. An edit that would break a rule of the IR is
//! not made; see [`Applied`] and [`Refusal`]. Debug information follows each edit.
//!
//! This gives a remainder a fast path for the divisor 4:
//!
//! ```
//! use attributor_ir::{IntPredicate, Module, Operand, Patch, Type, Value};
//!
//! let mut module = Module::parse("define i32 @f(i32 %k, i32 %n) { %r = urem i32 %k, %n ret i32 %r }")?;
//! let (func, body) = module.bodies().next().unwrap();
//! let remainder = body.insts().next().unwrap();
//! let (k, n, four) = (Value::Arg(0).into(), Value::Arg(1).into(), Operand::Int(Type::I32, 4));
//!
//! let mut patch = Patch::new(func);
//! let split = patch.split(remainder);
//! let (fast, slow) = (patch.new_block(split.head), patch.new_block(split.head));
//! let mut code = patch.in_block(split.head);
//! let is_four = code.icmp(IntPredicate::Eq, n, four);
//! code.branch(is_four, fast, slow, Some([2000, 1]));
//!
//! // A new block without a terminator jumps to the tail of its split.
//! let result = patch.phi(split.tail, Type::I32);
//! for (block, divisor) in [(fast, four), (slow, n)] {
//!     let copy = patch.in_block(block).copy(remainder, &[k, divisor]);
//!     patch.add_incoming(result, block, copy);
//! }
//! patch.replace(Value::Inst(remainder), result);
//! patch.delete(remainder);
//!
//! assert!(module.apply(patch).changed);
//! assert_eq!(module.function(func).body().unwrap().block_count(), 4);
//! # Ok::<(), attributor_ir::ParseError>(())
//! ```

mod edit;
mod graph;
#[cfg(feature = "llvm-ir")]
mod import;
mod layout;
mod lex;
mod metadata;
mod model;
mod read;
mod semantics;
mod write;

pub use edit::*;
pub use graph::*;
#[cfg(feature = "llvm-ir")]
pub use import::{ImportError, Imported};
pub use metadata::{MetadataItem, SourceLocation};
pub use model::*;
pub use read::{MAX_NESTING, ParseError};
pub use semantics::{IntegerIntrinsic, Intrinsic, IntrinsicFlags, IntrinsicKind};
pub use write::{Annotator, Printing};
