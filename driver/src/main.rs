//! The `attributor` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    attributor_driver::Driver::new().main()
}
