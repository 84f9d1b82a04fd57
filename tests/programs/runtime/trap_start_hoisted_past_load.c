// case: a query that starts the runtime moves above a read of a variable that the start writes
#include <omp-tools.h>
#include <omp.h>
#include <stdio.h>

int runtime_is_up;
ompt_start_tool_result_t *ompt_start_tool(unsigned version, const char *runtime) {
  runtime_is_up = 1;
  return NULL;
}

int main(void) {
  int cold = 0, threads = 0;
  for (int i = 0; i < 4; i++) {
    cold += !runtime_is_up;
    threads += omp_get_max_threads();
  }
  printf("%d %d\n", cold, threads > 0);
}
