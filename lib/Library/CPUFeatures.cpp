//===- CPUFeatures.cpp - What a library needs of a CPU --------------------===//
//
// The lists hold the features that LLVM may pick by itself for ordinary code.
// Those that only an intrinsic reaches (AES, AMX, random numbers) are left out,
// since virtual machines hide them from CPUs that could run the model.
//
//===----------------------------------------------------------------------===//

#include "CPUFeatures.h"

#include "llvm/IR/Module.h"
#include "llvm/MC/MCSubtargetInfo.h"
#include "llvm/Target/TargetMachine.h"

using namespace spool;
using spool::abi::CPUFeature;
using Word = spool::abi::FeatureWord;

static constexpr CPUFeature kX86Features[] = {
    {"sse3", Word::Leaf1ECX, 0},
    {"pclmul", Word::Leaf1ECX, 1},
    {"ssse3", Word::Leaf1ECX, 9},
    {"sse4.1", Word::Leaf1ECX, 19},
    {"sse4.2", Word::Leaf1ECX, 20},
    {"movbe", Word::Leaf1ECX, 22},
    {"popcnt", Word::Leaf1ECX, 23},
    {"sahf", Word::ExtendedECX, 0},
    {"lzcnt", Word::ExtendedECX, 5},
    {"sse4a", Word::ExtendedECX, 6},
    {"xop", Word::ExtendedECX, 11},
    {"fma4", Word::ExtendedECX, 16},
    {"tbm", Word::ExtendedECX, 21},
    {"bmi", Word::Leaf7EBX, 3},
    {"bmi2", Word::Leaf7EBX, 8},
    // The system must also save the wider registers.
    {"avx", Word::Leaf1ECX, 28},
    {"avx", Word::XCR0, 2},
    {"f16c", Word::Leaf1ECX, 29},
    {"fma", Word::Leaf1ECX, 12},
    {"avx2", Word::Leaf7EBX, 5},
    {"avx512f", Word::Leaf7EBX, 16},
    {"avx512f", Word::XCR0, 7},
    {"avx512dq", Word::Leaf7EBX, 17},
    {"avx512ifma", Word::Leaf7EBX, 21},
    {"avx512cd", Word::Leaf7EBX, 28},
    {"avx512bw", Word::Leaf7EBX, 30},
    {"avx512vl", Word::Leaf7EBX, 31},
    {"avx512vbmi", Word::Leaf7ECX, 1},
    {"avx512vbmi2", Word::Leaf7ECX, 6},
    {"gfni", Word::Leaf7ECX, 8},
    {"vpclmulqdq", Word::Leaf7ECX, 10},
    {"avx512vnni", Word::Leaf7ECX, 11},
    {"avx512bitalg", Word::Leaf7ECX, 12},
    {"avx512vpopcntdq", Word::Leaf7ECX, 14},
    {"avx512fp16", Word::Leaf7EDX, 23},
    {"avxvnni", Word::Leaf7Sub1EAX, 4},
    {"avx512bf16", Word::Leaf7Sub1EAX, 5},
    {"avxifma", Word::Leaf7Sub1EAX, 23},
    {"avxvnniint8", Word::Leaf7Sub1EDX, 4},
    {"avxneconvert", Word::Leaf7Sub1EDX, 5},
    {"avxvnniint16", Word::Leaf7Sub1EDX, 10},
};
static constexpr llvm::StringLiteral kX86Unchecked =
    "-avx10.1,-ccmp,-cf,-egpr,-movrs,-ndd,-nf,-ppx,-prefetchi,-push2pop2,-zu";

static constexpr CPUFeature kAArch64Features[] = {
    {"neon", Word::HWCap, 1},       {"fullfp16", Word::HWCap, 9},
    {"fullfp16", Word::HWCap, 10},  {"rdm", Word::HWCap, 12},
    {"complxnum", Word::HWCap, 14}, {"sha3", Word::HWCap, 17},
    {"dotprod", Word::HWCap, 20},   {"sve", Word::HWCap, 22},
    {"fp16fml", Word::HWCap, 23},   {"flagm", Word::HWCap, 27},
    {"sve2", Word::HWCap2, 1},      {"fptoint", Word::HWCap2, 8},
    {"i8mm", Word::HWCap2, 13},     {"bf16", Word::HWCap2, 14},
};
// Small boards and some systems lack the cryptography of their CPU's model.
static constexpr llvm::StringLiteral kAArch64Unchecked =
    "-aes,-cmpbr,-cpa,-cssc,-faminmax,-fp8,-fprcvt,-hbc,-lse,-lsfe,-lut,-mops,"
    "-rcpc,-sme,-sve-b16b16,-sve-bitperm,-sve2p1";

std::vector<CPUFeature>
spool::limitToCheckedFeatures(llvm::Module &code,
                              const llvm::TargetMachine &target) {
  bool isX86 = target.getTargetTriple().isX86();
  std::string allowed = target.getTargetFeatureString().str();
  allowed += allowed.empty() ? "" : ",";
  allowed += isX86 ? kX86Unchecked : kAArch64Unchecked;
  for (llvm::Function &function : code)
    if (!function.isDeclaration())
      function.addFnAttr("target-features", allowed);

  std::vector<CPUFeature> features;
  for (const CPUFeature &feature :
       isX86 ? llvm::ArrayRef(kX86Features) : llvm::ArrayRef(kAArch64Features))
    if (target.getMCSubtargetInfo()->checkFeatures(std::string("+") +
                                                   feature.name))
      features.push_back(feature);
  return features;
}
