//! What a declaration does to a state whose plugin does not know it.

use attributor_aa::internals::LibraryKind;
use attributor_core::{Callee, Properties, Scope, Touch};
use attributor_ir::{IntrinsicFlags, IntrinsicKind};

/// What is known about a declaration without its state's own plugin.
#[derive(Clone, Copy)]
pub(super) enum CalleeClass {
    /// An intrinsic that only computes on integers, marks something, or moves bytes.
    Inert,
    Intrinsic,
    Library(LibraryKind),
    /// Some plugin says that it keeps to its own runtime.
    SelfContained,
    /// After it, another thread may be running the caller.
    Suspension,
    Unknown,
}

impl CalleeClass {
    pub(super) fn of(callee: &Callee<'_>, is_self_contained: bool) -> Self {
        let Some(intrinsic) = callee.module().intrinsic(callee.func()) else {
            let library = LibraryKind::of(callee.module(), callee.func()).map(Self::Library);
            return library.unwrap_or(if is_self_contained {
                Self::SelfContained
            } else {
                Self::Unknown
            });
        };
        if intrinsic.kind == IntrinsicKind::Coroutine {
            Self::Suspension
        } else if intrinsic.has(IntrinsicFlags::STATELESS) {
            Self::Inert
        } else if intrinsic.has(IntrinsicFlags::RUNS_CODE) {
            Self::Unknown
        } else {
            Self::Intrinsic
        }
    }

    /// What a call does to `state`.
    pub(super) fn touch(self, state: &Properties) -> Touch {
        let is_shared = state.scope == Scope::Process;
        match self {
            Self::Inert => Touch::No,
            Self::Suspension => Touch::ReadsAndWrites,
            Self::Library(LibraryKind::Computing) => state.library_calls,
            Self::Library(_) if state.distrusts_library_hooks => Touch::Unknown,
            Self::Library(LibraryKind::Solitary) => state.library_calls,
            // These may wait for another thread. Their attributes can still exempt them.
            Self::Library(_) | Self::SelfContained if is_shared => Touch::Unknown,
            Self::Library(_) => state.library_calls,
            Self::Intrinsic => state.intrinsics,
            Self::SelfContained => Touch::No,
            Self::Unknown => Touch::Unknown,
        }
    }
}
