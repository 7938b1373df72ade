//===- HostFeatures.cpp - Which instructions this CPU has -----------------===//

#include "HostFeatures.h"

#include <array>
#include <string_view>

#ifdef __x86_64__
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

using namespace spool;
using spool::abi::FeatureWord;

namespace {
class HostWords {
public:
  HostWords();

  bool has(const spool::abi::CPUFeature &feature) {
    return at(feature.word) >> feature.bit & 1;
  }

private:
  uint64_t &at(FeatureWord word) { return words[static_cast<size_t>(word)]; }

  std::array<uint64_t, static_cast<size_t>(FeatureWord::HWCap2) + 1> words{};
};
} // namespace

#ifdef __x86_64__
HostWords::HostWords() {
  struct Registers {
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  };
  // A leaf that the CPU lacks stays zero.
  auto read = [](unsigned leaf, unsigned subleaf) {
    Registers got;
    __get_cpuid_count(leaf, subleaf, &got.eax, &got.ebx, &got.ecx, &got.edx);
    return got;
  };
  at(FeatureWord::Leaf1ECX) = read(1, 0).ecx;
  at(FeatureWord::ExtendedECX) = read(0x80000001, 0).ecx;
  Registers leaf7 = read(7, 0);
  at(FeatureWord::Leaf7EBX) = leaf7.ebx;
  at(FeatureWord::Leaf7ECX) = leaf7.ecx;
  at(FeatureWord::Leaf7EDX) = leaf7.edx;
  if (leaf7.eax >= 1) {
    Registers more = read(7, 1);
    at(FeatureWord::Leaf7Sub1EAX) = more.eax;
    at(FeatureWord::Leaf7Sub1EDX) = more.edx;
  }
  if (at(FeatureWord::Leaf1ECX) & bit_OSXSAVE) {
    unsigned low = 0, high = 0;
    asm volatile("xgetbv" : "=a"(low), "=d"(high) : "c"(0));
    at(FeatureWord::XCR0) = low;
  }
}
#else
HostWords::HostWords() {
  at(FeatureWord::HWCap) = getauxval(AT_HWCAP);
  at(FeatureWord::HWCap2) = getauxval(AT_HWCAP2);
}
#endif

std::string runtime::listMissingFeatures(const abi::LibraryImage &image) {
  HostWords host;
  std::string names;
  // A feature that needs several bits has neighbouring entries.
  std::string_view latest;
  for (size_t index = 0; index < image.numFeatures; ++index) {
    const abi::CPUFeature &feature = image.features[index];
    if (host.has(feature) || latest == feature.name)
      continue;
    latest = feature.name;
    names.append(names.empty() ? "" : ", ").append(latest);
  }
  return names;
}
