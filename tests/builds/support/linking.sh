# For scripts about links. They set `linker`, and may set `compiler`.
compiler=clang-22

# Writes its second argument to the source that the first names, and compiles that with the rest.
source_file() { echo "$2" >"$1" && $compiler -O2 -fPIC "${@:3}" -c "$1"; }
bitcode() { source_file "$@" -flto; }
native() { source_file "$@"; }

# Source code that prints a word when the program starts.
announces() { echo "int puts(const char *); __attribute__((constructor)) static void start(void) { puts(\"$1\"); }"; }

behaviour() { ./program && echo "ends well" || echo "ends with $?"; }

# Links without and with attributor, whose messages go to `log`. Both programs must behave alike.
compare() {
  echo "$linker: $*"
  $compiler -O2 -flto -fuse-ld=$linker -o program "$@"
  behaviour >expected
  rm program
  attributor cc --strict --verbose $compiler -O2 -flto -fuse-ld=$linker -o program "$@" 2>log ||
    { cat log >&2 && false; }
  behaviour | diff expected -
}

# Also requires that the whole program was optimized.
optimizes() {
  compare "$@"
  exits 1 grep "without attributor" log
  has "running the optimizer on program" log
}

# Also requires that GNU ld and gold ran as they were, for the reason given first.
only_lld_optimizes() {
  if [ $linker = lld ]; then
    optimizes "${@:2}"
  else
    compare "${@:2}"
    grep "warning: program is linked without attributor" log | has "$1"
  fi
}
