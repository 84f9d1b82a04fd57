#include <stdio.h>

int thread_count(void);

int main(int argc, char **argv) {
  long sum = 0;
  for (int i = 0; i < 1000 * argc; i++)
    sum += i % thread_count();
  printf("%ld\n", sum);
}
