//! What is decided before any body is written: the globals, and each function's interface.

use std::ops::Range;

use super::builder::Place;
use crate::fuzz::Size;
use crate::fuzz::dice::Dice;

/// The bytes that any pointer which is passed, returned or stored may access.
pub(super) const POINTEE_BYTES: u32 = 8;
/// The global through which a function lends one of its pointers to its callees.
pub(super) const STASH: &str = "@fz_stash";
/// What [`STASH`] points to when nothing is lent.
pub(super) const SPARE: &str = "@fz_spare";
/// The global that holds a heap object from one call to the next.
pub(super) const KEPT: &str = "@fz_kept";

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum File {
    /// The one that is optimized.
    Seen,
    Other,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Linkage {
    /// Only the seen file may name it.
    Local(&'static str),
    Exported(&'static str),
    /// The other file has a different definition, which wins.
    Overridden(&'static str),
    /// The other file has the same definition.
    Duplicated(&'static str),
    /// Only the other file defines it.
    Elsewhere,
}

impl Linkage {
    /// Whether the other file may name it.
    pub(super) fn is_shared(self) -> bool {
        !matches!(self, Self::Local(_))
    }
}

/// The most that a function does, apart from using its own stack. This only steers the generator
/// towards functions that deserve attributes.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Effect {
    None,
    Reads,
    Writes,
    Any,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Void,
    Int(u32),
    Float,
    Pair(u32, u32),
    /// How many more times the recursive functions may call backwards.
    Depth,
    ReadPointer,
    WritePointer,
    NullablePointer,
    ByValue,
    /// A pointer to a record of `records.rs`.
    Record,
}

impl Kind {
    pub(super) fn ty(self) -> String {
        match self {
            Self::Void => "void".to_owned(),
            Self::Int(width) => format!("i{width}"),
            Self::Pair(first, second) => format!("{{ i{first}, i{second} }}"),
            Self::Float => "double".to_owned(),
            Self::Depth => "i32".to_owned(),
            Self::ReadPointer | Self::WritePointer | Self::NullablePointer | Self::Record => {
                "ptr".to_owned()
            }
            Self::ByValue => format!("ptr byval([{POINTEE_BYTES} x i8]) align 8"),
        }
    }
}

#[derive(Clone, PartialEq, Eq)]
pub(super) struct Signature {
    pub(super) convention: &'static str,
    pub(super) result: Kind,
    pub(super) parameters: Vec<Kind>,
}

pub(super) struct Function {
    pub(super) name: String,
    pub(super) linkage: Linkage,
    pub(super) signature: Signature,
    pub(super) effect: Effect,
    /// ` noundef` or nothing, for the result and all parameters.
    pub(super) noundef: &'static str,
    pub(super) attributes: &'static str,
    pub(super) has_alias: bool,
    pub(super) statements: usize,
}

impl Function {
    pub(super) fn header(&self) -> String {
        let Signature { convention, result, parameters } = &self.signature;
        let parameter =
            |(index, kind): (usize, &Kind)| format!("{}{} %a{index}", kind.ty(), self.noundef);
        let parameters: Vec<String> = parameters.iter().enumerate().map(parameter).collect();
        let noundef = if *result == Kind::Void { "" } else { self.noundef };
        let (result, parameters) = (result.ty(), parameters.join(", "));
        format!("{convention}{noundef} {result} {}({parameters}){}", self.name, self.attributes)
    }
}

pub(super) struct Global {
    /// `None` for one that holds a pointer.
    pub(super) place: Option<Place>,
    pub(super) is_shared: bool,
    /// Its line in each file.
    pub(super) seen: String,
    pub(super) other: String,
}

pub(super) struct Plan {
    /// The widths of most integers. Few, so that values meet.
    pub(super) widths: Vec<u32>,
    pub(super) globals: Vec<Global>,
    /// The entry comes first.
    pub(super) functions: Vec<Function>,
    /// The functions that may call each other in any order.
    pub(super) recursive: Range<usize>,
    pub(super) is_whole_program: bool,
    pub(super) shares_stash: bool,
    pub(super) throws: bool,
    /// Whether poison may go through memory and calls.
    pub(super) passes_poison: bool,
    /// How much of the code uses memory, as a weight among statements.
    pub(super) memory_weight: usize,
    pub(super) float_weight: usize,
}

impl Plan {
    pub(super) fn new(dice: &Dice, size: Size) -> Self {
        let count = 1 + dice.within(if size == Size::Small { 2..=3 } else { 2..=8 }) as usize;
        let first_recursive = 1 + dice.below(count - 1);
        let mut plan = Self {
            widths: vec![
                32,
                dice.pick(&[8, 8, 16, 32, 64]),
                dice.pick(&[3, 8, 32, 33, 64, 65, 128]),
            ],
            globals: Vec::new(),
            functions: Vec::new(),
            recursive: first_recursive..count.min(first_recursive + dice.pick(&[0, 0, 1, 2, 3])),
            is_whole_program: dice.percent(12),
            shares_stash: dice.percent(40),
            throws: dice.percent(35),
            passes_poison: dice.percent(25),
            memory_weight: dice.pick(&[0, 10, 30, 60]),
            float_weight: dice.pick(&[0, 0, 10, 50]),
        };
        plan.add_stash();
        (0..dice.within(1..=4)).for_each(|index| plan.add_global(dice, index));
        let statements = if size == Size::Small { 4 } else { dice.pick(&[4, 8, 14]) };
        plan.functions.push(Function {
            name: "@fz_main".to_owned(),
            linkage: Linkage::Exported(""),
            signature: Signature {
                convention: "ccc",
                result: Kind::Int(32),
                parameters: vec![Kind::Int(32)],
            },
            effect: Effect::Any,
            noundef: "",
            attributes: "",
            has_alias: false,
            statements,
        });
        (1..count).for_each(|index| plan.add_function(dice, index, 1 + dice.below(statements)));
        plan
    }

    fn add_stash(&mut self) {
        let linkage = if self.shares_stash { "" } else { "internal " };
        self.globals.push(Global {
            place: None,
            is_shared: self.shares_stash,
            seen: format!("{SPARE} = global i64 3\n{STASH} = {linkage}global ptr {SPARE}"),
            other: format!("{SPARE} = external global i64\n{STASH} = external global ptr"),
        });
        self.globals.push(Global {
            place: None,
            is_shared: true,
            seen: format!("{KEPT} = global ptr null"),
            other: format!("{KEPT} = external global ptr"),
        });
    }

    fn add_global(&mut self, dice: &Dice, index: i64) {
        let name = format!("@fz_g{index}");
        let (unit, length) =
            dice.pick(&[(32, 1), (32, 1), (64, 1), (32, 2), (32, 4), (16, 4), (8, 8)]);
        let ty = if length == 1 { format!("i{unit}") } else { format!("[{length} x i{unit}]") };
        let initializer = || {
            let element = |_| format!("i{unit} {}", dice.within(-1..=5));
            match length {
                _ if dice.percent(15) => format!("{ty} zeroinitializer"),
                1 => element(0),
                _ => format!("{ty} [{}]", (0..length).map(element).collect::<Vec<_>>().join(", ")),
            }
        };
        let is_writable = dice.percent(65);
        let keyword = if is_writable { "global" } else { "constant" };
        let linkage =
            dice.pick(&["internal", "internal", "private", "", "weak", "internal thread_local"]);
        let is_shared = matches!(linkage, "" | "weak");
        let other = match linkage {
            "weak" => format!("{name} = {keyword} {}, align 8", initializer()),
            "" => format!("{name} = external {keyword} {ty}, align 8"),
            _ => String::new(),
        };
        let seen = format!("{name} = {linkage} {keyword} {}, align 8", initializer());
        let place = Place { name, bytes: unit / 8 * length, unit, is_writable, is_local: false };
        self.globals.push(Global { place: Some(place), is_shared, seen, other });
    }

    fn add_function(&mut self, dice: &Dice, index: usize, statements: usize) {
        let two_files = usize::from(!self.is_whole_program);
        let odr = dice.pick(&["linkonce_odr", "linkonce_odr", "weak_odr", "available_externally"]);
        let linkage = dice.weighted(&[
            (10, Linkage::Local(dice.pick(&["internal", "internal", "private"]))),
            (2, Linkage::Local(dice.pick(&["linkonce_odr", "linkonce"]))),
            (3, Linkage::Exported(dice.pick(&["dso_local", "", "hidden", "weak_odr", "weak"]))),
            (two_files, Linkage::Overridden(dice.pick(&["weak", "linkonce"]))),
            (2 * two_files, Linkage::Duplicated(odr)),
            (two_files, Linkage::Elsewhere),
        ]);
        let is_recursive = self.recursive.contains(&index);
        // Neighbours with one signature can stand in for each other behind a pointer.
        let previous = &self.functions[index - 1].signature;
        let signature = if is_recursive == self.recursive.contains(&(index - 1)) && dice.percent(25)
        {
            previous.clone()
        } else {
            self.signature(dice, is_recursive)
        };
        let effects = [Effect::None, Effect::Reads, Effect::Writes, Effect::Any, Effect::Any];
        let effect = match signature.result {
            Kind::Void => dice.pick(&effects[2..]),
            _ if signature.parameters.contains(&Kind::WritePointer) => dice.pick(&effects[1..]),
            _ => dice.pick(&effects),
        };
        self.functions.push(Function {
            // The end of a lambda's mangled name, for which an ODR function is copied.
            name: format!("@fz_f{index}{}", dice.maybe(30, "UlvE_")),
            linkage,
            signature,
            effect,
            noundef: dice.maybe(40, " noundef"),
            attributes: dice.weighted(&[
                (14, ""),
                (8, " noinline"),
                (2, " convergent"),
                (1, " noinline optnone"),
            ]),
            has_alias: linkage == Linkage::Local("internal") && dice.percent(6),
            statements,
        });
    }

    fn signature(&self, dice: &Dice, is_recursive: bool) -> Signature {
        let width = || if dice.percent(10) { 1 } else { dice.pick(&self.widths) };
        let pointers = self.memory_weight.div_ceil(20);
        let parameter = |_| {
            dice.weighted(&[
                (16, Kind::Int(width())),
                (1, Kind::Pair(width(), width())),
                (self.float_weight / 4, Kind::Float),
                (2 * pointers, Kind::Record),
                (2 * pointers, Kind::ReadPointer),
                (2 * pointers, Kind::WritePointer),
                (pointers, dice.pick(&[Kind::NullablePointer, Kind::ByValue])),
            ])
        };
        let mut parameters: Vec<Kind> = (0..dice.below(4)).map(parameter).collect();
        // A pointer to read and one to write, for callers to aim at the same memory.
        if pointers > 0 && dice.percent(25) {
            for kind in [Kind::ReadPointer, Kind::WritePointer] {
                parameters.insert(dice.below(parameters.len() + 1), kind);
            }
        }
        if is_recursive {
            parameters.insert(0, Kind::Depth);
        }
        let result = dice.weighted(&[
            (14, Kind::Int(width())),
            (self.float_weight / 4, Kind::Float),
            (2, Kind::Void),
            (3, Kind::Pair(width(), width())),
            (pointers, dice.pick(&[Kind::WritePointer, Kind::NullablePointer])),
        ]);
        Signature { convention: dice.pick(&["ccc", "ccc", "fastcc"]), result, parameters }
    }
}
