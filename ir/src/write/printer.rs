//! The output buffer, and the small things: names, numbers, types, attributes and metadata.

use super::Annotator;
use super::numbering::Numbering;
use super::plan::Plan;
use crate::lex::is_name_byte;
use crate::lex::scan::unescaped_length;
use crate::{
    Attachment, Attribute, Attrs, Func, Global, MetadataRef, Module, Name, Symbol, Type, TypeData,
};

/// Prints parts of a module into `out`.
pub(super) struct Printer<'a> {
    pub(super) module: &'a Module,
    pub(super) out: Vec<u8>,
    pub(super) annotator: Option<&'a dyn Annotator>,
    /// `None` to print a part for people, with its attributes in place.
    pub(super) plan: Option<&'a Plan>,
    /// The function being printed.
    pub(super) func: Func,
    pub(super) numbering: Numbering,
}

impl<'a> Printer<'a> {
    pub(super) fn new(module: &'a Module) -> Self {
        Self {
            module,
            out: Vec::new(),
            annotator: None,
            plan: None,
            func: Func(0),
            numbering: Numbering::default(),
        }
    }

    #[inline(always)]
    pub(super) fn put(&mut self, text: impl AsRef<[u8]>) {
        self.out.extend_from_slice(text.as_ref());
    }

    #[inline(always)]
    pub(super) fn put_if(&mut self, condition: bool, text: &str) {
        if condition {
            self.put(text);
        }
    }

    /// Prints the first `length` of `bytes`. Storing all and taking some back needs no branch.
    #[inline(always)]
    fn put_start<const N: usize>(&mut self, bytes: [u8; N], length: usize) {
        let end = self.out.len() + length;
        self.put(bytes);
        self.out.truncate(end);
    }

    /// Prints a space and a word.
    #[inline(always)]
    pub(super) fn word(&mut self, word: impl AsRef<[u8]>) {
        self.put(" ");
        self.put(word);
    }

    /// Prints `items` with commas between them.
    #[inline]
    pub(super) fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            self.put_if(index > 0, ", ");
            print(self, item);
        }
    }

    #[inline(always)]
    pub(super) fn number(&mut self, number: impl Into<u64>) {
        let number = number.into();
        match usize::try_from(number).ok().and_then(|index| SMALL_NUMBERS.get(index)) {
            Some(&text) => self.put_start(text, text[3].into()),
            None => self.large_number(number),
        }
    }

    fn large_number(&mut self, number: u64) {
        if number >= 100_000_000 {
            return self.put(number.to_string());
        }
        let digits = eight_digits(number);
        let zeros = (digits | 1 << 56).trailing_zeros() as usize / 8;
        let text = (digits | u64::from_le_bytes([b'0'; 8])) >> (8 * zeros);
        self.put_start(text.to_le_bytes(), 8 - zeros);
    }

    pub(super) fn signed(&mut self, number: i128) {
        match u64::try_from(number.unsigned_abs()) {
            Ok(magnitude) => {
                self.put_if(number < 0, "-");
                self.number(magnitude);
            }
            Err(_) => self.put(number.to_string()),
        }
    }

    fn escape(&mut self, byte: u8) {
        let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
        self.put([b'\\', digit(byte >> 4), digit(byte & 15)]);
    }

    pub(super) fn string(&mut self, symbol: Symbol) {
        self.put("\"");
        let mut rest = self.module.text(symbol);
        while let (plain, [special, after @ ..]) = rest.split_at(unescaped_length(rest)) {
            self.put(plain);
            if *special == b'\\' {
                self.put("\\\\")
            } else {
                self.escape(*special)
            }
            rest = after;
        }
        self.put(rest);
        self.put("\"");
    }

    #[inline(always)]
    pub(super) fn name(&mut self, sigil: &str, name: Name) {
        self.put(sigil);
        match name {
            Name::Number(number) => self.number(number),
            Name::Text(symbol) => self.textual_name(symbol),
        }
    }

    fn textual_name(&mut self, symbol: Symbol) {
        if self.module.is_plain_name(symbol) {
            self.put(self.module.text(symbol))
        } else {
            self.string(symbol)
        }
    }

    /// Prints the address of a global. Only debug information can still name a deleted one.
    pub(super) fn global(&mut self, global: Global) {
        let data = self.module.global(global);
        if data.deleted {
            self.put("poison");
        } else {
            self.name("@", data.name);
        }
    }

    pub(super) fn address_space(&mut self, space: u32) {
        self.put(" addrspace(");
        self.number(space);
        self.put(")");
    }

    #[inline(always)]
    pub(super) fn ty(&mut self, ty: Type) {
        /// The predefined types from `i1` to `ptr`. A table is faster here than branches.
        const SHORT: [(&[u8; 3], usize); 6] =
            [(b"i1 ", 2), (b"i8 ", 2), (b"i16", 3), (b"i32", 3), (b"i64", 3), (b"ptr", 3)];
        match SHORT.get(ty.index().wrapping_sub(Type::I1.index())) {
            Some(&(text, length)) => self.put_start(*text, length),
            None => self.other_type(ty),
        }
    }

    fn other_type(&mut self, ty: Type) {
        match *self.module.ty(ty) {
            TypeData::Void => self.put("void"),
            TypeData::Label => self.put("label"),
            TypeData::Metadata => self.put("metadata"),
            TypeData::Token => self.put("token"),
            TypeData::Float(kind) => self.put(kind.keyword()),
            TypeData::Named(name) => self.name("%", name),
            TypeData::Other(text) => self.put(self.module.text(text)),
            TypeData::Integer(width) => {
                self.put("i");
                self.number(width);
            }
            TypeData::Pointer { pointee, address_space } => {
                match pointee {
                    Some(pointee) => self.ty(pointee),
                    None => self.put("ptr"),
                }
                if address_space != 0 {
                    self.address_space(address_space);
                }
                self.put_if(pointee.is_some(), "*");
            }
            TypeData::Array { length, element } => self.sequence_type("[", length, element, "]"),
            TypeData::Vector { length, scalable, element } => {
                self.sequence_type(
                    if scalable { "<vscale x " } else { "<" },
                    length.into(),
                    element,
                    ">",
                );
            }
            TypeData::Struct { ref fields, packed } => self.braces(fields, packed, Self::ty),
            TypeData::Function { result, ref parameters, variadic } => {
                self.ty(result);
                self.put(" (");
                self.list(parameters.iter().copied(), Self::ty);
                self.close_parameters(parameters.len(), variadic);
            }
        }
    }

    fn sequence_type(&mut self, open: &str, length: u64, element: Type, close: &str) {
        self.put(open);
        self.number(length);
        self.put(" x ");
        self.ty(element);
        self.put(close);
    }

    /// Prints the fields of a struct type or constant.
    pub(super) fn braces<T: Copy>(&mut self, fields: &[T], packed: bool, print: fn(&mut Self, T)) {
        self.put(if packed { "<{" } else { "{" });
        self.put_if(!fields.is_empty(), " ");
        self.list(fields.iter().copied(), print);
        self.put_if(!fields.is_empty(), " ");
        self.put(if packed { "}>" } else { "}" });
    }

    /// Ends a list of `count` parameters or arguments.
    pub(super) fn close_parameters(&mut self, count: usize, variadic: bool) {
        self.put_if(variadic, if count == 0 { "..." } else { ", ..." });
        self.put(")");
    }

    /// Prints each attribute of a parameter or result after a space.
    #[inline]
    pub(super) fn attributes(&mut self, attrs: Attrs) {
        match self.plan {
            _ if attrs == Attrs::NONE => {}
            Some(plan) => self.put(plan.attribute_texts[attrs.index()].get_or_init(|| {
                let mut printer = Printer::new(self.module);
                printer.spell_attributes(attrs);
                printer.out
            })),
            None => self.spell_attributes(attrs),
        }
    }

    fn spell_attributes(&mut self, attrs: Attrs) {
        for &attribute in &self.module.attribute_lists.values[attrs.index()] {
            self.attribute(attribute, false);
        }
    }

    /// Prints the attributes of a function or call, as a new group unless they name one.
    pub(super) fn function_attributes(&mut self, attrs: Attrs) {
        match self.plan.and_then(|plan| plan.group_numbers[attrs.index()]) {
            Some(number) => self.attribute(Attribute::Group(number), false),
            None => self.attributes(attrs),
        }
    }

    pub(super) fn attribute_group(&mut self, number: u32, attrs: Attrs) {
        self.put("attributes #");
        self.number(number);
        self.put(" = {");
        for &attribute in &self.module.attribute_lists.values[attrs.index()] {
            self.attribute(attribute, true);
        }
        self.put(" }\n");
    }

    fn attribute(&mut self, attribute: Attribute, in_group: bool) {
        self.put(" ");
        match attribute {
            Attribute::Group(number) => {
                self.put("#");
                self.number(number);
            }
            Attribute::String { key, value } => {
                self.string(key);
                if let Some(value) = value {
                    self.put("=");
                    self.string(value);
                }
            }
            Attribute::Keyword { name, arguments } => {
                let name = self.module.text(name);
                self.put(name);
                let Some(arguments) = arguments else { return };
                let (open, close) = match name {
                    b"align" | b"alignstack" if in_group => ("=", ""),
                    b"align" => (" ", ""),
                    _ => ("(", ")"),
                };
                self.put(open);
                self.put(self.module.text(arguments));
                self.put(close);
            }
        }
    }

    #[inline]
    pub(super) fn metadata(&mut self, node: MetadataRef) {
        match node {
            MetadataRef::Numbered(id) => self.name("!", Name::Number(id)),
            MetadataRef::Inline(text) => self.copied_text(self.module.text(text)),
        }
    }

    /// Prints each attachment after `separator`.
    #[inline(always)]
    pub(super) fn attachments(&mut self, attachments: &[Attachment], separator: &str) {
        for attachment in attachments {
            self.put(separator);
            match self.module.text(attachment.kind) {
                b"dbg" => self.put("!dbg "),
                b"tbaa" => self.put("!tbaa "),
                kind => self.attachment_kind(kind),
            }
            self.metadata(attachment.node);
        }
    }

    fn attachment_kind(&mut self, name: &[u8]) {
        self.put("!");
        for (index, &byte) in name.iter().enumerate() {
            if is_name_byte(byte) && (index > 0 || !byte.is_ascii_digit()) {
                self.out.push(byte);
            } else {
                self.escape(byte);
            }
        }
        self.put(" ");
    }
}

/// The text of each number below 1000, with its length in the last byte.
static SMALL_NUMBERS: [[u8; 4]; 1000] = {
    let (mut table, mut number) = ([[0; 4]; 1000], 0);
    while number < table.len() {
        let last = b'0' + (number % 10) as u8;
        let mut text = if number < 10 { [0; 4] } else { table[number / 10] };
        text[text[3] as usize] = last;
        text[3] += 1;
        table[number] = text;
        number += 1;
    }
    table
};

/// The decimal digits of a number below 100,000,000, one to a byte and the highest in the lowest.
#[inline]
fn eight_digits(number: u64) -> u64 {
    // Each step halves every lane. The products divide small numbers by 100 and by 10.
    let fours = (number / 10_000) | ((number % 10_000) << 32);
    let hundreds = ((fours * 10_486) >> 20) & 0x0000_007F_0000_007F;
    let pairs = hundreds | ((fours - hundreds * 100) << 16);
    let tens = ((pairs * 103) >> 10) & 0x000F_000F_000F_000F;
    tens | ((pairs - tens * 10) << 8)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_printed_as_the_standard_library_prints_them() {
        let module = Module::default();
        let mut printer = Printer::new(&module);
        let halves = (0..=10_000u64).flat_map(|half| [half, half * 10_000, half * 10_001]);
        for number in halves.chain([u64::MAX]) {
            printer.out.clear();
            printer.number(number);
            assert_eq!(printer.out, number.to_string().as_bytes());
        }
    }
}
