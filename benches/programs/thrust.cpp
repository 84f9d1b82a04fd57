// Thrust's OpenMP back end, where each algorithm is a `parallel for` over iterators and a functor.
#ifdef _OPENMP
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_OMP
#else
#define THRUST_DEVICE_SYSTEM THRUST_DEVICE_SYSTEM_CPP
#endif
#include "checksum.h"
#include <thrust/device_vector.h>
#include <thrust/for_each.h>
#include <thrust/gather.h>
#include <thrust/reduce.h>
#include <thrust/tabulate.h>
#include <thrust/transform.h>

int main() {
  const int size = 50000;
  thrust::device_vector<float> input(size), output(size), shuffled(size);
  thrust::device_vector<int> places(size);
  thrust::tabulate(input.begin(), input.end(), [](int i) { return i % 97 * 0.25f; });
  thrust::tabulate(places.begin(), places.end(), [](int i) { return i * 7919 % size; });
  long total = 0;
  for (int round = 1; round <= 200; round++) {
    const float scale = 1.0f / round;
    thrust::gather(places.begin(), places.end(), input.begin(), shuffled.begin());
    thrust::transform(shuffled.begin(), shuffled.end(), output.begin(), output.begin(),
                      [scale](float x, float y) { return scale * x + y; });
    thrust::for_each(output.begin(), output.end(), [scale](float &y) { y -= scale; });
    total += thrust::reduce(places.begin() + round, places.end(), 0L);
  }
  print_checksum("output", thrust::raw_pointer_cast(output.data()), size);
  print_checksum("total", &total, 1);
}
