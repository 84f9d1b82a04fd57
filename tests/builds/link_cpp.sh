# Exceptions, comdats, virtual calls and debug information come through a link.
. "$HERE/support/linking.sh"
compiler=clang++-22
cat >shape.h <<'END'
extern "C" int printf(const char *, ...);
struct Shape {
  virtual int sides() const = 0;
  virtual ~Shape() { printf("gone "); }
};
inline int count() { static int calls; return ++calls; }
Shape *make(int sides);
int count_natively();
END
cat >shapes.cpp <<'END'
#include "shape.h"
template <int N> struct Polygon : Shape { int sides() const override { return count(), N; } };
Shape *make(int sides) {
  if (sides < 3) throw sides;
  return sides == 3 ? (Shape *)new Polygon<3> : new Polygon<4>;
}
END
cat >main.cpp <<'END'
#include "shape.h"
static int early = count_natively();
int main(int argc, char **) {
  for (int sides = 3 + argc; sides > 1; sides--) try {
    Shape *shape = make(sides);
    printf("%d ", shape->sides());
    delete shape;
  } catch (int refused) {
    printf("no %d ", refused);
  }
  return count() + early;
}
END
native counts.cpp '#include "shape.h"
  int count_natively() { return count(); }'

for options in -g "-fwhole-program-vtables -fvisibility=hidden" \
  "-fsanitize=cfi -fvisibility=hidden -fno-sanitize-ignorelist"; do
  $compiler -O2 -flto $options -c main.cpp shapes.cpp
  for linker in lld bfd gold; do
    optimizes $options main.o counts.o shapes.o
    [ "$(cat expected)" = "4 gone 3 gone no 2 ends with 5" ]
    [ "$options" != -g ] || llvm-dwarfdump-22 --name=refused program | has DW_TAG_variable
  done
  # Thin and full modules in one link.
  $compiler -O2 -flto=thin -fsplit-lto-unit $options -c shapes.cpp
  for linker in lld bfd gold; do
    only_lld_optimizes ThinLTO $options main.o counts.o shapes.o
  done
done
