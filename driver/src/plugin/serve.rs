//! The child process of a plugin: one module in on standard input, and out on standard output.

use std::env;
use std::ffi::OsString;
use std::io::{self, Read};
use std::path::PathBuf;
use std::process::ExitCode;

use memchr::memmem;

use super::recipe::Recipe;
use crate::cli::{Command, CommandLine, Serve, Stage};
use crate::console::Console;
use crate::error::{Error, Result};
use crate::in_build::{self, Subject};
use crate::remark_files::RemarkFiles;
use crate::session::Session;
use crate::{Linking, Pipeline, Turn, output};

/// With this the launcher says where remarks go, in place of the plugin's own folder.
pub(crate) const REMARKS_VARIABLE: &str = "ATTRIBUTOR_PLUGIN_REMARKS";
/// With this the launcher names the command's output, since one source may make several objects.
pub(crate) const OUTPUT_VARIABLE: &str = "ATTRIBUTOR_PLUGIN_OUTPUT";
/// The launcher sets this under `-flto`, which LLVM 19 and older do not tell a plugin.
pub(crate) const LTO_VARIABLE: &str = "ATTRIBUTOR_PLUGIN_LTO";

/// A failure is the answer too, since only the shim knows whether it is a warning or an error.
pub(crate) fn run(request: &Serve, pipeline: Pipeline) -> Result<ExitCode> {
    let (answer, status) = match optimize(request, pipeline) {
        Ok(ir) => (ir, ExitCode::SUCCESS),
        Err(error) => (error.to_string().into_bytes(), ExitCode::FAILURE),
    };
    output::write(None, |out| out.write_all(&answer))?;
    Ok(status)
}

fn optimize(request: &Serve, pipeline: Pipeline) -> Result<Vec<u8>> {
    let recipe: Recipe = serde_json::from_str(&request.recipe)
        .map_err(|_| Error::Failed("the plugin is of another version of attributor".to_owned()))?;
    recipe.require_current()?;
    let words = [&["attributor".into(), "cc".into()], &recipe.words[..], &["compiler".into()]];
    let line = CommandLine::read(words.concat(), None);
    let line = line.map_err(|error| Error::Usage(error.to_string()))?;
    let console = Console::new(line.color(), line.is_verbose());
    let Some(Command::Cc(mut options)) = line.command else { unreachable!("the word is `cc`") };
    let settings = &mut options.settings;
    settings.tuning.models = recipe.models.into_iter().map(PathBuf::from).collect();
    let remarks: Option<OsString> = env::var_os(REMARKS_VARIABLE).or(recipe.remarks);
    settings.reporting.remarks_output = remarks.map(PathBuf::from);
    let session = Session::new(&options.settings, pipeline, console)?;

    let mut text = Vec::new();
    let read = io::stdin().read_to_end(&mut text);
    read.map_err(|error| Error::Failed(format!("cannot read the module: {error}")))?;
    let device = device_triple(&text);
    let subject = subject(request, device);
    let again = if request.turn == Turn::AfterInlining { " again" } else { "" };
    console.detail(&format!("running the optimizer on {}{again}", subject.file));
    let mut remarks = RemarkFiles::new(session.settings)?;
    if device.is_some() && defines_device_runtime(&text) {
        let reason = "it holds OpenMP's device runtime, whose constants LLVM has yet to change";
        remarks.passed_through(&subject, reason)?;
        in_build::tell_of_pass_through(console, options.strict, &subject.file, reason);
        return Ok(text);
    }
    if request.turn != Turn::AfterInlining {
        // This stands if the process is killed.
        remarks.passed_through(&subject, "the optimizer failed")?;
    }
    let mut optimized = in_build::optimize(&session, &subject, text, request.llvm_version)?;
    remarks.optimized(&subject, &optimized.remarks)?;
    remarks.finish()?;
    if optimized.wants_second_turn {
        optimized.ir.extend(b"; again\n");
    }
    Ok(optimized.ir)
}

fn subject(request: &Serve, device: Option<&str>) -> Subject {
    let output: Option<String> = env::var(OUTPUT_VARIABLE).ok();
    let mut subject = Subject::source(&request.source.to_string_lossy(), output.as_deref());
    subject.variant += device.unwrap_or_default();
    subject.turn = request.turn;
    subject.is_link = matches!(request.stage, Stage::Link | Stage::ThinLink);
    subject.linking = match request.stage {
        Stage::Compile if env::var_os(LTO_VARIABLE).is_none() => Linking::Separate,
        Stage::Compile | Stage::PreLink | Stage::ThinLink => Linking::LinkTime,
        Stage::Link => Linking::Linked,
    };
    if let (Stage::Link, Some(output)) = (request.stage, output) {
        subject.file = output;
    }
    subject
}

/// The target of `text`, if that is the device's half of a source.
fn device_triple(text: &[u8]) -> Option<&str> {
    let mut header = text.split(|&byte| byte == b'\n').take(4);
    let triple = header.find_map(|line| line.strip_prefix(b"target triple = \""))?;
    let triple = str::from_utf8(triple).ok()?;
    let is_gpu = ["nvptx", "amdgcn", "spir"].iter().any(|gpu| triple.starts_with(gpu));
    (is_gpu || memmem::rfind(text, b"!\"openmp-device\"").is_some()).then_some(triple)
}

fn defines_device_runtime(text: &[u8]) -> bool {
    let mut definitions = text.split(|&byte| byte == b'\n').filter(|it| it.starts_with(b"define "));
    definitions.any(|line| memmem::find(line, b"@__kmpc_target_init(").is_some())
}
