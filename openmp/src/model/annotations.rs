//! Models that a library's header carries, as annotations of its declarations.
//!
//! The text of one is `attributor:LIBRARY`, a line break, and the keys of a `[[function]]`. Only the
//! declarations that a file uses reach the IR, so each also defines the states and the constants that it
//! names. Those of one library are put together as a model file.

use std::collections::{BTreeMap, BTreeSet};

use attributor_core::{Callee, Facts, HiddenState, Read, Touch, Write};
use attributor_ir::{Const, ConstKind, Func, GlobalKind, Module};
use toml::{Table, Value};

use super::{Model, Models};

const PREFIX: &str = "attributor:";

/// The most different annotations in a module. Each declaration is compared with all of them.
const MAX_ANNOTATIONS: usize = 512;

/// The keys that belong to the whole model. The first two are tables whose members add up.
const SHARED_KEYS: [&str; 3] = ["state", "constants", "target"];

struct Annotation<'m> {
    /// `None` if the module defines the function.
    callee: Option<Callee<'m>>,
    library: String,
    keys: String,
    /// The file and the line of the attribute.
    place: String,
}

impl Annotation<'_> {
    fn func(&self) -> Option<Func> {
        self.callee.as_ref().map(Callee::func)
    }
}

/// Whether any declaration in `module` describes itself.
pub fn has_annotated_states(module: &Module) -> bool {
    !annotations(module).is_empty()
}

/// The states that the declarations in the module describe, for [`Registry::add_states`](crate::Registry::add_states).
/// A library with a faulty annotation gives only a warning.
pub fn annotated_states(facts: &Facts<'_>) -> Vec<Box<dyn HiddenState>> {
    let mut libraries: BTreeMap<String, Vec<Annotation<'_>>> = BTreeMap::new();
    for annotation in annotations(facts.module()) {
        libraries.entry(annotation.library.clone()).or_default().push(annotation);
    }
    // In a part of the library itself, the state is plain memory that any store may change.
    libraries.retain(|_, annotations| annotations.iter().all(|it| it.callee.is_some()));
    for annotations in libraries.values_mut() {
        // Each declaration of a function repeats its annotation.
        let mut seen: BTreeSet<(Option<Func>, String)> = BTreeSet::new();
        annotations.retain(|it| seen.insert((it.func(), it.keys.clone())));
    }
    if libraries.values().map(Vec::len).sum::<usize>() > MAX_ANNOTATIONS {
        let why = format!("this file has over {MAX_ANNOTATIONS} annotations, so all are ignored");
        return vec![Box::new(Faulty(why))];
    }
    let mut states: Vec<Box<dyn HiddenState>> = Vec::new();
    for (library, annotations) in libraries {
        match models_of(&library, &annotations) {
            Ok(models) => states.extend(models.into_states()),
            Err(why) => states.push(Box::new(Faulty(format!(
                "{why}; the annotations of `{library}` are ignored"
            )))),
        }
    }
    states
}

fn annotations(module: &Module) -> Vec<Annotation<'_>> {
    let list = module.find_global("llvm.global.annotations").and_then(|it| {
        match &module.global(it).kind {
            GlobalKind::Variable(variable) => variable.initializer,
            _ => None,
        }
    });
    let text = |pointer: Const| Some(String::from_utf8_lossy(module.constant_text(pointer)?));
    let read = |&entry: &Const| {
        let ConstKind::Aggregate(fields) = &module.constant(entry).kind else { return None };
        let [subject, annotation, file, line, ..] = **fields else { return None };
        let func: Func = module.as_function(module.addressed_global(subject)?)?;
        let annotation = text(annotation)?;
        let rest: &str = annotation.strip_prefix(PREFIX)?;
        let (library, keys) = rest.split_once('\n').unwrap_or((rest, ""));
        let place: String = format!("{}:{}", text(file)?, module.integer(line)?);
        Some(Annotation {
            callee: Callee::new(module, func),
            library: library.trim().to_owned(),
            keys: keys.to_owned(),
            place,
        })
    };
    list.iter().flat_map(|&list| module.constant(list).kind.parts()).filter_map(read).collect()
}

fn models_of(library: &str, annotations: &[Annotation<'_>]) -> Result<Models, String> {
    let mut shared = Table::from_iter([
        ("version".to_owned(), Value::from(1)),
        ("name".to_owned(), library.into()),
    ]);
    let mut functions: Vec<(&Annotation<'_>, Value)> = Vec::new();
    for annotation in annotations {
        let function: Table = split_off_function(annotation, &mut shared)
            .map_err(|why| format!("{}: {why}", annotation.place))?;
        functions.push((annotation, function.into()));
    }
    replace_lone_brackets(functions.iter_mut().map(|(_, function)| function).collect());
    let parse = |functions: &[(&Annotation<'_>, Value)]| {
        let mut file: Table = shared.clone();
        file.insert(
            "function".to_owned(),
            functions.iter().map(|(_, it)| it.clone()).collect::<Vec<Value>>().into(),
        );
        let model: Model = Model::parse(&file.to_string()).map_err(|error| error.message)?;
        let borrowed: Option<String> =
            model.borrowed_states().next().map(|(owner, state)| format!("{owner}.{state}"));
        borrowed.map_or(Ok(model), |state| Err(format!("only a model file can name `{state}`")))
    };
    let mut models = Models::default();
    if parse(&functions).is_ok_and(|model| models.add(model).is_ok()) {
        return Ok(models);
    }
    // The fault is in the first annotation with which the model is refused.
    let faults = (1..=functions.len())
        .filter_map(|count| Some((functions[count - 1].0, parse(&functions[..count]).err()?)));
    Err(faults
        .map(|(annotation, error)| format!("{}: {}", annotation.place, error))
        .next()
        .unwrap_or_default())
}

/// A file may use only one end of a bracket. That function then just clobbers.
fn replace_lone_brackets(functions: Vec<&mut Value>) {
    let name_at =
        |function: &Value, end: &str| Some(function.get(end)?.get("bracket")?.as_str()?.to_owned());
    let names_at =
        |end: &str| functions.iter().filter_map(|it| name_at(it, end)).collect::<Vec<String>>();
    let ends: [(&str, Vec<String>); 2] =
        [("opens", names_at("closes")), ("closes", names_at("opens"))];
    for function in functions {
        for (end, partners) in &ends {
            if name_at(function, end).is_some_and(|name| !partners.contains(&name)) {
                *function =
                    Table::from_iter([("name".to_owned(), function["name"].clone())]).into();
            }
        }
    }
}

/// The `[[function]]` of `annotation`. Its other keys go to `shared`.
fn split_off_function(annotation: &Annotation<'_>, shared: &mut Table) -> Result<Table, String> {
    let mut function: Table =
        annotation.keys.parse().map_err(|it: toml::de::Error| it.message().to_owned())?;
    for key in SHARED_KEYS {
        match (function.remove(key), shared.get_mut(key)) {
            (Some(Value::Table(members)), Some(Value::Table(known))) => {
                for (name, member) in members {
                    if known.insert(name.clone(), member.clone()).is_some_and(|it| it != member) {
                        return Err(format!(
                            "`{key}.{name}` differs from that of an earlier annotation"
                        ));
                    }
                }
            }
            (Some(value), Some(known)) if value != *known => {
                return Err(format!("`{key}` differs from that of an earlier annotation"));
            }
            (Some(value), _) => drop(shared.insert(key.to_owned(), value)),
            (None, _) => {}
        }
    }
    let callee: &Callee<'_> = annotation.callee.as_ref().ok_or("the function is defined here")?;
    for (key, value) in [("name", callee.name()), ("signature", callee.signature())] {
        if function.insert(key.to_owned(), value.into()).is_some() {
            return Err(format!("an annotation takes its `{key}` from the declaration"));
        }
    }
    Ok(function)
}

/// Stands for a library whose annotations cannot be used, and says why.
struct Faulty(String);

impl HiddenState for Faulty {
    fn touches(&self, _: &Callee<'_>) -> Touch {
        Touch::Unknown
    }

    fn sets(&self, _: &Callee<'_>) -> Option<Write> {
        None
    }

    fn returns(&self, _: &Callee<'_>) -> Option<Read> {
        None
    }

    fn warning(&self, _: &Callee<'_>) -> Option<String> {
        Some(self.0.clone())
    }
}
