//===- Stack.cpp - Last-in, first-out stacks ------------------------------===//

#include "SlotStorage.h"

namespace spool::runtime {
namespace {

class Stack : public SlotStorage {
public:
  using SlotStorage::SlotStorage;

  /// Adds a slot for a value of `shape`.
  Status beginPush(ShapeRef shape) {
    SPOOL_TRY(checkOpen());
    if (size >= getLimit())
      return getContext().refuse("the stack is full at its max_size of ",
                                 getLimit());
    SPOOL_TRY(checkBound(shape));
    return resize(size + 1);
  }

  Status checkCanPop() const {
    SPOOL_TRY(checkOpen());
    return size > 0 ? kOk : getContext().refuse("cannot pop an empty stack");
  }

  void close() {
    isClosed = true;
    dropContents();
  }

private:
  Status checkOpen() const {
    return isClosed ? getContext().refuse("the stack has been closed") : kOk;
  }

  bool isClosed = false;
};

} // namespace

extern "C" {

int32_t spoolStackCreate(abi::Context *call, const char *node, Element element,
                         abi::Shape bound, int64_t slab, int64_t maxSize,
                         abi::Container **result) {
  Stack *stack = nullptr;
  SPOOL_TRY(SlotStorage::create(Context::enter(call, node), element, bound,
                                slab, ShapeRef::getUnranked(), stack));
  stack->setLimit(maxSize);
  *result = stack;
  return kOk;
}

int32_t spoolStackPush(abi::Context *call, const char *node,
                       abi::Container *stack, Object *item) {
  auto &self = SlotStorage::enter<Stack>(call, node, stack);
  Value value = self.toValue(item);
  SPOOL_TRY(self.beginPush(value.shape));
  return self.set(self.size - 1, value);
}

int32_t spoolStackPushSlot(abi::Context *call, const char *node,
                           abi::Container *stack, abi::Shape shape,
                           void **slot) {
  auto &self = SlotStorage::enter<Stack>(call, node, stack);
  SPOOL_TRY(self.beginPush(shape));
  return self.prepareWrite(self.size - 1, shape, *slot);
}

int32_t spoolStackPop(abi::Context *call, const char *node,
                      abi::Container *stack, Object **item) {
  auto &self = SlotStorage::enter<Stack>(call, node, stack);
  SPOOL_TRY(self.checkCanPop());
  SPOOL_TRY(self.materialize(self.getValue(self.size - 1), *item));
  return self.resize(self.size - 1);
}

int32_t spoolStackPopSlot(abi::Context *call, const char *node,
                          abi::Container *stack, abi::Shape shape,
                          void **slot) {
  auto &self = SlotStorage::enter<Stack>(call, node, stack);
  SPOOL_TRY(self.checkCanPop());
  SPOOL_TRY(self.expose(self.getValue(self.size - 1), shape, *slot));
  return self.resize(self.size - 1);
}

int32_t spoolStackClose(abi::Context *call, const char *node,
                        abi::Container *stack) {
  SlotStorage::enter<Stack>(call, node, stack).close();
  return kOk;
}

} // extern "C"
} // namespace spool::runtime
