// case: the pthread model merges look-ups of a key, and forgets them at a store to any key
// flags: --model pthread
// calls-after: pthread_getspecific <= 2
#include <pthread.h>
void show(int);
static pthread_key_t key;
static int first = 1, second = 2;

static void *work(void *own) {
  pthread_setspecific(key, own);
  int *a = pthread_getspecific(key), *b = pthread_getspecific(key);
  pthread_setspecific(key, &first);
  int *c = pthread_getspecific(key);
  show(*a + 10 * *b + 100 * *c);
  return 0;
}

int main(void) {
  pthread_t thread;
  pthread_key_create(&key, 0);
  pthread_create(&thread, 0, work, &second);
  pthread_join(thread, 0);
}
