// The start of every generated program. Real headers would take longer to parse than the rest.
#define WEAK __attribute__((weak))
#define NOINLINE __attribute__((noinline))
// A size for which the `operator new[]` of harness.cpp calls `meddle`.
#define MEDDLING_SIZE(action, argument) (7000 + 8 * (action) + (argument))
#ifdef __aarch64__
#define ROUNDING(n) ((n) << 22)
#else
#define ROUNDING(n) ((n) << 10)
#endif

extern "C" {

// From harness.cpp. All but the first three are unknown calls to the optimizer.
[[omp::assume("omp_no_openmp")]] void tally(int site, long value) noexcept;
[[omp::assume("omp_no_openmp")]] int usable_cpus() noexcept;
[[omp::assume("omp_no_openmp")]] void keep_one_cpu() noexcept;
int meddle(int action, int argument) noexcept;
int meddle_with_rounding(int argument) noexcept;
int call_back(int (*function)(int, int *), int argument, int *pointer);
void throw_if(int condition);
long conceal(long value);
void run_fiber(int argument, void (*body)(int)) noexcept;
void switch_thread() noexcept;
typedef struct _IO_FILE FILE;
extern FILE *meddling_streams[];

void omp_set_num_threads(int), omp_set_dynamic(int), omp_set_max_active_levels(int);
void omp_set_nested(int), omp_set_default_device(int), omp_set_num_teams(int);
void omp_set_teams_thread_limit(int), omp_set_default_allocator(unsigned long);
void omp_set_schedule(int, int), omp_get_schedule(int *, int *);
int omp_get_max_threads(), omp_get_dynamic(), omp_get_max_active_levels(), omp_get_nested();
int omp_get_default_device(), omp_get_max_teams(), omp_get_teams_thread_limit();
unsigned long omp_get_default_allocator();
int omp_get_thread_num(), omp_get_num_threads(), omp_get_level(), omp_get_active_level();
int omp_in_parallel(), omp_in_final(), omp_get_cancellation(), omp_get_proc_bind();
int omp_get_thread_limit(), omp_get_max_task_priority(), omp_get_team_num(), omp_get_num_teams();
int omp_get_team_size(int), omp_get_ancestor_thread_num(int);
void omp_set_num_threads_(int *), omp_set_dynamic_(int *), omp_set_max_active_levels_(int *);
void omp_set_default_device_(int *);
int omp_get_max_threads_(), omp_get_dynamic_(), omp_get_max_active_levels_();
int omp_get_default_device_();
int omp_get_num_procs(), omp_pause_resource_all(int);
void kmp_set_defaults(const char *), kmp_set_library_serial(), kmp_set_library_throughput();

int fesetround(int) noexcept, fegetround() noexcept;
int fegetenv(void *) noexcept, fesetenv(const void *) noexcept;
long lrint(double) noexcept;
int setenv(const char *, const char *, int) noexcept;
int fputc(int, FILE *), fputs(const char *, FILE *), fprintf(FILE *, const char *, ...), fflush(FILE *);
unsigned long fwrite(const void *, unsigned long, unsigned long, FILE *);

static int shared = 2;
// Both stay 0, but an optimizer can tell that only of the first.
static int never;
int fz_zero;
