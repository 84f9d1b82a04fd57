//! Models of hidden state: `--model`, and the command `attributor model`.

use std::path::{Path, PathBuf};

use attributor_core::{Journal, Location, Remark, RemarkKind, Topic};
use attributor_ir::Module;
use attributor_openmp::model::{Model, ModelError, Models};

use crate::cli::ModelCommand;
use crate::error::{Error, Result};
use crate::excerpt::Excerpt;
use crate::printable::printable;
use crate::{input, output};

/// The topics of the remarks that say whether a module declares any function of a model. Their message
/// starts with the model's name and [`AFTER_NAME`].
pub(crate) const USED: Topic = Topic::new("hidden-state", "model-used").routine();
pub(crate) const UNUSED: Topic = Topic::new("hidden-state", "model-unused").routine();
pub(crate) const AFTER_NAME: &str = " describes ";

/// The models that `--model` names.
pub(crate) struct Loaded {
    /// Each with its name as it was given.
    pub(crate) files: Vec<(PathBuf, Model)>,
    pub(crate) together: Models,
}

/// Loads `names`, and the shipped models that they add to. Their order does not matter.
pub(crate) fn load(names: &[PathBuf]) -> Result<Loaded> {
    let mut loaded = Loaded { files: Vec::new(), together: Models::default() };
    let mut pending: Vec<(&PathBuf, String)> =
        names.iter().map(|it| Ok((it, text_of(it)?))).collect::<Result<_>>()?;
    while !pending.is_empty() {
        let ready: usize =
            pending.iter().position(|(_, text)| loaded.together.parse(text).is_ok()).unwrap_or(0);
        let (name, text) = pending.remove(ready);
        loaded.files.push((name.clone(), add(&mut loaded.together, name, &text)?));
    }
    for (name, text) in Model::shipped() {
        let mut borrowed = loaded.files.iter().flat_map(|(_, model)| model.borrowed_states());
        if borrowed.any(|(owner, _)| owner == name)
            && !loaded.files.iter().any(|(_, it)| it.name() == Some(name))
        {
            add(&mut loaded.together, Path::new(name), text)?;
        }
    }
    Ok(loaded)
}

/// Records whether `module` uses each of `models`, and returns a warning for each that it does not.
pub(crate) fn note_uses(
    models: &[(PathBuf, Model)],
    module: &Module,
    journal: &mut Journal,
) -> Vec<String> {
    let mut warnings: Vec<String> = Vec::new();
    for (name, model) in models {
        let (topic, what) = if model.matches(module) { (USED, "a") } else { (UNUSED, "no") };
        let message: String =
            format!("the model {}{AFTER_NAME}{what} function that is called here", name.display());
        warnings.extend((topic == UNUSED).then(|| message.clone()));
        if let Some(func) = module.functions().next() {
            journal.remark(|| {
                Remark::new(RemarkKind::Analysis, topic, Location::new(module, func, None), message)
            });
        }
    }
    warnings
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
        ModelCommand::Show { name } => {
            let text = Model::shipped().find(|(shipped, _)| shipped == name).map(|(_, text)| text);
            report += text.ok_or_else(|| {
                Error::Usage(format!("`{name}` is no shipped model ({})", shipped_names()))
            })?;
        }
        ModelCommand::Check { files } => {
            for (file, model) in load(files)?.files {
                let file = file.display();
                let borrowed =
                    model.borrowed_states().map(|(owner, state)| format!("{owner}.{state}"));
                let states: Vec<String> =
                    model.states().map(str::to_owned).chain(borrowed).collect();
                let summary = format!(
                    "{file}: ok; state: {}; functions: {}",
                    states.join(", "),
                    model.functions().count()
                );
                let doubts = model
                    .doubts()
                    .map(|it| format!("{file}:{}:{}: warning: {}", it.line, it.column, it.message));
                report
                    .extend(doubts.chain([summary]).map(|line| format!("{}\n", printable(&line))));
            }
        }
    }
    output::write(None, |out| out.write_all(report.as_bytes()))
}

fn shipped_names() -> String {
    Model::shipped().map(|(name, _)| name).collect::<Vec<&str>>().join(", ")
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
        return Err(Error::Usage(format!(
            "`{}` is neither a file nor a shipped model ({})",
            name.display(),
            shipped_names()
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
    let model = models.parse(text).map_err(located)?;
    models.add(model.clone()).map_err(located)?;
    Ok(model)
}
