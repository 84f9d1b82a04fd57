void gc_push(void *root);
void gc_pop(void);
void *gc_alloc(unsigned long bytes);

struct list {
  struct list *next;
  int value;
};

// It allocates, so it keeps its roots.
struct list *prepend(struct list *rest, int value) {
  gc_push(rest);
  struct list *first = gc_alloc(sizeof *first);
  first->next = rest;
  first->value = value;
  gc_pop();
  return first;
}

// It calls only itself, so its roots are deleted.
int sum(struct list *list) {
  if (!list)
    return 0;
  gc_push(list);
  int total = list->value + sum(list->next);
  gc_pop();
  return total;
}
