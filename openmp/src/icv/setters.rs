//! What each setter stores. Where libomp and libgomp disagree, the value is unknown.

use attributor_core::{Term, Write};
use attributor_ir::BinaryOp::{And, Or};
use attributor_ir::IntPredicate::{Eq, Ne, Sge, Sgt, Sle, Slt, Ule};
use attributor_ir::Module;

use super::IcvSemantics;
use super::runtime::Passing;
use super::start_up::Stage;
use super::table::Icv;

/// `omp_sched_auto`, the last of the standard kinds.
const AUTO: i128 = 4;
const STATIC: i128 = 1;
/// Clears the bit `omp_sched_monotonic`.
const WITHOUT_MODIFIER: i128 = i32::MAX as i128;
/// libgomp keeps max-active-levels in a byte.
const MOST_ACTIVE_LEVELS: i128 = 255;
/// libomp may cap the settings for teams at what the system allows, which is at least this.
const MOST_TEAMS: i128 = 1 << 10;
/// `omp_default_mem_alloc`
const DEFAULT_ALLOCATOR: i128 = 1;

/// What the setter in the row of `icv` does to it.
pub(super) fn write(
    icv: Icv,
    passing: Passing,
    semantics: IcvSemantics,
    module: &Module,
) -> Option<Write> {
    let mut write = usual_write(icv, passing, semantics)?;
    // On Apple's systems libomp ignores the default device.
    let is_ignored = icv == Icv::DefaultDevice && module.triple().contains("-apple-");
    if is_ignored && semantics != IcvSemantics::Spec {
        write.value = Term::Unknown;
    }
    if semantics != IcvSemantics::Strict {
        return Some(write);
    }
    if module.is_for_gpu() {
        // A device's runtime ignores or clamps most settings.
        write.value = Term::Unknown;
    } else if matches!(icv, Icv::NThreads | Icv::MaxActiveLevels) {
        write.value = Stage::Middle.is_reached().select(write.value, Term::Unknown);
    }
    // In libomp even a setter that nothing reads resizes the pool of threads, or saves the other ICVs.
    Some(write.removable_if(0))
}

/// What the setter does on the host, once the runtime has started.
fn usual_write(icv: Icv, passing: Passing, semantics: IcvSemantics) -> Option<Write> {
    let argument = |index: u32| match passing {
        Passing::ByValue => Term::Argument(index),
        Passing::ByReference => Term::Pointee(index),
    };
    let n = || argument(0);
    if semantics == IcvSemantics::Spec
        && !matches!(icv, Icv::Dyn | Icv::ScheduleKind | Icv::ScheduleChunk)
    {
        return Some(Write::new(n()));
    }
    // What a getter gave can be put back, whichever runtime gave it.
    let unless_saved = |value: Term| match passing {
        Passing::ByValue => Term::IsSaved(0).select(n(), value),
        Passing::ByReference => value,
    };
    // A call with an invalid argument stays, because libomp prints a warning for it.
    Some(match icv {
        // An administrator's cap on threads shows in nthreads.
        Icv::NThreads if semantics == IcvSemantics::Strict => {
            Write::new(n().compare(Sle, 1).select(1, Term::Unknown))
        }
        Icv::NThreads => Write::new(n().at_least(1)),
        Icv::Dyn => Write::new(n().compare(Ule, 1).select(n(), 1)),
        Icv::MaxActiveLevels => {
            let valid = n().compare(Sle, MOST_ACTIVE_LEVELS).select(n(), Term::Unknown);
            Write::new(unless_saved(n().compare(Slt, 0).select(Term::Current, valid)))
                .removable_if(n().compare(Sge, 0))
        }
        Icv::DefaultDevice => {
            Write::new(unless_saved(n().compare(Sge, 0).select(n(), Term::Unknown)))
        }
        Icv::NTeams | Icv::TeamsThreadLimit => {
            let invalid = n().compare(Slt, 0).select(Term::Current, Term::Unknown);
            let valid = n().compare(Sle, MOST_TEAMS).select(n(), Term::Unknown);
            Write::new(n().compare(Sgt, 0).select(valid, invalid)).removable_if(n().compare(Sgt, 0))
        }
        Icv::DefAllocator => {
            Write::new(unless_saved(n().compare(Eq, 0).select(DEFAULT_ALLOCATOR, n())))
        }
        Icv::ScheduleKind | Icv::ScheduleChunk => {
            let kind = || n().binary(And, WITHOUT_MODIFIER);
            let chunk = || argument(1);
            let is_valid = || kind().is_between(STATIC, AUTO);
            let value = if icv == Icv::ScheduleKind {
                is_valid().select(n(), Term::Unknown)
            } else {
                let stored = chunk().compare(Sge, 1).select(chunk(), kind().compare(Ne, STATIC));
                kind()
                    .compare(Slt, STATIC)
                    .binary(Or, kind().compare(Sge, AUTO))
                    .select(Term::Unknown, stored)
            };
            Write::new(value).removable_if(is_valid())
        }
        _ => return None,
    })
}

/// What `omp_set_nested` does to max-active-levels. The call stays, because libomp prints a notice.
pub(super) fn set_nested() -> Write {
    let turns_off = Term::Argument(0).compare(Eq, 0).binary(And, Term::Current.compare(Sge, 1));
    Write::new(turns_off.select(1, Term::Unknown)).removable_if(0)
}
