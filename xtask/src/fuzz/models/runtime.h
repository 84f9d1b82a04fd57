// The library that runtime.toml describes. It is a part of the harness.

static int mode, slots[4], cells[4][4], named[4], device, ticks;

extern "C" {

void rt_set_mode(int wanted) { mode = wanted < 0 ? mode : wanted > 5 ? 5 : wanted; }
void rt_reset_mode() { mode = 1; }
int rt_mode() { return mode; }
int rt_mode_above(int limit) { return mode > limit; }

void rt_set_slot(int key, int value) { slots[key] = value; }
void rt_clear_first_slot() { slots[0] = 0; }
int rt_slot(int key) { return slots[key]; }
int rt_slot_or_tick(int key) { return key == 2 ? ticks++ : slots[key]; }

void rt_set_cell(int row, int column, int value) { cells[row][column] = value ? value : cells[row][column]; }
void rt_fetch_cell(const int *row, int column, int *value, int *status) {
  *status = *row == 3;
  if (!*status)
    *value = cells[*row][column];
}

void rt_set_named(const char *name, int value) { named[*name - 'a'] = value; }
int rt_named(const char *name) { return named[*name - 'a']; }

int rt_try_device(int wanted) { return wanted % 3 == 2 ? 1 : (device = wanted, 0); }
int rt_device(int *out) { return device == 1 ? 7 : (*out = device, 0); }

void rt_draw() {
  uint64_t all = mode + 8 * device;
  for (int key = 0; key < 4; key++) {
    all = scramble(all) + slots[key] + 64 * named[key];
    for (int cell : cells[key])
      all = all * 31 + cell;
  }
  observe(all);
}

void rt_draw_or_throw(int throws) {
  rt_draw();
  throw_if(throws);
}

void rt_bump() { mode = (mode + 1) % 6, slots[0]++, slots[1]++; }

// The model does not list these.
void rt_meddle() { rt_bump(), cells[1][1]++, named[1]++, device++; }
void rt_call_back(void (*function)(int), int argument) {
  int outer = mode;
  mode = 4;
  function(argument);
  mode = outer;
}

} // extern "C"
