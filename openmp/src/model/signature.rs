//! Function types as a model file spells them, such as `i32 (ptr, i64, ...)`.

use std::fmt;

use attributor_ir::Type;

use super::document::{Checked, Node};

/// As much of a type as checking a model takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum ValueType {
    Void,
    Integer(u32),
    Pointer,
    /// A floating-point, vector or aggregate type, whose values can only be passed along.
    Other(String),
}

const FLOATS: [&str; 7] = ["half", "bfloat", "float", "double", "x86_fp80", "fp128", "ppc_fp128"];

impl ValueType {
    /// Reads one of the types that a state or a key can be declared with.
    pub(super) fn read(node: Node<'_>) -> Checked<Self> {
        const WIDTHS: [(&str, Option<u32>); 6] = [
            ("i1", Some(1)),
            ("i8", Some(8)),
            ("i16", Some(16)),
            ("i32", Some(32)),
            ("i64", Some(64)),
            ("ptr", None),
        ];
        Ok(node.choice(&WIDTHS)?.map_or(Self::Pointer, Self::Integer))
    }

    fn parse(text: &str) -> Result<Self, String> {
        let width = text.strip_prefix('i').and_then(|digits| digits.parse().ok());
        match (text, width) {
            ("", _) => Err("expected a type".to_owned()),
            ("void", _) => Ok(Self::Void),
            ("ptr", _) => Ok(Self::Pointer),
            (_, Some(width @ 1..=128)) => Ok(Self::Integer(width)),
            _ if text.ends_with('*') => Err(format!("write `ptr` for the pointer type `{text}`")),
            _ if FLOATS.contains(&text) || text.starts_with(['{', '[', '<', '%']) => {
                Ok(Self::Other(text.split_whitespace().collect()))
            }
            _ => Err(format!(
                "`{text}` is not an LLVM type such as `i32` or `ptr`; leave out names and attributes"
            )),
        }
    }

    /// The type of this name that every module has.
    pub(super) fn predefined(&self) -> Option<Type> {
        match self {
            Self::Integer(1) => Some(Type::I1),
            Self::Integer(8) => Some(Type::I8),
            Self::Integer(16) => Some(Type::I16),
            Self::Integer(32) => Some(Type::I32),
            Self::Integer(64) => Some(Type::I64),
            Self::Pointer => Some(Type::PTR),
            Self::Void | Self::Integer(_) | Self::Other(_) => None,
        }
    }
}

impl fmt::Display for ValueType {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => out.write_str("void"),
            Self::Integer(width) => write!(out, "i{width}"),
            Self::Pointer => out.write_str("ptr"),
            Self::Other(text) => out.write_str(text),
        }
    }
}

#[derive(Clone, Debug)]
pub(super) struct Signature {
    pub(super) text: String,
    pub(super) result: ValueType,
    pub(super) parameters: Vec<ValueType>,
    pub(super) variadic: bool,
}

impl Signature {
    pub(super) fn read(node: Node<'_>) -> Checked<Self> {
        let text = node.string()?;
        let Some((result, list)) =
            text.trim_end().strip_suffix(')').and_then(|t| t.split_once('('))
        else {
            return Err(node.problem("a signature looks like `i32 (ptr, i64)`"));
        };
        let problem_at = |start: usize, part: &str, message: String| {
            node.problem_inside(start + part.len() - part.trim_start().len(), message)
        };
        let mut signature = Self {
            text: text.to_owned(),
            result: ValueType::parse(result.trim()).map_err(|why| problem_at(0, result, why))?,
            parameters: Vec::new(),
            variadic: false,
        };
        if list.trim().is_empty() {
            return Ok(signature);
        }
        let mut start = result.len() + 1;
        for part in split_outside_brackets(list) {
            signature.push(part.trim()).map_err(|why| problem_at(start, part, why))?;
            start += part.len() + 1;
        }
        Ok(signature)
    }

    fn push(&mut self, parameter: &str) -> Result<(), String> {
        match parameter {
            _ if self.variadic => return Err("`...` must come last".to_owned()),
            "void" => return Err("write `()` for a function without parameters".to_owned()),
            "..." => self.variadic = true,
            _ => self.parameters.push(ValueType::parse(parameter)?),
        }
        Ok(())
    }

    /// The type of the fixed parameter with this index.
    pub(super) fn parameter(&self, index: u32) -> Result<&ValueType, String> {
        self.parameters.get(index as usize).ok_or_else(|| {
            format!("`{}` has no argument {index}; arguments count from 0", self.text)
        })
    }

    pub(super) fn require_pointer(&self, index: u32) -> Result<(), String> {
        match self.parameter(index)? {
            ValueType::Pointer => Ok(()),
            ty => Err(format!("argument {index} of `{}` is `{ty}`, not a pointer", self.text)),
        }
    }

    /// The type of the result, which must not be `void`.
    pub(super) fn returned(&self) -> Result<&ValueType, String> {
        match &self.result {
            ValueType::Void => Err(format!("`{}` returns nothing", self.text)),
            ty => Ok(ty),
        }
    }
}

fn split_outside_brackets(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0_isize;
    list.split(move |character| {
        depth += isize::from("{[<".contains(character)) - isize::from("}]>".contains(character));
        character == ',' && depth == 0
    })
}
