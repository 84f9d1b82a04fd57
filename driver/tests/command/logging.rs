//! The variable `ATTRIBUTOR_LOG`.

use crate::{Folder, Ran};

fn run_with_log(filter: &str) -> Ran {
    let folder = Folder::new();
    let ran: Ran = folder.command("in.ll").env("ATTRIBUTOR_LOG", filter).output().unwrap().into();
    assert_eq!(ran.stdout, folder.run("in.ll").quietly().stdout, "logging changed the output");
    ran.exits(0)
}

#[test]
fn a_level_selects_how_much_is_logged() {
    let brief = run_with_log("info").says("pass{name=\"fold-values\"}");
    assert!(!brief.stderr.contains("DEBUG"), "{brief:#?}");
    run_with_log("debug").says("deduce{analysis=").says("rewrite topic=");
}

#[test]
fn a_target_selects_whose_events_are_logged() {
    let ran = run_with_log("attributor_core::journal=debug").says("rewrite topic=");
    assert!(ran.stderr.lines().all(|line| line.contains("attributor_core::journal")), "{ran:#?}");
}

#[test]
fn an_empty_filter_logs_nothing_and_a_bad_one_is_a_warning() {
    run_with_log("").quietly();
    run_with_log("attributor_core=loud").says("warning: ATTRIBUTOR_LOG is ignored");
}
