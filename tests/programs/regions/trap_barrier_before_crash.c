// case: a barrier keeps the other threads from a division while one thread ends the program
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int opaque_int(int);

int main(void) {
  int parts = opaque_int(0);
#pragma omp parallel num_threads(2) firstprivate(parts)
  {
#pragma omp master
    if (parts == 0) {
      usleep(100000);
      puts("no parts");
      exit(0);
    }
#pragma omp barrier
    int size = 100 / parts;
#pragma omp barrier
    if (size > 3) printf("%d\n", size);
  }
}
