//===- Call.cpp - Run a trace as a TensorFlow op --------------------------===//

#include "Call.h"
#include "Session.h"
#include "Strings.h"

#include "spool/Library/CTensors.h"
#include "spool/Runtime/Host/CallerTensors.h"
#include "spool/Runtime/Host/Instance.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/LEB128.h"
#include "llvm/Support/xxhash.h"

#include <cstring>
#include <numeric>

using namespace spool;
using namespace spool::python;
using llvm::Error;
using llvm::StringRef;

/// What the names of the calls that repeat a trace for its gradient start with.
constexpr llvm::StringLiteral kRepeatScope = "spool_again";

namespace {
/// A row of the table of random states.
struct RandomState {
  uint64_t nameHash;
  std::array<uint64_t, kSeedWords> words;
};
} // namespace

/// Whether TensorFlow might give a function's argument or result this name. It
/// renames a node that clashes with one, as it does in taking a gradient.
static bool mayBeRenamed(StringRef node) {
  return llvm::isLower(node.front()) && llvm::all_of(node, [](char each) {
           return llvm::isLower(each) || llvm::isDigit(each) || each == '_';
         });
}

/// The nodes in a loop or a branch have its first name in their own, so little
/// is lost without that.
uint64_t python::hashName(StringRef name) {
  while (name.starts_with(kRepeatScope))
    name = name.split(':').second.split(':').second;
  std::string lasting;
  for (StringRef part : llvm::split(name, ':'))
    lasting += (part.empty() || mayBeRenamed(part) ? "" : part.str()) + ':';
  return llvm::xxh3_64bits(lasting);
}

static bool isAssignable(Access access) {
  return access == Access::Update || access == Access::UpdateValue;
}

static bool isFurther(Access access) {
  return access == Access::ReadValue || access == Access::UpdateValue;
}

/// The device, container and name with which a serialised handle starts.
static StringRef takeIdentity(StringRef handle) {
  constexpr uint8_t kLastTag = 3 << 3 | 2;
  const uint8_t *next = handle.bytes_begin(), *end = handle.bytes_end();
  while (next < end && *next <= kLastTag) {
    uint64_t length = llvm::decodeULEB128AndInc(++next, end);
    next += std::min<uint64_t>(length, end - next);
  }
  return handle.take_front(next - handle.bytes_begin());
}

/// One execution of the op.
class Call::Run {
public:
  Run(Call &call, capi::OpKernelContext *context)
      : call(call), inputs(call.trace->inputs), context(context),
        variant{std::vector<int>(inputs.size()),
                std::vector<int>(inputs.size())},
        tensors(inputs.size()), values(inputs.size()) {}

  Error run(Streams &streams);

private:
  Error getStatus() const {
    return toError(capi::GetCode(status.get()), capi::Message(status.get()));
  }
  bool isOriginal(size_t index) const {
    return variant.originals[index] == static_cast<int>(index);
  }
  Error findExchange();
  Error getIdentity(int position, std::string &identity);
  Error findAliases();
  Error takeValues(llvm::ArrayRef<char> needed);
  Error takeVariables(Access access,
                      capi::Owned<capi::VariableInputLockHolder> &locks);
  Error view(size_t index, capi::Tensor *tensor);
  Error accept(size_t index, const SpoolTensor &given, bool hasDType);
  Error openSession(int ticketPosition);
  Error recordLog();
  Error getRandomState(const StateArgument &state, Streams &streams,
                       HostTensor &value, bool &isOwn);
  void giveOutput(HostTensor value);
  /// Also takes a value on the device.
  void giveOutput(DType dtype, HostTensor value);
  template <typename T>
  void giveOutput(abi::Element element, std::vector<int64_t> shape,
                  const T *data) {
    giveOutput(copy({element,
                     std::move(shape),
                     {std::shared_ptr<void>(), const_cast<T *>(data)}}));
  }
  void assign(size_t index, HostTensor *value);

  Call &call;
  const std::vector<TraceInput> &inputs;
  capi::OpKernelContext *context;
  capi::Owned<capi::Status> status{capi::NewStatus()};
  Trace::Variant variant;
  Exchange *exchange = nullptr;
  std::unique_ptr<Session> session;
  /// Released after the tensors, so that the next to lock finds them unshared.
  capi::Owned<capi::VariableInputLockHolder> updateLocks;
  std::vector<capi::Owned<capi::Tensor>> tensors;
  /// Views of those.
  std::vector<HostTensor> values;
  llvm::ArrayRef<RandomState> replayed;
  std::vector<RandomState> recorded;
  int numOutputs = 0;
};

Error Call::Run::findExchange() {
  if (!call.exchanges)
    return Error::success();
  auto position = static_cast<int>(inputs.size() +
                                   llvm::count_if(call.accesses, isFurther) +
                                   call.called.has_value());
  capi::Tensor *given = nullptr;
  capi::GetInput(context, position, &given, status.get());
  if (capi::Owned<capi::Tensor> address{given})
    exchange = *static_cast<Exchange **>(capi::TensorData(given));
  return getStatus();
}

Error Call::Run::getIdentity(int position, std::string &identity) {
  if (exchange && exchange->identities.count(position)) {
    identity = exchange->identities.at(position);
    return Error::success();
  }
  capi::Buffer handle{};
  capi::GetSerializedResourceHandleProto(context, position, &handle,
                                         status.get());
  if (Error error = getStatus())
    return error;
  identity =
      takeIdentity({static_cast<const char *>(handle.data), handle.length});
  handle.deallocate(const_cast<void *>(handle.data), handle.length);
  return Error::success();
}

/// Handles that are different tensors may still be of one variable.
Error Call::Run::findAliases() {
  std::iota(variant.originals.begin(), variant.originals.end(), 0);
  if (llvm::none_of(call.accesses, isAssignable) ||
      llvm::count_if(inputs, std::mem_fn(&TraceInput::isVariable)) < 2)
    return Error::success();
  llvm::StringMap<int> assigned;
  for (bool assignable : {true, false}) {
    for (auto [index, input, access] : llvm::enumerate(inputs, call.accesses)) {
      if (!input.isVariable || isAssignable(access) != assignable)
        continue;
      auto position = static_cast<int>(index);
      std::string identity;
      if (Error error = getIdentity(position, identity))
        return error;
      if (auto first = assigned.find(identity); first != assigned.end())
        variant.originals[index] = first->second;
      else if (assignable)
        assigned[identity] = position;
      if (call.records && !isOriginal(index))
        return makeError(
            ErrorCode::Unimplemented,
            "a gradient from outside spool.jit needs one handle for "
            "each variable that is assigned, but one has two; move "
            "the GradientTape inside");
    }
  }
  return Error::success();
}

Error Call::Run::accept(size_t index, const SpoolTensor &given, bool hasDType) {
  const TraceInput &input = inputs[index];
  std::string fault = hasDType ? findFault(toSpoolSpec(*input.spec), given)
                               : "holds another dtype than it was traced with";
  if (!fault.empty())
    return makeError(ErrorCode::InvalidArgument,
                     (input.isVariable ? "variable '" : "input '") +
                         input.name + "' " + fault);
  values[index] = borrow(given);
  values[index].name = input.name.c_str();
  if (!input.spec->shape)
    variant.ranks[index] = given.rank;
  return Error::success();
}

Error Call::Run::view(size_t index, capi::Tensor *tensor) {
  tensors[index].reset(tensor);
  if (Error error = getStatus())
    return error;
  const TraceInput &input = inputs[index];
  llvm::SmallVector<int64_t> shape;
  for (int dim : llvm::seq(capi::NumDims(tensor)))
    shape.push_back(capi::Dim(tensor, dim));
  SpoolTensor given{toSpoolDType(input.spec->dtype),
                    static_cast<int32_t>(shape.size()), shape.data(),
                    capi::TensorData(tensor), nullptr};
  if (Error error =
          accept(index, given, capi::TensorType(tensor) == input.dtype))
    return error;
  if (values[index].holdsStrings) {
    auto strings = std::make_shared<std::vector<std::string>>(
        readStrings(tensor, llvm::product_of(shape)));
    values[index].data = {strings, strings->data()};
  }
  return Error::success();
}

Error Call::Run::takeValues(llvm::ArrayRef<char> needed) {
  auto numTaken = static_cast<int>(inputs.size());
  for (auto [index, access] : llvm::enumerate(call.accesses)) {
    int position = isFurther(access) ? numTaken++ : static_cast<int>(index);
    if (access == Access::Read || access == Access::Update ||
        !isOriginal(index) || (!needed[index] && access != Access::Replay))
      continue;
    if (exchange && exchange->inputs.count(position)) {
      if (Error error =
              accept(index, toSpoolTensor(exchange->inputs.at(position).tensor),
                     /*hasDType=*/true))
        return error;
      values[index].isOnDevice = true;
      continue;
    }
    capi::Tensor *tensor = nullptr;
    capi::GetInput(context, position, &tensor, status.get());
    if (Error error = view(index, tensor))
      return error;
    if (access == Access::Replay)
      replayed = {static_cast<RandomState *>(capi::TensorData(tensor)),
                  capi::TensorByteSize(tensor) / sizeof(RandomState)};
    // The code may write to it.
    if (access == Access::UpdateValue)
      values[index] = copy(values[index]);
  }
  return openSession(numTaken);
}

Error Call::Run::openSession(int ticketPosition) {
  if (!call.called)
    return Error::success();
  StringRef log;
  const RandomState *heading = llvm::find_if(
      replayed, [](const RandomState &row) { return row.nameHash == 0; });
  if (heading != replayed.end()) {
    size_t room = (replayed.end() - heading - 1) * sizeof(RandomState);
    log = StringRef(reinterpret_cast<const char *>(heading + 1), room)
              .take_front(heading->words[0]);
    replayed = {replayed.begin(), heading};
  }
  capi::Tensor *given = nullptr;
  capi::GetInput(context, ticketPosition, &given, status.get());
  capi::Owned<capi::Tensor> ticket(given);
  if (Error error = getStatus())
    return error;
  return Session::open(*static_cast<int64_t *>(capi::TensorData(given)), log,
                       call.records)
      .moveInto(session);
}

Error Call::Run::recordLog() {
  std::string log;
  if (Error error = session->getLog().moveInto(log))
    return error;
  size_t first = recorded.size() + 1;
  recorded.push_back({/*nameHash=*/0, {log.size()}});
  recorded.resize(first + llvm::divideCeil(log.size(), sizeof(RandomState)));
  llvm::copy(log, reinterpret_cast<char *>(recorded.data() + first));
  return Error::success();
}

/// TensorFlow first copies a tensor that anything else refers to.
Error Call::Run::takeVariables(
    Access access, capi::Owned<capi::VariableInputLockHolder> &locks) {
  llvm::SmallVector<int> positions;
  for (size_t index : llvm::seq(inputs.size()))
    if (call.accesses[index] == access && isOriginal(index))
      positions.push_back(static_cast<int>(index));
  if (positions.empty())
    return Error::success();
  capi::VariableInputLockHolder *holder = nullptr;
  capi::MaybeLockVariableInputMutexesInOrder(
      context, /*isExclusive=*/true, /*isSparse=*/false, positions.data(),
      positions.size(), capi::copyTensor, &holder, status.get());
  locks.reset(holder);
  if (Error error = getStatus())
    return error;
  for (int position : positions) {
    capi::Tensor *tensor = nullptr;
    capi::GetInputTensorFromVariable(
        context, position, /*isLocked=*/true, /*isVariant=*/false,
        /*isSparse=*/false, capi::copyTensor, &tensor, status.get());
    if (Error error = view(position, tensor))
      return error;
  }
  return Error::success();
}

Error Call::Run::getRandomState(const StateArgument &state, Streams &streams,
                                HostTensor &value, bool &isOwn) {
  RandomState own{hashName(state.spec.name), {}};
  const auto *earlier = llvm::find_if(replayed, [&](const RandomState &row) {
    return row.nameHash == own.nameHash;
  });
  isOwn = earlier == replayed.end();
  if (llvm::any_of(replayed, [&](const RandomState &row) {
        return row.nameHash == own.nameHash && row.words != earlier->words;
      }))
    return makeError(
        ErrorCode::Unimplemented,
        state.spec.name +
            ": a gradient from outside spool.jit cannot tell this random op "
            "from another; put each in a tf.name_scope, or move the "
            "GradientTape inside");
  if (!isOwn)
    own = *earlier;
  else if (state.kind == StateArgument::Counter)
    own.words[0] = streams.counters.lookup(state.spec.name);
  else if (std::shared_ptr<void> seed = drawSeed())
    std::memcpy(own.words.data(), seed.get(), sizeof(own.words));
  else
    return makeError(ErrorCode::Unavailable, "the system gives no random seed");
  recorded.push_back(own);
  value = {abi::Element::I64,
           {state.spec.shape->begin(), state.spec.shape->end()},
           std::make_shared<decltype(own.words)>(own.words)};
  return Error::success();
}

void Call::Run::giveOutput(HostTensor value) {
  if (value.holdsStrings) {
    capi::Owned<capi::Tensor> tensor(capi::AllocateOutput(
        context, numOutputs++, kTensorFlowString, value.shape.data(),
        static_cast<int>(value.shape.size()), 0, status.get()));
    if (!tensor)
      throw std::bad_alloc();
    return writeStrings(tensor.get(),
                        static_cast<std::string *>(value.data.get()),
                        llvm::product_of(value.shape));
  }
  auto release = [](void *, size_t, void *owner) {
    delete static_cast<std::shared_ptr<void> *>(owner);
  };
  capi::Owned<capi::Tensor> tensor(capi::NewTensor(
      capi::ExpectedOutputDataType(context, numOutputs), value.shape.data(),
      static_cast<int>(value.shape.size()), value.data.get(), countBytes(value),
      release, new std::shared_ptr<void>(value.data)));
  capi::SetOutput(context, numOutputs++, tensor.get(), status.get());
}

void Call::Run::giveOutput(DType dtype, HostTensor value) {
  if (!value.isOnDevice)
    return giveOutput(std::move(value));
  exchange->outputs[numOutputs] = {
      {dtype, llvm::to_vector(value.shape), std::move(value.data)},
      call.trace->options.target.device};
  giveOutput<char>(abi::Element::I8, {0}, nullptr);
}

/// `value` is null if the code does not assign the variable.
void Call::Run::assign(size_t index, HostTensor *value) {
  const TensorSpec &spec = *inputs[index].spec;
  bool isLocked = call.accesses[index] == Access::Update;
  bool isLeft = value && value->shape != values[index].shape;
  if (value && value->isOnDevice) {
    isLeft |= value->data.get() != values[index].data.get();
  } else if (value && !isLeft && countBytes(*value) > 0) {
    void *old = capi::TensorData(tensors[index].get());
    if (!isLocked)
      isLeft = std::memcmp(old, value->data.get(), countBytes(*value)) != 0;
    else if (old != value->data.get())
      std::memcpy(old, value->data.get(), countBytes(*value));
  }
  if (isLocked && spec.shape && !llvm::is_contained(*spec.shape, -1))
    return;
  if (isLeft)
    giveOutput(spec.dtype, std::move(*value));
  else
    giveOutput<char>(abi::Element::I8, {0}, nullptr);
  giveOutput(abi::Element::Bool, {}, &isLeft);
}

Error Call::Run::run(Streams &streams) {
  auto needed = call.trace->getNeeded();
  if (!needed)
    return needed.takeError();
  if (Error error = findExchange())
    return error;
  if (Error error = findAliases())
    return error;
  if (Error error = takeValues(*needed))
    return error;
  // Holding both sets of locks at once could deadlock.
  if (capi::Owned<capi::VariableInputLockHolder> readLocks;
      Error error = takeVariables(Access::Read, readLocks))
    return error;
  if (Error error = takeVariables(Access::Update, updateLocks))
    return error;
  auto code = call.trace->getCode(variant);
  if (!code)
    return code.takeError();
  const Executable &executable = *(*code)->executable;
  llvm::ArrayRef<int> sources = (*code)->sources;
  std::vector<size_t> stringOutputs;
  for (auto [index, output] : llvm::enumerate(executable.outputs))
    if (output.dtype == DType::String)
      stringOutputs.push_back(index);
    else if (capi::DataTypeSize(capi::ExpectedOutputDataType(
                 context, static_cast<int>(index))) == 0)
      return makeError(
          ErrorCode::Unimplemented,
          output.name + ": only tensors of numbers or strings can be outputs");

  std::vector<HostTensor> operands, oldValues;
  std::vector<Update> updates;
  // The outputs that are the new places in this kernel's streams.
  llvm::SmallVector<std::pair<StringRef, size_t>> counters;
  std::unique_lock turn(streams.mutex, std::defer_lock);
  for (int source : sources.take_front(executable.inputs.size()))
    operands.push_back(values[source]);
  for (const StateArgument &state : executable.state) {
    int source = sources[operands.size()];
    Update update{operands.size(), executable.outputs.size() + updates.size()};
    if (state.isAssigned)
      updates.push_back(update);
    if (source >= 0) {
      if (state.isAssigned && !isAssignable(call.accesses[source]))
        return makeError(ErrorCode::Internal,
                         state.spec.name +
                             ": TensorFlow says that it is only read");
      operands.push_back(values[source]);
      continue;
    }
    if (state.isAssigned && !turn)
      turn.lock();
    bool isOwn = false;
    if (Error error =
            getRandomState(state, streams, operands.emplace_back(), isOwn))
      return error;
    if (isOwn && state.isAssigned)
      counters.emplace_back(state.spec.name, update.output);
  }
  // TensorFlow scatters into a variable's own tensor even if that is shared.
  if (call.records)
    for (auto [access, value] : llvm::zip_equal(call.accesses, values))
      if (isAssignable(access) || access == Access::Read)
        oldValues.push_back(copy(value));

  // The session's log must have every op.
  runtime::Callback *callback = session.get();
  std::optional<VariableOps> shortcut;
  if (call.called && !call.records &&
      !llvm::is_contained(call.accesses, Access::Replay))
    callback = &shortcut.emplace(*call.called, context, *session);
  CallResult result = call.runner.call(
      executable.code.entryPoint, operands,
      executable.outputs.size() + updates.size(), updates, stringOutputs,
      callback, exchange ? &exchange->placement : nullptr);
  if (Error error = toError(result.code, result.message))
    return error;
  for (size_t index : llvm::seq(executable.outputs.size()))
    giveOutput(executable.outputs[index].dtype,
               std::move(result.outputs[index]));
  for (auto [name, output] : counters)
    streams.counters[name] =
        *static_cast<uint64_t *>(result.outputs[output].data.get());
  std::vector<HostTensor *> newValues(inputs.size());
  for (auto [input, output] : updates)
    if (sources[input] >= 0)
      newValues[sources[input]] = &result.outputs[output];
  for (size_t index : llvm::seq(inputs.size()))
    if (isAssignable(call.accesses[index]))
      assign(index, newValues[index]);

  if (!call.records)
    return getStatus();
  auto oldValue = oldValues.begin();
  for (auto [access, tensor] : llvm::zip_equal(call.accesses, tensors)) {
    if (isAssignable(access) || access == Access::Read)
      giveOutput(std::move(*oldValue++));
    else if (access == Access::ReadValue)
      capi::SetOutput(context, numOutputs++, tensor.get(), status.get());
  }
  if (session)
    if (Error error = recordLog())
      return error;
  giveOutput(abi::Element::I64,
             {static_cast<int64_t>(recorded.size()), 1 + kSeedWords},
             recorded.data());
  return getStatus();
}

Call::Call(std::shared_ptr<Trace> traced, std::vector<Access> accesses,
           bool records, std::optional<CalledOps> called, bool exchanges)
    : trace(std::move(traced)), accesses(std::move(accesses)), records(records),
      called(std::move(called)), exchanges(exchanges),
      runner(trace->options.threads) {
  const TargetOptions &target = trace->options.target;
  runner.setDeviceOptions(DeviceOptions::get(target.name, target.device));
  runner.trySetLimits(trace->options.limits);
  runner.setSpanSink(trace->options.profile);
}

Error Call::compute(capi::OpKernelContext *context, Streams &streams) {
  try {
    return Run(*this, context).run(streams);
  } catch (const std::bad_alloc &) {
    return makeError(ErrorCode::ResourceExhausted, "out of memory");
  }
}
