//! A generator of C++ programs that use a library with a model file: through helpers and guards, in
//! loops, with exceptions, with calls that fail, and with keys in memory.
//!
//! Every key is in `0..4` and every loop counts, so each program is defined and ends.

pub(super) mod wrong;

use std::path::PathBuf;
use std::sync::Mutex;

use anyhow::Result;

use super::case::Case;
use super::dice::Dice;
use super::outside::{front_end, tuning};
use crate::project;

pub(super) const RUNTIME: &str = include_str!("runtime.h");
const MODEL: &str = include_str!("runtime.toml");

const MOST_NESTING: usize = 3;
const FUNCTION_KINDS: [&str; 5] = [
    "static",
    "static",
    "inline",
    "static __attribute__((noinline))",
    "inline __attribute__((noinline))",
];

/// Statements about each state. `K` stands for a key, `V` for a value, and `N` for a name.
const TOPICS: [&[&str]; 5] = [
    &[
        "rt_set_mode(V);",
        "rt_set_mode(V);",
        "rt_reset_mode();",
        "x += rt_mode();",
        "observe(current_mode());",
        "x += rt_mode_above(V);",
    ],
    &[
        "rt_set_slot(K, V);",
        "rt_set_slot(K, V);",
        "rt_clear_first_slot();",
        "x += rt_slot(K);",
        "observe(rt_slot(K));",
        "observe(slot_in(&context));",
        "observe(rt_slot_or_tick(K));",
    ],
    &[
        "rt_set_cell(K, K, V);",
        "observe(cell(K, K));",
        "rt_fetch_cell(&global_key, K, &out, &status); observe(out + status);",
        "rt_fetch_cell(p, 1, &out, &status); x += out;",
    ],
    &["rt_set_named(N, V);", "observe(rt_named(N));", "x += rt_named(N);", "name[0] = 'a' + K;"],
    &[
        "x += rt_try_device(V);",
        "observe(device_or(V));",
        "x += rt_device(&out); observe(out);",
        "if (!rt_try_device(V)) observe(device_or(9));",
    ],
];
/// What opens a stretch with another value of each state.
const GUARDS: [&str; 5] =
    ["ModeGuard guard(V);", "SlotGuard guard(K, V);", "", "", "DeviceGuard guard(K);"];
const KEY_WRITES: [&str; 4] =
    ["global_key = K;", "context.key = K;", "*p = K;", "context.other = K;"];
const DISTURBANCES: [&str; 5] =
    ["rt_bump();", "rt_bump();", "rt_meddle();", "rt_draw_or_throw(V == 2);", "throw_if(V == 3);"];

struct Generator<'a> {
    dice: &'a Dice,
    /// The few states that this program is about, so that its reads and writes meet.
    topics: [usize; 2],
    disturbance_weight: usize,
    /// The functions that are finished. Each is `int (int a, int *p)`.
    functions: usize,
    /// How many loops are round the point being written.
    loops: usize,
    nesting: usize,
}

pub(super) fn generate(seed: u64) -> Result<Case> {
    generate_with(seed, saved_model("right", MODEL)?)
}

/// The path of a file that holds `text`.
fn saved_model(name: &str, text: &str) -> Result<PathBuf> {
    static WRITING: Mutex<()> = Mutex::new(());
    let _turn = WRITING.lock();
    let path: PathBuf = super::folder()?.join(format!("{name}.toml"));
    if !project::read_text(&path).is_ok_and(|it| it == text) {
        project::write_atomically(&path, text)?;
    }
    Ok(path)
}

fn generate_with(seed: u64, model: PathBuf) -> Result<Case> {
    let dice = Dice::new(seed);
    let mut generator = Generator {
        dice: &dice,
        topics: [(); 2].map(|()| dice.pick(&[0, 0, 0, 1, 1, 1, 2, 3, 4])),
        disturbance_weight: dice.pick(&[0, 2, 5]),
        functions: 0,
        loops: 0,
        nesting: 0,
    };
    let mut source: String = include_str!("prelude.h").to_owned();
    for index in 0..dice.within(1..=4) {
        let (kind, body): (&str, String) = (dice.pick(&FUNCTION_KINDS), generator.block());
        source += &format!(
            "{kind} int fz_f{index}(int a, int *p) {{\nint x = 0, out = 5, status = 0;\n{body}return x;\n}}\n"
        );
        generator.functions += 1;
    }
    source += "extern \"C\" int fz_main(int a) {\nint own = a & 3;\n";
    for index in 0..generator.functions {
        let key: &str = dice.pick(&["&own", "&global_key", "&context.key"]);
        source += &format!(
            "try {{ observe(fz_f{index}(a, {key})); }} catch (int) {{ observe(-1); }}\nrt_draw();\n"
        );
    }
    source += "return 0;\n}\n";
    let mut flags: Vec<String> = tuning(&dice);
    flags.push(format!("--model={}", model.display()));
    let environments: Vec<String> =
        [0, 1, dice.within(2..=7)].map(|it| format!("INPUT={it}")).to_vec();
    let compiled: Case = front_end(source, &["-x", "c++", "-fwrapv"], &dice)?;
    Ok(Case { name: format!("models-{seed}"), environments, flags, ..compiled })
}

impl Generator<'_> {
    fn block(&mut self) -> String {
        self.nesting += 1;
        let text: String = (0..self.dice.within(1..=4)).map(|_| self.statement() + "\n").collect();
        self.nesting -= 1;
        text
    }

    fn statement(&mut self) -> String {
        let (dice, nests): (&Dice, usize) = (self.dice, usize::from(self.nesting <= MOST_NESTING));
        let topic: usize = dice.pick(&self.topics);
        let choices: [(usize, &str); 12] = [
            (20, dice.pick(TOPICS[topic])),
            (8, "rt_draw();"),
            (2, dice.pick(&KEY_WRITES)),
            (self.disturbance_weight, dice.pick(&DISTURBANCES)),
            (4 * self.functions.min(1), "x += F(V, p);"),
            (
                self.functions.min(1),
                "rt_call_back([](int a) { int own = 1; try { F(a, &own); } catch (int) {} }, V);",
            ),
            (
                2 * self.loops.min(1),
                dice.pick(&["if (C) break;", "if (C) continue;", "if (C) return x;"]),
            ),
            (nests * if self.loops == 0 { 14 } else { 3 }, "L"),
            (5 * nests, dice.pick(&["if (C) {\nB}", "if (C) {\nB} else {\nB}"])),
            (8 * nests, "{\nG\nB}"),
            (2 * nests, "try {\nB} catch (int) {\nB}"),
            (
                2 * nests * usize::from(topic == 0),
                "{\nint outer = rt_mode();\nrt_set_mode(V);\nB rt_set_mode(outer);\n}",
            ),
        ];
        self.fill(dice.weighted(&choices), topic)
    }

    /// `template`, with something for each capital letter that stands alone.
    fn fill(&mut self, template: &str, topic: usize) -> String {
        let mut text = String::new();
        for word in template.split_inclusive(|it: char| !it.is_alphanumeric() && it != '_') {
            let end: usize =
                word.trim_end_matches(|it: char| !it.is_alphanumeric() && it != '_').len();
            text += &self.expand(&word[..end], topic);
            text += &word[end..];
        }
        text
    }

    fn expand(&mut self, word: &str, topic: usize) -> String {
        let dice: &Dice = self.dice;
        let counter: String =
            if self.loops == 0 { "a".to_owned() } else { format!("i{}", dice.below(self.loops)) };
        match word {
            "K" if dice.percent(45) => dice.pick(&["0", "1", "1", "2", "3"]).to_owned(),
            "K" => dice
                .pick(&["global_key", "context.key", "*p", "(a & 3)", &format!("({counter} & 3)")])
                .to_owned(),
            "V" if dice.percent(55) => dice.within(-1..=6).to_string(),
            "V" => dice.pick(&["a", "a", "(x & 7)", "(a - 2)", "global_key", &counter]).to_owned(),
            "N" => dice.pick(&["\"a\"", "\"b\"", "\"b\"", "name"]).to_owned(),
            "C" => format!(
                "{} {} {}",
                dice.pick(&["a", "(x & 3)", &counter, &counter]),
                dice.pick(&["==", ">", "!="]),
                dice.below(3)
            ),
            "F" => format!("fz_f{}", dice.below(self.functions)),
            "G" => self.fill(GUARDS[topic], topic),
            "B" => self.block(),
            "L" => {
                let (counter, bound) =
                    (format!("i{}", self.loops), dice.pick(&["2", "3", "4", "(a & 3)"]));
                self.loops += 1;
                let body: String = self.block();
                self.loops -= 1;
                format!("for (int {counter} = 0; {counter} < {bound}; {counter}++) {{\n{body}}}")
            }
            _ => word.to_owned(),
        }
    }
}
