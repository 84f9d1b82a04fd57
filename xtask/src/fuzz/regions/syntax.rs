//! The spellings in which C and C++ differ from Fortran. Each statement ends with a newline.

use crate::native::Language;

#[derive(Clone, Copy)]
pub(super) struct Syntax(pub(super) Language);

/// A loop over the indices from `start` up to, but not including, `end`.
pub(super) struct Counting<'a> {
    pub(super) c_type: &'a str,
    pub(super) index: &'a str,
    pub(super) start: i64,
    pub(super) end: &'a str,
    pub(super) step: i64,
}

impl Syntax {
    pub(super) fn is_fortran(self) -> bool {
        self.0 == Language::Fortran
    }

    pub(super) fn is_cxx(self) -> bool {
        self.0 == Language::Cxx
    }

    pub(super) fn either<T>(self, c: T, fortran: T) -> T {
        if self.is_fortran() { fortran } else { c }
    }

    pub(super) fn masked(self, value: &str, mask: u32) -> String {
        self.either(format!("(({value}) & {mask})"), format!("iand({value}, {mask})"))
    }

    pub(super) fn assign(self, place: &str, value: &str) -> String {
        format!("{place} = {value}{}\n", self.either(";", ""))
    }

    pub(super) fn call(self, call: &str) -> String {
        self.either(format!("{call};\n"), format!("call {call}\n"))
    }

    /// The view of an array whose first element is at `base`.
    pub(super) fn element(self, base: &str) -> String {
        self.either(format!("{base}[@]"), format!("{base}(@ + 1)"))
    }

    pub(super) fn address(self, lvalue: &str) -> String {
        format!("{}{lvalue}", self.either("&", ""))
    }

    pub(super) fn when(self, condition: &str, body: &str) -> String {
        let body = indent(body);
        self.either(
            format!("if ({condition}) {{\n{body}}}\n"),
            format!("if ({condition}) then\n{body}end if\n"),
        )
    }

    pub(super) fn repeat(self, index: &str, end: &str, body: &str) -> String {
        self.count(&Counting { c_type: "int", index, start: 0, end, step: 1 }, body)
    }

    pub(super) fn count(self, counting: &Counting<'_>, body: &str) -> String {
        let (Counting { c_type, index, start, end, step }, body) = (counting, indent(body));
        if self.is_fortran() {
            let range = if *step > 0 {
                format!("{start}, {end} - 1")
            } else {
                format!("{end} - 1, {start}")
            };
            return format!("do {index} = {range}, {step}\n{body}end do\n");
        }
        let range = if *step > 0 {
            format!("{start}; {index} < {end}")
        } else {
            format!("{end} - 1; {index} >= {start}")
        };
        format!("for ({c_type} {index} = {range}; {index} += {step}) {{\n{body}}}\n")
    }

    pub(super) fn directive(self, words: &str) -> String {
        format!("{} {words}\n", self.either("#pragma omp", "!$omp"))
    }

    /// A construct round a block. `closing` holds the clauses that Fortran puts at its end.
    pub(super) fn construct(self, name: &str, clauses: &str, closing: &str, body: &str) -> String {
        let body = indent(body);
        self.either(
            format!("#pragma omp {name}{clauses}{closing}\n{{\n{body}}}\n"),
            format!("!$omp {name}{clauses}\n{body}!$omp end {name}{closing}\n"),
        )
    }

    /// A construct round a loop. `name` is that of C.
    pub(super) fn on_loop(self, name: &str, clauses: &str, closing: &str, code: &str) -> String {
        let fortran = name.replace("for", "do");
        self.either(
            format!("#pragma omp {name}{clauses}{closing}\n{code}"),
            format!("!$omp {fortran}{clauses}\n{code}!$omp end {fortran}{closing}\n"),
        )
    }
}

pub(super) fn indent(code: &str) -> String {
    code.lines().flat_map(|line| ["  ", line, "\n"]).collect()
}
