//! Reads the top level of a model file: its version, targets, constants and states.

use attributor_core::internals::VariableSet;
use attributor_core::{Properties, Scope, Touch};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::description::{Description, State};
use super::document::{Checked, Node, Problem, Table};
use super::expression::{self, Constants};
use super::signature::ValueType;
use super::{Model, read_function};

/// The newest format. A key never changes its meaning within a version.
const VERSION: i128 = 1;

const FILE_KEYS: [&str; 7] =
    ["version", "name", "description", "constants", "target", "state", "function"];

const STATE_KEYS: [&str; 14] = [
    "scope",
    "type",
    "range",
    "library_calls",
    "distrusts_library_hooks",
    "intrinsics",
    "obeys_memory_attributes",
    "read_by_floating_point",
    "restored_by_calls",
    "assumptions",
    "read_by_rounding",
    "changed_by_signals",
    "counts_start_up",
    "only_static_rewrites",
];

const SCOPES: [(&str, Scope); 3] =
    [("task", Scope::Task), ("thread", Scope::Thread), ("process", Scope::Process)];

const TOUCHES: [(&str, Touch); 3] =
    [("preserve", Touch::No), ("read", Touch::Reads), ("clobber", Touch::ReadsAndWrites)];

/// `others` are the models whose states the file may name.
pub(super) fn read(text: &str, others: &[&Model]) -> Checked<Model> {
    let document = DeTable::parse(text).map_err(|error| Problem {
        offset: error.span().map_or(0, |span| span.start),
        message: error.message().to_owned(),
    })?;
    let document = Spanned::new(0..0, DeValue::Table(document.into_inner()));
    let root = Node::root(&document);
    // A later version may have more keys, and then the version is the error to report.
    check_version(root)?;
    let file = root.table(&FILE_KEYS)?;

    let mut shared = Constants::new();
    add_constants(&file, &mut shared)?;
    let mut targets = Vec::new();
    for node in file.list("target") {
        let target = node.table(&["triple", "constants"])?;
        let mut constants = shared.clone();
        add_constants(&target, &mut constants)?;
        let patterns = target.require("triple")?.one_or_more()?.into_iter();
        let triples = patterns.map(|node| node.string().map(str::to_owned)).collect::<Checked<_>>();
        targets.push(describe(&file, triples?, &constants, others)?);
    }
    if targets.is_empty() {
        targets.push(describe(&file, vec!["*".to_owned()], &shared, others)?);
    }
    Ok(Model {
        text: text.to_owned(),
        name: file.string("name")?.map(str::to_owned),
        description: file.string("description")?.map(str::to_owned),
        targets,
    })
}

fn check_version(root: Node<'_>) -> Checked<()> {
    let Some(node) = root.members()?.into_iter().find(|member| member.key == "version") else {
        return Err(root.problem(format!("a model file starts with `version = {VERSION}`")));
    };
    match node.integer()? {
        VERSION => Ok(()),
        other => Err(node.problem(format!(
            "unsupported version {other}; this release reads model files of version {VERSION}"
        ))),
    }
}

fn add_constants<'d>(table: &Table<'d>, constants: &mut Constants<'d>) -> Checked<()> {
    for node in table.members("constants")? {
        if !expression::is_free_name(node.key) {
            return Err(node.key_problem(format!("`{}` cannot be a constant's name", node.key)));
        }
        constants.insert(node.key, node.integer()?);
    }
    Ok(())
}

fn describe<'d>(
    file: &Table<'d>,
    triples: Vec<String>,
    constants: &Constants<'d>,
    others: &[&Model],
) -> Checked<Description> {
    let nodes = file.members("state")?;
    if let Some(excess) = nodes.get(VariableSet::CAPACITY) {
        let limit = VariableSet::CAPACITY;
        return Err(excess.key_problem(format!("a model has at most {limit} states")));
    }
    let mut states: Vec<State> =
        nodes.into_iter().map(|node| read_state(node, constants)).collect::<Checked<_>>()?;
    let words: Vec<&str> = file.get("function").map(Node::words).unwrap_or_default();
    for other in others {
        let named = other
            .any_target()
            .states
            .iter()
            .filter(|it| it.owner.is_none() && other.name.is_some());
        for state in named.map(|it| State { owner: other.name.clone(), ..it.clone() }) {
            let name: String = state.name();
            if words.iter().any(|word| word.contains(&name))
                && !states.iter().any(|it| it.name() == name)
            {
                states.push(state);
            }
        }
    }
    // A name with a dot is reported where it stands.
    if states.is_empty() && !words.iter().any(|word| word.contains('.')) {
        return Err(file
            .node
            .problem("a model needs at least one `[state.NAME]`, or names that of another model"));
    }
    let name: Option<String> = file.string("name")?.map(str::to_owned);
    let description = Description { name, triples, states, ..Description::default() };
    read_function::read_all(description, &file.list("function"), constants)
}

fn read_state(node: Node<'_>, constants: &Constants<'_>) -> Checked<State> {
    let table = node.table(&STATE_KEYS)?;
    let touch = |key| table.get(key).map_or(Ok(Touch::Unknown), |node| node.choice(&TOUCHES));
    let range = table.get("range");

    let mut properties = Properties::default();
    properties.name = node.key.to_owned();
    if let Some(scope) = table.get("scope") {
        properties.scope = scope.choice(&SCOPES)?;
    }
    properties.range = range.map(|node| read_range(node, constants)).transpose()?;
    properties.library_calls = touch("library_calls")?;
    properties.distrusts_library_hooks = table.flag("distrusts_library_hooks")?;
    properties.intrinsics = touch("intrinsics")?;
    properties.obeys_memory_attributes = table.flag("obeys_memory_attributes")?;
    properties.read_by_floating_point = table.flag("read_by_floating_point")?;
    properties.restored_by_calls = table.flag("restored_by_calls")?;
    properties.read_by_rounding = table.flag("read_by_rounding")?;
    properties.changed_by_signals = table.flag("changed_by_signals")?;
    properties.counts_start_up = table.flag("counts_start_up")?;
    properties.only_static_rewrites = table.flag("only_static_rewrites")?;
    for assumption in table.members("assumptions")? {
        properties.assumptions.push((assumption.key.to_owned(), assumption.choice(&TOUCHES)?));
    }
    Ok(State {
        properties,
        ty: table.get("type").map(ValueType::read).transpose()?,
        key_parts: None,
        owner: None,
        range_offset: range.unwrap_or(node).offset(),
    })
}

fn read_range(node: Node<'_>, constants: &Constants<'_>) -> Checked<(i128, i128)> {
    let bounds = node.one_or_many().into_iter();
    let bounds = bounds.map(|bound| expression::read_constant(bound, constants));
    match bounds.collect::<Checked<Vec<_>>>()?[..] {
        [least, greatest] if least <= greatest => Ok((least, greatest)),
        _ => Err(node.problem("`range` must be `[least, greatest]`")),
    }
}
