// case: creating a file reads the mask, and another thread can change it
// flags: --model {here}/umask.toml
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static atomic_int stage;

static void *change_mask(void *unused) {
  while (stage != 1) {}
  umask(011);
  stage = 2;
  return NULL;
}

int main(void) {
  char folder[] = "/tmp/umask-XXXXXX";
  if (!mkdtemp(folder) || chdir(folder) != 0)
    return 1;
  umask(0);
  umask(027);
  int file = open("file", O_CREAT | O_WRONLY, 0666);
  umask(0);
  struct stat status;
  fstat(file, &status);
  unlink("file");
  rmdir(folder);
  printf("%o\n", status.st_mode & 0777);

  pthread_t thread;
  pthread_create(&thread, NULL, change_mask, NULL);
  umask(022);
  stage = 1;
  while (stage != 2) {}
  printf("%o\n", umask(033));
  pthread_join(thread, NULL);

  stage = 0;
  pthread_create(&thread, NULL, change_mask, NULL);
  stage = 1;
  pthread_join(thread, NULL);
  printf("%o\n", umask(0));
}
