//! Why the editor left a module as it was.

/// Why an edit of a module was not made. It prints as a clause for a remark.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Refusal {
    /// A type or constant is malformed, or does not fit its place.
    #[error("a type is malformed or does not fit")]
    BadType,
    /// The name belongs to something else, or cannot name a global.
    #[error("the name is taken")]
    NameClash,
}
