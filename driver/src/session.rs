//! What all the modules of one command share: its options, its pipeline and its console.

use std::path::PathBuf;
use std::rc::Rc;

use attributor_openmp::model::Model;

use crate::cli::Settings;
use crate::console::Console;
use crate::error::{Error, Result};
use crate::{Pipeline, models};

pub(crate) struct Session<'a> {
    pub(crate) settings: &'a Settings,
    pub(crate) console: Console,
    pub(crate) pipeline: Rc<Pipeline>,
    /// The models that the user has named.
    pub(crate) models: Rc<[(PathBuf, Model)]>,
}

impl<'a> Session<'a> {
    pub(crate) fn new(
        settings: &'a Settings,
        mut pipeline: Pipeline,
        console: Console,
    ) -> Result<Self> {
        settings.configure(&mut pipeline).map_err(Error::Usage)?;
        let models::Loaded { files, together } = models::load(&settings.tuning.models)?;
        for plugin in together.into_states() {
            pipeline.add_plugin(plugin);
        }
        Ok(Self { settings, console, pipeline: Rc::new(pipeline), models: files.into() })
    }

    /// The same session, for repeating work that has been reported already.
    pub(crate) fn muted(&self) -> Self {
        Self {
            console: self.console.muted(),
            pipeline: Rc::clone(&self.pipeline),
            models: Rc::clone(&self.models),
            ..*self
        }
    }
}
