//===- Gradients.h - Tell a gradient what to do -----------------*- C++ -*-===//

#ifndef SPOOL_IMPORT_BUILD_GRADIENTS_H
#define SPOOL_IMPORT_BUILD_GRADIENTS_H

#include "spool/Import/Build/Tensor.h"

namespace spool::build {

/// None of these changes a value, or costs anything at run time.

Tensor stopGradient(const Tensor &tensor);

/// `tensor`, whose gradient goes to `inputs` by a rule of
/// `spool.custom_gradient`.
Tensor withRule(const Tensor &tensor, StringRef rule, ArrayRef<Tensor> inputs);
/// `value`, which is differentiated as `model` would be.
Scalar withSlopeOf(Scalar value, Scalar model);

/// `tensor`, which a gradient with respect to any of `inputs` must not need.
Tensor refuseGradient(const Tensor &tensor, ArrayRef<Tensor> inputs,
                      const llvm::Twine &reason);

/// For the result of a maximum or a minimum: of equal terms the first gets the
/// gradient.
Tensor preferFirst(const Tensor &extreme);

/// Marks `tensor` as entry `number` of `ImportOptions::watched`.
Tensor watch(const Tensor &tensor, size_t number);

} // namespace spool::build

#endif // SPOOL_IMPORT_BUILD_GRADIENTS_H
