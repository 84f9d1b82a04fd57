//! The C, C++ and Fortran library functions whose behaviour is known by name.
//!
//! None of them takes a callback or runs other code of the user's. That assumes what the standards
//! do: the program does not define these names, and no `fopencookie` stream, `printf` handler,
//! `new_handler` or replaced `operator new` changes the state of a runtime.

use std::sync::LazyLock;

use attributor_ir::{AttrFlags, Call, Func, Module, Name};
use hashbrown::HashMap;

/// What a library function may do, as far as hidden state cares.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum LibraryKind {
    /// It computes, allocates or prints, and learns nothing from another thread.
    Solitary,
    /// It may wait for another thread or take input from one.
    Synchronising,
}

/// Each of these also exists with the suffixes `f` and `l`.
const MATH: &str = "acos acosh asin asinh atan atan2 atanh cabs carg cbrt ccos ceil cexp clog copysign \
    cos cosh cpow csin csqrt erf erfc exp exp10 exp2 expm1 fabs fdim floor fma fmax fmin fmod frexp \
    hypot ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint \
    nextafter pow remainder remquo rint round scalbn sin sincos sinh sqrt tan tanh tgamma trunc";

const SOLITARY: &str = "abs labs llabs div ldiv lldiv atoi atol atoll atof strtol strtoll strtoul \
    strtoull strtod strtof strtold __isoc23_strtol __isoc23_strtoll __isoc23_strtoul \
    memchr memcmp bcmp memcpy memmove memset strcat strchr strcmp strcpy strcspn strdup strlen \
    strncat strncmp strncpy strndup strnlen strpbrk strrchr strspn strstr strcasecmp strncasecmp \
    stpcpy strerror isalnum isalpha isdigit islower isprint ispunct isspace isupper isxdigit tolower \
    toupper __ctype_b_loc __ctype_tolower_loc __ctype_toupper_loc __errno_location \
    malloc calloc realloc free aligned_alloc posix_memalign \
    printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf puts fputs putchar putc fputc \
    fwrite fflush perror sscanf __isoc99_sscanf __isoc23_sscanf __printf_chk __fprintf_chk \
    __sprintf_chk __snprintf_chk __memcpy_chk __memmove_chk __memset_chk __strcpy_chk \
    __muldc3 __mulsc3 __divdc3 __divsc3 clock time clock_gettime gettimeofday difftime getpid getenv \
    pthread_self pthread_equal \
    _Znwm _Znam _ZdlPv _ZdaPv _ZdlPvm _ZdaPvm _ZnwmSt11align_val_t _ZnamSt11align_val_t \
    _ZdlPvSt11align_val_t _ZdaPvSt11align_val_t _ZdlPvmSt11align_val_t _ZdaPvmSt11align_val_t \
    __cxa_allocate_exception __cxa_free_exception __cxa_begin_catch __cxa_get_exception_ptr \
    __cxa_throw __cxa_rethrow \
    _ZNSt6chrono3_V212steady_clock3nowEv _ZNSt6chrono3_V212system_clock3nowEv";

const SYNCHRONISING: &str = "fopen fopen64 fclose fread fgets fgetc getc getchar ungetc fseek ftell \
    rewind feof ferror scanf fscanf __isoc99_scanf __isoc99_fscanf __isoc23_scanf __isoc23_fscanf \
    open open64 close read write lseek rand srand random srandom drand48 srand48 sleep usleep \
    nanosleep sched_yield pthread_join pthread_mutex_lock pthread_mutex_trylock pthread_mutex_unlock \
    sem_wait sem_post __cxa_guard_acquire __cxa_guard_release __cxa_guard_abort \
    _FortranAioBeginExternalListOutput _FortranAioBeginExternalFormattedOutput _FortranAioOutputAscii \
    _FortranAioOutputInteger32 _FortranAioOutputInteger64 _FortranAioOutputReal32 \
    _FortranAioOutputReal64 _FortranAioOutputLogical _FortranAioEndIoStatement";

impl LibraryKind {
    /// The kind of `func`, if it is the declaration of a known library function.
    pub fn of(module: &Module, func: Func) -> Option<Self> {
        if !module.function(func).is_declaration() {
            return None;
        }
        KINDS.get(&*module.function_name(func)).copied()
    }
}

static KINDS: LazyLock<HashMap<String, LibraryKind>> = LazyLock::new(|| {
    let math =
        MATH.split(' ').flat_map(|stem| ["", "f", "l"].map(|suffix| [stem, suffix].concat()));
    let solitary = math.chain(SOLITARY.split(' ').map(str::to_owned));
    let synchronising =
        SYNCHRONISING.split(' ').map(|name| (name.to_owned(), LibraryKind::Synchronising));
    solitary.map(|name| (name, LibraryKind::Solitary)).chain(synchronising).collect()
});

/// Whether control may come back to just after `call` a second time.
pub fn returns_twice(module: &Module, call: &Call<'_>) -> bool {
    module.call_flags(call).contains(AttrFlags::RETURNS_TWICE)
        || called_intrinsic(module, call) == Some(b"eh.sjlj.setjmp")
}

/// [`Module::intrinsic_name`] of the callee, without the cost of making it a string. Front-end IR has
/// two lifetime markers for each variable.
#[inline]
pub(crate) fn called_intrinsic<'m>(module: &'m Module, call: &Call<'_>) -> Option<&'m [u8]> {
    let callee = module.callee(call).filter(|&callee| module.function(callee).is_declaration())?;
    let Name::Text(name) = module.symbol_of(callee).name else { return None };
    module.text(name).strip_prefix(b"llvm.")
}
