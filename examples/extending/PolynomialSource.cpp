//===- PolynomialSource.cpp - An example of a front end -------------------===//
//
// A `.poly` file lists a polynomial's coefficients, from the highest power
// down. The model evaluates it at each element of a vector.
//
//===----------------------------------------------------------------------===//

#include "Examples.h"

#include "spool/Dialect/IR/Spool.h"
#include "spool/Import/Build/Kernels.h"
#include "spool/Import/Source/Binding.h"
#include "spool/Import/Source/EntryFunction.h"
#include "spool/Support/Error.h"
#include "spool/Support/InputFiles.h"

#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using namespace spool;
using namespace spool::build;

namespace {
class PolynomialSource : public ModelSource {
public:
  explicit PolynomialSource(std::vector<double> coefficients)
      : coefficients(std::move(coefficients)) {
    signature.inputs = {{"x", DType::Float32, {{-1}}}};
    signature.outputs = {{"y", DType::Float32, {{-1}}}};
  }

  llvm::Expected<std::vector<SignatureDescription>>
  describe(MLIRContext &) const override {
    return std::vector{signature};
  }

  llvm::Expected<std::vector<Feed>>
  describeInputs(const ImportOptions &options) const override {
    return describeFeeds(signature.inputs, options);
  }

  llvm::Expected<ImportedProgram>
  loadProgram(MLIRContext &context,
              const ImportOptions &options) const override {
    if (llvm::Error error = bindFeeds(signature.inputs, options).takeError())
      return error;
    if (llvm::Error error =
            bindFetches(signature.outputs, options.fetches).takeError())
      return error;
    return makeProgram(buildModule(context));
  }

private:
  OwningOpRef<ModuleOp> buildModule(MLIRContext &context) const {
    context.loadDialect<func::FuncDialect, linalg::LinalgDialect, SpoolDialect,
                        tensor::TensorDialect>();
    OpBuilder builder(&context);
    // Errors at run time name the location.
    Location loc = NameLoc::get(builder.getStringAttr("polynomial"));
    OwningOpRef<ModuleOp> module = ModuleOp::create(loc);
    builder.setInsertionPointToEnd(module->getBody());
    Type type =
        RankedTensorType::get(ShapedType::kDynamic, builder.getF32Type());
    auto main = func::FuncOp::create(builder, loc, "main",
                                     builder.getFunctionType(type, type));
    main.setArgAttr(0, kNameAttr, builder.getStringAttr("x"));
    main.setResultAttr(0, kNameAttr, builder.getStringAttr("y"));

    Tensors variables;
    Emitter emitter(*main.addEntryBlock(), loc, variables);
    Tensor x = Tensor::get(emitter, main.getArgument(0), DType::Float32);
    Tensor y = map(x, DType::Float32, [&](Scalar element) {
      Scalar sum = Scalar::get(emitter, DType::Float32, 0);
      for (double coefficient : coefficients)
        sum = sum * element + coefficient;
      return sum;
    });
    emitter.create<func::ReturnOp>(y.value);
    emitter.keepBody();
    return module;
  }

  std::vector<double> coefficients;
  SignatureDescription signature;
};
} // namespace

SourceOrError spool::openPolynomialSource(StringRef path,
                                          std::shared_ptr<MLIRContext>) {
  auto file = readInputFile(path);
  if (!file)
    return file.takeError();
  std::string storage;
  SmallVector<StringRef> words;
  llvm::SplitString(decodeText((*file)->getBuffer(), storage), words);
  std::vector<double> coefficients;
  for (StringRef word : words)
    if (word.getAsDouble(coefficients.emplace_back()))
      return makeError(ErrorCode::InvalidArgument,
                       path + ": '" + word + "' is not a number");
  return std::make_unique<PolynomialSource>(std::move(coefficients));
}
