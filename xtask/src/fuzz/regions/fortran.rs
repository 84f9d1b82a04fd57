//! The frame of a program in Fortran: its data, the kernel's start and end, and the calls.
//!
//! Dummy arguments may alias only if they are targets of assumed shape, or scalar targets.

use super::layout::{
    CALLERS_SCALAR, FIELD, GLOBAL_SCALAR, LOCAL_SCALARS, Layout, MEMBER_SCALAR, Route, SUMS,
    SWAPPED_POINTERS,
};
use super::memory::{LENGTH, Place, Scope, Spot, Targets};
use super::syntax::{Syntax, indent};
use crate::fuzz::dice::Dice;

const COUNTERS: &str = "integer :: i, j, k, r0, r1";

#[derive(Default)]
struct Procedure {
    declarations: String,
    start: String,
    end: String,
}

impl Procedure {
    /// Gives the array `name` its life here, and returns its declaration.
    fn own(&mut self, name: &str, attributes: &str, is_allocated: bool, seed: usize) -> String {
        if is_allocated {
            self.start += &format!("allocate({name}({LENGTH}))\n");
        }
        self.start += &format!("call fill({name}, {seed})\n");
        self.end += &format!("call show({name})\n");
        if is_allocated {
            format!("integer, allocatable{attributes} :: {name}(:)\n")
        } else {
            format!("integer{attributes} :: {name}({LENGTH})\n")
        }
    }
}

/// The program with `<helpers>` and `<body>` left to fill in, and what the body can name.
pub(super) fn frame(layout: &Layout, dice: &Dice, syntax: Syntax) -> (String, Scope) {
    let has_pointers = layout.has_aliases
        || layout.swapped.is_some()
        || layout.has(Route::Member)
        || layout.has(Route::Static);
    let target = if has_pointers { ", target" } else { "" };
    let mut scope = Scope { sums: Some(Targets::fixed(SUMS)), ..Scope::default() };
    let (mut kernel, mut main) = (Procedure::default(), Procedure::default());
    let (mut globals, mut members, mut dummies) = (String::new(), String::new(), String::new());

    for (number, array) in layout.arrays.iter().enumerate() {
        let mut name = format!("a{number}");
        match array.route {
            Route::Parameter => {
                dummies += &format!(", {name}");
                let form = if array.exclusive && layout.swapped.is_none() {
                    dice.pick(&[" :: @(:)", " :: @(:)", ", contiguous :: @(:)", " :: @(56)"])
                } else {
                    ", target :: @(:)"
                };
                kernel.declarations += &format!("integer{}\n", form.replace('@', &name));
            }
            Route::Member => {
                members += &format!("    integer, pointer :: {name}(:)\n");
                name = format!("s%{name}");
            }
            Route::Static => globals += &format!("integer, pointer :: {name}(:)\n"),
            Route::SetOnce => globals += &main.own(&name, target, true, number),
            Route::Global => globals += &main.own(&name, target, false, number),
            Route::Local => {
                let declaration = kernel.own(&name, target, dice.percent(60), number);
                kernel.declarations += &declaration;
            }
        }
        if matches!(array.route, Route::Parameter | Route::Member | Route::Static) {
            let declaration = main.own(&format!("o{number}"), target, dice.percent(60), number);
            main.declarations += &declaration;
        }
        scope.arrays.push(Place::new(array.targets(), syntax.element(&name), name));
    }
    if let Some(pair) = layout.swapped {
        let [first, second] = pair.map(|array| &scope.arrays[array].argument);
        kernel.declarations += "integer, pointer :: u(:), v(:)\n";
        kernel.start += &format!("u => {first}\nv => {second}\n");
        scope.swap = Some(("call exchange(u, v)\n".to_owned(), Targets::fixed(SWAPPED_POINTERS)));
        scope.arrays.splice(0..0, layout.swapped_places(|name| syntax.element(name)));
    }
    scope.scalars = scalars(layout, dice, &mut kernel);
    layout.protect(&mut scope, dice);

    let calls: String = (0..layout.sizes.len()).map(|number| call(layout, number)).collect();
    let [globals, kernel_start, kernel_end, main_declarations, main] = [
        globals,
        kernel.declarations + &kernel.start,
        kernel.end,
        main.declarations,
        main.start + &calls + &main.end,
    ]
    .map(|code| indent(&code));
    let by_value = dice.maybe(30, ", value");
    let text = format!(
        "module fz_program\n  use prelude\n  implicit none\n  integer{target} :: g = 5\n  \
         integer :: fz_own = 0\n  !$omp threadprivate(fz_own)\n{globals}  \
         type state\n    integer :: z\n{members}  end type\ncontains\n<helpers>\
         subroutine kernel(s, n, m, q{dummies})\n  type(state) :: s\n  \
         integer{by_value} :: n, m\n  integer{target} :: q\n  {COUNTERS}, bins(0:3)\n  \
         real(8) :: total\n  type(span) :: f\n{kernel_start}  total = 0\n  bins = 0\n\
         <body>{kernel_end}  \
         call note(int(total) + bins(0) + 3 * bins(1) + 5 * bins(2) + 7 * bins(3))\n\
         end subroutine\n\
         integer function start(input) bind(c, name=\"fz_main\")\n  integer, value :: input\n  \
         type(state) :: s\n  integer{target} :: w\n{main_declarations}  s%z = input\n  w = 9\n\
         {main}  call note(w)\n  call note(s%z)\n  call note(g)\n  start = fz_own + thread_notes()\n\
         end function\nend module\n"
    );
    (text, scope)
}

fn scalars(layout: &Layout, dice: &Dice, kernel: &mut Procedure) -> Vec<Place> {
    let scalar = |targets, view: &str| Place::new(targets, view.to_owned(), view.to_owned());
    let mut scalars = Vec::new();
    for (object, name) in LOCAL_SCALARS.into_iter().zip(["x", "y"]) {
        let mut place = scalar(Targets::fixed(object), name);
        place.variable = Some(name.to_owned());
        if dice.percent(30) {
            kernel.declarations += &format!("integer, target :: {name}\n");
            kernel.declarations += &format!("integer, pointer :: to_{name}\n");
            kernel.start += &format!("to_{name} => {name}\n");
            place.views.push(format!("to_{name}"));
        } else {
            kernel.declarations += &format!("integer :: {name}\n");
        }
        kernel.start += &format!("{name} = {}\n", dice.pick(&["3", "n + 1", "m * 5"]));
        kernel.end += &format!("call note({name})\n");
        scalars.push(place);
    }
    kernel.start += "f%size = n + 2\n";
    kernel.end += "call note(f%size)\n";
    let others = [
        scalar(Targets([layout.pointee; 2]), "q"),
        scalar(Targets::fixed(GLOBAL_SCALAR), "g"),
        scalar(Targets::fixed(FIELD), "f%size"),
        scalar(Targets::fixed(MEMBER_SCALAR), "s%z"),
    ];
    scalars.extend(others.into_iter().filter(|_| dice.percent(45)));
    scalars
}

fn call(layout: &Layout, call: usize) -> String {
    let home = |object: usize| match layout.arrays[object].route {
        Route::SetOnce | Route::Global => format!("a{object}"),
        Route::Parameter | Route::Member | Route::Static | Route::Local => format!("o{object}"),
    };
    let pointee = match layout.pointee[call] {
        Spot { object: GLOBAL_SCALAR, .. } => "g".to_owned(),
        Spot { object: CALLERS_SCALAR, .. } => "w".to_owned(),
        Spot { object, offset } => format!("{}({})", home(object), offset + 1),
    };
    let (n, m) = layout.sizes[call];
    let (mut code, mut arguments) = (String::new(), format!("{n} * input, {m} * input, {pointee}"));
    for (number, array) in layout.arrays.iter().enumerate() {
        let section = match array.spots[call] {
            Spot { object, offset: 0 } => home(object),
            Spot { object, offset } => format!("{}({}:)", home(object), offset + 1),
        };
        match array.route {
            Route::Parameter => arguments += &format!(", {section}"),
            Route::Member => code += &format!("s%a{number} => {section}\n"),
            Route::Static => code += &format!("a{number} => {section}\n"),
            Route::SetOnce | Route::Global | Route::Local => {}
        }
    }
    format!("{code}call kernel(s, {arguments})\n")
}

/// A subroutine that takes a scalar and then arrays.
pub(super) fn helper(name: &str, names: &[String], body: &str) -> String {
    let arrays: String = names[1..].iter().map(|array| format!(", {array}(:)")).collect();
    format!(
        "subroutine {name}(n, m, {})\n  integer :: n, m, {}{arrays}\n  {COUNTERS}\n{body}\
         end subroutine\n",
        names.join(", "),
        names[0]
    )
}
