// The library of counted.toml. Each getter and setter calls `counted`, for `executed-after`.
#include <stdio.h>
int counted(void);
static int mode, options[4];

void set_mode(int wanted) { counted(), mode = wanted >= 0 ? wanted : mode; }
int get_mode(void) { return counted(), mode; }
void enable(int key) { counted(), options[key] = 1; }
void disable(int key) { counted(), options[key] = 0; }
int is_enabled(int key) { return counted(), options[key]; }
void draw(void) { printf("%d %d %d\n", mode, options[1], options[2]); }
void meddle(void) { mode++, options[1] ^= 1; }
