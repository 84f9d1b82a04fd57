void kmp_set_defaults(const char *);

void choose_schedule(int is_greedy) {
  kmp_set_defaults(is_greedy ? "KMP_SCHEDULE=static,greedy" : "KMP_SCHEDULE=static,balanced");
}
