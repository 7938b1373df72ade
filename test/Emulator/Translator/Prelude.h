//===- Prelude.h - What translated kernels are written with ---------------===//
//
// C, with few headers, since those take longer to compile than a small kernel.
//
//===----------------------------------------------------------------------===//

#include "Kernel.h"

#include <fenv.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;
typedef unsigned __int128 u128;
typedef int8_t s8;
typedef int16_t s16;
typedef int32_t s32;
typedef int64_t s64;
typedef __int128 s128;
typedef float f32;
typedef double f64;

// A register of each width. Narrower members are its low bits.
#define MEMBERS_16                                                             \
  u8 u8;                                                                       \
  s8 s8;                                                                       \
  u16 u16;                                                                     \
  s16 s16;
#define MEMBERS_32                                                             \
  MEMBERS_16 u32 u32;                                                          \
  s32 s32;                                                                     \
  f32 f32;
typedef union {
  u8 u8;
  s8 s8;
} Register8;
typedef union {
  MEMBERS_16
} Register16;
typedef union {
  MEMBERS_32
} Register32;
typedef union {
  MEMBERS_32 u64 u64;
  s64 s64;
  f64 f64;
} Register64;
typedef union {
  u128 u128;
} Register128;

#define AS_F32(bits) ((Register32){.u32 = (bits)}.f32)
#define AS_F64(bits) ((Register64){.u64 = (bits)}.f64)
#define BITS_F32(value) ((Register32){.f32 = (value)}.u32)
#define BITS_F64(value) ((Register64){.f64 = (value)}.u64)

static inline f32 flush(f32 x) {
  return BITS_F32(x) & 0x7f800000 ? x : AS_F32(BITS_F32(x) & 0x80000000);
}

static inline f64 flushHalf(f64 x) {
  return __builtin_fabs(x) < 0x1p-14 ? x * 0 : x;
}

static inline f64 saturate(f64 x) { return x > 1 ? 1 : x > 0 ? x : 0; }

static inline f64 relu(f64 x) { return x <= 0 ? 0 : x; }

/// `min` or `max`, for which -0 is less than +0.
static inline f64 pick(f64 a, f64 b, int wantsLarger, int keepsNaN) {
  if (a != a || b != b)
    return keepsNaN ? a + b : a != a ? b : a;
  return (a == b ? !!__builtin_signbit(a) : a < b) == wantsLarger ? b : a;
}

static inline f64 widen_bf16(u16 bits) { return AS_F32((u32)bits << 16); }

static inline f64 widen_f16(u16 bits) {
  u32 magnitude = (bits & 0x7fff) << 13;
  f32 value = (bits & 0x7c00) == 0x7c00 ? AS_F32(magnitude | 0x7f800000)
                                        : AS_F32(magnitude) * 0x1p112f;
  return bits & 0x8000 ? -value : value;
}

/// Rounds to a 16-bit float with that many bits after the point.
static inline u16 narrow(f64 x, int fractionBits, int mode) {
  int bias = (1 << (14 - fractionBits)) - 1;
  s64 infinity = (2 * bias + 1) << fractionBits;
  u16 sign = BITS_F64(x) >> 63 << 15;
  if (x != x)
    return 0x7fff;
  if (__builtin_isinf(x))
    return sign | infinity;
  int exponent = (int)(BITS_F64(x) >> 52 & 0x7ff) - 1023;
  if (exponent < 1 - bias)
    exponent = 1 - bias;
  f64 scaled =
      __builtin_fabs(x) * AS_F64((u64)(1023 + fractionBits - exponent) << 52);
  int truncates =
      mode == FE_TOWARDZERO || mode == (sign ? FE_UPWARD : FE_DOWNWARD);
  s64 whole = mode == FE_TONEAREST ? __builtin_rint(scaled)
              : truncates          ? scaled
                                   : __builtin_ceil(scaled);
  s64 bits = ((s64)(exponent + bias - 1) << fractionBits) + whole;
  return sign | (bits < infinity ? bits : infinity - truncates);
}

/// `half` is what to add below the last bit that is kept.
static inline u32 roundToTF32(f32 x, u32 half) {
  return x != x ? 0x7fffe000 : (BITS_F32(x) + half) >> 13 << 13;
}

static inline u32 permute(u32 low, u32 high, u32 selectors) {
  u32 result = 0;
  for (int index = 0; index < 4; ++index, selectors >>= 4) {
    u8 byte = ((u64)high << 32 | low) >> 8 * (selectors & 7);
    result |= (u32)(u8)(selectors & 8 ? (s8)byte >> 7 : byte) << 8 * index;
  }
  return result;
}

/// `value` is extended to 128 bits, by its sign if it has one.
static inline u64 extractField(s128 value, u8 start, u8 length, int isSigned) {
  if (length == 0)
    return 0;
  int unused = length < 128 ? 128 - length : 0;
  u128 field = (u128)(value >> (start < 127 ? start : 127)) << unused;
  return isSigned ? (u64)((s128)field >> unused) : (u64)(field >> unused);
}

static inline u64 insertField(u64 field, u64 base, u8 start, u8 length) {
  if (start >= 64)
    return base;
  u64 mask = (length < 64 ? ((u64)1 << length) - 1 : ~(u64)0) << start;
  return (base & ~mask) | (field << start & mask);
}

static inline u64 reverseBits(u64 value, int bits) {
  u64 result = 0;
  for (int bit = 0; bit < bits; ++bit)
    result = result << 1 | (value >> bit & 1);
  return result;
}
