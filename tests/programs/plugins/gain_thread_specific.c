// case: reads of one key share a call, and two keys stay apart
// flags: --model {here}/thread_specific.toml
// calls-after: pthread_getspecific <= 2
#include <pthread.h>
#include <stdio.h>

__attribute__((noinline)) void report(pthread_key_t name, pthread_key_t place) {
  puts(pthread_getspecific(name));
  puts(pthread_getspecific(place));
  puts(pthread_getspecific(name));
  puts(pthread_getspecific(place));
}

int main(void) {
  pthread_key_t name, place;
  pthread_key_create(&name, NULL);
  pthread_key_create(&place, NULL);
  pthread_setspecific(name, "name");
  pthread_setspecific(place, "place");
  report(name, place);
}
