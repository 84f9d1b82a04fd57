//! The names that compilers, linkers and runtimes give a meaning, even where the program defines them.

use std::sync::LazyLock;

use hashbrown::HashSet;

/// Names in the C library that compilers call unasked, or that programs define in order to replace
/// the library's own. Each also stands for its variants: see [`is_library_name`].
const LIBRARY_NAMES: &str = "\
    malloc calloc realloc reallocarray free free_sized free_aligned_sized cfree aligned_alloc \
    memalign posix_memalign valloc pvalloc mallopt mallinfo mallinfo2 brk sbrk mmap munmap mremap \
    abort exit atexit at_quick_exit quick_exit raise signal sigaction atoi atol atoll atof abs labs \
    llabs ffs ffsl ffsll fls flsl flsll isascii isdigit toascii qsort bsearch getenv setenv putenv \
    bcmp bcopy bzero index rindex memccpy memchr memcmp memcpy memmem memmove mempcpy memrchr memset \
    memset_pattern16 rawmemchr stpcpy stpncpy strcasecmp strcat strchr strchrnul strcmp strcoll \
    strcpy strcspn strdup strerror strlcat strlcpy strlen strncasecmp strncat strncmp strncpy \
    strndup strnlen strpbrk strrchr strspn strstr strtod strtof strtok strtol strtold strtoll \
    strtoul strtoull wcslen wcschr wmemchr wmemcmp wmemcpy wmemmove wmemset \
    printf fprintf sprintf snprintf vprintf vfprintf vsprintf vsnprintf iprintf fiprintf siprintf \
    puts putc putchar fputs fputc fwrite fread fgetc fgets getc getchar fflush fopen fclose \
    open close read write lseek stat fstat isatty fork getpid kill time times clock_gettime \
    gettimeofday nanosleep sched_yield dlopen dlclose dlsym dl_iterate_phdr \
    stdin stdout stderr errno environ optarg opterr optind optopt timezone daylight tzname signgam \
    acos acosh asin asinh atan atan2 atanh cabs cbrt ceil copysign cos cosh erf erfc exp exp10 exp2 \
    expm1 fabs fdim floor fma fmax fmaximum fmaximum_num fmin fminimum fminimum_num fmod frexp hypot \
    ilogb ldexp lgamma llrint llround log log10 log1p log2 logb lrint lround matherr modf nearbyint \
    nextafter pow remainder remquo rint round roundeven scalbln scalbn sin sincos sinh sqrt tan tanh \
    tgamma trunc fegetenv fesetenv fegetmode fesetmode fegetround fesetround mcount \
    MAIN__ DllMain WinMain wWinMain wmain";

/// How the names of runtimes, and of the hooks that they look for, start.
const RUNTIME_PREFIXES: &str = "\
    llvm. .omp_offloading. omp_ ompt_ ompd_ kmp_ GOMP_ MPI_ PMPI_ mpi_ pthread_ malloc_ argp_ error_ \
    obstack_ program_invocation_ rust_ LLVMFuzzer \
    _Znw _Zna _Zdl _Zda _ZSt _ZNSt _ZNKSt _ZN9__gnu_cxx _ZN10__cxxabiv1 _QQ _QM__";

/// Whether a compiler may emit a call to `name`, or a language's runtime may call or define it.
pub(crate) fn belongs_to_toolchain(name: &str) -> bool {
    is_library_name(name) || is_runtime_name(name)
}

/// Whether `name` is listed, as it is or in a variant such as `sinf` or `fputs_unlocked`.
fn is_library_name(name: &str) -> bool {
    const SUFFIXES: [&str; 7] = ["", "f", "l", "f128", "64", "_r", "_unlocked"];
    static NAMES: LazyLock<HashSet<&str>> =
        LazyLock::new(|| LIBRARY_NAMES.split_whitespace().collect());
    SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix)).any(|stem| NAMES.contains(stem))
}

fn is_runtime_name(name: &str) -> bool {
    // C reserves a leading underscore. C++ and Fortran use that freedom for the user's own names.
    let is_reserved = name.starts_with('_') && !name.starts_with("_Z") && !name.starts_with("_Q");
    // The byte 1 turns mangling off, so such a name may spell any other.
    is_reserved
        || name.starts_with('\u{1}')
        || RUNTIME_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
}

/// Whether some version of LLVM takes a function for an allocator by its name alone.
pub(crate) fn is_allocator_name(name: &[u8]) -> bool {
    match name {
        // C++'s `new` and `delete`, as Itanium and Microsoft mangle them.
        [b'_', b'Z', b'n', b'w' | b'a', ..] | [b'_', b'Z', b'd', b'l' | b'a', ..] => true,
        [b'?', b'?', b'2' | b'3', b'@', ..] | [b'?', b'?', b'_', b'U' | b'V', b'@', ..] => true,
        b"malloc" | b"calloc" | b"realloc" | b"reallocf" | b"free" | b"valloc" => true,
        b"aligned_alloc" | b"memalign" | b"strdup" | b"strndup" => true,
        b"__kmpc_alloc_shared" | b"__kmpc_free_shared" => true,
        _ => false,
    }
}
