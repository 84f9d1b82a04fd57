//! What analyses say about a module, in the words that `attributor facts` prints.

use attributor_ir::{Block, Func};

use crate::Position;

/// What is asked about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Subject {
    /// The module as a whole.
    Module,
    /// A function, an argument, a result or an instruction.
    At(Position),
    /// A block.
    Block(Func, Block),
    /// The edge from a block to its successor with this index.
    Edge(Func, Block, usize),
}

/// What is known about one [`Subject`]. Each [pass](crate::Pass::claims) adds its part.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Claims {
    /// Whether it is never reached.
    pub is_dead: bool,
    /// The constant or argument that a value equals.
    pub equals: Option<String>,
    /// The few constants that an integer may be.
    pub set: Option<String>,
    /// The range of an integer.
    pub range: Option<String>,
    /// Whether the range holds only for some choice of an undef.
    pub may_be_undef: bool,
    /// The IR attributes that hold, as LLVM spells them.
    pub attributes: Vec<String>,
    /// The indices of the arguments that key a function's call-site contexts.
    pub pathway: Vec<u32>,
    /// Which threads of a team run a block, unless any may: `primary` or `one`.
    pub threads: Option<&'static str>,
    /// Anything else, for people.
    pub notes: Vec<String>,
}
