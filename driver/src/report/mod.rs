//! What a run tells the user besides the IR.

pub(crate) mod diff;
pub(crate) mod figures;
pub(crate) mod names;
pub(crate) mod remarks;
pub(crate) mod selection;
pub(crate) mod warnings;
pub(crate) mod yaml;
