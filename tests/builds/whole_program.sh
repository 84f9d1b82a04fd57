# A getter behind a wrapper in one file leaves a hot loop in another.
cp "$HERE"/whole_program/* .
run() { clang-22 -O2 "$@" counter.c && echo $(./a.out); }

for stage in "-flto" "-flto=thin" "-emit-llvm -Xclang -disable-llvm-passes"; do
  clang-22 -O2 -fopenmp $stage -c wrapper.c -o wrapper.bc
  clang-22 -O2 -fopenmp $stage -c loop.c -o loop.bc
  [ "$(run wrapper.bc loop.bc)" = "1500 asked 1000" ]
  attributor --icv-semantics runtime --whole-program --export plugin_entry \
    wrapper.bc loop.bc -o all.bc
  [ "$(run all.bc)" = "1500 asked 1" ]
  [ "$(echo $(llvm-nm-22 --extern-only --defined-only -j all.bc))" = "main plugin_entry" ]
done

# C++ keeps what it shares with its library: the allocator, type information and comdats.
cat >throws.cpp <<'END'
#include <cstdlib>
#include <stdexcept>
#include <string>
int allocations;
void *operator new(std::size_t size) { return ++allocations, std::malloc(size); }
void operator delete(void *memory) noexcept { std::free(memory); }
void fail() { throw std::runtime_error("why"); }
END
cat >catches.cpp <<'END'
#include <stdexcept>
#include <string>
extern int allocations;
void fail();
int main() {
  try {
    fail();
  } catch (const std::exception &error) {
    return allocations == 0 || error.what() != std::string("why");
  }
  return 1;
}
END
clang++-22 -O2 -Xclang -disable-llvm-passes -emit-llvm -c throws.cpp catches.cpp
attributor --whole-program throws.bc catches.bc -o all.bc
for linking in -pie -static; do
  clang++-22 -O2 $linking all.bc
  ./a.out
done
