//! The unit of rewriting.

use crate::{Claims, Edits, Facts, Subject};

/// When a pass runs. [`Schedule`](crate::Schedule) has the whole order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Stage {
    /// Once, before the rounds. Its edits are made before the next pass runs.
    Prepare,
    /// In every round. All these passes read the same facts, and their edits are made together.
    Simplify,
    /// After the `Simplify` passes of a round that is not [repeated](Edits::repeat_round), on the
    /// same facts.
    Annotate,
    /// Once, after the rounds. Its edits are made before the next pass runs.
    Finish,
}

/// The [setting](crate::Settings) that says whether this is the only run on a module. Inside a
/// compiler there can be a second, where C++'s layers of inline functions are gone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Turn {
    /// No other run follows.
    #[default]
    Only,
    /// The first of two. A pass that runs in both leaves its missed remarks to the second.
    BeforeInlining,
    /// The second, after LLVM's inliner and before its vectorizer. Only the passes about regions run.
    AfterInlining,
}

/// One kind of rewrite, or of remark. A pass reads facts and asks for edits; it changes nothing itself.
///
/// ```
/// use attributor_core::{Edits, Facts, Journal, Pass, Position, Schedule, Settings, Topic};
/// use attributor_ir::{BinaryOp, Module, Opcode, Printing, Value};
///
/// /// Replaces `x & x` by `x`.
/// struct Idempotent;
///
/// impl Pass for Idempotent {
///     fn name(&self) -> &'static str {
///         "idempotent"
///     }
///
///     fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>) {
///         const FOLDED: Topic = Topic::new("idempotent", "ands-folded");
///         for (func, body) in facts.module().bodies() {
///             for inst in body.insts() {
///                 let (at, why) = (Position::Floating(func, inst), || "x & x is x".to_owned());
///                 if body.inst(inst).opcode == Opcode::Binary(BinaryOp::And)
///                     && let &[left, right] = body.operands(inst)
///                     && left == right
///                     && let Some(mut rewrite) = edits.rewrite(FOLDED, at, why)
///                 {
///                     rewrite.body(func).replace(Value::Inst(inst), left.into());
///                     rewrite.body(func).delete(inst);
///                 }
///             }
///         }
///     }
/// }
///
/// let mut module = Module::parse("define i8 @f(i8 %x) { %y = and i8 %x, %x  ret i8 %y }")?;
/// let mut schedule = Schedule::default();
/// schedule.add(Idempotent);
/// schedule.run(&mut module, &Settings::default(), &mut Journal::default());
/// assert!(String::from_utf8_lossy(&module.to_bytes(Printing::Lossless)).contains("ret i8 %x"));
/// # Ok::<(), attributor_ir::ParseError>(())
/// ```
pub trait Pass: Send + Sync {
    /// What traces and `--time-phases` call it.
    fn name(&self) -> &'static str;

    /// Reads `facts`, and asks `edits` for its rewrites.
    fn run(&self, facts: &Facts<'_>, edits: &mut Edits<'_>);

    /// The names by which `--passes` selects it: by default, its own. A pass without any runs
    /// whenever some pass does.
    fn groups(&self) -> Vec<&'static str> {
        vec![self.name()]
    }

    /// When it runs.
    fn stage(&self) -> Stage {
        Stage::Simplify
    }

    /// Adds what its analyses know about `subject`, for `attributor facts`.
    fn claims(&self, facts: &Facts<'_>, subject: Subject, claims: &mut Claims) {
        let _ = (facts, subject, claims);
    }
}
