//! The frame of a program in C or C++: its data, the kernel's start and end, and the calls.

use super::layout::{
    CALLERS_SCALAR, FIELD, GLOBAL_SCALAR, LOCAL_SCALARS, Layout, MEMBER_SCALAR, Route, SUMS,
    SWAPPED_POINTERS,
};
use super::memory::{LENGTH, Place, Scope, Spot, Targets};
use super::syntax::{Syntax, indent};
use crate::fuzz::dice::Dice;

const LINKAGES: [(usize, &str); 4] = [
    (4, "static"),
    (3, "static __attribute__((noinline))"),
    (1, "static inline __attribute__((always_inline))"),
    (2, "extern"),
];

struct Frame<'a> {
    layout: &'a Layout,
    dice: &'a Dice,
    syntax: Syntax,
    /// What names a member of the caller's struct in the kernel.
    owner: &'static str,
    scope: Scope,
    globals: String,
    members: String,
    parameters: String,
    kernel_start: String,
    kernel_end: String,
    main_start: String,
    main_end: String,
}

/// The program with `<helpers>` and `<body>` left to fill in, and what the body can name.
pub(super) fn frame(layout: &Layout, dice: &Dice, syntax: Syntax) -> (String, Scope) {
    let is_method = syntax.is_cxx() && dice.percent(60);
    let mut frame = Frame {
        layout,
        dice,
        syntax,
        owner: if is_method { "this->" } else { "s->" },
        scope: Scope { sums: Some(Targets::fixed(SUMS)), ..Scope::default() },
        globals: String::new(),
        members: String::new(),
        parameters: String::new(),
        kernel_start: String::new(),
        kernel_end: String::new(),
        main_start: String::new(),
        main_end: String::new(),
    };
    for number in 0..layout.arrays.len() {
        frame.add_array(number);
    }
    frame.add_swapped_pointers();
    frame.add_scalars();
    layout.protect(&mut frame.scope, dice);

    let calls: String = (0..layout.sizes.len()).map(|call| frame.call(call, is_method)).collect();
    let Frame { globals, members, parameters, scope, .. } = frame;
    let [kernel_start, kernel_end, main] =
        [frame.kernel_start, frame.kernel_end, frame.main_start + &calls + &frame.main_end]
            .map(|code| indent(&code));
    let (method, head) = if is_method {
        let signature = format!("kernel(int n, int m, int *q{parameters})");
        let inline = dice.maybe(60, "inline ");
        (format!(" void {signature};"), format!("{inline}void fz_state::{signature}"))
    } else {
        let linkage = dice.weighted(&LINKAGES);
        let signature = format!("fz_kernel(struct fz_state *s, int n, int m, int *q{parameters})");
        (String::new(), format!("{linkage} void {signature}"))
    };
    let text = format!(
        "static int fz_g = 5, fz_own, *fz_escaped;\n#pragma omp threadprivate(fz_own)\n{globals}\
         struct fz_state {{ int z;{members}{method} }};\n<helpers>\
         {head} {{\n  double total = 0;\n  int bins[4] = {{0}};\n{kernel_start}<body>{kernel_end}  \
         observe(total + bins[0] + 3 * bins[1] + 5 * bins[2] + 7 * bins[3]);\n}}\n\
         ENTRY int fz_main(int input) {{\n  struct fz_state s = {{input}};\n  int w = 9;\n{main}  \
         observe(w);\n  observe(s.z);\n  observe(fz_g);\n  observe(thread_notes());\n  return fz_own;\n}}\n"
    );
    (text, scope)
}

pub(super) fn helper(
    name: &str,
    names: &[String],
    restrict: bool,
    body: &str,
    dice: &Dice,
) -> String {
    let qualifier = if restrict { "__restrict " } else { "" };
    let parameters: String = names.iter().map(|name| format!(", int *{qualifier}{name}")).collect();
    format!("{} void {name}(int n, int m{parameters}) {{\n{body}}}\n", dice.weighted(&LINKAGES))
}

impl Frame<'_> {
    /// An expression that allocates an array, and the statement that frees it as `name`.
    fn allocation(&self, name: &str) -> (String, String) {
        let call = match self.dice.below(4) {
            0 if self.syntax.is_cxx() => {
                return (format!("new int[{LENGTH}]"), format!("delete[] {name};\n"));
            }
            1 => format!("(int *)calloc({LENGTH}, sizeof(int))"),
            2 => format!("allocate({LENGTH})"),
            _ => format!("(int *)malloc({LENGTH} * sizeof(int))"),
        };
        (call, format!("free({name});\n"))
    }

    /// The code that starts and ends the life of an array with a local name.
    fn local_array(&self, name: &str, length: &str, seed: usize) -> (String, String) {
        let (allocation, release) = if self.dice.percent(25) {
            (format!("int {name}_room[{length}], *{name} = {name}_room;\n"), String::new())
        } else {
            let (allocation, release) = self.allocation(name);
            (format!("int *{name} = {allocation};\n"), release)
        };
        (format!("{allocation}fill({name}, {seed});\n"), format!("show({name});\n{release}"))
    }

    fn add_array(&mut self, number: usize) {
        let (array, home) = (&self.layout.arrays[number], self.home(number));
        let name = match array.route {
            Route::Parameter => {
                let restrict = self.dice.maybe(60 * usize::from(array.exclusive), "__restrict ");
                self.parameters += &format!(", int *{restrict}a{number}");
                format!("a{number}")
            }
            Route::Member => {
                self.members += &format!(" int *a{number};");
                format!("{}a{number}", self.owner)
            }
            Route::Static | Route::SetOnce => {
                self.globals += &format!("static int *fz_a{number};\n");
                format!("fz_a{number}")
            }
            Route::Global => {
                self.globals +=
                    &format!("{}int {home}[{LENGTH}];\n", self.dice.maybe(70, "static "));
                home.clone()
            }
            Route::Local => format!("a{number}"),
        };
        let (start, end) = match array.route {
            Route::Parameter | Route::Member | Route::Static => {
                self.local_array(&home, &LENGTH.to_string(), number)
            }
            Route::SetOnce => {
                let (allocation, release) = self.allocation(&home);
                let start = format!("{home} = {allocation};\nfill({home}, {number});\n");
                (start, format!("show({home});\n{release}"))
            }
            Route::Global => (format!("fill({home}, {number});\n"), format!("show({home});\n")),
            Route::Local => {
                let length = format!("{LENGTH}{}", self.dice.maybe(30, " + m"));
                let (start, end) = self.local_array(&name, &length, number);
                self.kernel_start += &start;
                self.kernel_end += &end;
                Default::default()
            }
        };
        self.main_start += &start;
        self.main_end += &end;

        let mut place = Place::new(array.targets(), format!("{name}[@]"), name.clone());
        if self.dice.percent(self.dice.pick(&[20, 20 + 70 * usize::from(self.syntax.is_cxx())])) {
            let view = self.second_view(&name, &format!("b{number}"));
            if self.dice.percent(50) {
                place.views.clear();
            }
            place.views.push(view);
        }
        self.scope.arrays.push(place);
    }

    /// Declares `name` as another way to the elements of `array`, and returns its view.
    fn second_view(&mut self, array: &str, name: &str) -> String {
        let cxx = 3 * usize::from(self.syntax.is_cxx());
        let (declaration, view) = self.dice.weighted(&[
            (2, ("int *NAME = HIDDEN;", "NAME[@]")),
            (1, ("int *NAME = ARRAY + 2;", "NAME[(long)(@) - 2]")),
            (2, ("struct span NAME = {ARRAY, n};", "NAME.data[@]")),
            (1, ("int *NAME_row = ARRAY, **NAME = &NAME_row;", "NAME[0][@]")),
            (1, ("static int *NAME; NAME = ARRAY;", "NAME[@]")),
            (cxx, ("Iterator<int> NAME(ARRAY);", "(*(NAME + (@)))")),
            (cxx, ("Range<Iterator<int>> NAME{Iterator<int>(ARRAY), n};", "NAME[@]")),
            (cxx, ("auto NAME = [=](int at) -> int & { return ARRAY[at]; };", "NAME(@)")),
            (cxx, ("auto NAME = [&](int at) -> int & { return ARRAY[at]; };", "NAME(@)")),
        ]);
        let declaration = declaration.replace("HIDDEN", &self.hidden(array));
        self.kernel_start += &(declaration.replace("NAME", name).replace("ARRAY", array) + "\n");
        view.replace("NAME", name)
    }

    /// The same pointer, by a way that is harder to follow.
    fn hidden(&self, pointer: &str) -> String {
        let forms = [
            "(int *)(unsigned long)(@)",
            "(int *)conceal((unsigned long)(@))",
            "(int *)((unsigned long)(@) + conceal(0))",
            "through_memcpy(@)",
            "through_union(@)",
            "same(@)",
            "(int *)memmove(@, \"\", 0)",
        ];
        self.dice.pick(&forms).replace('@', pointer)
    }

    fn add_swapped_pointers(&mut self) {
        let Some(pair) = self.layout.swapped else { return };
        let [first, second] = pair.map(|array| &self.scope.arrays[array].argument);
        self.kernel_start += &format!("int *u = {first}, *v = {second};\n");
        let swap = self.dice.pick(&["{ int *t = u; u = v; v = t; }\n", "exchange(&u, &v);\n"]);
        self.scope.swap = Some((swap.to_owned(), Targets::fixed(SWAPPED_POINTERS)));
        self.scope.arrays.splice(0..0, self.layout.swapped_places(|name| format!("{name}[@]")));
    }

    fn add_scalars(&mut self) {
        let scalar = |targets, view: &str| Place::new(targets, view.to_owned(), format!("&{view}"));
        let variable = |object, name: &str| Place {
            variable: Some(name.to_owned()),
            ..scalar(Targets::fixed(object), name)
        };
        for (object, name) in LOCAL_SCALARS.into_iter().zip(["x", "y"]) {
            let mut place = variable(object, name);
            // There is one `fz_escaped` and one `kept`.
            let (cxx, first) = (2 * usize::from(self.syntax.is_cxx()), usize::from(name == "x"));
            let (declaration, view) = self.dice.weighted(&[
                (8, ("", "@")),
                (2, (" int *to_@ = &@;", "(*to_@)")),
                (1, (" struct span to_@ = {&@, 1};", "to_@.data[0]")),
                (1, (" unsigned long to_@ = (unsigned long)&@;", "(*(int *)to_@)")),
                (first, (" fz_escaped = &@;", "(*fz_escaped)")),
                (first, (" keep(&@);", "(*kept())")),
                (cxx, (" int &to_@ = @;", "(*same((int *)&to_@))")),
                (cxx, (" auto to_@ = [&]() -> int & { return @; };", "to_@()")),
            ]);
            place.views.push(view.replace('@', name));
            let start = self.dice.pick(&["3", "n + 1", "m * 5"]);
            self.kernel_start += &format!("int @ = {start};{declaration}\n").replace('@', name);
            self.kernel_end += &format!("observe({name});\n");
            self.scope.scalars.push(place);
        }
        if self.dice.percent(30) {
            self.kernel_start +=
                "double real = n * 1.5;\nsigned char tiny = -m;\nlong wide = -n;\n";
            let constants = ["(int)real", "(tiny + 3)", "(int)(wide >> 60 & 7)"];
            self.scope.constants.extend(constants);
        }
        self.kernel_start += "struct span f = {q, n + 2};\n";
        self.kernel_end += "observe(f.size);\n";
        let mut pointee = scalar(Targets([self.layout.pointee; 2]), "(*q)");
        pointee.views.push("f.data[0]".to_owned());
        let others = [
            pointee,
            variable(GLOBAL_SCALAR, "fz_g"),
            scalar(Targets::fixed(FIELD), "f.size"),
            scalar(Targets::fixed(MEMBER_SCALAR), &format!("{}z", self.owner)),
        ];
        self.scope.scalars.extend(others.into_iter().filter(|_| self.dice.percent(45)));
    }

    /// What `fz_main` calls the object that an array brings with it.
    fn home(&self, object: usize) -> String {
        match self.layout.arrays[object].route {
            Route::SetOnce | Route::Global => format!("fz_a{object}"),
            Route::Parameter | Route::Member | Route::Static | Route::Local => format!("o{object}"),
        }
    }

    fn pointer(&self, spot: Spot) -> String {
        let pointer = match spot {
            Spot { object: GLOBAL_SCALAR, .. } => "&fz_g".to_owned(),
            Spot { object: CALLERS_SCALAR, .. } => "&w".to_owned(),
            Spot { object, offset: 0 } => self.home(object),
            Spot { object, offset } => format!("{} + {offset}", self.home(object)),
        };
        let is_hidden = self.layout.has_aliases && self.dice.percent(20);
        if is_hidden { self.hidden(&pointer) } else { pointer }
    }

    fn call(&self, call: usize, is_method: bool) -> String {
        let (n, m) = self.layout.sizes[call];
        let pointee = self.pointer(self.layout.pointee[call]);
        let known = self.dice.maybe(85, " * input");
        let (mut code, mut arguments) =
            (String::new(), format!("{n}{known}, {m}{known}, {pointee}"));
        for (number, array) in self.layout.arrays.iter().enumerate() {
            let pointer = self.pointer(array.spots[call]);
            match array.route {
                Route::Parameter => arguments += &format!(", {pointer}"),
                Route::Member => code += &format!("s.a{number} = {pointer};\n"),
                Route::Static => code += &format!("fz_a{number} = {pointer};\n"),
                Route::SetOnce | Route::Global | Route::Local => {}
            }
        }
        let callee = if is_method { "s.kernel(" } else { "fz_kernel(&s, " };
        format!("{code}{callee}{arguments});\n")
    }
}
