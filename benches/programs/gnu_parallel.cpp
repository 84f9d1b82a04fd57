// Standard algorithms in libstdc++'s parallel mode, which takes the sequential ones on one thread
// unless it is forced.
#ifdef _OPENMP
#include <parallel/algorithm>
#include <parallel/numeric>
namespace algorithms = __gnu_parallel;
#else
#include <algorithm>
#include <numeric>
namespace algorithms = std;
#endif
#include "checksum.h"
#include <vector>

int main() {
#ifdef _OPENMP
  __gnu_parallel::_Settings settings;
  settings.algorithm_strategy = __gnu_parallel::force_parallel;
  __gnu_parallel::_Settings::set(settings);
#endif
  std::vector<unsigned> keys(50000), mixed(keys.size());
  for (std::size_t i = 0; i < keys.size(); i++) keys[i] = i * 7919 % 10007;
  unsigned long total = 0;
  for (unsigned round = 1; round <= 40; round++) {
    algorithms::transform(keys.begin(), keys.end(), mixed.begin(), [round](unsigned key) { return key * 5 + round; });
    algorithms::for_each(mixed.begin(), mixed.end(), [](unsigned &key) { key ^= key >> 3; });
    total += algorithms::accumulate(mixed.begin(), mixed.end(), 0UL);
    total += algorithms::inner_product(keys.begin(), keys.end(), mixed.begin(), 0UL);
    total += algorithms::count_if(mixed.begin(), mixed.end(), [round](unsigned key) { return key & round; });
  }
  algorithms::sort(mixed.begin(), mixed.end());
  print_checksum("sorted", mixed.data(), mixed.size());
  print_checksum("total", &total, 1);
}
