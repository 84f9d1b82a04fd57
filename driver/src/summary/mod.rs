//! `attributor report`: the remark files of a whole build, summed up.

use crate::cli::Report;
use crate::error::{Error, Result};

pub(crate) fn run(_: &Report) -> Result<()> {
    Err(Error::Usage("`attributor report` cannot read remark files yet".to_owned()))
}
