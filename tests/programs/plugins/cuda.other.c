// A stand-in for the CUDA runtime with two devices. It shows what a GPU would do silently.
#include <stdio.h>
#include <stdlib.h>

enum { cudaSuccess = 0, cudaErrorNoDevice = 100, cudaErrorInvalidDevice = 101 };

static _Thread_local int current, last_error;
static int initialised[2], unplugged;

static int fail(int error) { return last_error = error; }

void unplug_devices(void) { unplugged = 1; }

int cudaSetDevice(int device) {
  if (device < 0 || device > 1)
    return fail(cudaErrorInvalidDevice);
  if (!initialised[device]++)
    printf("context on device %d\n", device);
  current = device;
  return cudaSuccess;
}

int cudaGetDevice(int *device) {
  if (unplugged)
    return fail(cudaErrorNoDevice);
  *device = current;
  return cudaSuccess;
}

int cudaMalloc(void **pointer, size_t size) {
  printf("%zu bytes on device %d\n", size, current);
  *pointer = NULL;
  return cudaSuccess;
}

int cudaGetLastError(void) {
  int error = last_error;
  last_error = cudaSuccess;
  return error;
}

// The driver's way to change the device. A context here is a pointer to its device's number.
int cuCtxSetCurrent(int *context) {
  current = *context;
  return cudaSuccess;
}
