//===- ByteProducts.cpp - Multiply bytes four at a time -------------------===//

#include "ByteProducts.h"

#include "mlir/Dialect/Arith/Utils/Utils.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"

using namespace mlir;
using namespace spool;

constexpr int64_t kTerms = 4;

/// The input that is unsigned, if the body adds the product of two bytes of
/// which one is.
static std::optional<unsigned> findUnsignedInput(const Kernel &kernel) {
  Block &body = *kernel.body;
  if (!isa<arith::AddIOp>(kernel.combiner) ||
      body.getOperations().size() != 5 ||
      !body.getArgument(2).getType().isInteger(32))
    return std::nullopt;
  SmallVector<Operation *, 2> extensions;
  for (Value byte : body.getArguments().take_front(2))
    if (byte.getType().isInteger(8) && byte.hasOneUse() &&
        isa<arith::ExtUIOp, arith::ExtSIOp>(*byte.user_begin()))
      extensions.push_back(*byte.user_begin());
  auto product = dyn_cast<arith::MulIOp>(kernel.combiner->getPrevNode());
  if (extensions.size() != 2 || !product ||
      extensions[0]->getName() == extensions[1]->getName() ||
      !llvm::is_contained(kernel.combiner->getOperands(),
                          product.getResult()) ||
      !llvm::all_of(extensions, [&](Operation *wide) {
        return llvm::is_contained(wide->getUsers(), product);
      }))
    return std::nullopt;
  return isa<arith::ExtUIOp>(extensions[1]);
}

/// `total` plus the products of the bytes in each word, for whole registers.
static Value buildDotProduct(ImplicitLocOpBuilder &builder,
                             DotProduct instruction, Value total,
                             Value unsignedWords, Value signedWords) {
  auto type = cast<VectorType>(total.getType());
  int64_t lanes = type.getNumElements();
  auto split = [&](Value words, unsigned bits) -> Value {
    return vector::BitCastOp::create(
        builder,
        VectorType::get(lanes * 32 / bits, builder.getIntegerType(bits)),
        words);
  };
  auto call = [&](const Twine &name, ValueRange operands) {
    return LLVM::CallIntrinsicOp::create(
               builder, type, builder.getStringAttr("llvm.x86." + name),
               operands)
        .getResult(0);
  };
  if (instruction == DotProduct::FourBytes)
    return call("avx512.vpdpbusd." + Twine(lanes * 32),
                {total, split(unsignedWords, 8), split(signedWords, 8)});

  // The instruction that takes bytes saturates, so the even and the odd ones
  // are widened where they lie.
  Value lhs = split(unsignedWords, 16), rhs = split(signedWords, 16);
  Value eight = arith::ConstantOp::create(
      builder,
      DenseElementsAttr::get(cast<VectorType>(lhs.getType()), int16_t{8}));
  for (bool isEven : {false, true}) {
    auto raise = [&](Value pairs) {
      return isEven ? arith::ShLIOp::create(builder, pairs, eight) : pairs;
    };
    Value left = arith::ShRUIOp::create(builder, raise(lhs), eight);
    Value right = arith::ShRSIOp::create(builder, raise(rhs), eight);
    total = arith::AddIOp::create(
        builder, total,
        call(lanes == 16 ? "avx512.pmaddw.d.512" : "avx2.pmadd.wd",
             {left, right}));
  }
  return total;
}

/// Cuts `value` to `lanes`, or repeats its last lane. One lane is a scalar.
static Value resize(ImplicitLocOpBuilder &builder, Value value, int64_t lanes) {
  auto type = dyn_cast<VectorType>(value.getType());
  if (!type)
    return vector::BroadcastOp::create(
        builder, VectorType::get(lanes, value.getType()), value);
  if (lanes == 1)
    return vector::ExtractOp::create(builder, value, 0);
  return builder.createOrFold<vector::ShuffleOp>(
      value, value, llvm::map_to_vector(llvm::seq(lanes), [&](int64_t lane) {
        return std::min(lane, type.getNumElements() - 1);
      }));
}

std::shared_ptr<ByteProduct> ByteProduct::match(const Kernel &kernel,
                                                unsigned packed,
                                                const Machine &machine) {
  std::optional<unsigned> unsignedInput = findUnsignedInput(kernel);
  if (!unsignedInput || machine.dotProduct == DotProduct::None)
    return nullptr;
  auto product = std::make_shared<ByteProduct>(kernel, machine);
  Kernel &words = product->words;
  auto depth =
      llvm::find_if(llvm::reverse(words.loops),
                    [](const KernelLoop &loop) { return loop.isReduction; });
  if (depth == words.loops.rend() || depth->getStaticSize() <= kTerms ||
      depth->getStaticSize() % kTerms != 0 ||
      !depth->hasStride(1 - packed, 1) ||
      !getConstantIntValue(depth->strides[packed]))
    return nullptr;
  ImplicitLocOpBuilder builder(kernel.loc, kernel.loc.getContext());
  product->termStride = *getConstantIntValue(depth->strides[packed]);
  depth->size = builder.getIndexAttr(depth->getStaticSize() / kTerms);
  depth->strides[packed] = builder.getIndexAttr(product->termStride * kTerms);
  depth->strides[1 - packed] = builder.getIndexAttr(kTerms);

  Type word = builder.getI32Type();
  words.body = &product->wordBody;
  for (FlatBuffer &operand : words.operands)
    words.body->addArgument(operand.elementType = word, kernel.loc);
  builder.setInsertionPointToEnd(words.body);
  Value term = arith::MulIOp::create(builder, words.body->getArgument(0),
                                     words.body->getArgument(1));
  linalg::YieldOp::create(
      builder, arith::AddIOp::create(builder, words.body->getArgument(2), term)
                   .getResult());
  words.combiner = nullptr;
  words.instruction = [machine, loc = kernel.loc, first = *unsignedInput](
                          OpBuilder &outer, ValueRange operands) {
    ImplicitLocOpBuilder inner(loc, outer);
    auto widen = [&](unsigned operand) {
      return resize(inner, operands[operand], machine.vectorBytes / kTerms);
    };
    Value total = widen(2), lhs = widen(first), rhs = widen(1 - first);
    auto type = dyn_cast<VectorType>(operands[2].getType());
    return resize(inner,
                  buildDotProduct(inner, machine.dotProduct, total, lhs, rhs),
                  type ? type.getNumElements() : 1);
  };
  // Each operand's bytes take two registers, and their products another.
  if (machine.dotProduct == DotProduct::PairsOfWords)
    product->machine.numRegisters = machine.numRegisters * 3 / 4 - 1;
  return product;
}

void ByteProduct::gatherBytes(OpBuilder &builder, Kernel &copy) {
  Location loc = copy.loc;
  copy.operands[0].elementType = builder.getI8Type();
  Value first =
      getValueOrCreateConstantIndexOp(builder, loc, copy.firstOffsets[0]);
  for (int64_t term : llvm::seq<int64_t>(1, kTerms)) {
    copy.operands.insert(copy.operands.begin(), FlatBuffer(copy.operands[0]));
    copy.firstOffsets.insert(
        copy.firstOffsets.end() - 1,
        builder.createOrFold<arith::AddIOp>(
            loc, first,
            arith::ConstantIndexOp::create(builder, loc, term * termStride)));
    for (KernelLoop &loop : copy.loops)
      loop.strides.insert(loop.strides.begin(), OpFoldResult(loop.strides[0]));
  }
  copy.numInputs = kTerms;
  copy.body = &gatheringBody;
  if (!gatheringBody.empty())
    return;
  for (const FlatBuffer &operand : copy.operands)
    gatheringBody.addArgument(operand.elementType, loc);
  ImplicitLocOpBuilder inside(loc, loc.getContext());
  inside.setInsertionPointToEnd(&gatheringBody);
  Value word;
  for (int64_t term : llvm::seq(kTerms)) {
    Value byte = arith::ExtUIOp::create(inside, inside.getI32Type(),
                                        gatheringBody.getArgument(term));
    if (term != 0)
      byte = arith::ShLIOp::create(
          inside, byte, arith::ConstantIntOp::create(inside, 8 * term, 32));
    word = term == 0 ? byte : arith::OrIOp::create(inside, word, byte);
  }
  linalg::YieldOp::create(inside, word);
}
