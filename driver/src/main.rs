//! The `attributor` command.

use std::process::ExitCode;

// An analysis makes many small tables, and the system's allocator would take a fifth of its time.
// This one also asks for huge pages, which save another tenth and cost about 15 MB.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    attributor_driver::Driver::new().main()
}
