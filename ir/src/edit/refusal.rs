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
    /// A function that would change is not [editable](crate::Module::is_editable).
    #[error("a function is optnone, naked or not understood")]
    NotEditable,
    /// Not every call of the function is known.
    #[error("it may have callers that are not known")]
    UnknownCallers,
    /// There is no body, the call is not direct, or the linker may choose another body.
    #[error("the body that the call runs is not known")]
    UnknownBody,
    /// A `musttail` call ties two frames and their signatures together.
    #[error("a musttail call depends on it")]
    MustTail,
    /// Arguments are variadic, in operand bundles, or passed in a way that plain code cannot
    /// repeat.
    #[error("its arguments are passed in a special way")]
    SpecialAbi,
    /// A broker supplies the parameter, uses the result, or could not forward the new arguments.
    #[error("a broker depends on its signature")]
    Broker,
    /// An earlier change in the same list concerns the same function or call.
    #[error("another change concerns the same call")]
    Conflict,
    /// The call is marked `noinline`, or is a function's call of itself.
    #[error("the call is noinline or recursive")]
    NoInline,
    /// The callee's body would not work in another function, or in a second copy.
    #[error("the callee needs a frame of its own")]
    NeedsFrame,
    /// The functions differ in target features, sanitizers, personality or the like.
    #[error("the two functions are compiled in different modes")]
    OtherMode,
}
