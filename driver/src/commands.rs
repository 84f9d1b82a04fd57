//! The commands that read one module: optimizing it, and printing its facts.

use std::collections::HashSet;
use std::io::{self, IsTerminal};
use std::mem;
use std::path::{Path, PathBuf};
use std::time::Instant;

use attributor_ir::{Module, Printing};

use crate::cli::{Facts, Inputs, Optimize};
use crate::error::{Error, Result};
use crate::input::{Format, Source};
use crate::llvm::{self, Tools};
use crate::output::{self, Staged, named_file};
use crate::report::diff;
use crate::session::Session;
use crate::unit::Unit;
use crate::{Linking, Turn, same_file};

pub(crate) fn optimize(options: &Optimize, session: &Session<'_>) -> Result<()> {
    let started = Instant::now();
    let path = options.output.as_deref();
    let writes_ir = !options.disable_output && (path.is_some() || !options.diff);
    let mut outputs: Vec<Option<&Path>> = Vec::new();
    if writes_ir {
        outputs.push(path);
    }
    if options.diff {
        outputs.push(None);
    }
    keep_remarks_apart(&options.inputs, outputs, session)?;
    let tools = Tools::new(options.inputs.llvm_bin.as_deref(), session.console);
    let chosen_version = session.settings.tuning.llvm_version;
    let source = Source::load(&options.inputs, &session.settings.tuning, &tools)?;
    let format = output_format(options, source.format);
    let version = chosen_version.or(source.llvm_version);
    let before = options.diff.then(|| (source.name.clone(), source.text.clone()));

    let mut unit = read(source, &options.inputs, session, started)?;
    unit.note_models(options.inputs.whole_program || session.settings.reporting.remarks.is_some());
    unit.optimize(Linking::default(), Turn::Only);
    unit.show_remarks();

    // Nothing is replaced until everything is written.
    let remarks = unit.stage_remarks(session.settings.reporting.remarks_output.as_deref())?;
    let printing = if options.reprint { Printing::Reprint } else { Printing::Lossless };
    let ir = writes_ir.then(|| {
        unit.timed("write", |unit| stage_ir(&unit.module, printing, format, version, path, &tools))
    });
    commit(remarks, ir.transpose())?;
    if let Some((name, before)) = before {
        let after = unit.module.to_bytes(printing);
        let in_color = session.console.colors(&io::stdout());
        output::write(None, |out| diff::write(&name, &before, &after, in_color, out))?;
    }
    finish(unit);
    Ok(())
}

pub(crate) fn facts(options: &Facts, session: &Session<'_>) -> Result<()> {
    let started = Instant::now();
    keep_remarks_apart(&options.inputs, [options.output.as_deref()], session)?;
    let tools = Tools::new(options.inputs.llvm_bin.as_deref(), session.console);
    let source = Source::load(&options.inputs, &session.settings.tuning, &tools)?;
    let mut unit = read(source, &options.inputs, session, started)?;
    let facts = unit.timed("facts", |unit| {
        output::stage(options.output.as_deref(), |out| unit.facts(options.format, out))
    });
    unit.show_remarks();
    let remarks = unit.stage_remarks(session.settings.reporting.remarks_output.as_deref())?;
    commit(remarks, facts.map(Some))?;
    finish(unit);
    Ok(())
}

/// In `outputs`, `None` is standard output.
fn keep_remarks_apart<'a>(
    inputs: &'a Inputs,
    outputs: impl IntoIterator<Item = Option<&'a Path>>,
    session: &Session<'a>,
) -> Result<()> {
    let outputs = outputs.into_iter().map(|path| path.unwrap_or(Path::new("-")));
    let standard_input = Path::new("/dev/stdin");
    let mut modules: Vec<&Path> =
        inputs.paths.iter().map(|path| named_file(Some(path)).unwrap_or(standard_input)).collect();
    if modules.is_empty() {
        modules.push(standard_input);
    }
    let models = session.settings.tuning.models.iter().map(PathBuf::as_path);
    let read = modules.into_iter().chain(models).filter(|path| path.is_file());
    let remarks = session.settings.reporting.remarks_output.as_deref();
    same_file::keep_remarks_apart(remarks, outputs.chain(read))
}

fn read<'a>(
    source: Source,
    inputs: &Inputs,
    session: &'a Session<'a>,
    started: Instant,
) -> Result<Unit<'a>> {
    let mut unit = Unit::read(session, source, started)?;
    unit.warn_if_unoptimized();
    if inputs.whole_program {
        unit.timed("internalize", |unit| internalize(unit, &inputs.exports))?;
    }
    Ok(unit)
}

/// Hides all but `main` and `exports`. Without those the program would be deleted, so they must exist.
fn internalize(unit: &mut Unit<'_>, exports: &[String]) -> Result<()> {
    let module = &mut unit.module;
    if let Some(missing) = exports.iter().find(|name| module.find_global(name).is_none()) {
        return Err(Error::Failed(format!(
            "cannot export `{missing}`: the program has no such symbol\n\
             Names are the linker's, so those of C++ and Fortran are mangled."
        )));
    }
    let has_main =
        module.find_function("main").is_some_and(|it| !module.function(it).is_declaration());
    if exports.is_empty() && !has_main {
        return Err(Error::Failed(
            "the program has no `main`; name its entry points with --export".to_owned(),
        ));
    }
    let exports: HashSet<&str> = exports.iter().map(String::as_str).chain(["main"]).collect();
    let count = module.internalize(&|name| exports.contains(name));
    unit.journal.count("internalized", count as u64);
    Ok(())
}

/// Puts the remarks and the result in place. A reader that left early still gets its remarks file.
fn commit(remarks: Option<Staged>, result: Result<Option<Staged>>) -> Result<()> {
    if matches!(result, Ok(_) | Err(Error::ClosedPipe)) {
        remarks.map_or(Ok(()), Staged::commit)?;
    }
    result?.map_or(Ok(()), Staged::commit)
}

fn finish(unit: Unit<'_>) {
    unit.show_figures();
    // The process is about to end, and freeing a large module piece by piece takes time.
    mem::forget(unit);
}

fn output_format(options: &Optimize, input: Format) -> Format {
    let file = named_file(options.output.as_deref());
    let extension = file.and_then(Path::extension).and_then(|extension| extension.to_str());
    match extension {
        _ if options.text => Format::Text,
        Some("ll") => Format::Text,
        Some("bc") if input == Format::Text => Format::Bitcode,
        _ if file.is_none() && io::stdout().is_terminal() => Format::Text,
        _ => input,
    }
}

fn stage_ir(
    module: &Module,
    printing: Printing,
    format: Format,
    version: Option<u32>,
    path: Option<&Path>,
    tools: &Tools<'_>,
) -> Result<Staged> {
    if format == Format::Text {
        return output::stage(path, |mut out| module.write(&mut out, printing));
    }
    let text = module.to_bytes(printing);
    let version = version.or_else(|| llvm::writer_version(&text));
    let bitcode = match format {
        Format::SummarizedBitcode => tools.assemble_with_summary(&text, version)?,
        Format::Text | Format::Bitcode => tools.assemble(&text, version)?,
    };
    output::stage(path, |out| out.write_all(&bitcode))
}
