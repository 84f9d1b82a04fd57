// case: keys can alias, be invalid, or be deleted and made again; a new thread starts empty
// flags: --model {here}/thread_specific.toml
#include <pthread.h>
#include <stdio.h>
int opaque_int(int x);

static pthread_key_t shared;

static void print(const char *text) { puts(text ? text : "(null)"); }

static void *in_new_thread(void *unused) {
  print(pthread_getspecific(shared));
  pthread_setspecific(shared, "read by the destructor");
  return NULL;
}

int main(void) {
  pthread_key_create(&shared, (void (*)(void *))print);
  pthread_key_t key = shared, alias = opaque_int(key), invalid = opaque_int(1 << 20), again;

  pthread_setspecific(key, "first");
  print(pthread_getspecific(key));
  pthread_setspecific(alias, "through the alias");
  print(pthread_getspecific(key));

  pthread_setspecific(invalid, "refused");
  print(pthread_getspecific(invalid));

  pthread_t thread;
  pthread_create(&thread, NULL, in_new_thread, NULL);
  pthread_join(thread, NULL);

  print(pthread_getspecific(key));
  pthread_key_delete(key);
  pthread_key_create(&again, NULL);
  if (again == key)
    print(pthread_getspecific(key));
}
