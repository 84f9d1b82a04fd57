//! Facts about values that IR attributes can state, such as `nonnull` and `align`.
//!
//! A [`ValueProperty`] says what is known about one value by itself, and what a use of it implies.
//! [`Property`] carries that through arguments, results, phis, selects and callbacks, and
//! [`AnnotateProperty`](crate::passes::AnnotateProperty) writes it.
//!
//! `solve` reads each body once for all built-in properties. `uses` lists its accesses and calls, from
//! which `must_execute` and `implied` draw what they imply. `flow` says what reaches one operand,
//! `gather` turns that into `equations`, and `states` answers questions about their solution.

mod align;
mod certain_use;
mod dereferenceable;
mod equations;
mod float_classes;
mod flow;
mod gather;
mod implied;
mod inflow;
mod must_execute;
mod no_undef;
mod non_null;
mod offset;
mod property;
mod roots;
mod solve;
mod states;
mod uses;
mod value_at;

pub use align::Align;
pub use certain_use::{CertainUse, UseKind};
pub use dereferenceable::Dereferenceable;
pub use float_classes::FloatClasses;
pub(crate) use float_classes::FloatTest;
pub use no_undef::NoUndef;
pub(crate) use no_undef::may_poison;
pub use non_null::NonNull;
pub(crate) use non_null::NullTest;
pub use offset::Offset;
pub use property::{Boundary, ValueProperty};
pub use states::Property;
pub use value_at::ValueAt;
