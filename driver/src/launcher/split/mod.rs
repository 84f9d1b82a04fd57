//! The route without a plugin: each compilation runs as front end, optimizer and back end.
//!
//! `plan` decides whether the jobs can be split, and `build` runs them while holding back what they
//! print, so that after a failure the user's command can run as if nothing had happened.

mod build;
mod halves;
mod obstacles;
mod plan;
mod warnings;

use super::listing::Listing;
use super::{Failure, Launch};
use crate::remark_files::RemarkFiles;
use crate::scratch::Scratch;
use crate::{in_build, output};
use build::{Build, Printed};
use plan::Plan;

pub(super) fn run(
    launch: &Launch<'_>,
    listing: &Listing,
    scratch: &Scratch,
    remarks: &mut RemarkFiles,
) -> Result<(), Failure> {
    let printed = build(launch, listing, scratch, remarks)?;
    launch.session.console.raw(printed.stderr);
    output::write(None, |out| out.write_all(&printed.stdout)).map_err(Failure::Fatal)
}

/// Like [`run`], but leaves it to the caller to show what the jobs have printed.
pub(super) fn build(
    launch: &Launch<'_>,
    listing: &Listing,
    scratch: &Scratch,
    remarks: &mut RemarkFiles,
) -> Result<Printed, Failure> {
    let console = launch.session.console;
    let plan = Plan::new(listing, &launch.flags).map_err(Failure::Obstacle)?;
    let printed = Build::new(launch, &plan, scratch, remarks).run()?;
    for (source, reason) in &plan.unoptimized {
        in_build::tell_of_pass_through(console, launch.options.strict, source, reason);
        remarks.passed_through(&launch.subject(source), reason).map_err(Failure::Fatal)?;
    }
    Ok(printed)
}
