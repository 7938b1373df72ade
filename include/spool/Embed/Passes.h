//===- Passes.h - Spool inside another compiler -----------------*- C++ -*-===//

#ifndef SPOOL_EMBED_PASSES_H
#define SPOOL_EMBED_PASSES_H

#include "spool/InPlace/Passes.h"

namespace spool {

/// Adds the Spool dialect, and the dialects and interfaces that its passes use.
void registerSpoolDialects(mlir::DialectRegistry &registry);

/// Registers every pass and pipeline by name. May be called more than once.
void registerSpoolPasses();

} // namespace spool

#endif // SPOOL_EMBED_PASSES_H
