//! The libraries' spans and events, on standard error.

use std::{env, io};

use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::console::Console;

const LOG_VARIABLE: &str = "ATTRIBUTOR_LOG";

/// Prints what [`LOG_VARIABLE`] selects. Without it there is no subscriber, and so nothing is formatted.
pub(crate) fn start(console: Console) {
    let Some(filter) = env::var_os(LOG_VARIABLE).filter(|filter| !filter.is_empty()) else {
        return;
    };
    let targets: Targets = match filter.to_string_lossy().parse() {
        Ok(targets) => targets,
        // A slip in a debugging aid must not stop a build.
        Err(error) => return console.warning(&format!("{LOG_VARIABLE} is ignored: {error}")),
    };
    // Without times, the logs of two runs can be compared.
    let printer = tracing_subscriber::fmt::layer()
        .without_time()
        .with_span_events(FmtSpan::NEW)
        .log_internal_errors(false)
        .with_writer(io::stderr);
    // This fails if the program around the driver has a subscriber already, which then serves.
    tracing_subscriber::registry().with(printer).with(targets).try_init().ok();
}
