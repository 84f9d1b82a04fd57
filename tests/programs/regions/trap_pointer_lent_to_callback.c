// case: a function that keeps no pointer may still pass it to a callback, which also has the array by name
// link: trap_pointer_lent_to_callback.other.c
#include <stdio.h>
#include <stdlib.h>
void visit(__attribute__((noescape)) int *data, int count, void (*callback)(int *, int));

static int *cells;
static void count_up(int *out, int count) {
  for (int i = 1; i < count; i++) out[i] = cells[i - 1] + 1;
}

int main(void) {
  cells = malloc(64 * sizeof *cells);
#pragma omp parallel for
  for (int i = 0; i < 64; i++) cells[i] = 0;
  visit(cells, 64, count_up);
  printf("%d\n", cells[63]);
}
