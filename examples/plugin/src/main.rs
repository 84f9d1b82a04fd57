//! The `attributor` command, taught about a logging library that keeps a verbosity level.

use std::process::ExitCode;

use attributor_core::{Callee, HiddenState, Read, Term, Touch, Write};
use attributor_driver::Driver;

struct Verbosity;

impl HiddenState for Verbosity {
    /// Writing a message depends on the level and leaves it alone. Other calls may do anything.
    fn touches(&self, callee: &Callee<'_>) -> Touch {
        if callee.is("log_write", "void (i32, ptr)") { Touch::Reads } else { Touch::Unknown }
    }

    /// The library clamps the level to the range from 0 to 5.
    fn sets(&self, callee: &Callee<'_>) -> Option<Write> {
        let clamped = Term::Argument(0).at_least(0).at_most(5);
        callee.is("log_set_level", "void (i32)").then(|| Write::new(clamped))
    }

    fn returns(&self, callee: &Callee<'_>) -> Option<Read> {
        callee.is("log_level", "i32 ()").then(Read::default)
    }
}

fn main() -> ExitCode {
    Driver::new().with_plugin(Verbosity).main()
}
