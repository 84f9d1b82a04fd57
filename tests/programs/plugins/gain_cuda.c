// case: queries of the current device share a call across allocations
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
  cudaSetDevice(1);
  cudaGetDevice(&first);
  cudaMalloc(&buffer, 64);
  cudaGetDevice(&second);
  printf("%d %d\n", first, second);
  int status = cudaGetDevice(&third);
  printf("%d %d\n", status, third);
}
