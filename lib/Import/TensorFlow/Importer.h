//===- Importer.h - What is shared by all nodes of an import ----*- C++ -*-===//

#ifndef SPOOL_LIB_IMPORT_TENSORFLOW_IMPORTER_H
#define SPOOL_LIB_IMPORT_TENSORFLOW_IMPORTER_H

#include "Graph/Frames.h"
#include "LookupTables.h"
#include "Variables.h"

#include "spool/Import/Build/Outline.h"

namespace spool::tf {

/// Stands for the chain of calls through which a function is being inlined.
using CallPath = unsigned;

/// What the ops and the scheduler share during one import.
class Importer {
public:
  Importer(Emitter &emitter, const ModelFile &file,
           const ImportOptions &options)
      : emitter(emitter), file(file), variables(emitter, file, options),
        numWatched(options.watched.size()) {}
  virtual ~Importer() = default;

  /// Finds the frames of `root` and of all that it calls.
  llvm::Error prepare(const Slice &root);

  /// Inlines a slice. The arguments and results that it lacks are absent.
  virtual Tensors importSlice(const Slice &slice, Tensors arguments,
                              CallPath path) = 0;
  /// Whether a node may be built once more. If not, halts.
  bool countBuild();
  /// Marks the outputs of `node` that a gradient is asked for.
  void markWatched(const Node &node, Tensors &outputs);
  /// Lets `importSlice` take a function that the root does not call.
  llvm::Error addFrames(const Slice &slice);
  /// Makes `node` the location of what is built next.
  void locate(const Node &node);

  CallPath extendPath(CallPath path, const Node &caller, size_t callee);
  /// A name for one inlined copy of `node`, which is the same in every import:
  /// each calling node and the number of its function, and then `node`, with
  /// colons between.
  std::string getFullName(CallPath path, const Node &node) const;

  /// These remember what earlier attempts have learnt.
  Container &getContainer(CallPath path, const Node &node, Kind kind,
                          std::optional<DType> dtype, size_t number);
  llvm::BitVector &getVaryingValues(const void *loop) { return varying[loop]; }

  Emitter &emitter;
  const ModelFile &file;
  VariableTable variables;
  /// See `Interface`.
  std::function<const Slice *(StringRef name)> findGradient;
  /// By the names of their handles.
  std::map<std::string, LookupTable> tables;
  /// Which function of the innermost If or Case is being inlined.
  size_t branch = 0;
  /// How many functions and TensorFlow 1 loops are being imported.
  unsigned depth = 0;

protected:
  llvm::DenseMap<const Slice *, std::unique_ptr<Frame>> frames;

private:
  using Site =
      std::tuple<CallPath, const Node *, Kind, std::optional<DType>, size_t>;

  size_t numWatched;
  /// The output and the number of each.
  std::multimap<const Node *, std::pair<unsigned, size_t>> watched;

  using Call = std::tuple<CallPath, const Node *, size_t>;
  llvm::DenseMap<Call, CallPath> paths;
  /// The last call of each path but the empty one.
  std::vector<Call> calls;
  std::map<Site, Container> containers;
  std::map<const void *, llvm::BitVector> varying;
  /// How many more times a node may be built, in all attempts together.
  uint64_t buildsLeft = 0;
};

} // namespace spool::tf

#endif // SPOOL_LIB_IMPORT_TENSORFLOW_IMPORTER_H
