// The part of the pass plugin that runs inside LLVM. It prints the module, has a child process
// optimize the text, and puts the answer in the module's place. So no Rust runs in the compiler,
// and no fault of the optimizer can take the compiler down.
//
// The child's command is appended to this library's file; see `Recipe` in recipe.rs. The child also
// gets the stage, the turn, LLVM's version and the source's name. It reads IR, and writes IR, or
// else why it has failed.

#include <llvm/Analysis/GlobalsModRef.h>
#include <llvm/AsmParser/LLParser.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/DebugInfoMetadata.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/MemoryBuffer.h>
#include <llvm/Support/SourceMgr.h>
#if __has_include(<llvm/Plugins/PassPlugin.h>)
#include <llvm/Plugins/PassPlugin.h>
#else
#include <llvm/Passes/PassPlugin.h>
#endif

#include <cerrno>
#include <cstring>
#include <dlfcn.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef __APPLE__
#include <crt_externs.h>
#define environ (*_NSGetEnviron())
#endif

using namespace llvm;

namespace {

Error failure(const Twine &reason) {
  return make_error<StringError>(reason, inconvertibleErrorCode());
}

struct Command {
  bool is_strict = false;
  std::vector<std::string> words;
};

// The file ends with fields that each start with a null byte: the words, the policy, and the
// number of words.
Expected<Command> read_command() {
  Dl_info library;
  if (dladdr(reinterpret_cast<void *>(&read_command), &library) == 0)
    return failure("the plugin cannot find its own file");
  auto file = MemoryBuffer::getFile(library.dli_fname);
  if (!file)
    return failure(Twine("cannot read ") + library.dli_fname + ": " + file.getError().message());
  StringRef rest = (*file)->getBuffer();
  auto take_last = [&rest] {
    const auto parts = rest.rsplit('\0');
    rest = parts.first;
    return parts.second;
  };
  uint8_t count = 0;
  if (take_last().getAsInteger(10, count) || count == 0)
    return failure(Twine(library.dli_fname) + " has been changed, and names no command");
  Command command;
  command.is_strict = take_last() == "strict";
  while (command.words.size() < count)
    command.words.insert(command.words.begin(), take_last().str());
  return command;
}

// A file without a name, so that not even SIGKILL leaves one behind. Unlike a pipe it never blocks,
// and raises no SIGPIPE in the compiler.
class Spool {
public:
  Spool() {
    SmallString<128> path;
    error = sys::fs::createTemporaryFile("attributor", "ll", descriptor, path);
    if (!error)
      error = sys::fs::remove(path);
  }
  Spool(const Spool &) = delete;
  Spool &operator=(const Spool &) = delete;
  ~Spool() {
    if (descriptor >= 0)
      close(descriptor);
  }

  void fill(StringRef text) {
    if (error)
      return;
    raw_fd_ostream out(descriptor, /*shouldClose=*/false);
    out << text;
    out.seek(0);
    error = out.error();
    out.clear_error();
  }

  int descriptor = -1;
  std::error_code error;
};

// The status with which `words` ends, as `waitpid` gives it.
Expected<int> run_child(std::vector<std::string> words, const Spool &input, const Spool &output) {
  std::vector<char *> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string &word : words)
    arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawn_file_actions_t streams;
  posix_spawn_file_actions_init(&streams);
  posix_spawn_file_actions_adddup2(&streams, input.descriptor, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&streams, output.descriptor, STDOUT_FILENO);
  pid_t child = 0;
  const int refusal =
      posix_spawn(&child, arguments[0], &streams, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&streams);
  if (refusal != 0)
    return failure("cannot run " + words[0] + ": " + std::strerror(refusal));
  int status = 0;
  while (waitpid(child, &status, 0) < 0)
    if (errno != EINTR)
      return failure("cannot wait for " + words[0] + ": " + std::strerror(errno));
  return status;
}

// What the command `words` makes of `text`.
Expected<std::unique_ptr<MemoryBuffer>> filter(const std::vector<std::string> &words,
                                               StringRef text) {
  Spool input;
  const Spool output;
  input.fill(text);
  if (const std::error_code error = input.error ? input.error : output.error)
    return failure("cannot write a temporary file: " + error.message());
  Expected<int> status = run_child(words, input, output);
  if (!status)
    return status.takeError();
  if (WIFSIGNALED(*status))
    return failure("the optimizer was killed by signal " + Twine(WTERMSIG(*status)));
  auto answer =
      MemoryBuffer::getOpenFile(output.descriptor, "the optimizer's answer", /*FileSize=*/-1);
  if (!answer)
    return failure("cannot read the optimizer's answer: " + answer.getError().message());
  const StringRef said = (*answer)->getBuffer();
  if (said.empty())
    return failure("the optimizer ended with status " + Twine(WEXITSTATUS(*status)) +
                   " and no answer");
  if (WEXITSTATUS(*status) != 0)
    return failure(said.take_front(4096).rtrim());
  return std::move(*answer);
}

std::string print(const Module &module) {
  std::string text;
  raw_string_ostream out(text);
  // The printer writes a few bytes at a time, and this stream has no buffer of its own.
  out.SetBufferSize(1U << 16U);
  module.print(out, nullptr);
  out.flush();
  return text;
}

// Reads `text` into the empty module `into`, which shares its context with the module that was
// printed.
Error parse(const MemoryBuffer &text, Module &into) {
  LLVMContext &context = into.getContext();
  // Text cannot be read without names.
  const bool discarded_names = context.shouldDiscardValueNames();
  context.setDiscardValueNames(false);
  // A linker shares debug types by name, which would tie the new module to the old one's nodes.
  const bool shared_types = context.isODRUniquingDebugTypes();
  context.disableDebugTypeODRUniquing();

  SourceMgr sources;
  sources.AddNewSourceBuffer(MemoryBuffer::getMemBuffer(text.getMemBufferRef()), SMLoc());
  SMDiagnostic mistake;
  // Upgrading debug information would verify the module, and abort where that fails.
  const bool failed = LLParser(text.getBuffer(), sources, mistake, &into, nullptr, context)
                          .Run(/*UpgradeDebugInfo=*/false);

  context.setDiscardValueNames(discarded_names);
  if (shared_types)
    context.enableDebugTypeODRUniquing();
  if (failed)
    return failure("LLVM cannot read the result: " + mistake.getMessage() + "\n" +
                   mistake.getLineContents());
  std::string complaint;
  raw_string_ostream out(complaint);
  if (verifyModule(into, &out))
    return failure("the result does not pass LLVM's verifier: " + StringRef(out.str()).rtrim());
  return Error::success();
}

// Moves all that `from` holds to the empty module `to`, in the same order. LLVM's own linker would
// reorder functions and drop unused declarations.
void move_contents(Module &from, Module &to) {
  for (GlobalObject &object : from.global_objects()) {
    if (const Comdat *old = object.getComdat()) {
      Comdat *comdat = to.getOrInsertComdat(old->getName());
      comdat->setSelectionKind(old->getSelectionKind());
      object.setComdat(comdat);
    }
  }
  from.getComdatSymbolTable().clear();
  to.getFunctionList().splice(to.end(), from.getFunctionList());
#if LLVM_VERSION_MAJOR >= 17
  for (GlobalVariable &variable : make_early_inc_range(from.globals())) {
    variable.removeFromParent();
    to.insertGlobalVariable(&variable);
  }
  for (GlobalAlias &alias : make_early_inc_range(from.aliases())) {
    alias.removeFromParent();
    to.insertAlias(&alias);
  }
  for (GlobalIFunc &ifunc : make_early_inc_range(from.ifuncs())) {
    ifunc.removeFromParent();
    to.insertIFunc(&ifunc);
  }
#else
  to.getGlobalList().splice(to.global_end(), from.getGlobalList());
  to.getAliasList().splice(to.alias_end(), from.getAliasList());
  to.getIFuncList().splice(to.ifunc_end(), from.getIFuncList());
#endif
  for (NamedMDNode &list : make_early_inc_range(from.named_metadata())) {
    NamedMDNode *moved = to.getOrInsertNamedMetadata(list.getName());
    for (MDNode *node : list.operands())
      moved->addOperand(node);
    from.eraseNamedMetadata(&list);
  }
  to.setModuleInlineAsm(from.getModuleInlineAsm());
}

// Makes `module` what `text` says, or else leaves it as it is.
Error replace(Module &module, const MemoryBuffer &text, ModuleAnalysisManager &analyses) {
  // LLVM finds some types by name, so the new ones must not have to take a suffix.
  std::vector<std::pair<StructType *, std::string>> old_types;
  for (StructType *type : module.getIdentifiedStructTypes()) {
    old_types.emplace_back(type, type->getName().str());
    type->setName("");
  }
  Module fresh(module.getModuleIdentifier(), module.getContext());
  if (Error error = parse(text, fresh)) {
    for (const auto &[type, name] : old_types)
      type->setName(name);
    return error;
  }
#if LLVM_VERSION_MAJOR >= 18 && LLVM_VERSION_MAJOR <= 20
  fresh.setIsNewDbgInfoFormat(module.IsNewDbgInfoFormat);
#endif
  // Cached results point into the functions that are about to be deleted.
  analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager().clear();
  const bool knew_globals = analyses.getCachedResult<GlobalsAA>(module) != nullptr;
  PreservedAnalyses nothing = PreservedAnalyses::none();
  nothing.abandon<GlobalsAA>();
  analyses.invalidate(module, nothing);
  Module discarded(module.getModuleIdentifier(), module.getContext());
  move_contents(module, discarded);
  move_contents(fresh, module);
  // Later passes use this analysis only if they find it computed.
  if (knew_globals)
    analyses.getResult<GlobalsAA>(module);
  return Error::success();
}

// flang gives all modules one name, and remarks are filed by it.
std::string source_name(const Module &module) {
  const std::string &name = module.getSourceFileName();
  if (name != "FIRModule")
    return name;
  if (const NamedMDNode *units = module.getNamedMetadata("llvm.dbg.cu"))
    for (const MDNode *unit : units->operands())
      return cast<DICompileUnit>(unit)->getFilename().str();
  for (const GlobalObject &object : module.global_objects())
    if (!object.isDeclaration() && object.hasExternalLinkage())
      return "the file of " + object.getName().str();
  return name;
}

// What the passes of one pipeline share.
struct Progress {
  // Only the pipeline of a source has a start, which tells it from a back end of ThinLTO.
  bool is_source = false;
  const char *stage = "compile";
  bool wants_second_turn = false;
};

void go_on_without(Module &module, Error error, bool is_strict) {
  const std::string reason = toString(std::move(error));
  const std::string file = source_name(module);
  if (is_strict)
    module.getContext().emitError("attributor failed on " + file + ": " + reason);
  else // Not a diagnostic of the compiler, which -Werror would make fatal.
    errs() << "warning: " + file + " is compiled without attributor: " + reason + "\n";
}

// Has the child optimize `module`. The result says whether it has changed.
Expected<bool> optimize(Module &module, ModuleAnalysisManager &analyses, Command command,
                        const char *turn, Progress &progress) {
  command.words.insert(
      command.words.end(),
      {"--", progress.stage, turn, std::to_string(LLVM_VERSION_MAJOR), source_name(module)});
  std::string text = print(module);
  auto answer = filter(command.words, text);
  if (!answer)
    return answer.takeError();
  StringRef result = (*answer)->getBuffer();
  const bool asks_again = result.consume_back("; again\n");
  const bool is_same = result == text;
  std::string().swap(text);
  if (Error error = is_same ? Error::success() : replace(module, **answer, analyses)) {
    if (!verifyModule(module))
      return error;
    // A compiler does not verify the IR that it has just made, and that is no failure of ours.
    consumeError(std::move(error));
    if (command.is_strict)
      go_on_without(module, failure("its own IR does not pass LLVM's verifier"),
                    /*is_strict=*/false);
    return false;
  }
  progress.wants_second_turn = asks_again;
  return !is_same;
}

struct AttributorPlugin : PassInfoMixin<AttributorPlugin> {
  AttributorPlugin(std::shared_ptr<Progress> progress, const char *turn)
      : progress(std::move(progress)), turn(turn) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) const {
    Expected<Command> command = read_command();
    const bool is_strict = command && command->is_strict;
    Expected<bool> changed =
        command ? optimize(module, analyses, *command, turn, *progress) : command.takeError();
    if (changed)
      return *changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
    go_on_without(module, changed.takeError(), is_strict);
    return PreservedAnalyses::all();
  }

  std::shared_ptr<Progress> progress;
  const char *turn;
};

// Runs after LLVM's inliner, if the first turn has asked for it. LLVM's clean-up of functions is
// over by then, so it is repeated for those that change.
struct AttributorSecondTurn : PassInfoMixin<AttributorSecondTurn> {
  AttributorSecondTurn(std::shared_ptr<Progress> progress, FunctionPassManager clean_up)
      : optimizer(std::move(progress), "second"), clean_up(std::move(clean_up)) {}

  PreservedAnalyses run(Module &module, ModuleAnalysisManager &analyses) {
    if (!std::exchange(optimizer.progress->wants_second_turn, false) ||
        optimizer.run(module, analyses).areAllPreserved())
      return PreservedAnalyses::all();
    auto &of_functions =
        analyses.getResult<FunctionAnalysisManagerModuleProxy>(module).getManager();
    for (Function &function : module) {
      if (function.hasFnAttribute("attributor-edited")) {
        function.removeFnAttr("attributor-edited");
        clean_up.run(function, of_functions);
      }
    }
    return PreservedAnalyses::none();
  }

  AttributorPlugin optimizer;
  FunctionPassManager clean_up;
};

void register_passes(PassBuilder &builder) {
  auto progress = std::make_shared<Progress>();
  builder.registerPipelineStartEPCallback(
      [progress](ModulePassManager &, OptimizationLevel) { progress->is_source = true; });
  // By this point stack slots are registers, so there is less to print. Coverage counters and
  // sample profiles are in place, and describe the code as it was written. Instrumentation for
  // profiles comes later, and sees the same rewrites in both builds.
  builder.registerPipelineEarlySimplificationEPCallback(
      [progress](ModulePassManager &passes, OptimizationLevel level, auto... phase) {
        if (((phase == ThinOrFullLTOPhase::ThinLTOPreLink ||
              phase == ThinOrFullLTOPhase::FullLTOPreLink) ||
             ...))
          progress->stage = "pre-link";
        if (!progress->is_source)
          progress->stage = "thin-link";
        if (level != OptimizationLevel::O0)
          passes.addPass(AttributorPlugin(progress, LLVM_VERSION_MAJOR >= 15 ? "first" : "only"));
      });
#if LLVM_VERSION_MAJOR >= 15
  builder.registerOptimizerEarlyEPCallback([progress, &builder](ModulePassManager &passes,
                                                                OptimizationLevel level, auto...) {
    if (level != OptimizationLevel::O0)
      passes.addPass(AttributorSecondTurn(
          progress, builder.buildFunctionSimplificationPipeline(level, ThinOrFullLTOPhase::None)));
  });
  builder.registerFullLinkTimeOptimizationEarlyEPCallback(
      [progress](ModulePassManager &passes, OptimizationLevel level) {
        progress->stage = "link";
        if (level != OptimizationLevel::O0)
          passes.addPass(AttributorPlugin(progress, "only"));
      });
#endif
  builder.registerPipelineParsingCallback([progress](StringRef name, ModulePassManager &passes,
                                                     ArrayRef<PassBuilder::PipelineElement>) {
    if (name != "attributor-plugin")
      return false;
    passes.addPass(AttributorPlugin(progress, "only"));
    return true;
  });
}

} // namespace

extern "C" __attribute__((visibility("default"))) PassPluginLibraryInfo llvmGetPassPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "attributor", LLVM_VERSION_STRING, register_passes};
}
