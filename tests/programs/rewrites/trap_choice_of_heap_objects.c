// case: an access through a choice of two heap objects reaches one of them
#include <stdlib.h>
void show(int);
int opaque_int(int);

int main(void) {
  int *a = malloc(sizeof *a), *b = malloc(sizeof *b);
  *a = 1;
  *b = 2;
  *(opaque_int(1) ? a : b) = 5;
  show(*a);
  show(*b);
  int *c = malloc(sizeof *c), *d = malloc(sizeof *d);
  *c = 11;
  *d = 22;
  show(*(opaque_int(0) ? c : d));
  free(a), free(b), free(c), free(d);
}
