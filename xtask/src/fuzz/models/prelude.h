// What every generated program starts with: the library of runtime.h, and the helpers that hide it.

extern "C" {
void observe(long) noexcept, throw_if(int);
void rt_set_mode(int), rt_reset_mode(), rt_set_slot(int, int), rt_clear_first_slot();
int rt_mode(), rt_mode_above(int), rt_slot(int), rt_slot_or_tick(int);
void rt_set_cell(int, int, int), rt_fetch_cell(const int *, int, int *, int *);
void rt_set_named(const char *, int);
int rt_named(const char *), rt_try_device(int), rt_device(int *);
void rt_draw() noexcept, rt_draw_or_throw(int), rt_bump(), rt_meddle(), rt_call_back(void (*)(int), int);
}

struct Context {
  int key, other;
};
static Context context = {1, 0};
static int global_key = 1;
static char name[2] = "b";

inline void check(int status) {
  if (status)
    throw status;
}
inline int current_mode() { return rt_mode(); }
static int slot_in(const Context *it) { return rt_slot(it->key); }

inline int device_or(int fallback) {
  rt_device(&fallback);
  return fallback;
}

inline int cell(int row, int column) {
  int value = -1, status;
  rt_fetch_cell(&row, column, &value, &status);
  return value + 100 * status;
}

struct ModeGuard {
  int outer;
  explicit ModeGuard(int mode) : outer(current_mode()) { rt_set_mode(mode); }
  ~ModeGuard() { rt_set_mode(outer); }
};

struct SlotGuard {
  int key, outer;
  SlotGuard(int key, int value) : key(key), outer(rt_slot(key)) { rt_set_slot(key, value); }
  ~SlotGuard() { rt_set_slot(key, outer); }
};

struct DeviceGuard {
  int outer = 0, inner;
  explicit DeviceGuard(int device) : inner(device) {
    check(rt_device(&outer));
    if (outer != inner)
      check(rt_try_device(inner));
  }
  ~DeviceGuard() {
    if (outer != inner)
      rt_try_device(outer);
  }
};
