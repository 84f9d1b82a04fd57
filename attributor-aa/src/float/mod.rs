//! Floating-point numbers: the values of constants, exact arithmetic on them, and the classes that an
//! operation can give.

pub(crate) mod classes;
mod number;
#[cfg(test)]
mod tests;

pub(crate) use number::{Number, class_of_literal};
