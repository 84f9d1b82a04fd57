#include <omp.h>

int calls_from_outside;

int thread_count(void) { return omp_get_max_threads(); }

int plugin_entry(void) { return ++calls_from_outside; }
