//===- TruncatedNormal.cpp - Normal numbers between bounds ----------------===//

#include "Philox.h"

#include "spool/Runtime/Core/Float16.h"

#include <type_traits>

namespace spool::runtime {

namespace {
/// A float16 that is rounded after each step, as rounding decides which tries
/// are rejected.
class Half {
public:
  Half(double x = 0) : value(static_cast<float>(x)) {}
  explicit operator float() const { return value; }

  friend Half operator-(Half x) { return -float(x); }
  friend Half operator+(Half x, Half y) { return float(x) + float(y); }
  friend Half operator-(Half x, Half y) { return float(x) - float(y); }
  friend Half operator*(Half x, Half y) { return float(x) * float(y); }
  friend Half operator/(Half x, Half y) { return float(x) / float(y); }
  friend bool operator<(Half x, Half y) { return float(x) < float(y); }
  friend bool operator<=(Half x, Half y) { return float(x) <= float(y); }
  friend Half exp(Half x) { return std::exp(float(x)); }
  friend Half log(Half x) { return std::log(float(x)); }
  friend Half sqrt(Half x) { return std::sqrt(float(x)); }

private:
  Float16 value;
};

/// Robert, "Simulation of truncated normal variables", 1995. Each try takes a
/// block or two, and offers all the numbers that it accepts.
template <typename T>
class Sampler {
public:
  Sampler(Context &context, Philox stream) : context(context), stream(stream) {}

  /// The `parameters` are the mean, the deviation, and the two bounds.
  Status fill(const T *parameters, T *begin, T *limit) {
    using std::exp, std::sqrt;
    mean = parameters[0];
    deviation = parameters[1];
    T near = parameters[2], far = parameters[3];
    bool isOpenBelow = near <= T(-INFINITY);
    if (!(T(0) < deviation && near < far) ||
        (isOpenBelow && T(INFINITY) <= far))
      return context.refuse("expects a positive deviation, and rising bounds "
                            "of which one is finite");
    if (isOpenBelow || far < mean) {
      std::swap(near, far);
      deviation = -deviation;
    }
    low = (near - mean) / deviation;
    high = (far - mean) / deviation;
    T root = sqrt(low * low + T(4));
    T narrow = T(2) * exp(T(0.5) + low * (low - root) / T(4)) / (low + root);
    bool holdsMost =
        (low < -T(1.3) && T(0) <= high) || (T(1.3) < high && low <= T(0));

    next = begin;
    end = limit;
    numRejected = 0;
    constexpr int kMaxRejected = 1000;
    while (next != end) {
      if (holdsMost)
        tryNormals();
      else if (high - low < narrow)
        tryUniforms();
      else
        tryExponentials((low + root) / T(2));
      if (numRejected >= kMaxRejected)
        return context.fail(kInternal, "found no number between the bounds");
    }
    return kOk;
  }

private:
  static constexpr bool kIsHalf = std::is_same_v<T, Half>;

  auto drawFractions() {
    if constexpr (kIsHalf) {
      Philox::Block block = stream.drawBlock();
      std::array<T, 4> fractions;
      std::transform(block.begin(), block.end(), fractions.begin(),
                     [](uint32_t word) { return (word & 0x3ff) * 0x1p-10; });
      return fractions;
    } else {
      return stream.drawFractions<T>();
    }
  }

  void offer(T z, bool isAccepted) {
    if (next == end)
      return;
    numRejected = isAccepted ? 0 : numRejected + 1;
    if (isAccepted)
      *next++ = z * deviation + mean;
  }

  void tryNormals() {
    for (T z : stream.drawNormals<std::conditional_t<kIsHalf, float, T>>())
      offer(z, low <= z && z <= high);
  }

  void tryUniforms() {
    using std::exp;
    auto places = drawFractions(), heights = drawFractions();
    T peak = low < T(0) ? T(0) : low * low;
    for (size_t lane = 0; lane < places.size(); ++lane) {
      T z = places[lane] * (high - low) + low;
      offer(z, heights[lane] <= exp((peak - z * z) / T(2)));
    }
  }

  void tryExponentials(T rate) {
    using std::exp, std::log;
    auto fractions = drawFractions();
    for (size_t lane = 0; lane < fractions.size(); lane += 2) {
      T z = -log(fractions[lane]) / rate + low;
      T distance = low < rate ? rate - z : low - rate;
      offer(z, fractions[lane + 1] <= exp(-distance * distance / T(2)) &&
                   z < high);
    }
  }

  Context &context;
  Philox stream;
  T mean{}, deviation{};
  /// The bounds, in deviations from the mean.
  T low{}, high{};
  T *next = nullptr, *end = nullptr;
  int numRejected = 0;
};
} // namespace

template <typename T>
static Status fillGroups(const RoutineCall &call) {
  Philox stream;
  SPOOL_TRY(stream.open(call));
  int64_t count = *getData<int64_t>(call[1]), size = *getData<int64_t>(call[2]);
  SPOOL_TRY(makeVector(call.context, call[3]->element, count, call.outputs[0]));
  ShapeRef shape = getShape(call[3]);
  if (count == 0)
    return kOk;
  if (size <= 0 || shape[1] != 4 ||
      (shape[0] != 1 && shape[0] != (count - 1) / size + 1))
    return call.context.refuse("parameters of shape ", shape, " do not fit ",
                               count, " numbers in groups of ", size);
  Sampler<T> sampler(call.context, stream);
  T *numbers = getData<T>(call.outputs[0]);
  for (int64_t start = 0; start < count; start += size) {
    int64_t row = shape[0] == 1 ? 0 : start / size;
    SPOOL_TRY(sampler.fill(getData<T>(call[3]) + 4 * row, numbers + start,
                           numbers + start + std::min(size, count - start)));
  }
  return kOk;
}

SPOOL_DEFINE_ROUTINE(TruncatedNormal) {
  if (call[3]->element == Element::F16)
    return fillGroups<Half>(call);
  return call[3]->element == Element::F32 ? fillGroups<float>(call)
                                          : fillGroups<double>(call);
}

} // namespace spool::runtime
