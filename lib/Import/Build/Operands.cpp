//===- Operands.cpp - What an op asks of its inputs -----------------------===//

#include "spool/Import/Build/Operands.h"

#include "spool/Import/Build/NodeBuilder.h"

#include "llvm/ADT/StringSwitch.h"

using namespace spool;
using namespace spool::build;

using llvm::Twine;

OperandRule OperandRule::parse(StringRef word) {
  OperandRule rule;
  rule.isVariadic = word.consume_back("*");
  rule.isOptional = word.consume_back("?");
  rule.isTakenAsItIs = word.consume_back("~");
  auto [name, rank] = word.split(':');
  if (!rank.empty()) {
    int64_t bound = rank.front() - '0';
    rule.minRank = rank.ends_with("-") ? 0 : bound;
    rule.maxRank = rank.ends_with("+") ? INT64_MAX : bound;
  }
  rule.hasMainDType = name == "T";
  rule.isUnused = name == "unused";
  rule.dtypes = llvm::StringSwitch<DTypeSet>(name)
                    .Case("int", kIndices)
                    .Case("i32", getDTypeSet(DType::Int32))
                    .Case("i64", getDTypeSet(DType::Int64))
                    .Case("f32", getDTypeSet(DType::Float32))
                    .Case("bool", kBool)
                    .Case("float", kFloats)
                    .Case("real", kReals)
                    .Case("integer", kIntegers)
                    .Default(kAnyDType);
  rule.kind = llvm::StringSwitch<Kind>(name)
                  .Cases({"T", "int", "i32", "i64", "f32", "bool", "float",
                          "real", "integer", "any"},
                         Kind::Data)
                  .Cases({"value", "unused"}, Kind::Absent)
                  .Case("array", Kind::Array)
                  .Case("stack", Kind::Stack)
                  .Case("list", Kind::List)
                  .Case("resource", Kind::Resource)
                  .Case("ref", Kind::Reference);
  return rule;
}

static StringRef describeDTypes(DTypeSet dtypes) {
  switch (dtypes) {
  case kIndices:
    return "int32 or int64";
  case kIntegers:
    return "of integers";
  case kFloats:
    return "of floats";
  case kReals:
    return "of real numbers";
  default:
    return getName(static_cast<DType>(llvm::Log2_32(dtypes)));
  }
}

bool OperandChecker::check(size_t index, const OperandRule &rule,
                           Tensor &input) {
  if (rule.kind == Kind::Absent || op.isHalted())
    return !op.isHalted();
  auto reject = [&](const Twine &wanted, StringRef found) {
    op.emitter.refuse(ErrorCode::InvalidArgument,
                      "expects input " + Twine(index) + " to be " + wanted +
                          ", but got " + found);
    return false;
  };
  if (input.kind != rule.kind)
    return reject(describe(rule.kind), describe(input.kind));
  if (input.kind != Kind::Data)
    return true;

  DTypeSet dtype = getDTypeSet(input.dtype);
  if (!(dtype & rule.dtypes))
    return reject(describeDTypes(rule.dtypes), getName(input.dtype));
  if (rule.hasMainDType) {
    if (mainDType && *mainDType != input.dtype)
      return reject(getName(*mainDType), getName(input.dtype));
    mainDType = input.dtype;
    if (!(dtype & mainDTypes))
      op.refuseUnsupported(name + " of " + getName(input.dtype));
  }

  if (!input.isRanked() && rule.isTakenAsItIs)
    return !op.isHalted();
  input = op.getRanked(input);
  StringRef bound = rule.minRank == rule.maxRank ? ""
                    : rule.minRank > 0           ? " or more"
                                                 : " or less";
  return op.require(input.getRank() >= rule.minRank &&
                        input.getRank() <= rule.maxRank,
                    "expects input ", index, " to have rank ",
                    rule.minRank > 0 ? rule.minRank : rule.maxRank, bound,
                    ", but got shape ", input.shape);
}
