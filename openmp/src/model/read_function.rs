//! Reads the `[[function]]` entries of a model file.

use attributor_core::{
    Bracket, Broker, Destination, KeyPart, Read, Spawn, StartUp, Status, Term, Touch, Write,
};
use attributor_ir::Callback;

use super::description::{Description, Effect, Entry, FunctionName, State};
use super::document::{Checked, Node, Table, listing};
use super::expression::{self, Constants};
use super::names::{is_cpp, normalized};
use super::read_keys;
use super::signature::Signature;
use super::typing::{self, Obligation, Role};

const FUNCTION_KEYS: [&str; 12] = [
    "name",
    "signature",
    "writes",
    "returns",
    "preserves",
    "reads",
    "clobbers",
    "clobbers_until",
    "self_contained",
    "opens",
    "closes",
    "spawns",
];
const WRITE_KEYS: [&str; 6] = ["state", "arg", "value", "key", "result", "removable"];
const READ_KEYS: [&str; 12] = [
    "state",
    "value",
    "out",
    "key",
    "status",
    "success",
    "removable",
    "speculatable",
    "starts_runtime",
    "start_up",
    "status_out",
    "stable",
];
const SPAWN_KEYS: [&str; 6] =
    ["function", "arguments", "forwards_variadic", "waits", "entry", "entry_pointer"];

/// Adds the entries to a description that has its states.
pub(super) fn read_all<'d>(
    description: Description,
    nodes: &[Node<'d>],
    constants: &Constants<'d>,
) -> Checked<Description> {
    let mut reader =
        Reader { description, constants, obligations: Vec::new(), brackets: Vec::new() };
    for &node in nodes {
        reader.function(&node.table(&FUNCTION_KEYS)?)?;
    }
    reader.check_brackets()?;
    typing::check(&mut reader.description.states, &reader.obligations)?;
    Ok(reader.description)
}

struct Reader<'r, 'd> {
    description: Description,
    constants: &'r Constants<'d>,
    obligations: Vec<Obligation>,
    /// The index of a bracket is its number.
    brackets: Vec<NamedBracket<'d>>,
}

struct NamedBracket<'d> {
    /// Its first mention.
    name: Node<'d>,
    states: Option<Vec<usize>>,
    ends: Vec<Bracket>,
}

impl<'d> Reader<'_, 'd> {
    fn function(&mut self, table: &Table<'d>) -> Checked<()> {
        for name in table.require("name")?.one_or_more()? {
            self.name(name)?;
        }
        let signatures = table.get("signature").map_or(Ok(Vec::new()), Node::one_or_more)?;
        let mut entry = Entry {
            signatures: signatures.into_iter().map(Signature::read).collect::<Checked<_>>()?,
            self_contained: table.flag("self_contained")?,
            effects: vec![Effect::default(); self.description.states.len()],
        };
        for key in ["writes", "returns", "spawns"] {
            if entry.signatures.is_empty()
                && let Some(node) = table.get(key)
            {
                return Err(
                    node.key_problem(format!("a function with `{key}` needs a `signature`"))
                );
            }
        }
        self.touches(table, &mut entry)?;
        self.conditional_clobbers(table, &mut entry)?;
        let does_more = ["clobbers", "clobbers_until", "opens", "closes", "spawns"]
            .into_iter()
            .find(|key| !table.list(key).is_empty());
        for node in table.list("writes") {
            self.write(&node.table(&WRITE_KEYS)?, does_more, &mut entry)?;
        }
        for node in table.list("returns") {
            self.read(node, does_more, &mut entry)?;
        }
        table.exclusive("opens", "closes")?;
        if let Some(node) = table.get("opens") {
            self.bracket(node, Bracket::Open, &mut entry)?;
        }
        if let Some(node) = table.get("closes") {
            self.bracket(node, Bracket::Close, &mut entry)?;
        }
        if let Some(node) = table.get("spawns") {
            self.spawn(&node.table(&SPAWN_KEYS)?, &mut entry)?;
        }
        check_consistency(table, &entry)?;
        self.description.entries.push(entry);
        Ok(())
    }

    fn name(&mut self, node: Node<'_>) -> Checked<()> {
        let text = node.string()?;
        let stem = text.strip_suffix('*').unwrap_or(text);
        let is_stray = |c: char| c.is_whitespace() || "*(,".contains(c);
        if stem.is_empty() || stem.starts_with('@') || stem.contains(is_stray) && !is_cpp(stem) {
            return Err(node.problem("expected a function's name without `@`, or a prefix and `*`"));
        }
        let Description { entries, names, entry_by_name, .. } = &mut self.description;
        if entry_by_name.insert(normalized(text), entries.len()).is_some() {
            return Err(node.problem(format!("`{text}` is described twice")));
        }
        names.push(FunctionName { text: normalized(text), offset: node.offset() });
        Ok(())
    }

    fn find_state(&self, name: &str) -> Result<usize, String> {
        let names: Vec<String> = self.description.states.iter().map(State::name).collect();
        names.iter().position(|known| known == name).ok_or_else(|| match name.split_once('.') {
            Some((model, state)) => {
                format!("no model `{model}` with a state `{state}` is shipped or was given")
            }
            None => format!(
                "undefined state `{name}`; expected {}",
                listing(names.iter().map(String::as_str))
            ),
        })
    }

    fn expression(&self, node: Node<'_>) -> Checked<Term> {
        expression::read_with_states(node, self.constants, &self.description.states)
    }

    fn state(&self, node: Node<'_>) -> Checked<usize> {
        self.find_state(node.string()?).map_err(|message| node.problem(message))
    }

    fn touches(&self, table: &Table<'_>, entry: &mut Entry) -> Checked<()> {
        let keys = [
            ("preserves", Touch::No),
            ("reads", Touch::Reads),
            ("clobbers", Touch::ReadsAndWrites),
        ];
        for (key, touch) in keys {
            for node in table.list(key) {
                if entry.effects[self.state(node)?].touch.replace(touch).is_some() {
                    return Err(node.problem(
                        "a state goes in only one of `preserves`, `reads` and `clobbers`, once",
                    ));
                }
            }
        }
        Ok(())
    }

    /// Reads `clobbers_until`, a table from a state to the state that protects it.
    fn conditional_clobbers(&self, table: &Table<'_>, entry: &mut Entry) -> Checked<()> {
        for node in table.members("clobbers_until")? {
            let state = self.find_state(node.key).map_err(|message| node.key_problem(message))?;
            let protector = &self.description.states[self.state(node)?].properties.name;
            let effect = &mut entry.effects[state];
            if effect.touch.replace(Touch::Reads).is_some() {
                let message =
                    "a state in `clobbers_until` cannot be in `preserves`, `reads` or `clobbers`";
                return Err(node.key_problem(message));
            }
            effect.clobbered_until = Some(protector.clone());
        }
        Ok(())
    }

    /// Has `term` checked against each signature once the types of the states are known.
    fn oblige(&mut self, node: Node<'_>, term: &Term, role: Role, state: usize, entry: &Entry) {
        self.obligations.extend(entry.signatures.iter().map(|signature| Obligation {
            term: term.clone(),
            role,
            state,
            signature: signature.clone(),
            offset: node.offset(),
        }));
    }

    fn term(&mut self, node: Node<'_>, role: Role, state: usize, entry: &Entry) -> Checked<Term> {
        let term = self.expression(node)?;
        if term.mentions(&Term::Result) && !(node.key == "value" && role == Role::State) {
            return Err(node.problem("only the `value` of a write can depend on `result`"));
        }
        self.oblige(node, &term, role, state, entry);
        Ok(term)
    }

    /// The `key` of a getter or setter, which all those of one state have or all lack.
    fn key(
        &mut self,
        key: Option<Node<'_>>,
        state: Node<'_>,
        entry: &Entry,
    ) -> Checked<Vec<KeyPart>> {
        let index = self.state(state)?;
        let parts: usize = key.map_or(0, |it| it.one_or_many().len());
        let expected: usize = *self.description.states[index].key_parts.get_or_insert(parts);
        if parts != expected {
            let message = match parts.min(expected) {
                0 => {
                    "either every getter and setter of a state has a `key`, or none has".to_owned()
                }
                _ => format!("the other keys of this state are lists of {expected}"),
            };
            return Err(key.unwrap_or(state).problem(message));
        }
        key.map_or(Ok(Vec::new()), |node| {
            read_keys::read(node, entry, self.constants, &mut self.description.doubts)
        })
    }

    fn write(
        &mut self,
        table: &Table<'_>,
        does_more: Option<&str>,
        entry: &mut Entry,
    ) -> Checked<()> {
        let named = table.require("state")?;
        let state = self.state(named)?;
        table.exclusive("arg", "value")?;
        let mut write = Write::new(match (table.get("arg"), table.get("value")) {
            (Some(node), _) => {
                let term = Term::Argument(argument(node, entry, exists)?);
                self.oblige(node, &term, Role::State, state, entry);
                term
            }
            (None, Some(node)) => self.term(node, Role::State, state, entry)?,
            (None, None) => return Err(table.node.problem("a write needs `arg` or `value`")),
        });
        write.keys = self.key(table.get("key"), named, entry)?;
        if let Some(node) = table.get("result") {
            write.result = Some(self.term(node, Role::Result, state, entry)?);
        }
        write.removable = match table.get("removable").map(|node| (node, node.as_boolean())) {
            None => Term::Constant(does_more.is_none().into()),
            Some((_, Some(removable))) => Term::Constant(removable.into()),
            Some((node, None)) => {
                expression::truth(self.term(node, Role::Condition, state, entry)?)
            }
        };
        check_removable(table, write.removable != Term::Constant(0), does_more)?;
        let effect = &mut entry.effects[state];
        if matches!(effect.touch, Some(Touch::No | Touch::ReadsAndWrites)) {
            return Err(named.problem("a state in `writes` cannot be in `preserves` or `clobbers`"));
        }
        if effect.clobbered_until.is_some() {
            return Err(named.problem("a state in `writes` cannot be in `clobbers_until`"));
        }
        set_once(&mut effect.write, write, named)
    }

    fn read(&mut self, node: Node<'_>, does_more: Option<&str>, entry: &mut Entry) -> Checked<()> {
        let table = node.as_string().is_none().then(|| node.table(&READ_KEYS)).transpose()?;
        let named = table.as_ref().map_or(Ok(node), |table| table.require("state"))?;
        let state = self.state(named)?;
        let get = |key| table.as_ref().and_then(|table| table.get(key));

        let mut read = Read::default();
        read.keys = self.key(get("key"), named, entry)?;
        read.removable = does_more.is_none();
        if let Some(out) = get("out") {
            read = read
                .through(argument(out, entry, Signature::require_pointer)?, Status::Unspecified);
        }
        if let Some(value) = get("value") {
            read.value = self.expression(value)?;
            if read.value.mentions(&Term::Result) {
                return Err(value.problem("only the `value` of a write can depend on `result`"));
            }
            if !read.keys.is_empty() && read.value != Term::Current {
                return Err(value.problem("a getter with a `key` hands back the state unchanged"));
            }
        }
        let role = if get("out").is_some() { Role::Stored } else { Role::Result };
        self.oblige(get("value").unwrap_or(named), &read.value, role, state, entry);
        if let Some(table) = &table {
            read.status = self.status(table, state, entry)?;
            read.status_pointer = status_pointer(table, &read, entry)?;
            read.start_up = table.get("start_up").map(|it| self.start_up(it)).transpose()?;
            if let Some(stable) = table.get("stable") {
                table
                    .get("key")
                    .ok_or_else(|| stable.key_problem("`stable` is for a getter with a `key`"))?;
                read.stable =
                    expression::truth(self.term(stable, Role::Condition, state, entry)?);
            }
            read.removable = table.boolean("removable")?.unwrap_or(read.removable);
            read.speculatable = table.flag("speculatable")?;
            read.starts_runtime = table.flag("starts_runtime")?;
            check_removable(table, read.removable, does_more)?;
            let may_fail = matches!(read.status, Status::SuccessIs(_));
            if read.speculatable && (may_fail || !read.removable) {
                let message = "a getter that can fail or is not removable cannot be speculated";
                return Err(table.require("speculatable")?.problem(message));
            }
        }
        set_once(&mut entry.effects[state].read, read, named)
    }

    fn status(&mut self, table: &Table<'_>, state: usize, entry: &Entry) -> Checked<Status> {
        table.exclusive("status", "success")?;
        let Some(node) = table.get("status").or(table.get("success")) else {
            return Ok(Status::Unspecified);
        };
        if table.get("out").is_none() {
            return Err(node.key_problem(format!("`{}` is for a getter with `out`", node.key)));
        }
        let value = expression::read_constant(node, self.constants)?;
        if table.get("status_out").is_none() {
            self.oblige(node, &Term::Constant(value), Role::Result, state, entry);
        } else if i32::try_from(value).is_err() {
            return Err(node.problem(format!("{value} is not a value of type `i32`")));
        }
        Ok(if node.key == "status" { Status::Always(value) } else { Status::SuccessIs(value) })
    }

    fn start_up(&self, node: Node<'_>) -> Checked<StartUp> {
        let table = node.table(&["state", "stage"])?;
        let counter =
            |named: Node<'_>| match &self.description.states[self.state(named)?].properties {
                it if it.counts_start_up => Ok(it.name.clone()),
                _ => Err(named.problem("this state needs `counts_start_up`")),
            };
        let states = table
            .require("state")?
            .one_or_more()?
            .into_iter()
            .map(counter)
            .collect::<Checked<_>>()?;
        Ok(StartUp::new(
            states,
            expression::read_constant(table.require("stage")?, self.constants)?,
        ))
    }

    fn bracket(
        &mut self,
        node: Node<'d>,
        end: fn(u32) -> Bracket,
        entry: &mut Entry,
    ) -> Checked<()> {
        let table = node.table(&["bracket", "state"])?;
        let name = table.require("bracket")?;
        let text = Some(name.string()?);
        let known = self.brackets.iter().position(|known| known.name.as_string() == text);
        let number = known.unwrap_or_else(|| {
            self.brackets.push(NamedBracket { name, states: None, ends: Vec::new() });
            self.brackets.len() - 1
        });
        let bracket = end(number as u32);
        let mut states = Vec::new();
        for named in table.require("state")?.one_or_more()? {
            let state = self.state(named)?;
            set_once(&mut entry.effects[state].bracket, bracket, named)?;
            states.push(state);
        }
        states.sort_unstable();
        let known = &mut self.brackets[number];
        if *known.states.get_or_insert_with(|| states.clone()) != states {
            return Err(table
                .require("state")?
                .problem("all ends of a bracket have the same states"));
        }
        known.ends.push(bracket);
        Ok(())
    }

    fn check_brackets(&self) -> Checked<()> {
        match self.brackets.iter().find(|known| known.ends.iter().all(|&end| end == known.ends[0]))
        {
            Some(one_sided) => Err(one_sided
                .name
                .problem("a bracket needs a function that opens it and one that closes it")),
            None => Ok(()),
        }
    }

    fn spawn(&mut self, table: &Table<'_>, entry: &mut Entry) -> Checked<()> {
        let callee = argument(table.require("function")?, entry, Signature::require_pointer)?;
        let passed = |node: Node<'_>| match node.as_string() {
            Some("unknown") => Ok(None),
            Some(_) => Err(node.problem("expected an argument's index or \"unknown\"")),
            None => argument(node, entry, exists).map(Some),
        };
        let arguments = table.list("arguments").into_iter().map(passed).collect::<Checked<_>>()?;
        let variadic = table.flag("forwards_variadic")?;
        if variadic && entry.signatures.iter().any(|signature| !signature.variadic) {
            return Err(table.require("forwards_variadic")?.problem("the signature has no `...`"));
        }
        let callback = Callback::new(callee, arguments, variadic);
        let broker =
            if table.flag("waits")? { Broker::waiting(callback) } else { Broker::new(callback) };

        let mut spawns = vec![Spawn::new(broker, Term::Unknown); entry.effects.len()];
        for node in table.members("entry")? {
            let state = self.find_state(node.key).map_err(|message| node.key_problem(message))?;
            if self.expression(node)?.mentions(&Term::Result) {
                return Err(node.problem("only the `value` of a write can depend on `result`"));
            }
            spawns[state].entry = self.term(node, Role::State, state, entry)?;
        }
        for node in table.members("entry_pointer")? {
            let state = self.find_state(node.key).map_err(|message| node.key_problem(message))?;
            spawns[state].entry_pointer = Some(index(node)?);
        }
        for (effect, spawn) in entry.effects.iter_mut().zip(spawns) {
            effect.spawn = Some(spawn);
        }
        Ok(())
    }
}

fn status_pointer(table: &Table<'_>, read: &Read, entry: &Entry) -> Checked<Option<u32>> {
    let Some(node) = table.get("status_out") else { return Ok(None) };
    let index: u32 = argument(node, entry, Signature::require_pointer)?;
    match read.destination {
        Destination::Pointee(out) if out != index => Ok(Some(index)),
        _ => {
            Err(node.key_problem("`status_out` is for a getter with another argument as its `out`"))
        }
    }
}

fn index(node: Node<'_>) -> Checked<u32> {
    let value = node.integer()?;
    u32::try_from(value).map_err(|_| node.problem(format!("{value} is not an argument's index")))
}

/// The index of an argument that passes `check` in every signature.
pub(super) fn argument(
    node: Node<'_>,
    entry: &Entry,
    check: impl Fn(&Signature, u32) -> Result<(), String>,
) -> Checked<u32> {
    let index = index(node)?;
    let checked = entry.signatures.iter().try_for_each(|signature| check(signature, index));
    checked.map(|()| index).map_err(|message| node.problem(message))
}

fn exists(signature: &Signature, index: u32) -> Result<(), String> {
    signature.parameter(index).map(|_| ())
}

fn set_once<T>(slot: &mut Option<T>, value: T, state: Node<'_>) -> Checked<()> {
    match slot.replace(value) {
        Some(_) => Err(state.problem("this state is given twice")),
        None => Ok(()),
    }
}

fn check_removable(table: &Table<'_>, removable: bool, does_more: Option<&str>) -> Checked<()> {
    match does_more {
        Some(key) if removable => Err(table
            .require("removable")?
            .problem(format!("a function with `{key}` cannot be removable"))),
        _ => Ok(()),
    }
}

/// Refuses an entry whose parts contradict each other.
fn check_consistency(table: &Table<'_>, entry: &Entry) -> Checked<()> {
    if entry.self_contained
        && let Some(node) = table.get("spawns")
    {
        return Err(node.key_problem("a function that runs user code is not `self_contained`"));
    }
    let reads = entry.effects.iter().filter_map(|effect| effect.read.as_ref());
    let mut places: Vec<_> = reads.map(|read| read.destination).collect();
    let writes = entry.effects.iter().filter_map(|effect| effect.write.as_ref());
    places.extend(writes.filter(|write| write.result.is_some()).map(|_| Destination::Result));
    if places.iter().enumerate().any(|(index, place)| places[..index].contains(place)) {
        let message = "the function's result, and each `out` argument, can be described only once";
        return Err(table.get("returns").map_or(table.require("writes"), Ok)?.key_problem(message));
    }
    Ok(())
}
