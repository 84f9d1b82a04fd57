//! The places in a module that a state can describe.

use attributor_ir::{Func, Global, Inst};

/// A place in a module.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Position {
    /// A function as a whole.
    Function(Func),
    /// What a function returns.
    Returned(Func),
    /// An argument, as the function sees it.
    Argument(Func, u32),
    /// A call in a function.
    CallSite(Func, Inst),
    /// The result of a call.
    CallSiteResult(Func, Inst),
    /// An argument, as a call passes it.
    CallSiteArgument(Func, Inst, u32),
    /// The result of any instruction.
    Floating(Func, Inst),
    /// The contents of a global variable.
    Global(Global),
    /// A function as a whole, for only some of its calls.
    FunctionInContext(Func, CallContext),
}

impl Position {
    /// The function that the position is in.
    pub fn function(self) -> Option<Func> {
        match self {
            Self::Function(func)
            | Self::Returned(func)
            | Self::Argument(func, _)
            | Self::CallSite(func, _)
            | Self::CallSiteResult(func, _)
            | Self::CallSiteArgument(func, _, _)
            | Self::Floating(func, _)
            | Self::FunctionInContext(func, _) => Some(func),
            Self::Global(_) => None,
        }
    }

    /// The instruction that the position is at.
    pub fn inst(self) -> Option<Inst> {
        match self {
            Self::CallSite(_, inst)
            | Self::CallSiteResult(_, inst)
            | Self::CallSiteArgument(_, inst, _)
            | Self::Floating(_, inst) => Some(inst),
            Self::Function(_)
            | Self::Returned(_)
            | Self::Argument(..)
            | Self::Global(_)
            | Self::FunctionInContext(..) => None,
        }
    }
}

/// Names a class of calls. The attribute that uses contexts numbers them.
///
/// A fact from a context may rewrite those calls, and never the body that all calls share.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct CallContext(pub u32);
