//! The C, C++ and Fortran library functions whose behaviour is known.
//!
//! A function is the library's only if it is a declaration with the library's name and type. A call
//! of it is a library call only if the compiler was allowed to take it for one: see
//! [`is_builtin_call`].

use std::sync::LazyLock;

use attributor_ir::{AttrFlags, Call, Func, Linkage, Module, Type, TypeData};
use hashbrown::HashMap;

/// What a library function may do, as far as hidden state cares. None takes a callback.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LibraryKind {
    /// It only computes, and can run none of the program's code.
    Computing,
    /// It allocates, prints or asks the system. A custom stream, a replaced allocator or a signal
    /// handler can make it run the program's code.
    Solitary,
    /// As `Solitary`, and it may wait for another thread or take input from one.
    Synchronising,
}

/// Functions by type. A type is its result, a colon, and its parameters, each as one letter:
///
/// | Letter | Type |
/// |---|---|
/// | `v` | `void` |
/// | `b` | `i1` |
/// | `i` | C's `int` |
/// | `l` | `long`, `long long` or `size_t` |
/// | `p` | a pointer |
/// | `f` | a floating-point number |
/// | `a` | an aggregate or vector, as an ABI makes of a complex number or a small struct |
/// | `.` | the `...` of a variadic function |
///
/// Where ABIs differ, the types are separated by spaces.
type Table = &'static [(&'static str, &'static str)];

/// Each of these also exists with the suffixes `f` and `l`.
const MATH: Table = &[
    (
        "f:f",
        "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs \
         floor lgamma log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma \
         trunc",
    ),
    ("f:ff", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"),
    ("f:fff", "fma"),
    ("f:fp", "frexp modf"),
    ("f:ffp", "remquo"),
    ("f:fi", "ldexp scalbn"),
    ("f:p", "nan"),
    ("i:f", "ilogb"),
    ("l:f", "llrint llround lrint lround"),
    ("f:ff f:a", "cabs carg"),
    ("a:ff a:a", "ccos cexp clog csin csqrt"),
    ("a:ffff a:aa", "cpow"),
];

const COMPUTING: Table = &[
    (
        "i:i",
        "abs isalnum isalpha isdigit islower isprint ispunct isspace isupper isxdigit tolower \
         toupper",
    ),
    ("l:l", "labs llabs"),
    ("l:ii a:ii", "div"),
    ("a:ll", "ldiv lldiv"),
    ("i:p", "atoi"),
    ("l:p", "atol atoll strlen"),
    ("f:p", "atof"),
    ("l:ppi", "strtol strtoll strtoul strtoull __isoc23_strtol __isoc23_strtoll __isoc23_strtoul"),
    ("f:pp", "strtod strtof strtold"),
    ("p:pil", "memchr memset"),
    ("i:ppl", "memcmp strncmp strncasecmp"),
    ("p:ppl", "memcpy memmove strncat strncpy __strcpy_chk"),
    ("p:pp", "strcat strcpy strpbrk strstr"),
    ("p:pi", "strchr strrchr"),
    ("i:pp", "strcmp strcasecmp"),
    ("l:pp", "strcspn strspn"),
    ("l:pl", "strnlen"),
    ("p:ppll", "__memcpy_chk __memmove_chk"),
    ("p:pill", "__memset_chk"),
    ("p:", "__ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location"),
    ("a:ffff", "__muldc3 __mulsc3 __divdc3 __divsc3"),
    ("f:ll", "difftime"),
];

const SOLITARY: Table = &[
    // The library's only compute, but C leaves these names to the program.
    ("f:f", "exp10 exp10f exp10l"),
    ("v:fpp", "sincos sincosf sincosl"),
    ("i:ppl", "bcmp"),
    ("p:pp", "stpcpy"),
    ("p:l", "malloc _Znwm _Znam __cxa_allocate_exception"),
    ("p:ll", "calloc aligned_alloc _ZnwmSt11align_val_t _ZnamSt11align_val_t"),
    ("p:pl", "realloc strndup"),
    ("i:pll", "posix_memalign"),
    ("v:p", "free perror _ZdlPv _ZdaPv __cxa_free_exception"),
    ("v:pl", "_ZdlPvm _ZdaPvm _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t"),
    ("v:pll", "_ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t"),
    ("p:p", "strdup getenv __cxa_begin_catch __cxa_get_exception_ptr"),
    ("p:i", "strerror"),
    ("i:p.", "printf"),
    ("i:pp.", "fprintf sprintf sscanf __isoc99_sscanf __isoc23_sscanf"),
    ("i:plp.", "snprintf"),
    ("i:ip.", "__printf_chk"),
    ("i:pip.", "__fprintf_chk"),
    ("i:pilp.", "__sprintf_chk"),
    ("i:plilp.", "__snprintf_chk"),
    ("i:pp", "vprintf fputs gettimeofday"),
    ("i:ppp", "vfprintf vsprintf"),
    ("i:plpp", "vsnprintf"),
    ("i:p", "puts fflush"),
    ("i:i", "putchar"),
    ("i:ip", "putc fputc clock_gettime"),
    ("l:pllp", "fwrite"),
    ("l:", "clock _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv"),
    ("l:p", "time"),
    ("i:", "getpid"),
    ("l: p:", "pthread_self"),
    ("i:ll i:pp", "pthread_equal"),
    ("v:ppp", "__cxa_throw"),
    ("v:", "__cxa_rethrow"),
];

const SYNCHRONISING: Table = &[
    ("p:pp", "fopen fopen64"),
    (
        "i:p",
        "fclose fgetc getc feof ferror pthread_mutex_lock pthread_mutex_trylock \
         pthread_mutex_unlock sem_wait sem_post __cxa_guard_acquire _FortranAioEndIoStatement",
    ),
    ("l:pllp", "fread"),
    ("p:pip", "fgets"),
    ("i:", "getchar rand sched_yield"),
    ("i:ip", "ungetc"),
    ("i:pli", "fseek"),
    ("l:p", "ftell"),
    ("v:p", "rewind __cxa_guard_release __cxa_guard_abort"),
    ("i:p.", "scanf __isoc99_scanf __isoc23_scanf"),
    ("i:pp.", "fscanf __isoc99_fscanf __isoc23_fscanf"),
    ("i:pi.", "open open64"),
    ("i:i", "close sleep usleep"),
    ("l:ipl", "read write"),
    ("l:ili", "lseek"),
    ("v:i", "srand srandom"),
    ("l:", "random"),
    ("f:", "drand48"),
    ("v:l", "srand48"),
    ("i:pp", "nanosleep"),
    ("i:lp i:pp", "pthread_join"),
    ("p:ipi", "_FortranAioBeginExternalListOutput"),
    ("p:plpipi", "_FortranAioBeginExternalFormattedOutput"),
    ("b:ppl", "_FortranAioOutputAscii"),
    ("b:pl", "_FortranAioOutputInteger32 _FortranAioOutputInteger64"),
    ("b:pf", "_FortranAioOutputReal32 _FortranAioOutputReal64"),
    ("b:pb", "_FortranAioOutputLogical"),
];

/// The kind and the types of each name.
static FUNCTIONS: LazyLock<HashMap<String, (LibraryKind, &str)>> = LazyLock::new(|| {
    let tables: [(Table, LibraryKind, &[&str]); 4] = [
        (MATH, LibraryKind::Computing, &["", "f", "l"]),
        (COMPUTING, LibraryKind::Computing, &[""]),
        (SOLITARY, LibraryKind::Solitary, &[""]),
        (SYNCHRONISING, LibraryKind::Synchronising, &[""]),
    ];
    let mut functions = HashMap::new();
    for (table, kind, suffixes) in tables {
        for &(types, names) in table {
            for stem in names.split(' ') {
                functions.extend(suffixes.iter().map(|end| ([stem, end].concat(), (kind, types))));
            }
        }
    }
    functions
});

impl LibraryKind {
    /// The kind of `func`, if it is the declaration of a known library function.
    pub fn of(module: &Module, func: Func) -> Option<Self> {
        if !module.function(func).is_declaration()
            || module.symbol_of(func).linkage == Linkage::ExternWeak
        {
            return None;
        }
        let &(kind, types) = FUNCTIONS.get(&*module.function_name(func))?;
        types.split(' ').any(|spelling| has_type(module, func, spelling)).then_some(kind)
    }

    /// The kind of the function that `call` in `caller` calls, if it is a library call.
    pub fn of_call(module: &Module, caller: Func, call: &Call<'_>) -> Option<Self> {
        let kind = Self::of(module, module.callee(call)?)?;
        is_builtin_call(module, caller, call).then_some(kind)
    }
}

/// The functions of `<fenv.h>`. What they do to hidden state is for a model to say.
const FLOATING_POINT_ENVIRONMENT: &str = "feclearexcept fegetenv fegetexcept fegetexceptflag \
    fegetmode fegetround feholdexcept feraiseexcept fesetenv fesetexceptflag fesetmode fesetround \
    fetestexcept feupdateenv";

/// Whether `name` is that of a function of the C or C++ library.
pub fn is_library_name(name: &str) -> bool {
    FUNCTIONS.contains_key(name)
        || name.starts_with("fe") && FLOATING_POINT_ENVIRONMENT.split(' ').any(|it| it == name)
}

/// Whether `call` in `caller` may be taken for what its callee's name means in the library.
/// `-fno-builtin` and `-ffreestanding` say that the name may be the program's own.
pub fn is_builtin_call(module: &Module, caller: Func, call: &Call<'_>) -> bool {
    if module.attrs(call.function_attrs).has(AttrFlags::BUILTIN) {
        return true;
    }
    let Some(callee) = module.callee(call) else { return false };
    let caller_has =
        |key: &str| module.string_attribute(module.function(caller).attrs, key).is_some();
    !module.call_flags(call).contains(AttrFlags::NO_BUILTIN)
        && !caller_has("no-builtins")
        && !caller_has(&format!("no-builtin-{}", module.function_name(callee)))
}

/// Whether `func` has the type that `spelling` gives in the notation of [`Table`].
fn has_type(module: &Module, func: Func, spelling: &str) -> bool {
    let function = module.function(func);
    let letters = spelling.trim_end_matches('.').chars().filter(|&letter| letter != ':');
    let parameters = function.parameters.iter().map(|parameter| parameter.ty);
    let types = std::iter::once(function.result_type).chain(parameters);
    function.variadic == spelling.ends_with('.')
        && letters.clone().count() == 1 + function.parameters.len()
        && letters.zip(types).all(|(letter, ty)| is_spelled(module, ty, letter))
}

fn is_spelled(module: &Module, ty: Type, letter: char) -> bool {
    matches!(
        (letter, module.ty(ty)),
        ('v', TypeData::Void)
            | ('b', TypeData::Integer(1))
            | ('i', TypeData::Integer(32))
            | ('l', TypeData::Integer(32 | 64))
            | ('p', TypeData::Pointer { .. })
            | ('f', TypeData::Float(_))
            | (
                'a',
                TypeData::Array { .. }
                    | TypeData::Vector { .. }
                    | TypeData::Struct { .. }
                    | TypeData::Named(_)
            )
    )
}
