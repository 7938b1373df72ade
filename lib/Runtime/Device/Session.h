//===- Session.h - A context's use of a GPU ---------------------*- C++ -*-===//

#ifndef SPOOL_LIB_RUNTIME_DEVICE_SESSION_H
#define SPOOL_LIB_RUNTIME_DEVICE_SESSION_H

#include "Mirrors.h"

#include "spool/Runtime/Core/Tensor.h"

namespace spool::runtime {

/// Keeps one program and a pool of memory on the device from call to call, and
/// a share in the program's constants.
class Session final : public Device {
public:
  Session(Context &context, const std::shared_ptr<Keeper> &keeper,
          std::string_view code)
      : context(context), code(code.data()), queue(keeper, code),
        mirrors(queue) {}

  /// What an ABI function calls first, so that its errors name `node`.
  static Session &enter(abi::Context *context, const char *node) {
    return static_cast<Session &>(*Context::enter(context, node).device);
  }

  bool runs(const char *program) const { return program == code; }
  Status beginCall();
  /// Records the device's failure in the context, if it has one.
  Status report();
  Mirrors &getMirrors() { return mirrors; }
  /// Gives whether the kernel was launched.
  bool launch(const Launch &launch, const int64_t *arguments);

  void track(const void *data, int64_t bytes) override {
    mirrors.track(data, bytes, Mirrors::Kind::Buffer);
  }
  void forget(const void *data) override { mirrors.forget(data); }
  Status fetch(const void *data, int64_t bytes) override {
    mirrors.fetch(data, bytes);
    return report();
  }
  void noteHostWrite(const void *data, int64_t bytes) override {
    mirrors.noteHostWrite(data, bytes);
  }
  void copy(void *target, const void *source, int64_t bytes) override;
  bool tryAdd(Element element, int64_t count, void *sum,
              const void *addend) override;
  Status sliceSparse(Tensor *indices, Tensor *values, Tensor *start,
                     Tensor *size, Tensor *&outputIndices,
                     Tensor *&outputValues) override;
  bool trySparseSliceGrad(Tensor *backprop, Tensor *inputs, Tensor *start,
                          Tensor *outputs, Tensor *result) override;
  bool isOnHost(const void *data, int64_t bytes) override {
    return mirrors.isOnHost(data, bytes);
  }
  bool isOnDevice(const void *data) override {
    return mirrors.isOnDevice(data);
  }
  Status detach(const void *data, bool isExposed,
                std::shared_ptr<DeviceMemory> &memory) override;
  Status endCall(DeviceStats &stats) override;

private:
  /// Launches one of the runtime's kernels, whose arguments are in this order.
  void launch(const char *kernel, std::optional<int64_t> variant, int64_t count,
              std::initializer_list<const Tensor *> read,
              std::initializer_list<const Tensor *> written,
              std::initializer_list<int64_t> numbers);

  Context &context;
  const char *code;
  bool isInCall = false;
  bool hasReported = false;
  Queue queue;
  Mirrors mirrors;
  std::vector<uint64_t> words;
};

} // namespace spool::runtime

#endif // SPOOL_LIB_RUNTIME_DEVICE_SESSION_H
