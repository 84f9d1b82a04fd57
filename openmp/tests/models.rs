//! What model files mean, seen through the plugin trait, and how bad ones are refused.

use attributor_core::{Bracket, Callee, HiddenState, Read, Scope, Status, Term, Touch, Write};
use attributor_ir::{BinaryOp, Callback, IntPredicate, Module, Type};
use attributor_openmp::model::{Model, Models};

const VERSION_1: &str = include_str!("fixtures/version_1.toml");
const LINUX: &str = "x86_64-pc-linux-gnu";
const HEADER: &str = "version = 1\n[state.s]\n[[function]]\nname = \"f\"\n";

fn states(text: &str) -> Vec<Box<dyn HiddenState>> {
    let mut models = Models::default();
    models.add(Model::parse(text).unwrap()).unwrap();
    models.into_states()
}

fn module(triple: &str, declaration: &str) -> Module {
    Module::parse(format!("target triple = \"{triple}\"\ndeclare {declaration}\n")).unwrap()
}

fn ask_on<T>(triple: &str, declaration: &str, question: impl Fn(&Callee<'_>) -> T) -> T {
    let module = module(triple, declaration);
    question(&Callee::new(&module, module.functions().next().unwrap()).unwrap())
}

fn ask<T>(declaration: &str, question: impl Fn(&Callee<'_>) -> T) -> T {
    ask_on(LINUX, declaration, question)
}

fn argument(index: u32) -> Term {
    Term::Argument(index)
}

#[test]
fn version_1_properties() {
    let module = module(LINUX, "void @f()");
    let all: Vec<_> = states(VERSION_1).iter().map(|state| state.properties(&module)).collect();
    let summary: Vec<_> = all.iter().map(|p| (p.name.as_str(), p.scope, p.ty)).collect();
    let expected = [
        ("level", Scope::Task, Some(Type::I32)),
        ("slot", Scope::Thread, Some(Type::PTR)),
        ("budget", Scope::Process, Some(Type::I64)),
    ];
    assert_eq!(summary, expected);
    let (level, budget) = (&all[0], &all[2]);
    assert_eq!(level.range, Some((0, 255)));
    assert_eq!((level.library_calls, level.intrinsics), (Touch::No, Touch::Reads));
    assert!(level.obeys_memory_attributes && level.read_by_floating_point);
    assert!(level.restored_by_calls);
    assert_eq!(level.assumptions, [("rt_unused".to_owned(), Touch::No)]);
    assert_eq!((budget.library_calls, budget.intrinsics), (Touch::Unknown, Touch::Unknown));
    assert!(!budget.obeys_memory_attributes && !budget.restored_by_calls);
}

#[test]
fn version_1_setters() {
    let states = states(VERSION_1);
    let sets = |state: usize, declaration| ask(declaration, |f| states[state].sets(f)).unwrap();
    assert_eq!(sets(0, "void @rt_set_level(i32)"), Write::new(argument(0)));
    assert_eq!(sets(2, "void @rt_set_budget_(ptr)"), Write::new(Term::Pointee(0)));

    let negative = argument(0).compare(IntPredicate::Slt, 0);
    let clamped = Write::new(negative.select(Term::Current, argument(0).at_most(255)));
    let clamped = clamped.returning(0).removable_if(argument(0).compare(IntPredicate::Sge, 0));
    assert_eq!(sets(0, "i32 @rt_try_level(i32)"), clamped);

    let on_success = Term::Result.compare(IntPredicate::Eq, 0).select(argument(1), Term::Current);
    let keyed = Write::new(on_success).keyed_by(0).removable_if(0);
    assert_eq!(sets(1, "i32 @rt_set_slot(i32, ptr)"), keyed);
    assert_eq!(sets(1, "i32 @rt_set_slot(i64, i8*)"), keyed);
}

#[test]
fn version_1_getters() {
    let states = states(VERSION_1);
    let gets = |state: usize, declaration| ask(declaration, |f| states[state].returns(f)).unwrap();
    let plain = Read::default;
    let nested = plain().giving(Term::Current.compare(IntPredicate::Sgt, 1)).speculatable();
    assert_eq!(gets(0, "i32 @rt_get_level()"), plain());
    assert!(gets(0, "i32 @rt_first_level()").starts_runtime);
    assert_eq!(gets(0, "i32 @rt_is_nested()"), nested);
    let fallible = plain().keyed_by(0).through(1, Status::SuccessIs(0));
    assert_eq!(gets(1, "i32 @rt_get_slot(i32, ptr)"), fallible);
    assert_eq!(gets(2, "i32 @rt_log_budget(ptr)"), plain().through(0, Status::Always(0)).kept());
}

#[test]
fn version_1_touches() {
    use Touch::{No, Reads, ReadsAndWrites as Both, Unknown};
    let states = states(VERSION_1);
    for (declaration, expected, self_contained) in [
        ("void @rt_set_level(i32)", [Unknown; 3], false),
        ("i32 @rt_try_level(i32)", [Unknown, No, No], true),
        ("i32 @rt_get_slot(i32, ptr)", [No, Unknown, Unknown], false),
        ("i32 @rt_set_slot(i32, ptr)", [Both, Unknown, Both], false),
        ("void @rt_leave()", [Unknown, Both, Both], false),
        ("void @rt_print_all()", [Reads; 3], false),
        ("void @rt_reset()", [Both; 3], false),
        ("void @stranger()", [Unknown; 3], false),
    ] {
        let touches: Vec<_> = states.iter().map(|s| ask(declaration, |f| s.touches(f))).collect();
        assert_eq!(touches, expected, "{declaration}");
        assert_eq!(ask(declaration, |f| states[0].is_self_contained(f)), self_contained);
    }
}

#[test]
fn version_1_brackets_and_spawns() {
    let states = states(VERSION_1);
    assert_eq!(ask("void @rt_enter()", |f| states[0].bracket(f)), Some(Bracket::Open(0)));
    assert_eq!(ask("void @rt_leave()", |f| states[0].bracket(f)), Some(Bracket::Close(0)));
    assert_eq!(ask("void @rt_leave()", |f| states[1].bracket(f)), None);

    let spawn = |state: usize| ask("void @rt_fork(ptr, i32, ...)", |f| states[state].spawns(f));
    let (level, slot) = (spawn(0).unwrap(), spawn(1).unwrap());
    assert!(level.broker.waits);
    assert_eq!(level.broker.callback, Callback::new(0, vec![None, Some(1)], true));
    assert_eq!(level.entry, Term::Current.binary(BinaryOp::Add, 1));
    assert_eq!(level.entry_pointer, Some(0));
    assert_eq!((slot.entry, slot.entry_pointer), (Term::Unknown, None));
    let job = ask("void @rt_run_job(ptr, ptr)", |f| states[0].spawns(f)).unwrap();
    assert_eq!((job.entry, job.broker.waits), (Term::WhenMade(1), false));
}

#[test]
fn the_triple_picks_the_constants() {
    let level = &states(VERSION_1)[0];
    let range = |triple| level.properties(&module(triple, "void @f()")).range;
    assert_eq!(range("i686-pc-windows-msvc"), Some((0, 255)));
    assert_eq!(range("aarch64-unknown-linux-gnu"), Some((0, 127)));
    assert_eq!(range("x86_64-apple-macosx"), None);
}

#[test]
fn another_signature_or_target_gets_one_warning_and_no_description() {
    let states = states(VERSION_1);
    for (triple, declaration, words) in [
        (LINUX, "i32 @rt_try_level(i64)", "declared as `i32 (i64)`"),
        ("riscv64", "i32 @rt_try_level(i32)", "no target for the triple \"riscv64\""),
    ] {
        ask_on(triple, declaration, |f| {
            let warnings: Vec<_> = states.iter().filter_map(|state| state.warning(f)).collect();
            assert!(matches!(&warnings[..], [only] if only.contains(words)), "{warnings:?}");
            for state in &states {
                assert_eq!((state.touches(f), state.sets(f)), (Touch::ReadsAndWrites, None));
                assert!(!state.is_self_contained(f));
            }
        });
    }
}

#[test]
fn operators_group_as_documented() {
    let term = |value: &str| {
        let writes = format!("writes = {{ state = \"s\", value = \"{value}\" }}");
        let states = states(&format!("{HEADER}signature = \"void (i32, i32)\"\n{writes}"));
        ask("void @f(i32, i32)", |f| states[0].sets(f)).unwrap()
    };
    for (short, explicit) in [
        ("arg0 & 3 == 0", "(arg0 & 3) == 0"),
        ("arg0 - arg1 - 1", "(arg0 - arg1) - 1"),
        ("arg0 | arg1 ^ old & 1 + arg0 * 2", "arg0 | (arg1 ^ (old & (1 + (arg0 * 2))))"),
        ("arg0 ? 1 : arg1 ? 2 : 3", "arg0 ? 1 : (arg1 ? 2 : 3)"),
        ("arg0 || arg1 && !old", "(arg0 != 0) | ((arg1 != 0) & (old == 0))"),
        ("~arg0 + -arg1 >> 1", "((arg0 ^ -1) + (0 - arg1)) >> 1"),
        ("0o17 + 0x1_0 + 0b11 + ~1", "15 + 16 + 3 + -2"),
    ] {
        assert_eq!(term(short), term(explicit), "{short}");
    }
}

/// Requires that `text` is refused at the place of its `§`, with `words` in the message.
#[track_caller]
fn refused(text: &str, words: &str) {
    let (before, after) = text.split_once('§').unwrap();
    let error = Model::parse(&format!("{before}{after}")).expect_err(text);
    let place =
        (before.split('\n').count(), before.rsplit('\n').next().unwrap().chars().count() + 1);
    assert!(error.message.contains(words), "{text}\n{error}");
    assert_eq!((error.line, error.column), place, "{text}\n{error}");
}

#[test]
fn bad_files_are_refused() {
    refused("§", "version = 1");
    refused("future = true\nversion = §2", "unsupported version 2");
    refused("version = §'1'", "must be an integer, not a string");
    refused("version = 1\nname = §oops", "quoted");
    refused("§version = 1", "at least one");
    refused("version = 1\n[§states.s]", "unknown key `states`");
    refused("version = 1\n[constants]\n§old = 1", "constant's name");
    refused("version = 1\n[state.s]\nscope = §'é'", "`task`, `thread` or `process`");
    refused("version = 1\n[state]\n'é' = { §size = 1 }", "unknown key `size`");
    refused("version = 1\n[state.s]\nrange = §[2, 1]", "[least, greatest]");
    refused("version = 1\n[state.s]\ntype = 'i8'\nrange = §[0, 128]", "signed `i8`");
    refused("version = 1\n[state.s]\nrestored_by_calls = §'yes'", "true or false");
    refused("version = 1\n[state.s]\n§[[function]]\nreads = 's'", "`name` is missing");
    refused("version = 1\n[state.s]\n[[function]]\nname = §'a*b'", "function's name");
    refused(
        "version = 1\ntarget = [{ triple = 'a', constants.N = 1 }, { triple = 'b' }]\n\
         [state.s]\nrange = [0, '§N']",
        "every target",
    );
}

#[test]
fn bad_functions_are_refused() {
    for (lines, words) in [
        ("§return = 's'", "unknown key `return`"),
        ("reads = ['s', §'t']", "undefined state `t`"),
        ("reads = 's'\nclobbers = §'s'", "only one of"),
        ("§returns = 's'", "needs a `signature`"),
        ("signature = 'void (i32, §int)'", "not an LLVM type"),
        ("signature = 'void (§i8*)'", "write `ptr`"),
        ("signature = 'void (..., §i32)'", "must come last"),
        ("signature = §'i32'", "looks like"),
        ("signature = 'void ()'\nreturns = §'s'", "returns nothing"),
        ("opens = { bracket = §'b', state = 's' }", "one that closes it"),
        ("opens = { bracket = 'b', state = 's' }\n§closes = {}", "not both"),
        ("[[function]]\nname = ['g', §'f']", "described twice"),
    ] {
        refused(&format!("{HEADER}{lines}"), words);
    }
    for (lines, words) in [
        ("writes = { state = 's', arg = §3 }", "no argument 3"),
        ("writes = { state = 's', arg = §-1 }", "not an argument's index"),
        ("writes = §{ state = 's' }", "`arg` or `value`"),
        ("writes = { state = 's', arg = 0, §value = 1 }", "not both"),
        ("writes = { state = 's', arg = 0, result = §'result' }", "only the `value`"),
        ("writes = { state = §'s', arg = 0 }\npreserves = 's'", "cannot be in"),
        ("writes = { state = 's', arg = 1 }\nreturns = §'s'", "`i64` where `i32`"),
        ("writes = { state = 's', arg = 0, key = 1 }\nreturns = §'s'", "or none has"),
        ("writes = { state = 's', arg = 0, result = 0 }\n§returns = 's'", "only once"),
        ("returns = { state = 's', out = §0 }", "not a pointer"),
        ("returns = { state = §'s', out = 2 }", "needs a `type`"),
        ("returns = { state = 's', §success = 0 }", "with `out`"),
        ("returns = { state = 's', out = 2, success = 0, speculatable = §true }", "can fail"),
        ("returns = { state = 's', removable = §true }\nclobbers = 's'", "cannot be removable"),
        ("spawns = { function = 2, forwards_variadic = §true }", "no `...`"),
        ("spawns = { function = 2, entry = { §t = 0 } }", "undefined state"),
        ("§spawns = { function = 2 }\nself_contained = true", "runs user code"),
    ] {
        refused(&format!("{HEADER}signature = 'i32 (i32, i64, ptr)'\n{lines}"), words);
    }
}

#[test]
fn bad_expressions_are_refused() {
    let deep = format!("'{}§{}0'", "(".repeat(128), "(".repeat(100_000));
    for (value, words) in [
        ("'arg0 +§'", "expected a value"),
        ("'arg0 §/ 2'", "expected an operator"),
        ("'arg0 ? 1 §; 2'", "expected `:`"),
        ("'0 < arg0 §< 9'", "do not chain"),
        ("'arg0 & §0777'", "0o777"),
        ("'§new'", "`new` is not"),
        ("'§*old'", "as in `*arg0`"),
        ("§'*arg0 + arg0'", "not a pointer"),
        ("§'*arg2'", "needs a `type`"),
        ("§'arg7'", "no argument 7"),
        ("§'arg0 + arg1'", "argument 1 is `i64` where `i32`"),
        ("§'arg2 + 1'", "for integers"),
        ("§'arg0 ? arg2 : 1'", "not a value of type `ptr`"),
        ("§'arg0 & 0x100000000'", "not a value of type `i32`"),
        ("§'arg0 << 32'", "from 0 to 31"),
        ("§1.5", "not a float"),
        (&deep, "at most 128 tokens"),
    ] {
        let writes = format!("writes = {{ state = 's', value = {value} }}");
        refused(&format!("{HEADER}signature = 'i32 (i32, i64, ptr)'\n{writes}"), words);
    }
}

#[test]
fn no_damaged_file_panics() {
    let lines: Vec<_> = VERSION_1.lines().collect();
    let without = |skipped: usize| [&lines[..skipped], &lines[skipped + 1..]].concat().join("\n");
    let truncated = (0..VERSION_1.len()).step_by(7).map(|end| VERSION_1[..end].to_owned());
    for text in (0..lines.len()).map(without).chain(truncated) {
        if let Err(error) = Model::parse(&text) {
            assert!(error.line <= text.split('\n').count(), "{error}");
        }
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let model = Model::parse(&format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))).unwrap();
    assert!(model.functions().eq(Model::parse(VERSION_1).unwrap().functions()));
}

#[test]
fn a_function_has_one_owner() {
    let add = |first: &str, second: &str| {
        let mut models = Models::default();
        models.add(Model::parse(&format!("{HEADER}{first}")).unwrap()).unwrap();
        let added = models.add(Model::parse(&format!("{HEADER}{second}")).unwrap());
        added.map(|()| models.into_states().len()).map_err(|error| (error.line, error.column))
    };
    let getter = "signature = 'i32 ()'\nreturns = 's'";
    assert_eq!(add(getter, "signature = 'i64 ()'\nreturns = 's'"), Err((4, 8)));
    assert_eq!(add(getter, "clobbers = 's'"), Err((4, 8)));
    assert_eq!(add(getter, "preserves = 's'"), Ok(2));
    assert_eq!(add("reads = 's'", "clobbers = 's'"), Ok(2));
    assert_eq!(add(getter, getter), Ok(1));
}

#[test]
fn shipped_models_go_together() {
    let mut models = Models::default();
    for (name, text) in Model::shipped() {
        let model = Model::parse(text).unwrap_or_else(|error| panic!("{name}: {error}"));
        assert_eq!(model.name(), Some(name));
        assert!(model.description().is_some() && model.states().count() > 0);
        models.add(model).unwrap();
    }
}
