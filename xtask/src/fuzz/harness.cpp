// Runs generated programs, and holds the functions that they call but no optimizer sees.
//
// Usage: programs ENTRY CPU_MILLISECONDS ENVIRONMENT...
// Each environment is a list of NAME=VALUE words, and gets a forked child. The parent never calls
// libomp, so each child starts the runtime afresh.

#include <dlfcn.h>
#include <fenv.h>
#include <sched.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

namespace {

const int SITES = 4096;
const int MOST_LINES = 1000;
// A run is taken to be deadlocked after this many times its CPU time. A reducer makes many such.
const int DEADLOCK_FACTOR = 10;

uint64_t observed, digest;
uint64_t visits[SITES], sums[SITES], digests[SITES];

// `operator new[]` meddles for the sizes from this one on. MEDDLING_SIZE in prelude.h makes them.
const size_t FIRST_MEDDLING_SIZE = 7000;
const int ACTIONS = 5, ARGUMENTS = 8;

ucontext_t fiber, resumer;
char fiber_stack[1 << 18];
void (*fiber_body)(int);
bool fiber_has_ended;

void start_fiber(int argument) {
  fiber_body(argument);
  fiber_has_ended = true;
}

uint64_t scramble(uint64_t value) {
  value = (value + 1) * 0x9e3779b97f4a7c15;
  return (value ^ value >> 29) * 0xbf58476d1ce4e5b9;
}

void report() {
  for (int site = 0; site < SITES; site++)
    if (visits[site])
      printf("site %d: %lu visits, sum %ld, digest %lx\n", site, visits[site], sums[site],
             digests[site]);
  printf("%lu values, digest %lx\n", observed, digest);
}

[[noreturn]] void run_child(int (*entry)(int), long milliseconds, char *environment) {
  for (char *word = strtok(environment, " "); word; word = strtok(nullptr, " "))
    putenv(word);
  rlimit no_core = {0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  itimerval limit = {{0, 0}, {milliseconds / 1000, milliseconds % 1000 * 1000}};
  setitimer(ITIMER_PROF, &limit, nullptr);
  alarm(milliseconds * DEADLOCK_FACTOR / 1000);
  atexit(report);
  const char *input = getenv("INPUT");
  try {
    printf("returned %d\n", entry(input ? atoi(input) : 1));
  } catch (int) {
    puts("threw");
  }
  exit(0);
}

} // namespace

extern "C" {

int omp_get_thread_num(), omp_get_num_threads();
int omp_get_max_threads(), omp_get_max_active_levels(), omp_get_default_device();
void omp_set_num_threads(int), omp_set_max_active_levels(int), omp_set_default_device(int);
void omp_set_schedule(int, int), omp_get_schedule(int *, int *);

// Records a value, in order. For programs with one thread.
void observe(uint64_t value) {
  if (observed++ < MOST_LINES)
    printf("%ld\n", value);
  digest = scramble(digest ^ value);
}

// Records a value such that the order among threads does not matter.
void tally(int site, long value) {
  __atomic_fetch_add(&visits[site % SITES], 1, __ATOMIC_RELAXED);
  __atomic_fetch_add(&sums[site % SITES], value, __ATOMIC_RELAXED);
  __atomic_fetch_add(&digests[site % SITES], scramble(value), __ATOMIC_RELAXED);
}

uint64_t conceal(uint64_t value) { return value; }

void throw_if(int condition) {
  if (condition)
    throw 1;
}

int call_back(int (*function)(int, int *), int argument, int *pointer) {
  return function(argument, pointer);
}

// Reads the state of OpenMP, and then changes the part that `action` picks.
int meddle(int action, int argument) {
  int kind, chunk;
  omp_get_schedule(&kind, &chunk);
  tally(SITES - 1, omp_get_max_threads() + 8L * omp_get_default_device() + 64L * kind +
                       512L * chunk + 4096L * omp_get_max_active_levels());
  switch (action) {
  case 0: omp_set_num_threads(argument); break;
  case 1: omp_set_max_active_levels(argument); break;
  case 2: omp_set_default_device(argument & 3); break;
  case 3: omp_set_schedule(2, argument); break;
  }
  return omp_get_max_threads();
}

int meddle_with_rounding(int argument) {
  const int modes[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};
  int old = fegetround();
  fesetround(modes[argument & 3]);
  return old;
}

int usable_cpus() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  return CPU_COUNT(&mask);
}

void keep_one_cpu() {
  cpu_set_t mask;
  sched_getaffinity(0, sizeof mask, &mask);
  for (int cpu = 0; CPU_COUNT(&mask) > 1; cpu++)
    CPU_CLR(cpu, &mask);
  sched_setaffinity(0, sizeof mask, &mask);
}

// Runs `body` on a stack of its own. After each `switch_thread` the team's next thread resumes it.
void run_fiber(int argument, void (*body)(int)) {
  getcontext(&fiber);
  fiber.uc_stack = {fiber_stack, 0, sizeof fiber_stack};
  fiber.uc_link = &resumer;
  makecontext(&fiber, reinterpret_cast<void (*)()>(start_fiber), 1, argument);
  fiber_body = body;
  fiber_has_ended = false;
#pragma omp parallel num_threads(2)
  for (int turn = 0; !fiber_has_ended; turn++) {
#pragma omp barrier
    if (omp_get_thread_num() == turn % omp_get_num_threads())
      swapcontext(&resumer, &fiber);
#pragma omp barrier
  }
}

void switch_thread() { swapcontext(&fiber, &resumer); }

// One for each action of `meddle`, which gets the digit that is written as its argument.
FILE *meddling_streams[ACTIONS];

} // extern "C"

void *operator new[](size_t size) {
  size_t code = size - FIRST_MEDDLING_SIZE;
  if (code < ACTIONS * ARGUMENTS)
    meddle(code / ARGUMENTS, code % ARGUMENTS);
  return operator new(size);
}

static void open_meddling_streams() {
  cookie_io_functions_t functions = {};
  functions.write = [](void *action, const char *digits, size_t size) -> ssize_t {
    meddle(reinterpret_cast<intptr_t>(action), digits[0] - '0');
    return size;
  };
  for (intptr_t action = 0; action < ACTIONS; action++) {
    meddling_streams[action] = fopencookie(reinterpret_cast<void *>(action), "w", functions);
    setbuf(meddling_streams[action], nullptr);
  }
}

int main(int count, char **words) {
  open_meddling_streams();
  auto entry = reinterpret_cast<int (*)(int)>(dlsym(RTLD_DEFAULT, words[1]));
  for (int index = 3; index < count; index++) {
    pid_t child = fork();
    if (child == 0)
      run_child(entry, atol(words[2]), words[index]);
    int status;
    if (child < 0 || waitpid(child, &status, 0) < 0)
      return 1;
    if (WIFEXITED(status))
      printf("\036exit status %d\036", WEXITSTATUS(status));
    else if (WTERMSIG(status) == SIGPROF)
      printf("\036out of time\036");
    else
      printf("\036%s\036", strsignal(WTERMSIG(status)));
    fflush(stdout);
    fputc('\036', stderr);
  }
}
