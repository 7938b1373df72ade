//===- CPUCount.cpp - How many CPUs the process may use -------------------===//

#include "CPUCount.h"

#include <algorithm>
#include <climits>
#include <cstdio>
#include <memory>
#include <sched.h>
#include <string>

using namespace spool;

/// Empty if there is no such file.
static std::string readText(const std::string &path) {
  std::unique_ptr<FILE, int (*)(FILE *)> file(std::fopen(path.c_str(), "re"),
                                              std::fclose);
  char text[4096];
  return {text, file ? std::fread(text, 1, sizeof(text), file.get()) : 0};
}

/// Version 2 of control groups has both numbers in one file, and version 1 a
/// file for each. No quota is written as `max` or -1.
static unsigned readQuotaOf(const std::string &group) {
  std::string text = readText(group + "/cpu.max") +
                     readText(group + "/cpu.cfs_quota_us") +
                     readText(group + "/cpu.cfs_period_us");
  char *rest = nullptr;
  long long quota = std::strtoll(text.c_str(), &rest, 10);
  long long period = std::strtoll(rest, nullptr, 10);
  if (quota <= 0 || period <= 0)
    return UINT_MAX;
  return std::min<long long>((quota - 1) / period + 1, UINT_MAX);
}

unsigned runtime::readCPUQuota(const char *root) {
  unsigned least = UINT_MAX;
  // Each line is `number:controllers:path`, and version 2 lists no controllers.
  std::string lines = readText(std::string(root) + "/proc/self/cgroup");
  for (size_t begin = 0, end = 0;
       (end = lines.find('\n', begin)) != std::string::npos; begin = end + 1) {
    size_t first = lines.find(':', begin), second = lines.find(':', first + 1);
    if (first >= end || second >= end)
      continue;
    std::string controllers = lines.substr(first + 1, second - first - 1);
    if (!controllers.empty() &&
        (',' + controllers + ',').find(",cpu,") == std::string::npos)
      continue;
    std::string mount = root + ("/sys/fs/cgroup/" + controllers);
    // A group is held to its ancestors' quotas too. In a container the path may
    // be the host's, and the container's own group is then the mount itself.
    std::string group = '/' + lines.substr(second + 1, end - second - 1);
    while (!group.empty()) {
      least = std::min(least, readQuotaOf(mount + group));
      group.resize(group.rfind('/'));
    }
  }
  return least == UINT_MAX ? 0 : least;
}

unsigned runtime::countAllowedCPUs() {
  cpu_set_t cpus;
  return sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
}
