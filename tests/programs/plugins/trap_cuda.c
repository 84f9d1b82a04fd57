// case: the setter always stays and can fail; the driver also sets; a failed query stores nothing
// flags: --model cuda
// link: cuda.other.c
#include <pthread.h>
#include <stdio.h>
int cudaSetDevice(int device);
int cudaGetDevice(int *device);
int cudaGetLastError(void);
int cuCtxSetCurrent(int *context);
void unplug_devices(void);

static void *print_device(void *unused) {
  int device = -1;
  cudaGetDevice(&device);
  printf("%d\n", device);
  return NULL;
}

int main(void) {
  int device = -1, context = 0, first = -1, second = -2;
  cudaSetDevice(0);
  cudaSetDevice(1);
  cudaSetDevice(5);
  cudaGetDevice(&device);
  printf("%d %d\n", device, cudaGetLastError());

  pthread_t thread;
  pthread_create(&thread, NULL, print_device, NULL);
  pthread_join(thread, NULL);

  cudaGetDevice(&device);
  cuCtxSetCurrent(&context);
  cudaGetDevice(&device);
  printf("%d\n", device);

  unplug_devices();
  int first_status = cudaGetDevice(&first), second_status = cudaGetDevice(&second);
  printf("%d %d %d %d\n", first_status, first, second_status, second);
  printf("%d\n", cudaGetLastError());
  cudaGetDevice(&first);
  printf("%d\n", cudaGetLastError());
}
