// case: umask hands back the masked value of the call before, and only the last call matters
// flags: --model {here}/umask.toml
// calls-after: umask <= 1
#include <stdio.h>
#include <sys/stat.h>

int main(void) {
  umask(077);
  unsigned first = umask(07022);
  unsigned second = umask(027);
  printf("%o %o\n", first, second);
}
