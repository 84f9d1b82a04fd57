//! Facts about values that IR attributes can state, such as `nonnull` and `align`.
//!
//! A [`ValueProperty`] says what is known about one value by itself, and what a use of it implies.
//! [`Property`] carries that through arguments, results, phis, selects and callbacks, and
//! [`AnnotateProperty`](crate::passes::AnnotateProperty) writes it.

mod align;
mod dereferenceable;
mod float_classes;
mod flow;
mod implied;
mod must_execute;
mod no_undef;
mod non_null;
mod offset;
mod property;
mod roots;
mod solve;
mod value_at;

pub use align::Align;
pub use dereferenceable::Dereferenceable;
pub use float_classes::FloatClasses;
pub(crate) use float_classes::FloatTest;
pub use must_execute::{CertainUse, UseKind};
pub use no_undef::NoUndef;
pub(crate) use no_undef::may_poison;
pub use non_null::NonNull;
pub(crate) use non_null::NullTest;
pub use offset::Offset;
pub use property::{Boundary, ValueProperty};
pub use solve::Property;
pub use value_at::ValueAt;
