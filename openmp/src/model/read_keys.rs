//! Reads the `key` of a getter or setter.

use attributor_core::KeyPart;

use super::description::Entry;
use super::document::{Checked, Node, Problem};
use super::expression::{self, Constants};
use super::read_function::argument;
use super::signature::{Signature, ValueType};

const FORMS: [&str; 4] = ["address", "text", "reference", "constant"];

/// The parts of a key. A pointer whose meaning is left open adds to `doubts`.
pub(super) fn read(
    node: Node<'_>,
    entry: &Entry,
    constants: &Constants<'_>,
    doubts: &mut Vec<Problem>,
) -> Checked<Vec<KeyPart>> {
    let read_part = |part: Node<'_>| match part.is_integer() {
        true => by_value(part, entry, doubts),
        false => in_a_table(part, entry, constants),
    };
    node.one_or_more()?.into_iter().map(read_part).collect()
}

fn by_value(node: Node<'_>, entry: &Entry, doubts: &mut Vec<Problem>) -> Checked<KeyPart> {
    let comparable = |signature: &Signature, index| match signature.parameter(index)? {
        ValueType::Integer(_) | ValueType::Pointer => Ok(()),
        ty => Err(format!("a key is an integer or a pointer, not `{ty}`")),
    };
    let index: u32 = argument(node, entry, comparable)?;
    // What is an integer in one build of the library and a pointer in another is a handle.
    if entry.signatures.iter().all(|it| it.require_pointer(index).is_ok()) {
        doubts.push(node.problem(format!(
            "this key is a pointer, and only its address is compared; write `{{ address = {index} }}` \
             if that is meant, or `{{ text = {index} }}` for the string there"
        )));
    }
    Ok(KeyPart::Argument(index))
}

fn in_a_table(node: Node<'_>, entry: &Entry, constants: &Constants<'_>) -> Checked<KeyPart> {
    node.members().map_err(|_| node.expected("an argument's index or a table"))?;
    let table = node.table(&[&FORMS[..], &["type"]].concat())?;
    let given: Vec<Node<'_>> = FORMS.iter().filter_map(|form| table.get(form)).collect();
    let [form] = given[..] else {
        return Err(node.problem("a key has one of `address`, `text`, `reference` and `constant`"));
    };
    if let Some(ty) = table.get("type").filter(|_| form.key != "reference") {
        return Err(ty.key_problem("`type` is for a key with `reference`"));
    }
    let pointer = || argument(form, entry, Signature::require_pointer);
    Ok(match form.key {
        "address" => KeyPart::Argument(pointer()?),
        "text" => KeyPart::Text(pointer()?),
        "constant" => KeyPart::Constant(expression::read_constant(form, constants)?),
        _ => {
            let ty = ValueType::read(table.require("type")?)?.predefined();
            KeyPart::Pointee(
                pointer()?,
                ty.expect("every module has the types that can be declared"),
            )
        }
    })
}
