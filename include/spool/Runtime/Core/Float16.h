//===- Float16.h - The compiler's 16-bit float ------------------*- C++ -*-===//

#ifndef SPOOL_RUNTIME_CORE_FLOAT16_H
#define SPOOL_RUNTIME_CORE_FLOAT16_H

namespace spool::runtime {

#ifdef __aarch64__
// GCC 12 has no _Float16 in C++ here.
using Float16 = __fp16;
#else
using Float16 = _Float16;
#endif

} // namespace spool::runtime

#endif // SPOOL_RUNTIME_CORE_FLOAT16_H
