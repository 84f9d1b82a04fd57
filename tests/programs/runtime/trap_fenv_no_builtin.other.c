// A soft-float library's own routines, which count how often the mode is set.
int changes;
static int mode;
int fesetround(int m) { changes++; mode = m; return 0; }
int fegetround(void) { return mode; }
