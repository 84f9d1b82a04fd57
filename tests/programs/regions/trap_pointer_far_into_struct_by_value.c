// case: a pointer that lies past 32 KiB in a struct passed by value
#include <stdio.h>
#include <stdlib.h>
struct View { long rows, columns, step; int *data; };
struct Job { char text[32760]; struct View view; };
__attribute__((noinline)) static void add(int *out, const struct View *view, int n) {
  for (int i = 0; i < n; i++) out[i] += view->data[0];
}
__attribute__((noinline)) static void work(struct Job job, int *out, int n) {
  struct View view = job.view;
  add(out, &view, n);
}
int main(int argc, char **argv) {
  int n = 3 + argc, *a = calloc(n, sizeof *a), sum = 0;
  struct Job job = {0};
  job.view.data = a;
  a[0] = 1;
  work(job, a, n);
#pragma omp parallel for reduction(+ : sum)
  for (int i = 0; i < n; i++) sum += a[i];
  printf("%d\n", sum);
}
