// case: once a device is chosen, queries of it share a call across allocations
// flags: --model cuda
// link: cuda.other.c
// calls-after: cudaGetDevice <= 1
#include <stdio.h>
int cudaSetDevice(int device);
int cudaGetDevice(int *device);
int cudaMalloc(void **pointer, size_t size);

int main(void) {
  int first, second, third;
  void *buffer;
  if (cudaSetDevice(1) != 0)
    return 1;
  cudaGetDevice(&first);
  cudaMalloc(&buffer, 64);
  cudaGetDevice(&second);
  cudaMalloc(&buffer, 32);
  int status = cudaGetDevice(&third);
  printf("%d %d %d %d\n", first, second, status, third);
}
