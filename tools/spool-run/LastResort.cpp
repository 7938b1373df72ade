//===- LastResort.cpp - End a run that outlives its timeout ---------------===//

#include "LastResort.h"

#include <algorithm>
#include <cmath>
#include <csignal>
#include <string_view>
#include <tuple>
#include <unistd.h>

using namespace spool;

static void endProcess(int) {
  constexpr std::string_view kMessage =
      "error: DeadlineExceeded: the call ran past its timeout\n";
  std::ignore = write(STDERR_FILENO, kMessage.data(), kMessage.size());
  _exit(1);
}

LastResort::LastResort(double timeoutSeconds) : isSet(timeoutSeconds > 0) {
  if (!isSet)
    return;
  std::signal(SIGALRM, endProcess);
  alarm(static_cast<unsigned>(std::ceil(std::min(timeoutSeconds, 1e9))) + 1);
}

LastResort::~LastResort() {
  if (isSet)
    alarm(0);
}
