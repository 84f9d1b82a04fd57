# Read before each script. A script starts in an empty folder, and ends at its first failed command.
set -Eeuo pipefail
trap 'echo "line $((${#BASH_LINENO[@]} > 1 ? BASH_LINENO[-2] : LINENO)) failed: $BASH_COMMAND" >&2' ERR

export ATTRIBUTOR_FLAGS=${ROUTE:+--route $ROUTE}

# Succeeds if the command exits with the given status.
exits() {
  local status=0
  "${@:2}" || status=$?
  [ "$status" = "$1" ]
}

# Succeeds if the text is (has) or is not (lacks) in the files, or else on standard input.
has() { grep --fixed-strings --count -- "$@" >/dev/null; }
lacks() { exits 1 has "$@"; }

# Succeeds if the object files call the function (calls), or do not (never_calls).
calls() { llvm-nm-22 --undefined-only "${@:2}" | has "$1"; }
never_calls() { llvm-nm-22 --undefined-only "${@:2}" | lacks "$1"; }

# These semantics fold a getter after its setter, which shows that the optimizer has run.
launch() { attributor cc --strict --icv-semantics runtime "$@"; }

# A program whose getter the optimizer folds and LLVM does not.
write_getter_program() {
  cat >"$1" <<'END'
#include <omp.h>
int main(void) {
  omp_set_num_threads(3);
  return omp_get_max_threads() - 3;
}
END
}
