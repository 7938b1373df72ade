//===- Loader.cpp - Open and call a precompiled model ---------------------===//
//
// A library brings its own runtime, so this relies on nothing but the C
// interface, and must go on accepting every version of it.
//
//===----------------------------------------------------------------------===//

#include "Loader.h"

#include "../Binding.h"
#include "Format.h"

#include "spool/Support/Error.h"

#include "llvm/BinaryFormat/Magic.h"
#include "llvm/Object/ELFObjectFile.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/TargetParser/Host.h"

#include <dlfcn.h>

using namespace mlir;
using namespace spool;
namespace fs = llvm::sys::fs;

static llvm::file_magic identify(StringRef path) {
  llvm::file_magic magic;
  // Reading a pipe would take its contents from the importer.
  if (!fs::is_regular_file(path) || llvm::identify_magic(path, magic))
    return llvm::file_magic::unknown;
  return magic;
}

bool spool::isLibraryFile(StringRef path) {
  using llvm::file_magic;
  return llvm::is_contained({file_magic::archive, file_magic::elf_executable,
                             file_magic::elf_relocatable,
                             file_magic::elf_shared_object},
                            identify(path));
}

static std::optional<int32_t>
readFormatVersion(const llvm::object::ELFObjectFileBase &file) {
  using llvm::expectedToOptional;
  for (llvm::object::ELFSymbolRef symbol : file.getDynamicSymbolIterators()) {
    if (expectedToOptional(symbol.getName()) != kVersionSymbol)
      continue;
    auto address = expectedToOptional(symbol.getAddress());
    auto section = expectedToOptional(symbol.getSection());
    if (!address || !section || *section == file.section_end())
      break;
    StringRef bytes = expectedToOptional((*section)->getContents())
                          .value_or("")
                          .substr(*address - (*section)->getAddress());
    if (bytes.size() >= sizeof(int32_t))
      return llvm::support::endian::read32le(bytes.data());
  }
  return std::nullopt;
}

/// Loading a library runs its code, and faults if the file was cut short, so
/// all that can be told from the file is checked first.
static llvm::Error checkFile(StringRef path) {
  if (identify(path) == llvm::file_magic::archive)
    return makeError(ErrorCode::InvalidArgument,
                     path + " is a static library, which can only be linked; "
                            "compile the model to a .so file");
  auto binary = llvm::object::ObjectFile::createObjectFile(path);
  if (!binary)
    return makeError(ErrorCode::DataLoss, path + " is a damaged library: " +
                                              toString(binary.takeError()));
  auto *file = dyn_cast<llvm::object::ELFObjectFileBase>(binary->getBinary());
  std::optional<int32_t> version =
      file ? readFormatVersion(*file) : std::nullopt;
  if (!version || *version < 1)
    return makeError(ErrorCode::InvalidArgument,
                     path + " is not a library that spool-compile wrote");
  if (*version > SPOOL_FORMAT_VERSION)
    return makeError(ErrorCode::Unimplemented,
                     path + " has format version " + Twine(*version) +
                         ", but this Spool reads only up to version " +
                         Twine(SPOOL_FORMAT_VERSION) + "; use a later Spool");
  llvm::Triple::ArchType host =
      llvm::Triple(llvm::sys::getProcessTriple()).getArch();
  if (file->getArch() != host)
    return makeError(ErrorCode::FailedPrecondition,
                     path + " was compiled for " +
                         llvm::Triple::getArchTypeName(file->getArch()) +
                         ", but this machine is " +
                         llvm::Triple::getArchTypeName(host));
  return llvm::Error::success();
}

/// Given a name that it has loaded before, dlopen gives the old code even if
/// the file has been replaced. This spells the file's inode into its path, with
/// steps that lead nowhere.
static llvm::Expected<std::string> getUniqueSpelling(StringRef path) {
  SmallString<256> absolute;
  fs::UniqueID id;
  std::error_code cause = fs::real_path(path, absolute);
  if (!cause)
    cause = fs::getUniqueID(absolute, id);
  if (cause)
    return makeFileError(path, cause);
  std::string spelling;
  for (uint64_t bits = id.getFile(); bits != 0; bits >>= 1)
    spelling += bits & 1 ? "/." : "/";
  return spelling + absolute.c_str();
}

static llvm::Expected<std::shared_ptr<const SpoolLibrary>>
load(StringRef path) {
  auto spelling = getUniqueSpelling(path);
  if (!spelling)
    return spelling.takeError();
  if (llvm::Error error = checkFile(path))
    return error;
  void *handle = dlopen(spelling->c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!handle) {
    StringRef reason = dlerror();
    reason.consume_front(*spelling + ": ");
    return makeError(ErrorCode::FailedPrecondition,
                     "cannot load " + path + ": " + reason);
  }
  std::shared_ptr<void> code(handle, dlclose);
  auto *getLibrary = reinterpret_cast<const SpoolLibrary *(*)()>(
      dlsym(handle, kLibrarySymbol.data()));
  if (!getLibrary)
    return makeError(ErrorCode::DataLoss, path + " lacks " + kLibrarySymbol);
  return std::shared_ptr<const SpoolLibrary>(code, getLibrary());
}

static std::vector<TensorSpec> readSpecs(const SpoolTensorSpec *first,
                                         size_t count) {
  std::vector<TensorSpec> specs;
  for (const SpoolTensorSpec &spec : ArrayRef(first, count)) {
    specs.push_back({spec.name, fromSpoolDType(spec.dtype), std::nullopt});
    if (spec.rank >= 0)
      specs.back().shape.emplace(spec.shape, spec.shape + spec.rank);
  }
  return specs;
}

static tf::SignatureDescription describe(const SpoolLibrary &library) {
  tf::SignatureDescription description;
  description.key = library.signature;
  description.inputs = readSpecs(library.inputs, library.numInputs);
  description.outputs = readSpecs(library.outputs, library.numOutputs);
  return description;
}

llvm::Expected<tf::SignatureDescription>
spool::describeLibrary(StringRef path) {
  auto library = load(path);
  if (!library)
    return library.takeError();
  return describe(**library);
}

static llvm::Error toError(const SpoolError &error) {
  return makeError(symbolizeErrorCode(error.code).value_or(ErrorCode::Internal),
                   error.message);
}

llvm::Expected<std::unique_ptr<LibraryModel>>
LibraryModel::open(StringRef path, const CompileOptions &options) {
  const tf::ImportOptions &entry = options.entry;
  std::unique_ptr<LibraryModel> self(new LibraryModel);
  if (llvm::Error error = load(path).moveInto(self->library))
    return error;
  tf::SignatureDescription all = describe(*self->library);
  StringRef key = all.key.empty() ? "serving_default" : StringRef(all.key);
  if (!entry.signature.empty() && entry.signature != key)
    return makeError(ErrorCode::NotFound,
                     "the library has no signature '" + entry.signature +
                         "'; it has only " +
                         (all.key.empty() ? "the default one" : all.key));
  if (llvm::Error error =
          bindFeeds(all.inputs, entry).moveInto(self->inputPositions))
    return error;
  if (llvm::Error error = bindFetches(all.outputs, entry.fetches)
                              .moveInto(self->outputPositions))
    return error;
  for (unsigned position : self->inputPositions)
    self->inputs.push_back(all.inputs[position]);
  for (unsigned position : self->outputPositions)
    self->outputs.push_back(all.outputs[position]);

  // The CPU is the default, and so does not count as a request.
  if (StringRef wanted = options.target.name;
      wanted != "cpu" && wanted != self->library->target)
    return makeError(ErrorCode::InvalidArgument,
                     path + " was compiled for the target " +
                         self->library->target + ", not " + wanted);
  SpoolOptions chosen{};
  chosen.device = static_cast<int32_t>(options.target.device);
  chosen.threads = static_cast<int32_t>(options.threads);
  SpoolError error;
  if (self->library->create(self->library.get(), &chosen, &self->model,
                            &error) != SPOOL_OK)
    return toError(error);
  return self;
}

LibraryModel::~LibraryModel() {
  if (model)
    library->destroy(model);
}

namespace {
/// Keeps a library loaded for as long as one of its outputs lives.
struct OutputOwner {
  explicit OutputOwner(std::shared_ptr<const SpoolLibrary> library)
      : library(std::move(library)) {}
  OutputOwner(const OutputOwner &) = delete;
  ~OutputOwner() {
    if (tensor)
      library->release(&*tensor);
  }

  std::shared_ptr<const SpoolLibrary> library;
  std::optional<SpoolTensor> tensor;
};
} // namespace

llvm::Expected<std::vector<TensorData>>
LibraryModel::call(ArrayRef<TensorData> arguments) {
  // All is allocated first, since a call that has changed the variables must
  // not fail.
  std::vector<SpoolTensor> tensors(library->numInputs + library->numOutputs);
  SpoolTensor *results = tensors.data() + library->numInputs;
  for (auto [position, tensor] : llvm::zip_equal(inputPositions, arguments))
    tensors[position] = {toSpoolDType(tensor.dtype),
                         static_cast<int32_t>(tensor.shape.size()),
                         tensor.shape.data(), tensor.data.get(), nullptr};
  std::vector<std::shared_ptr<OutputOwner>> owners(library->numOutputs);
  for (std::shared_ptr<OutputOwner> &owner : owners)
    owner = std::make_shared<OutputOwner>(library);
  std::vector<TensorData> fetched;
  fetched.reserve(outputPositions.size());

  SpoolError error;
  if (library->call(model, tensors.data(), library->numInputs, results,
                    library->numOutputs, &error) != SPOOL_OK)
    return toError(error);
  for (auto [position, owner] : llvm::enumerate(owners))
    owner->tensor = results[position];
  for (unsigned position : outputPositions) {
    const SpoolTensor &result = results[position];
    fetched.push_back({fromSpoolDType(result.dtype),
                       {result.shape, result.shape + result.rank},
                       {owners[position], const_cast<void *>(result.data)}});
  }
  return fetched;
}

llvm::Error LibraryModel::setLimits(const CallLimits &limits) {
  if (library->formatVersion < 2) {
    if (limits.memoryBytes == 0 && limits.timeoutSeconds == 0)
      return llvm::Error::success();
    return makeError(ErrorCode::FailedPrecondition,
                     "the library " + Twine(library->name) +
                         " has format version 1, which cannot keep a memory "
                         "limit or a timeout; compile the model again");
  }
  SpoolLimits chosen{limits.memoryBytes, limits.timeoutSeconds};
  SpoolError error;
  return library->setLimits(model, &chosen, &error) == SPOOL_OK
             ? llvm::Error::success()
             : toError(error);
}

bool LibraryModel::hasVariables() const { return library->numVariables > 0; }

void LibraryModel::resetVariables() { library->reset(model); }

void LibraryModel::cancel() { library->cancel(model); }

DeviceStats LibraryModel::getDeviceStats() const {
  SpoolStats last{};
  if (StringRef(library->target) != "cpu")
    library->getStats(model, &last);
  return {last.launches,  last.uploads,         last.uploadedBytes,
          last.downloads, last.downloadedBytes, last.synchronizations};
}
