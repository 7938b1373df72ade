//===- Image.cpp - Describe a model inside its own code -------------------===//

#include "Image.h"

#include "CPUFeatures.h"

#include "llvm/IR/IRBuilder.h"
#include "llvm/IR/Module.h"

using namespace spool;
using llvm::ArrayRef;
using llvm::Constant;
using llvm::GlobalValue;
using llvm::StringRef;

namespace {
/// Builds constants that have the layout of C's structs, field by field.
class ImageBuilder {
public:
  explicit ImageBuilder(llvm::Module &code)
      : code(code), builder(code.getContext()) {}

  Constant *getImage(const LibraryContents &contents,
                     ArrayRef<spool::abi::CPUFeature> features) {
    auto getSpec = [&](const TensorSpec &spec) {
      return getStruct({getString(spec.name),
                        builder.getInt32(toSpoolDType(spec.dtype)),
                        builder.getInt32(spec.shape ? spec.shape->size() : ~0U),
                        spec.shape ? getShape(*spec.shape) : getNull()});
    };
    auto getTensor = [&](const TensorData &tensor) {
      return getStruct({builder.getInt32(toSpoolDType(tensor.dtype)),
                        builder.getInt32(tensor.shape.size()),
                        getShape(tensor.shape), getBytes(tensor.getBytes()),
                        getNull()});
    };
    auto getFeature = [&](const spool::abi::CPUFeature &feature) {
      return getStruct({getString(feature.name),
                        builder.getInt8(llvm::to_underlying(feature.word)),
                        builder.getInt8(feature.bit)});
    };
    auto getSignature = [&](const LibrarySignatureContents &signature) {
      const OrderDescription &order = signature.order;
      return getStruct(
          {getString(order.key), builder.getInt64(signature.inputs.size()),
           getArray(signature.inputs, getSpec),
           builder.getInt64(signature.outputs.size()),
           getArray(signature.outputs, getSpec),
           builder.getInt32(order.isInputOrderUnknown *
                                SPOOL_INPUT_ORDER_UNKNOWN +
                            order.areOutputsSorted * SPOOL_OUTPUTS_SORTED)});
    };
    auto getUse = [&](StateUse use) {
      return getStruct(
          {builder.getInt64(use.slot), builder.getInt64(use.isAssigned)});
    };
    auto getCode = [&](const LibrarySignatureContents &signature) {
      return getStruct({code.getFunction(signature.entryPoint),
                        builder.getInt64(signature.uses.size()),
                        getArray(signature.uses, getUse)});
    };
    const LibrarySignatureContents &first = contents.signatures.front();
    Constant *library = getStruct({
        builder.getInt32(SPOOL_FORMAT_VERSION),
        getString(contents.name),
        getString(first.order.key),
        getString(contents.target),
        getString(contents.triple),
        getString(contents.cpu),
        builder.getInt64(first.inputs.size()),
        getArray(first.inputs, getSpec),
        builder.getInt64(first.outputs.size()),
        getArray(first.outputs, getSpec),
        builder.getInt64(contents.initialValues.size()),
        getRuntimeFunction("spoolLibraryCreate"),
        getRuntimeFunction("spoolLibraryDestroy"),
        getRuntimeFunction("spoolLibraryCall"),
        getRuntimeFunction("spoolLibraryRelease"),
        getRuntimeFunction("spoolLibraryReset"),
        getRuntimeFunction("spoolLibraryCancel"),
        getRuntimeFunction("spoolLibraryGetStats"),
        getRuntimeFunction("spoolLibraryStopTransfers"),
        getRuntimeFunction("spoolLibrarySetLimits"),
        builder.getInt64(contents.signatures.size()),
        getArray(contents.signatures, getSignature),
        builder.getInt64(contents.variables.size()),
        getArray(contents.variables, getSpec),
        getRuntimeFunction("spoolLibraryCallSignature"),
        getRuntimeFunction("spoolLibraryGetVariables"),
        getRuntimeFunction("spoolLibrarySetVariables"),
        getRuntimeFunction("spoolLibraryCallOnDevice"),
    });
    return store(getStruct({
        library,
        getArray(contents.signatures, getCode),
        getArray(contents.initialValues, getTensor),
        builder.getInt64(features.size()),
        getArray(features, getFeature),
    }));
  }

  void exportAccessor(StringRef name, Constant *image) {
    auto *function = llvm::Function::Create(
        llvm::FunctionType::get(builder.getPtrTy(), /*isVarArg=*/false),
        GlobalValue::ExternalLinkage, name, code);
    function->setDoesNotThrow();
    builder.SetInsertPoint(
        llvm::BasicBlock::Create(code.getContext(), "", function));
    builder.CreateRet(image);
  }

  void exportVersion() {
    llvm::GlobalVariable *version =
        store(builder.getInt32(SPOOL_FORMAT_VERSION));
    version->setName(kVersionSymbol);
    version->setLinkage(GlobalValue::ExternalLinkage);
    version->setDSOLocal(false);
  }

private:
  llvm::GlobalVariable *store(Constant *value) {
    auto *global = new llvm::GlobalVariable(
        value->getType(), /*isConstant=*/true, GlobalValue::PrivateLinkage,
        value, "spool.image");
    code.insertGlobalVariable(global);
    return global;
  }

  Constant *getNull() { return Constant::getNullValue(builder.getPtrTy()); }

  static Constant *getStruct(ArrayRef<Constant *> fields) {
    return llvm::ConstantStruct::getAnon(fields);
  }

  Constant *getString(StringRef text) {
    return store(llvm::ConstantDataArray::getString(code.getContext(), text));
  }

  Constant *getShape(ArrayRef<int64_t> shape) {
    return store(llvm::ConstantDataArray::get(code.getContext(), shape));
  }

  Constant *getBytes(ArrayRef<char> bytes) {
    llvm::GlobalVariable *global =
        store(llvm::ConstantDataArray::get(code.getContext(), bytes));
    global->setAlignment(llvm::Align(spool::abi::kAlignment));
    return global;
  }

  template <typename Range, typename Convert>
  Constant *getArray(const Range &range, Convert convert) {
    if (range.empty())
      return getNull();
    auto items = llvm::map_to_vector(range, convert);
    return store(llvm::ConstantArray::get(
        llvm::ArrayType::get(items.front()->getType(), items.size()), items));
  }

  /// Only its address is taken, so its type does not matter.
  Constant *getRuntimeFunction(StringRef name) {
    return llvm::cast<Constant>(
        code.getOrInsertFunction(name, builder.getVoidTy()).getCallee());
  }

  llvm::Module &code;
  llvm::IRBuilder<> builder;
};
} // namespace

void spool::addLibraryImage(llvm::Module &code, const LibraryContents &contents,
                            const llvm::TargetMachine &target) {
  std::vector<abi::CPUFeature> features = limitToCheckedFeatures(code, target);
  ImageBuilder builder(code);
  Constant *image = builder.getImage(contents, features);
  // Other models in the same program have the same names inside.
  for (llvm::GlobalObject &global : code.global_objects()) {
    if (global.isDeclaration() || global.getName().starts_with("llvm."))
      continue;
    global.setComdat(nullptr);
    if (!global.hasLocalLinkage())
      global.setLinkage(GlobalValue::InternalLinkage);
    // This also keeps the model's own names clear of those exported.
    global.setName("spool." + global.getName().str());
  }
  builder.exportAccessor(contents.getAccessorName(), image);
  if (contents.isShared) {
    builder.exportAccessor(kLibrarySymbol, image);
    builder.exportVersion();
  }
}
