//! Models of hidden state: `--model`, and the command `attributor model`.

use std::path::{Path, PathBuf};

use attributor_core::HiddenState;
use attributor_openmp::model::{Model, ModelError, Models};

use crate::cli::ModelCommand;
use crate::error::{Error, Result};
use crate::excerpt::Excerpt;
use crate::printable::printable;
use crate::{input, output};

/// The plugins that the values of `--model` stand for.
pub(crate) fn load(names: &[PathBuf]) -> Result<Vec<Box<dyn HiddenState>>> {
    let mut models = Models::default();
    for name in names {
        add(&mut models, name, &text_of(name)?)?;
    }
    Ok(models.into_states())
}

pub(crate) fn run(command: &ModelCommand) -> Result<()> {
    let mut report = String::new();
    match command {
        ModelCommand::List => {
            for (name, text) in Model::shipped() {
                let model = add(&mut Models::default(), Path::new(name), text)?;
                report += &format!("{name:8}{}\n", model.description().unwrap_or_default());
            }
        }
        ModelCommand::Check { files } => {
            let mut together = Models::default();
            for file in files {
                let model = add(&mut together, file, &text_of(file)?)?;
                let states = model.states().collect::<Vec<_>>().join(", ");
                let functions = model.functions().count();
                let file = file.display();
                report +=
                    &printable(&format!("{file}: ok; state: {states}; functions: {functions}"));
                report.push('\n');
            }
        }
    }
    output::write(None, |out| out.write_all(report.as_bytes()))
}

pub(crate) fn is_shipped(name: &Path) -> bool {
    Model::shipped().any(|(shipped, _)| name.as_os_str() == shipped)
}

/// A shipped model wins over a file of the same name, which can be spelled `./NAME`.
fn text_of(name: &Path) -> Result<String> {
    if let Some((_, text)) = Model::shipped().find(|(shipped, _)| name.as_os_str() == *shipped) {
        return Ok(text.to_owned());
    }
    if !name.exists() && name.extension().is_none() && name.components().count() == 1 {
        let shipped: Vec<_> = Model::shipped().map(|(name, _)| name).collect();
        return Err(Error::Usage(format!(
            "`{}` is neither a file nor a shipped model ({})",
            name.display(),
            shipped.join(", ")
        )));
    }
    String::from_utf8(input::read(name)?)
        .map_err(|error| Error::Failed(format!("{} is not UTF-8: {error}", name.display())))
}

fn add(models: &mut Models, file: &Path, text: &str) -> Result<Model> {
    let located = |error: ModelError| {
        let line = text.trim_start_matches('\u{feff}').lines().nth(error.line.saturating_sub(1));
        let line = line.unwrap_or_default();
        let offset = line.chars().take(error.column.saturating_sub(1)).map(char::len_utf8).sum();
        let at = Excerpt {
            file: file.display().to_string(),
            line: error.line,
            column: error.column,
            text: Some(line.to_owned()),
            offset: Some(offset),
        };
        Error::Syntax { message: error.message, at: Box::new(at) }
    };
    let model = Model::parse(text).map_err(located)?;
    models.add(model.clone()).map_err(located)?;
    Ok(model)
}
