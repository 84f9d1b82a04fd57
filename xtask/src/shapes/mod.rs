//! Modules that grow in one direction, each with a result that a complete analysis finds.

mod bodies;
mod calls;
mod hidden_state;
mod regions;
mod text;

use std::fmt;
use std::io::{Result, Write};

use clap::ValueEnum;

use crate::ir_text::{count_calls, definitions};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(crate) enum Shape {
    /// 42 goes down N internal calls and back up: @entry returns 42
    Chain,
    /// Each link of the chain also has a side effect and adds 1: @entry returns 42 + N
    Chainext,
    /// One setter, then N diamonds with a getter each: every getter is 4
    Diamonds,
    /// N mutually recursive functions pass 42 around: @entry returns 42
    Scc,
    /// An N-way switch feeds a phi of N equal values: @entry returns 42
    Switch,
    /// N dependent adds start from a constant argument: @entry returns 42 + N
    Defuse,
    /// N calls pass 42 to one function: every call returns 43
    Callsites,
    /// N nested loops carry 42, with a getter in the innermost: it is 4, and @entry returns 42
    Loops,
    /// N keys of one getter are each read twice: at most N calls are left
    Keyed,
    /// N calls pass N different constants to one function: every result is below 8
    Contexts,
    /// A loop round an N-way switch, with a getter in each case: one call is left
    Dispatch,
    /// A loop with N tests in a row, each round a getter and a `continue`: one call is left
    Continues,
    /// One call passes N pointers to a function that stores through each: all are `writeonly`
    Arguments,
    /// A region reads N captured variables: each pointer has attributes, or is gone
    Captured,
    /// A function of N integers calls itself with them rotated by one: @entry never returns
    Rotate,
    /// N nested loops keep their counters in allocas: @entry touches no memory
    Nest,
    /// N functions each step one internal global from i to i + 1: they are sure to return
    States,
    /// N regions in a row, each with two captures and a static loop: they share one fork
    Regions,
    /// One region has N static loops, each with a barrier: at most half of the barriers are left
    Barriers,
    /// One function has N allocations, and regions copy between half of them: some move to the
    /// stack, and the arrays of each region get alias scopes
    Allocations,
    /// N guards save, set and restore the rounding mode through inline helpers, some in loops:
    /// at least a quarter of the calls that set it are gone
    Guards,
}

/// The sizes at which a shape is measured, and what is expected.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// The smaller N. The larger is ten times that.
    pub(crate) small: usize,
    /// How many times the CPU time of the smaller module the larger may take.
    pub(crate) limit: u32,
}

impl fmt::Display for Shape {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.to_possible_value().expect("no shape is hidden").get_name())
    }
}

impl Shape {
    /// Writes the module of size `n`, which is at least 1.
    pub(crate) fn write(self, n: usize, out: &mut dyn Write) -> Result<()> {
        match self {
            Self::Chain => calls::chain(n, "", "%x", out),
            Self::Chainext => {
                calls::chain(n, "  call void @sink(i32 %x)\n  %y = add i32 %x, 1\n", "%y", out)
            }
            Self::Diamonds => hidden_state::diamonds(n, out),
            Self::Scc => calls::scc(n, out),
            Self::Switch => bodies::switch(n, out),
            Self::Defuse => bodies::defuse(n, out),
            Self::Callsites => calls::call_sites(n, out),
            Self::Loops => hidden_state::loops(n, out),
            Self::Keyed => hidden_state::keyed(n, out),
            Self::Contexts => calls::contexts(n, out),
            Self::Dispatch => hidden_state::dispatch(n, out),
            Self::Continues => hidden_state::continues(n, out),
            Self::Arguments => calls::arguments(n, out),
            Self::Captured => regions::captured(n, out),
            Self::Rotate => calls::rotate(n, out),
            Self::Nest => bodies::nest(n, out),
            Self::States => calls::states(n, out),
            Self::Regions => regions::regions(n, out),
            Self::Barriers => regions::barriers(n, out),
            Self::Allocations => regions::allocations(n, out),
            Self::Guards => hidden_state::guards(n, out),
        }?;
        // LLVM's openmp-opt skips a module without this flag, which would make comparisons unfair.
        writeln!(out, "!llvm.module.flags = !{{!0}}\n!0 = !{{i32 7, !\"openmp\", i32 51}}")
    }

    /// The optimizer's flags for this shape. Only an opt-in folds a set thread count, or lets the
    /// first getter move.
    pub(crate) fn flags(self) -> &'static [&'static str] {
        match self {
            Self::Diamonds | Self::Loops | Self::Dispatch | Self::Continues => {
                &["--icv-semantics=runtime"]
            }
            Self::Guards => &["--model", "fenv"],
            _ => &[],
        }
    }

    /// How its growth is measured.
    pub(crate) fn scale(self) -> Scale {
        use Shape::*;
        match self {
            Chain | Chainext | Diamonds | Scc | Switch | Defuse | Callsites | Loops | Keyed
            | Contexts => Scale { small: 10_000, limit: 15 },
            Dispatch | Continues | Arguments | Captured | Rotate | Nest | States | Allocations
            | Guards => Scale { small: 2_000, limit: 20 },
            Regions | Barriers => Scale { small: 1_000, limit: 20 },
        }
    }

    /// Whether `ir`, the optimized module of size `n`, shows the shape's result.
    pub(crate) fn result_is_found(self, n: usize, ir: &str) -> bool {
        let stores = |value: &str| ir.matches(&format!("store volatile {value},")).count();
        match self {
            Self::Chain | Self::Scc | Self::Switch => entry_returns(ir, 42),
            Self::Chainext | Self::Defuse => entry_returns(ir, 42 + n),
            Self::Diamonds => stores("i32 4") == n,
            Self::Callsites => stores("i32 43") == n,
            Self::Loops => stores("i32 4") == 1 && entry_returns(ir, 42),
            Self::Keyed => count_calls(ir, "omp_get_team_size") <= n,
            Self::Contexts => stores("i1 true") == n,
            Self::Dispatch | Self::Continues => count_calls(ir, "omp_get_max_threads") == 1,
            Self::Arguments => header(ir, "entry").matches("writeonly").count() == n,
            Self::Captured => !header(ir, "region").contains("ptr %a"),
            Self::Rotate => entry_has(ir, "unreachable"),
            Self::Nest => ir.contains("readnone") || ir.contains("memory(none)"),
            Self::States => ir.contains("willreturn"),
            Self::Regions => count_calls(ir, "__kmpc_fork_call") == 1,
            Self::Barriers => count_calls(ir, "__kmpc_barrier") <= n / 2,
            Self::Allocations => {
                count_calls(ir, "malloc") < n && ir.matches("!alias.scope").count() >= n / 2
            }
            Self::Guards => {
                let setters = ["enter", "leave", "fesetround"].map(|name| count_calls(ir, name));
                setters.iter().sum::<usize>() <= n + n / 2 + 2
            }
        }
    }
}

fn entry_returns(ir: &str, value: usize) -> bool {
    entry_has(ir, &format!("ret i32 {value}"))
}

fn entry_has(ir: &str, instruction: &str) -> bool {
    let entry = definitions(ir).find(|function| function.name == "entry");
    entry.is_some_and(|entry| entry.instructions().any(|line| line == instruction))
}

/// The line that starts the definition of `name`; empty if there is none.
fn header<'a>(ir: &'a str, name: &str) -> &'a str {
    definitions(ir).find(|function| function.name == name).map_or("", |it| it.header)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_shape_starts_with_its_result() {
        for &shape in Shape::value_variants() {
            let mut ir = Vec::new();
            shape.write(3, &mut ir).unwrap();
            assert!(!shape.result_is_found(3, str::from_utf8(&ir).unwrap()), "{shape}");
        }
    }

    #[test]
    fn only_the_right_constant_counts() {
        let ir = "define i32 @entry() {\n  ret i32 45\n}\n";
        assert!(Shape::Defuse.result_is_found(3, ir));
        assert!(!Shape::Defuse.result_is_found(4, ir));
    }
}
