// case: the first query starts the program's own tool, which writes a variable; the annotation says that it only reads
// Fails with --launcher.
#include <omp-tools.h>
#include <omp.h>
#include <stdio.h>

static int runtime_is_up;
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  runtime_is_up = 1;
  return NULL;
}

static int threads(void) { return omp_get_max_threads(); }

int main(void) {
  runtime_is_up = 0;
  int n = threads();
  printf("%d %d\n", runtime_is_up, n > 0);
}
