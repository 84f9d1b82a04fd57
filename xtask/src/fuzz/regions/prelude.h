// What every generated program in C or C++ starts with. System headers would take longer to read.

#ifdef __cplusplus
#define ENTRY extern "C"
extern "C" {
#else
#define ENTRY
#endif
void *malloc(unsigned long), *calloc(unsigned long, unsigned long), free(void *);
void *memcpy(void *, const void *, unsigned long), *memmove(void *, const void *, unsigned long);
int omp_get_thread_num(void), omp_get_num_threads(void), omp_get_max_threads(void);
int omp_get_level(void), omp_in_parallel(void);
void omp_set_num_threads(int), omp_set_max_active_levels(int);

// In harness.cpp and skew.cpp, where the optimizer does not see them.
void observe(unsigned long), throw_if(int), keep(int *), let_others_run(void);
unsigned long conceal(unsigned long);
int *kept(void);

// The one that runs is in skew.cpp.
__attribute__((weak)) void replaced_at_link(int *cells, int step) {
#pragma omp parallel for
  for (int i = 0; i < 8; i++)
    cells[i] += step;
}
#ifdef __cplusplus
}
#endif

#pragma omp declare reduction(mix : int : omp_out ^= omp_in) initializer(omp_priv = 0)

struct span {
  int *data;
  int size;
};

__attribute__((noinline)) static void fill(int *array, int seed) {
  for (int i = 0; i < 64; i++)
    array[i] = (i * i * 31 + seed * 977 + i) & 0xfff;
}

__attribute__((noinline)) static void show(const int *array) {
  unsigned long digest = 0;
  for (int i = 0; i < 64; i++)
    digest = digest * 1000003 + array[i];
  observe(digest);
}

static int noted[4];

static inline void note(int value) { observe(value); }
static inline void note_thread(int value) { noted[omp_get_thread_num()] += value * 2 + 1; }
static inline int thread_notes(void) { return noted[0] + 5 * noted[1] + 25 * noted[2] + noted[3]; }
static inline int get(const int *place) { return *place; }
static inline void put(int *place, int value) { *place = value; }

static inline void blend(int *__restrict place, const int *__restrict other) {
  *place = (*place * 3 + *other) & 0xffff;
}

static inline int *allocate(int length) { return (int *)malloc(length * sizeof(int)); }
static inline int *same(int *pointer) { return pointer; }

static inline int *through_memcpy(int *pointer) {
  char bytes[sizeof pointer];
  int *copy;
  memcpy(bytes, &pointer, sizeof pointer);
  memcpy(&copy, bytes, sizeof pointer);
  return copy;
}

__attribute__((noinline)) static int *through_union(int *pointer) {
  union {
    unsigned long bits;
    int *pointer;
  } both = {(unsigned long)pointer};
  return both.pointer;
}

static inline void exchange(int **first, int **second) {
  int *old = *first;
  *first = *second;
  *second = old;
}

static inline void enter_stage(int *stage, int number) {
  __atomic_store_n(stage, number, __ATOMIC_RELEASE);
}

static inline void await_stage(int *stage, int number) {
  while (__atomic_load_n(stage, __ATOMIC_ACQUIRE) != number)
    let_others_run();
}

#ifdef __cplusplus
template <class T> class Iterator {
  T *position;

public:
  explicit Iterator(T *position) : position(position) {}
  Iterator operator+(long distance) const { return Iterator(position + distance); }
  T &operator*() const { return *position; }
};

template <class It> struct Range {
  It first;
  int size;
  It begin() const { return first; }
  int &operator[](long index) const { return *(begin() + index); }
};

template <class Body> void each_by_value(int count, Body body) {
#pragma omp parallel for
  for (int i = 0; i < count; i++)
    body(i);
}

template <class Body> void each_by_reference(const int &count, const Body &body) {
#pragma omp parallel for schedule(static)
  for (long i = 0; i < count; i++)
    body(i);
}

template <class Body> struct Job {
  int count;
  Body body;
  void run() const {
#pragma omp parallel for
    for (int i = 0; i < count; i++)
      body(i);
  }
};

template <class Body> void each_in_object(int count, Body body) { Job<Body>{count, body}.run(); }
#endif
