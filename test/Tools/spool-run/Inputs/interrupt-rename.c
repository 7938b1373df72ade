/* Preloaded, this presses Ctrl-C after each rename. */

#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

int rename(const char *from, const char *to) {
  int result = renameat(AT_FDCWD, from, AT_FDCWD, to);
  kill(getpid(), SIGINT);
  usleep(200000);
  return result;
}
