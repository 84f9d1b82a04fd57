//! Typed access to a TOML document that keeps the position of every key and value.
//!
//! Several keys take a string, a table or an array of either. Serde's untagged enums lose positions,
//! so the reader walks the parsed tree itself.

use toml::Spanned;
use toml::de::DeValue;

/// What is wrong at a byte offset of the file.
#[derive(Clone, Debug)]
pub(super) struct Problem {
    pub(super) offset: usize,
    pub(super) message: String,
}

pub(super) type Checked<T> = Result<T, Problem>;

/// A value, and the key that it stands under.
#[derive(Clone, Copy)]
pub(super) struct Node<'d> {
    pub(super) key: &'d str,
    key_offset: usize,
    value: &'d Spanned<DeValue<'d>>,
}

/// A table whose keys are all known.
pub(super) struct Table<'d> {
    pub(super) node: Node<'d>,
    members: Vec<Node<'d>>,
}

impl<'d> Node<'d> {
    pub(super) fn root(value: &'d Spanned<DeValue<'d>>) -> Self {
        Self { key: "", key_offset: 0, value }
    }

    pub(super) fn offset(self) -> usize {
        self.value.span().start
    }

    pub(super) fn problem(self, message: impl Into<String>) -> Problem {
        Problem { offset: self.offset(), message: message.into() }
    }

    pub(super) fn key_problem(self, message: impl Into<String>) -> Problem {
        Problem { offset: self.key_offset, message: message.into() }
    }

    /// A problem at a byte offset inside this string.
    pub(super) fn problem_inside(self, offset: usize, message: impl Into<String>) -> Problem {
        // Escapes and triple quotes shift the text, and then only the start is known.
        let plain = self.as_string().is_some_and(|text| text.len() + 2 == self.value.span().len());
        let offset = self.offset() + if plain { 1 + offset } else { 0 };
        Problem { offset, message: message.into() }
    }

    pub(super) fn expected(self, what: &str) -> Problem {
        let found = self.value.get_ref().type_str();
        let article = if found.starts_with(['a', 'i']) { "an" } else { "a" };
        self.problem(format!("`{}` must be {what}, not {article} {found}", self.key))
    }

    pub(super) fn as_string(self) -> Option<&'d str> {
        self.value.get_ref().as_str()
    }

    pub(super) fn as_boolean(self) -> Option<bool> {
        self.value.get_ref().as_bool()
    }

    pub(super) fn is_integer(self) -> bool {
        self.value.get_ref().is_integer()
    }

    pub(super) fn string(self) -> Checked<&'d str> {
        self.as_string().ok_or_else(|| self.expected("a string"))
    }

    pub(super) fn integer(self) -> Checked<i128> {
        let digits =
            self.value.get_ref().as_integer().ok_or_else(|| self.expected("an integer"))?;
        i128::from_str_radix(digits.as_str(), digits.radix())
            .map_err(|_| self.problem("this number is too large"))
    }

    /// The meaning of whichever of `choices` this string is.
    pub(super) fn choice<T: Copy>(self, choices: &[(&str, T)]) -> Checked<T> {
        let text = self.string()?;
        let found = choices.iter().find(|(word, _)| *word == text);
        found.map(|&(_, meaning)| meaning).ok_or_else(|| {
            let words = listing(choices.iter().map(|(word, _)| *word));
            self.problem(format!("`{}` cannot be `{text}`; expected {words}", self.key))
        })
    }

    /// The elements of an array, or else the value itself.
    pub(super) fn one_or_many(self) -> Vec<Self> {
        match self.value.get_ref().as_array() {
            Some(array) => array.iter().map(|value| Self { value, ..self }).collect(),
            None => vec![self],
        }
    }

    /// The same, where an empty array would be a mistake.
    pub(super) fn one_or_more(self) -> Checked<Vec<Self>> {
        let nodes = Some(self.one_or_many()).filter(|nodes| !nodes.is_empty());
        nodes.ok_or_else(|| self.problem(format!("`{}` must not be empty", self.key)))
    }

    /// Every string and every key in this value, at any depth.
    pub(super) fn words(self) -> Vec<&'d str> {
        let (mut words, mut pending): (Vec<&str>, Vec<Self>) = (Vec::new(), vec![self]);
        while let Some(node) = pending.pop() {
            words.extend([node.key].into_iter().chain(node.as_string()));
            match node.value.get_ref().is_array() {
                true => pending.extend(node.one_or_many()),
                false => pending.extend(node.members().unwrap_or_default()),
            }
        }
        words
    }

    /// The members of a table whose keys the author chooses, in the order of the file.
    pub(super) fn members(self) -> Checked<Vec<Self>> {
        let table = self.value.get_ref().as_table().ok_or_else(|| self.expected("a table"))?;
        let mut members: Vec<_> = table
            .iter()
            .map(|(key, value)| Self { key: key.get_ref(), key_offset: key.span().start, value })
            .collect();
        members.sort_by_key(|member| member.key_offset);
        Ok(members)
    }

    /// A table that has no keys but these.
    pub(super) fn table(self, keys: &[&str]) -> Checked<Table<'d>> {
        let members = self.members()?;
        match members.iter().find(|member| !keys.contains(&member.key)) {
            Some(unknown) => {
                let known = listing(keys.iter().copied());
                Err(unknown.key_problem(format!("unknown key `{}`; expected {known}", unknown.key)))
            }
            None => Ok(Table { node: self, members }),
        }
    }
}

impl<'d> Table<'d> {
    pub(super) fn get(&self, key: &str) -> Option<Node<'d>> {
        self.members.iter().find(|member| member.key == key).copied()
    }

    pub(super) fn require(&self, key: &str) -> Checked<Node<'d>> {
        self.get(key).ok_or_else(|| self.node.problem(format!("the key `{key}` is missing")))
    }

    /// What stands under `key`, as a list that may be empty.
    pub(super) fn list(&self, key: &str) -> Vec<Node<'d>> {
        self.get(key).map(Node::one_or_many).unwrap_or_default()
    }

    /// The members of the table under `key`, if there is one.
    pub(super) fn members(&self, key: &str) -> Checked<Vec<Node<'d>>> {
        self.get(key).map_or(Ok(Vec::new()), Node::members)
    }

    pub(super) fn string(&self, key: &str) -> Checked<Option<&'d str>> {
        self.get(key).map(Node::string).transpose()
    }

    pub(super) fn boolean(&self, key: &str) -> Checked<Option<bool>> {
        let read = |node: Node<'_>| node.as_boolean().ok_or_else(|| node.expected("true or false"));
        self.get(key).map(read).transpose()
    }

    /// A boolean that is false unless given.
    pub(super) fn flag(&self, key: &str) -> Checked<bool> {
        Ok(self.boolean(key)?.unwrap_or(false))
    }

    /// Refuses a table that has both keys.
    pub(super) fn exclusive(&self, first: &str, second: &str) -> Checked<()> {
        match self.get(first).and(self.get(second)) {
            Some(node) => Err(node.key_problem(format!("give `{first}` or `{second}`, not both"))),
            None => Ok(()),
        }
    }
}

/// Joins words as in "`a`, `b` or `c`".
pub(super) fn listing<'w>(words: impl Iterator<Item = &'w str>) -> String {
    let quoted: Vec<_> = words.map(|word| format!("`{word}`")).collect();
    match quoted.split_last() {
        Some((last, rest)) if !rest.is_empty() => format!("{} or {last}", rest.join(", ")),
        _ => quoted.concat(),
    }
}
