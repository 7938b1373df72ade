//===- Warps.cpp - Instructions that a warp runs together -----------------===//
//
// The lanes' parts are as the PTX ISA gives them, under `shfl.sync`, `ldmatrix`
// and "Matrix Fragments for mma".
//
//===----------------------------------------------------------------------===//

#include "Grid.h"

#include <cmath>
#include <cstring>

using namespace emulator;

constexpr uint32_t kAllLanes = UINT32_MAX;

static void shuffle(Thread *lanes, uint32_t members, Stop mode) {
  uint32_t values[kWarpSize];
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    values[lane] = members >> lane & 1 ? lanes[lane].words[0] : UINT32_MAX;
  for (int lane = 0; lane < int(kWarpSize); ++lane) {
    if (!(members >> lane & 1))
      continue;
    uint32_t *words = lanes[lane].words;
    int operand = words[1] & 31, clamp = words[2] & 31;
    int segmentMask = words[2] >> 8 & 31, segment = lane & segmentMask;
    int bound = segment | (clamp & ~segmentMask);
    int source = mode == kShuffleUp     ? lane - operand
                 : mode == kShuffleDown ? lane + operand
                 : mode == kShuffleButterfly
                     ? lane ^ operand
                     : segment | (operand & ~segmentMask);
    bool isInRange = mode == kShuffleUp ? source >= bound : source <= bound;
    words[0] = values[isInRange ? source : lane];
    words[1] = isInRange;
  }
}

static void vote(Thread *lanes, uint32_t members) {
  uint32_t ballot = 0;
  for (unsigned lane = 0; lane < kWarpSize; ++lane)
    if (members >> lane & 1)
      ballot |= lanes[lane].words[0] << lane;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    if (members >> lane & 1) {
      lanes[lane].words[0] = ballot;
      lanes[lane].words[1] = members;
    }
  }
}

/// Lane 8m + r has the address of row r of matrix m.
static void loadMatrices(Thread *lanes, bool transposes) {
  unsigned numMatrices = lanes->words[2];
  uint16_t rows[kWarpSize][8];
  for (unsigned row = 0; row < 8 * numMatrices; ++row) {
    Thread &thread = lanes[row];
    uint64_t address = thread.words[0] | uint64_t(thread.words[1]) << 32;
    memcpy(rows[row],
           thread.launch->load(&thread, address, thread.words[3], thread.line),
           sizeof(rows[row]));
  }
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    for (unsigned matrix = 0; matrix < numMatrices; ++matrix) {
      auto get = [&](unsigned half) -> uint32_t {
        unsigned row = lane / 4, column = lane % 4 * 2 + half;
        return transposes ? rows[8 * matrix + column][row]
                          : rows[8 * matrix + row][column];
      };
      lanes[lane].words[matrix] = get(0) | get(1) << 16;
    }
  }
}

static float asFloat(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof(value));
  return value;
}

static float widenHalf(uint32_t bits) {
  uint32_t magnitude = (bits & 0x7fff) << 13;
  float value = (bits & 0x7c00) == 0x7c00 ? asFloat(magnitude | 0x7f800000)
                                          : asFloat(magnitude) * 0x1p112f;
  return bits & 0x8000 ? -value : value;
}

/// D = A * B + C, where A is 16 x depth and B is depth x 8. A register of A or
/// B has `perRegister` neighbours along the depth, which `widen` picks from.
template <typename Widen>
static void multiply(Thread *lanes, unsigned depth, unsigned perRegister,
                     Widen widen) {
  float a[16][16], b[16][8];
  unsigned span = 4 * perRegister;
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    const uint32_t *ofA = lanes[lane].words + 4, *ofB = lanes[lane].words + 8;
    unsigned quad = lane / 4;
    for (unsigned part = 0; part < depth / span; ++part) {
      for (unsigned element = 0; element < perRegister; ++element) {
        unsigned k = part * span + lane % 4 * perRegister + element;
        a[quad][k] = widen(ofA[2 * part], element);
        a[quad + 8][k] = widen(ofA[2 * part + 1], element);
        b[k][quad] = widen(ofB[part], element);
      }
    }
  }
  // The ISA leaves the order and the rounding of the sum open.
  double sums[16][8] = {};
  for (unsigned row = 0; row < 16; ++row)
    for (unsigned k = 0; k < depth; ++k)
      for (unsigned column = 0; column < 8; ++column)
        sums[row][column] += double(a[row][k]) * b[k][column];
  for (unsigned lane = 0; lane < kWarpSize; ++lane) {
    for (unsigned index = 0; index < 4; ++index) {
      uint32_t &word = lanes[lane].words[index];
      float sum = asFloat(word) +
                  sums[lane / 4 + index / 2 * 8][lane % 4 * 2 + index % 2];
      memcpy(&word, &sum, sizeof(word));
    }
  }
}

static void multiply(Thread *lanes, Stop kind) {
  if (kind == kProductF16K8 || kind == kProductF16K16)
    multiply(lanes, kind == kProductF16K8 ? 8 : 16, 2,
             [](uint32_t word, unsigned half) {
               return widenHalf(word >> 16 * half);
             });
  else if (kind == kProductBF16K8 || kind == kProductBF16K16)
    multiply(lanes, kind == kProductBF16K8 ? 8 : 16, 2,
             [](uint32_t word, unsigned half) {
               return asFloat(word >> 16 * half << 16);
             });
  else
    multiply(lanes, kind == kProductTF32K4 ? 4 : 8, 1,
             [](uint32_t word, unsigned) { return asFloat(word >> 13 << 13); });
}

static void execute(Thread *lanes, const Thread &leader, uint32_t members,
                    uint32_t existing) {
  Grid &grid = *leader.grid;
  Stop kind = leader.stop;
  if (kind >= kLoadMatrix && members != kAllLanes)
    fault(leader, leader.line, "a matrix instruction in a partial warp");
  if (kind == kWarpBarrier) {
    orderByWarpBarrier(lanes, members, members == existing);
  } else if (kind == kVote) {
    vote(lanes, members);
  } else if (kind <= kShuffleIndex) {
    ++grid.counts.shuffles;
    shuffle(lanes, members, kind);
  } else if (kind <= kLoadMatrixTransposed) {
    loadMatrices(lanes, kind == kLoadMatrixTransposed);
  } else {
    ++grid.counts.products;
    multiply(lanes, kind);
  }
}

bool emulator::runWarpInstructions(Thread *lanes, unsigned numLanes) {
  uint32_t existing = kAllLanes >> (kWarpSize - numLanes), served = 0;
  for (unsigned first = 0; first < numLanes; ++first) {
    const Thread &leader = lanes[first];
    if (leader.stop < kWarpBarrier)
      continue;
    if (!(leader.members >> first & 1))
      fault(leader, leader.line,
            "a warp instruction whose mask lacks its lane");
    uint32_t members = leader.members & existing, waiting = 0;
    for (unsigned lane = 0; lane < numLanes; ++lane)
      waiting |= uint32_t(lanes[lane].stop == leader.stop &&
                          lanes[lane].resume == leader.resume &&
                          lanes[lane].members == leader.members)
                 << lane;
    if (members & ~waiting)
      continue;
    execute(lanes, leader, members, existing);
    for (unsigned lane = 0; lane < numLanes; ++lane)
      if (members >> lane & 1)
        lanes[lane].stop = kRunnable;
    served |= members;
  }
  return served;
}
