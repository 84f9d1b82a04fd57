// case: umask hands back the masked argument of the call before, across printf
// flags: --model {here}/umask.toml
// calls-after: must_vanish <= 0
#include <stdio.h>
#include <sys/stat.h>
void must_vanish(void);

int main(void) {
  umask(077);
  unsigned first = umask(07022);
  printf("%o\n", first);
  unsigned second = umask(027);
  if (first != 077 || second != 022)
    must_vanish();
}
