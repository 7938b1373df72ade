//===- Print.cpp - Format tensors, and print strings ----------------------===//

#include "Routine.h"

#include "spool/Runtime/Core/Summary.h"

#include <cstdio>

namespace spool::runtime {

static Status appendString(Context &context, int64_t id, Text &text) {
  std::string_view bytes;
  SPOOL_TRY(context.getString(id, bytes));
  text += bytes;
  return kOk;
}

SPOOL_DEFINE_ROUTINE(StringFormat) {
  constexpr int64_t kFirstTensor = 4;
  Context &context = call.context;
  int64_t count = call.numInputs - kFirstTensor;
  if (countElements(call[0]) != count + 1 || countElements(call[1]) != count)
    return context.refuse("expects ", count + 1, " texts and ", count,
                          " readings for its tensors");
  auto append = *getData(call[3]) & 1 ? appendEnds : appendFirst;
  const auto *texts = getData<int64_t>(call[0]);
  Text text(context.heap);
  for (int64_t index = 0; index < count; ++index) {
    const Tensor *tensor = call[kFirstTensor + index];
    SPOOL_TRY(appendString(context, texts[index], text));
    SPOOL_TRY(append(context,
                     {getData<abi::Reading>(call[1])[index], getShape(tensor),
                      tensor->data, getByteWidth(tensor->element)},
                     *getData<int64_t>(call[2]), text));
  }
  SPOOL_TRY(appendString(context, texts[count], text));
  SPOOL_TRY(call.makeOutput(0, Element::I64, ShapeRef::getScalar()));
  return context.intern(text, *getData<int64_t>(call.outputs[0]));
}

SPOOL_DEFINE_ROUTINE(Print) {
  Text text(call.context.heap);
  for (int64_t index = 0; index < call.numInputs; ++index)
    SPOOL_TRY(appendString(call.context, *getData<int64_t>(call[index]), text));
  // One write keeps the lines of calls on several threads apart.
  std::fwrite(text.data(), 1, text.size(), stderr);
  std::fflush(stderr);
  return kOk;
}

} // namespace spool::runtime
