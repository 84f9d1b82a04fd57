// case: the buffer of a helper stays on the heap if the helper may be inlined into a deep recursion
#include <stdlib.h>
void show(int);

struct link {
  struct link *next;
  int (*walk)(struct link *);
  int key;
};

static int scramble(int key) {
  char *buffer = malloc(1000);
  for (int i = 0; i < 1000; i++) buffer[i] = i * key;
  int result = buffer[key % 1000];
  free(buffer);
  return result;
}

int walk(struct link *link) {
  int own = scramble(link->key);
  return link->next ? (link->next->walk(link->next) * 3 + own) % 100003 : own;
}

int main(void) {
  struct link *head = 0;
  for (int key = 0; key < 20000; key++) {
    struct link *link = malloc(sizeof *link);
    *link = (struct link){head, walk, key};
    head = link;
  }
  show(head->walk(head));
}
