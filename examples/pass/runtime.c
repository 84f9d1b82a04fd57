// A stand-in for the collector that counts its calls, and a program that uses list.c.

#include <stdio.h>
#include <stdlib.h>

struct list *prepend(struct list *rest, int value);
int sum(struct list *list);

static int pushes, pops;

void gc_push(void *root) { pushes++; }
void gc_pop(void) { pops++; }
void *gc_alloc(unsigned long bytes) { return malloc(bytes); }

int main(void) {
  int total = sum(prepend(prepend(prepend(NULL, 1), 2), 3));
  printf("sum %d, %d pushes, %d pops\n", total, pushes, pops);
}
