//! Runs each row of the table against the real libomp and libgomp.
//!
//! Every expectation comes from the table or from the plugin's answers, so neither can drift from the
//! runtimes. Wherever the plugin says that a value is unknown, only its range is checked.

mod probe;

use attributor_core::{Callee, HiddenState, Term, Touch};
use attributor_ir::{BinaryOp, IntPredicate, Module};

use self::probe::{COMPILERS, Probe, Snapshot};
use super::IcvSemantics::{Runtime, Strict};
use super::runtime::{ENTRIES, setter_signature};
use super::{
    Entry, Icv, IcvSemantics, IcvState, PLAIN_TIED_TASK, Passing, Stage, TABLE, routines_in,
};

const MIN: i128 = i32::MIN as i128;
const MAX: i128 = i32::MAX as i128;

/// The value of `term`; `None` if it is unknown.
fn evaluate(term: &Term, current: i128, arguments: &[i128]) -> Option<i128> {
    let operand = |index: usize| evaluate(&term.operands()[index], current, arguments);
    Some(match *term {
        Term::Unknown => return None,
        Term::Current | Term::WhenMade(_) => current,
        // Each snapshot calls every getter, so the runtime has started.
        Term::State(_) => Stage::Bound as i128,
        Term::Constant(value) => value,
        Term::Argument(index) | Term::Pointee(index) => arguments[index as usize],
        Term::IsSaved(index) => (arguments[index as usize] == current).into(),
        Term::Binary(BinaryOp::Add, _) => operand(0)? + operand(1)?,
        Term::Binary(BinaryOp::And, _) => operand(0)? & operand(1)?,
        Term::Binary(BinaryOp::Or, _) => operand(0)? | operand(1)?,
        Term::Max(_) => operand(0)?.max(operand(1)?),
        Term::Select(_) => operand(if operand(0)? != 0 { 1 } else { 2 })?,
        Term::Compare(predicate, _) => i128::from(holds(predicate, operand(0)?, operand(1)?)),
        _ => panic!("this test cannot evaluate {term:?}"),
    })
}

fn holds(predicate: IntPredicate, left: i128, right: i128) -> bool {
    match predicate {
        IntPredicate::Eq => left == right,
        IntPredicate::Slt => left < right,
        IntPredicate::Sle => left <= right,
        IntPredicate::Ult => (left as u128) < right as u128,
        IntPredicate::Ule => left as u128 <= right as u128,
        _ => !holds(predicate.inverse(), left, right),
    }
}

/// One variable, in one mode.
struct Tested {
    icv: Icv,
    semantics: IcvSemantics,
}

/// A module that declares one function of the runtime.
struct Declaration(Module);

impl Declaration {
    fn new((name, signature): (&str, &str)) -> Self {
        let (result, parameters) = signature.split_once(' ').unwrap();
        Self(Module::parse(format!("declare {result} @{name}{parameters}").as_str()).unwrap())
    }

    fn callee(&self) -> Callee<'_> {
        Callee::new(&self.0, self.0.functions().next().unwrap()).unwrap()
    }

    fn plugin(&self, &Tested { icv, semantics }: &Tested) -> IcvState {
        IcvState { icv, semantics, routines: routines_in(&self.0) }
    }

    /// What the plugin expects `state` to be after a call.
    fn leaves(&self, state: &Tested, before: i128, arguments: &[i128]) -> Option<i128> {
        let state = self.plugin(state);
        match (state.sets(&self.callee()), state.touches(&self.callee())) {
            (Some(write), _) => evaluate(&write.value, before, arguments),
            (None, Touch::No | Touch::Reads) => Some(before),
            (None, _) => None,
        }
    }
}

/// Compares a snapshot with what `expect` makes of each variable's value in an earlier one.
fn compare(
    semantics: IcvSemantics,
    [before, after]: [&Snapshot; 2],
    context: &str,
    expect: impl Fn(&Tested, i128) -> Option<i128>,
) {
    for (icv, &value) in &after.values {
        let expected = expect(&Tested { icv, semantics }, before.values[icv]);
        assert_eq!(expected.unwrap_or(value), value, "{icv:?} {context} ({semantics:?})");
    }
}

#[test]
fn initial_values_and_environment_variables_are_as_listed() {
    let sample = |icv: Icv| match icv {
        Icv::Dyn | Icv::Cancel => ("true", 1),
        Icv::ScheduleKind => ("guided,7", 3),
        Icv::ScheduleChunk => ("guided,7", 7),
        Icv::DefAllocator => ("omp_large_cap_mem_alloc", 2),
        Icv::Bind => ("spread", 4),
        Icv::NThreads => ("37", 37),
        _ => ("2", 2),
    };
    for compiler in COMPILERS {
        let probe = Probe::new("initial", compiler, "", "show();");
        let first = &probe.run(&[])[0];
        for (icv, row) in TABLE.iter() {
            let found = first.values[icv];
            assert_eq!(row.initial.unwrap_or(found), found, "{icv:?} with {compiler}");
            let Some(variable) = row.environment else { continue };
            let (text, value) = sample(icv);
            let found = &probe.run(&[(variable, text)])[0];
            // Without special memory libomp refuses every allocator but the default, and says so.
            let is_refused = icv == Icv::DefAllocator && found.follows_message;
            assert!(found.values[icv] == value || is_refused, "{variable}={text} with {compiler}");
        }
    }
}

/// One call of a setter, and the C code that makes it between two snapshots.
struct SetterCall {
    declaration: Declaration,
    arguments: Vec<i128>,
    code: String,
}

fn setter_calls() -> (String, Vec<SetterCall>) {
    let numbers = [MIN, -1, 0, 1, 2, 3, 4, 5, 255, 256, 1024, 1025, MAX];
    let kinds = [0, 1, 2, 3, 4, 5, MIN + 1, MIN + 2, MIN + 4];
    let (mut declarations, mut calls) = (String::new(), Vec::new());
    let rows = TABLE.iter().filter(|&(icv, _)| icv != Icv::ScheduleChunk);
    for (icv, setter) in rows.filter_map(|(icv, row)| Some((icv, row.setter?))) {
        let (valid, tried): (&str, Vec<Vec<i128>>) = match icv {
            Icv::ScheduleKind => {
                ("3, 9", kinds.iter().flat_map(|&k| [-1, 0, 1, 7].map(|c| vec![k, c])).collect())
            }
            Icv::DefAllocator => ("3", (0..5).map(|handle| vec![handle]).collect()),
            _ => ("3", numbers.map(|number| vec![number]).into()),
        };
        for (passing, suffix) in [(Passing::ByValue, ""), (Passing::ByReference, "_")] {
            let Some(signature) = setter_signature(icv, passing) else { continue };
            let name = format!("{setter}{suffix}");
            let spell = |number: &i128| match passing {
                Passing::ByValue => number.to_string(),
                Passing::ByReference => format!("&(int){{{number}}}"),
            };
            if passing == Passing::ByReference {
                declarations +=
                    &format!("void {name}{};\n", signature[5..].replace("ptr", "int *"));
            }
            for arguments in &tried {
                let spelled = arguments.iter().map(spell).collect::<Vec<_>>().join(", ");
                calls.push(SetterCall {
                    declaration: Declaration::new((&name, signature)),
                    arguments: arguments.clone(),
                    code: format!("{setter}({valid}); show(); {name}({spelled}); show();\n"),
                });
            }
        }
    }
    for (levels, flag) in [0, 1, 3].into_iter().flat_map(|levels| [(levels, 0), (levels, 1)]) {
        calls.push(SetterCall {
            declaration: Declaration::new(ENTRIES[Entry::SetNested]),
            arguments: vec![flag],
            code: format!(
                "omp_set_max_active_levels({levels}); show(); omp_set_nested({flag}); show();\n"
            ),
        });
    }
    (declarations, calls)
}

#[test]
fn setters_store_what_the_plugin_says_and_change_nothing_else() {
    let (declarations, calls) = setter_calls();
    let statements: String = calls.iter().map(|call| call.code.as_str()).collect();
    let capped = [("KMP_DEVICE_THREAD_LIMIT", "2")];
    for compiler in COMPILERS {
        let probe = Probe::new("setters", compiler, &declarations, &statements);
        for (semantics, environment) in [(Runtime, &[][..]), (Strict, &[]), (Strict, &capped)] {
            let snapshots = probe.run(environment);
            assert_eq!(snapshots.len(), 2 * calls.len());
            for (call, pair) in calls.iter().zip(snapshots.chunks(2)) {
                let context = format!("with {compiler} after {}", call.code);
                compare(semantics, [&pair[0], &pair[1]], &context, |state, before| {
                    let write = call.declaration.plugin(state).sets(&call.declaration.callee());
                    let may_go =
                        write.and_then(|w| evaluate(&w.removable, before, &call.arguments));
                    assert!(may_go != Some(1) || !pair[1].follows_message, "a message {context}");
                    call.declaration.leaves(state, before, &call.arguments)
                });
            }
        }
    }
}

/// A construct, with the calls that clang makes to begin and to end it.
#[derive(Clone, Copy)]
struct Construct {
    /// The lines that make one thread run the next statement inside it.
    pragmas: &'static str,
    begin: Entry,
    end: Option<Entry>,
}

const CONSTRUCTS: [Construct; 5] = [
    Construct {
        pragmas: "#pragma omp parallel num_threads(2)\nif (omp_get_thread_num() + 1 == omp_get_num_threads())",
        begin: Entry::Fork,
        end: None,
    },
    Construct { pragmas: "#pragma omp parallel num_threads(1)", begin: Entry::Fork, end: None },
    Construct {
        pragmas: "#pragma omp parallel if(0)",
        begin: Entry::BeginSerialized,
        end: Some(Entry::EndSerialized),
    },
    Construct {
        pragmas: "#pragma omp task if(0)",
        begin: Entry::BeginUndeferred,
        end: Some(Entry::EndUndeferred),
    },
    Construct {
        pragmas: "#pragma omp taskgroup\n#pragma omp task",
        begin: Entry::AllocateTask,
        end: None,
    },
];

const TEAMS: Construct =
    Construct { pragmas: "#pragma omp teams num_teams(1)", begin: Entry::ForkTeams, end: None };

impl Construct {
    /// Checks the snapshots from before, inside and after it.
    fn check(self, semantics: IcvSemantics, snapshots: &[Snapshot], context: &str) {
        let [before, inside, after] = snapshots else { panic!("a snapshot is missing") };
        let (begin, arguments) = (Declaration::new(ENTRIES[self.begin]), [0, 0, PLAIN_TIED_TASK]);
        compare(semantics, [before, inside], &format!("inside {context}"), |state, before| {
            match begin.plugin(state).spawns(&begin.callee()) {
                Some(spawn) => evaluate(&spawn.entry, before, &arguments),
                None => begin.leaves(state, before, &arguments),
            }
        });
        let end = Declaration::new(match (self.begin, self.end) {
            (Entry::AllocateTask, _) => ("__kmpc_end_taskgroup", "void (ptr, i32)"),
            (begin, end) => ENTRIES[end.unwrap_or(begin)],
        });
        compare(semantics, [before, after], &format!("after {context}"), |state, before| {
            // Without a bracket, the engine sees the setters between the two calls.
            let is_seen = self.end.is_some() && end.plugin(state).bracket(&end.callee()).is_none();
            end.leaves(state, before, &[]).filter(|_| !is_seen || TABLE[state.icv].setter.is_none())
        });
        let query = Declaration::new(ENTRIES[Entry::InParallel]);
        let read = query
            .plugin(&Tested { icv: Icv::ActiveLevels, semantics })
            .returns(&query.callee())
            .unwrap();
        let expected = evaluate(&read.value, inside.values[Icv::ActiveLevels], &[]);
        assert_eq!(expected, Some(inside.in_parallel), "omp_in_parallel inside {context}");
    }
}

#[test]
fn constructs_inherit_and_restore_what_the_plugin_says() {
    let setters = TABLE.iter().filter_map(|(icv, row)| match icv {
        Icv::ScheduleKind => Some(format!("{}(n - 1, n);", row.setter?)),
        Icv::ScheduleChunk => None,
        Icv::Dyn => Some(format!("{}(n == 4);", row.setter?)),
        _ => Some(format!("{}(n);", row.setter?)),
    });
    // One setter can make libomp save, and later restore, what another would leak. So each runs alone.
    let setters: Vec<String> = setters.collect();
    let arms =
        setters.iter().enumerate().map(|(index, call)| format!("if (which == {index}) {call}"));
    let declarations = format!(
        "static int which;\nstatic void set_all(int n) {{ {} }}\nstatic void set_one(int n) {{ {} }}",
        setters.concat(),
        arms.collect::<String>()
    );
    let outers = CONSTRUCTS.map(|outer| outer.pragmas).into_iter().chain([""]);
    let mut cases: Vec<_> = outers.flat_map(|outer| CONSTRUCTS.map(|it| (outer, it))).collect();
    cases.push(("", TEAMS));
    let code = |(outer, inner): &(&str, Construct)| {
        format!(
            "set_all(2);\n{outer}\n{{ set_all(3); show();\n{}\n{{ show(); set_one(4); }}\nshow(); }}\n",
            inner.pragmas
        )
    };
    let statements: String = cases.iter().map(code).collect();
    let statements =
        format!("for (which = 0; which < {}; which++) {{\n{statements}}}", setters.len());
    let (lists, one) = (
        [("OMP_NUM_THREADS", "3,2,4"), ("OMP_PROC_BIND", "spread,close")],
        [("OMP_THREAD_LIMIT", "1")],
    );
    for compiler in COMPILERS {
        let probe = Probe::new("constructs", compiler, &declarations, &statements);
        for (semantics, environment) in [(Runtime, &[][..]), (Runtime, &one), (Strict, &lists)] {
            let snapshots = probe.run(environment);
            assert_eq!(snapshots.len(), 3 * cases.len() * setters.len());
            // libgomp runs `teams` in the calling task, but the plugin does not know its call.
            let applies = |(case, _): &(&(_, Construct), _)| {
                case.1.begin != Entry::ForkTeams || compiler != "gcc"
            };
            for (case, snapshots) in cases.iter().cycle().zip(snapshots.chunks(3)).filter(applies) {
                let context = format!(
                    "the inner construct, with {compiler} and {environment:?}, of\n{}",
                    code(case)
                );
                case.1.check(semantics, snapshots, &context);
            }
        }
    }
}
