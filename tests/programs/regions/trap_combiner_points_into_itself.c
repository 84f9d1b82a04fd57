// case: clang calls the operands of a declared reduction noalias, although they may point into themselves
#include <stdio.h>
struct list { int items[64], count, *end; };
static void clear(struct list *l) { l->items[0] = l->count = 0; l->end = l->items + 1; }
__attribute__((noinline)) static void extend(struct list *to, struct list *from) {
  long have = to->count, count = from->count;
  for (long i = 0; i < count; i++) to->end[i] = to->items[have + i] + 1;
  to->end += count, to->count += count;
}
#pragma omp declare reduction(join : struct list : extend(&omp_out, &omp_in)) initializer(clear(&omp_priv))
int main(void) {
  struct list all = {0};
  clear(&all);
#pragma omp parallel for reduction(join : all)
  for (int i = 0; i < 60; i++) *all.end++ = 0, all.count++;
  printf("%d\n", all.items[60]);
}
