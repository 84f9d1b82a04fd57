//! Parses expressions such as `arg0 >= 0 ? arg0 : old` into terms.

use attributor_core::Term;
use attributor_ir::{BinaryOp, IntPredicate};
use hashbrown::HashMap;

use super::description::State;
use super::document::{Checked, Node, Problem};

/// The named constants of one target.
pub(super) type Constants<'d> = HashMap<&'d str, i128>;

/// Every level of nesting takes a token, so this bounds the recursion here and over the term.
const MAX_TOKENS: usize = 128;

#[derive(Clone, Copy)]
enum Operator {
    Logical(BinaryOp),
    Compare(IntPredicate),
    Arithmetic(BinaryOp),
}

/// Spelling, precedence and meaning. Unlike in C, `arg0 & 3 == 0` compares the masked value.
const OPERATORS: [(&str, u8, Operator); 16] = [
    ("||", 1, Operator::Logical(BinaryOp::Or)),
    ("&&", 2, Operator::Logical(BinaryOp::And)),
    ("==", 3, Operator::Compare(IntPredicate::Eq)),
    ("!=", 3, Operator::Compare(IntPredicate::Ne)),
    ("<=", 3, Operator::Compare(IntPredicate::Sle)),
    (">=", 3, Operator::Compare(IntPredicate::Sge)),
    ("<", 3, Operator::Compare(IntPredicate::Slt)),
    (">", 3, Operator::Compare(IntPredicate::Sgt)),
    ("|", 4, Operator::Arithmetic(BinaryOp::Or)),
    ("^", 5, Operator::Arithmetic(BinaryOp::Xor)),
    ("&", 6, Operator::Arithmetic(BinaryOp::And)),
    ("<<", 7, Operator::Arithmetic(BinaryOp::Shl)),
    (">>", 7, Operator::Arithmetic(BinaryOp::AShr)),
    ("+", 8, Operator::Arithmetic(BinaryOp::Add)),
    ("-", 8, Operator::Arithmetic(BinaryOp::Sub)),
    ("*", 9, Operator::Arithmetic(BinaryOp::Mul)),
];

/// Reads an integer, or a string that holds an expression.
pub(super) fn read_with_states(
    node: Node<'_>,
    constants: &Constants<'_>,
    states: &[State],
) -> Checked<Term> {
    if node.is_integer() {
        return node.integer().map(Term::Constant);
    }
    let text = node.as_string().ok_or_else(|| node.expected("an expression in quotes"))?;
    let mut parser = Parser { node, constants, states, text, rest: text.trim_start(), taken: 0 };
    let term = parser.conditional()?;
    match parser.peek() {
        "" => Ok(term),
        _ => Err(parser.unexpected("an operator")),
    }
}

/// Reads an integer, or a string that names one.
pub(super) fn read_constant(node: Node<'_>, constants: &Constants<'_>) -> Checked<i128> {
    match read_with_states(node, constants, &[])? {
        Term::Constant(value) => Ok(value),
        _ => Err(node.problem(format!("`{}` must be a number or a constant's name", node.key))),
    }
}

/// Whether `name` can be the name of a constant.
pub(super) fn is_free_name(name: &str) -> bool {
    name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(is_word_character)
        && built_in(name).is_none()
        && !matches!(name, "min" | "max" | "when_made")
}

fn is_word_character(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '_'
}

fn built_in(word: &str) -> Option<Term> {
    match word {
        "old" => Some(Term::Current),
        "result" => Some(Term::Result),
        "unknown" => Some(Term::Unknown),
        "null" => Some(Term::Constant(0)),
        _ => word.strip_prefix("arg")?.parse().ok().map(Term::Argument),
    }
}

/// 1 where `term` is not 0.
pub(super) fn truth(term: Term) -> Term {
    fn is_boolean(term: &Term) -> bool {
        match term {
            Term::Binary(BinaryOp::And | BinaryOp::Or, pair) => pair.iter().all(is_boolean),
            _ => matches!(term, Term::Compare(..)),
        }
    }
    if is_boolean(&term) { term } else { term.compare(IntPredicate::Ne, 0) }
}

struct Parser<'p> {
    node: Node<'p>,
    constants: &'p Constants<'p>,
    states: &'p [State],
    text: &'p str,
    /// What is left of `text`. It starts at a token.
    rest: &'p str,
    taken: usize,
}

impl<'p> Parser<'p> {
    /// The next token, which is empty at the end.
    fn peek(&self) -> &'p str {
        let word = self.rest.find(|c| !is_word_character(c)).unwrap_or(self.rest.len());
        let spellings = OPERATORS.iter().map(|(spelling, ..)| spelling);
        let operator = spellings.filter(|s| self.rest.starts_with(**s)).map(|s| s.len()).max();
        let character = self.rest.chars().next().map_or(0, char::len_utf8);
        &self.rest[..word.max(operator.unwrap_or(character))]
    }

    fn advance(&mut self) -> Checked<()> {
        self.taken += 1;
        if self.taken > MAX_TOKENS {
            return Err(self.problem(format!("an expression has at most {MAX_TOKENS} tokens")));
        }
        self.rest = self.rest[self.peek().len()..].trim_start();
        Ok(())
    }

    fn expect(&mut self, token: &str) -> Checked<()> {
        if self.peek() == token {
            self.advance()
        } else {
            Err(self.unexpected(&format!("`{token}`")))
        }
    }

    fn problem(&self, message: impl Into<String>) -> Problem {
        self.node.problem_inside(self.text.len() - self.rest.len(), message)
    }

    fn unexpected(&self, wanted: &str) -> Problem {
        match self.peek() {
            "" => self.problem(format!("expected {wanted} before the end of the expression")),
            token => self.problem(format!("expected {wanted}, found `{token}`")),
        }
    }

    fn conditional(&mut self) -> Checked<Term> {
        let condition = self.binary(0)?;
        if self.peek() != "?" {
            return Ok(condition);
        }
        self.advance()?;
        let then = self.conditional()?;
        self.expect(":")?;
        Ok(condition.select(then, self.conditional()?))
    }

    /// An expression whose operators all have a precedence above `floor`.
    fn binary(&mut self, floor: u8) -> Checked<Term> {
        let mut left = self.unary()?;
        let mut compared = false;
        while let Some(&(_, precedence, operator)) =
            OPERATORS.iter().find(|&&(spelling, level, _)| spelling == self.peek() && level > floor)
        {
            let compares = matches!(operator, Operator::Compare(_));
            if compared && compares {
                return Err(self.problem("comparisons do not chain; join them with `&&`"));
            }
            compared = compares;
            self.advance()?;
            let right = self.binary(precedence)?;
            left = match operator {
                Operator::Logical(op) => truth(left).binary(op, truth(right)),
                Operator::Compare(predicate) => left.compare(predicate, right),
                Operator::Arithmetic(op) => left.binary(op, right),
            };
        }
        Ok(left)
    }

    fn unary(&mut self) -> Checked<Term> {
        let operator = self.peek();
        if !matches!(operator, "-" | "~" | "!" | "*") {
            return self.primary();
        }
        let misplaced_star = self.problem("`*` must be followed by an argument, as in `*arg0`");
        self.advance()?;
        Ok(match (operator, self.unary()?) {
            ("-", Term::Constant(value)) => Term::Constant(value.wrapping_neg()),
            ("-", term) => Term::Constant(0).binary(BinaryOp::Sub, term),
            ("~", Term::Constant(value)) => Term::Constant(!value),
            ("~", term) => term.binary(BinaryOp::Xor, -1),
            ("!", term) => term.compare(IntPredicate::Eq, 0),
            (_, Term::Argument(index)) => Term::Pointee(index),
            _ => return Err(misplaced_star),
        })
    }

    fn primary(&mut self) -> Checked<Term> {
        let token = self.peek();
        let term = match token {
            "(" => {
                self.advance()?;
                let inner = self.conditional()?;
                return self.expect(")").map(|()| inner);
            }
            // A constant may be called `is_saved` or `state`, and then wins.
            "when_made" | "is_saved" if !self.constants.contains_key(token) => {
                self.advance()?;
                self.expect("(")?;
                let Some(Term::Argument(index)) = built_in(self.peek()) else {
                    return Err(self.unexpected("an argument"));
                };
                self.advance()?;
                let make = if token == "is_saved" { Term::IsSaved } else { Term::WhenMade };
                return self.expect(")").map(|()| make(index));
            }
            "state" if !self.constants.contains_key(token) => return self.other_state(),
            "min" | "max" => {
                self.advance()?;
                self.expect("(")?;
                let first = self.conditional()?;
                self.expect(",")?;
                let second = self.conditional()?;
                self.expect(")")?;
                let combine = if token == "min" { Term::at_most } else { Term::at_least };
                return Ok(combine(first, second));
            }
            _ if token.starts_with(|c: char| c.is_ascii_digit()) => self.number(token)?.into(),
            _ if token.starts_with(is_word_character) => self.name(token)?,
            _ => return Err(self.unexpected("a value")),
        };
        self.advance().map(|()| term)
    }

    /// Reads `state(NAME)`.
    fn other_state(&mut self) -> Checked<Term> {
        self.advance()?;
        self.expect("(")?;
        let (name, _) =
            self.rest.split_once(')').ok_or_else(|| self.unexpected("a state and `)`"))?;
        let state: &State = self
            .states
            .iter()
            .find(|it| it.name() == name.trim())
            .ok_or_else(|| self.problem(format!("undefined state `{}`", name.trim())))?;
        if self.states.iter().filter(|it| it.properties.name == state.properties.name).count() > 1 {
            return Err(
                self.problem(format!("two states here are called `{}`", state.properties.name))
            );
        }
        self.rest = &self.rest[name.len()..];
        self.expect(")").map(|()| Term::State(state.properties.name.clone()))
    }

    fn name(&self, word: &str) -> Checked<Term> {
        let constant = || self.constants.get(word).map(|&value| Term::Constant(value));
        built_in(word).or_else(constant).ok_or_else(|| {
            self.problem(format!(
                "`{word}` is not `argN`, `old`, `result`, `unknown`, `null` \
                 or a constant that every target defines"
            ))
        })
    }

    fn number(&self, token: &str) -> Checked<i128> {
        let (radix, digits) = match token.split_at_checked(2) {
            Some(("0x", digits)) => (16, digits),
            Some(("0o", digits)) => (8, digits),
            Some(("0b", digits)) => (2, digits),
            Some(_) if token.starts_with('0') => {
                return Err(self.problem("a leading 0 is ambiguous; write octal as in `0o777`"));
            }
            _ => (10, token),
        };
        i128::from_str_radix(&digits.replace('_', ""), radix)
            .map_err(|_| self.problem(format!("`{token}` is not a number of at most 128 bits")))
    }
}
