//===- FFT.cpp - Fourier transforms of any length -------------------------===//

#include "UseEigen.h"

#include <mutex>
#include <unsupported/Eigen/FFT>

namespace spool::runtime {

/// Eigen counts in `int`, and a padded length is twice this.
static constexpr int64_t kMaxLength = 1 << 28;

static bool hasFactorsUpTo(int64_t number, int64_t limit) {
  for (int64_t factor = 2; factor <= limit; ++factor)
    while (number % factor == 0)
      number /= factor;
  return number == 1;
}

namespace {
enum class Kind : uint8_t { Forward, Inverse, FromReal, ToReal };

/// The tables and the buffers for one length, which one thread uses at a time.
class Plan {
public:
  explicit Plan(int64_t length);
  /// An `input` that is too short counts as padded with zeros.
  void run(Kind kind, const Line &input, const Line &output);

  const int64_t length;

private:
  /// These go from the buffers for the input to those for the output.
  void transform(Kind kind);
  void convolve(Kind kind);

  Eigen::FFT<double> fft;
  std::vector<Complex> in, out;
  std::vector<double> reals;
  /// Empty unless the plan uses Bluestein's algorithm.
  std::vector<Complex> chirp, filter;
};

/// The plans that were used last, and that no thread is using.
class PlanCache {
public:
  std::unique_ptr<Plan> take(int64_t length);
  void keep(std::unique_ptr<Plan> plan);

private:
  std::mutex mutex;
  /// The oldest is first.
  std::vector<std::unique_ptr<Plan>> plans;
};
} // namespace

Plan::Plan(int64_t length) : length(length), reals(length) {
  fft.SetFlag(Eigen::FFT<double>::HalfSpectrum);
  fft.SetFlag(Eigen::FFT<double>::Unscaled);
  // Eigen's time grows with the largest prime factor, and it cannot take 1.
  bool isDirect = length > 1 && hasFactorsUpTo(length, 23);
  int64_t padded = isDirect ? length : 2 * length;
  while (!isDirect && !hasFactorsUpTo(padded, 5))
    ++padded;
  in.resize(padded);
  out.resize(padded);
  if (isDirect)
    return;
  chirp.resize(length);
  for (int64_t k = 0; k < length; ++k) {
    chirp[k] = std::polar(1.0, -M_PI * (k * k % (2 * length)) / length);
    in[k] = in[(padded - k) % padded] =
        std::conj(chirp[k]) / static_cast<double>(padded);
  }
  filter.resize(padded);
  fft.fwd(filter.data(), in.data(), padded);
}

void Plan::transform(Kind kind) {
  switch (kind) {
  case Kind::Forward:
    return fft.fwd(out.data(), in.data(), length);
  case Kind::Inverse:
    return fft.inv(out.data(), in.data(), length);
  case Kind::FromReal:
    return fft.fwd(out.data(), reals.data(), length);
  case Kind::ToReal:
    return fft.inv(reals.data(), in.data(), length);
  }
}

/// Bluestein's algorithm: a convolution with a chirp, at an easy length.
void Plan::convolve(Kind kind) {
  if (kind == Kind::FromReal)
    std::copy(reals.begin(), reals.end(), in.begin());
  for (int64_t k = 1; kind == Kind::ToReal && 2 * k < length; ++k)
    in[length - k] = std::conj(in[k]);
  bool isInverse = kind == Kind::Inverse || kind == Kind::ToReal;
  auto orient = [&](Complex z) { return isInverse ? std::conj(z) : z; };
  auto padded = static_cast<int64_t>(in.size());
  for (int64_t k = 0; k < padded; ++k)
    in[k] = k < length ? orient(in[k]) * chirp[k] : 0;
  fft.fwd(out.data(), in.data(), padded);
  for (int64_t k = 0; k < padded; ++k)
    in[k] = std::conj(out[k] * filter[k]);
  // Conjugating on both sides inverts without a second table.
  fft.fwd(out.data(), in.data(), padded);
  for (int64_t k = 0; k < length; ++k) {
    out[k] = orient(std::conj(out[k]) * chirp[k]);
    reals[k] = out[k].real();
  }
}

void Plan::run(Kind kind, const Line &input, const Line &output) {
  auto read = [&](auto *buffer, int64_t count) {
    input.read(buffer);
    std::fill(buffer + input.length, buffer + count, 0.0);
  };
  auto write = [&](auto *buffer) {
    if (kind == Kind::Inverse || kind == Kind::ToReal)
      for (int64_t k = 0; k < length; ++k)
        buffer[k] *= 1.0 / length;
    output.write(buffer);
  };
  if (kind == Kind::FromReal)
    read(reals.data(), length);
  else
    read(in.data(), kind == Kind::ToReal ? length / 2 + 1 : length);
  if (chirp.empty())
    transform(kind);
  else
    convolve(kind);
  if (kind == Kind::ToReal)
    write(reals.data());
  else
    write(out.data());
}

std::unique_ptr<Plan> PlanCache::take(int64_t length) {
  std::unique_lock lock(mutex);
  auto found = std::find_if(plans.begin(), plans.end(), [&](const auto &plan) {
    return plan->length == length;
  });
  if (found == plans.end()) {
    lock.unlock();
    return std::make_unique<Plan>(length);
  }
  std::unique_ptr<Plan> plan = std::move(*found);
  plans.erase(found);
  return plan;
}

void PlanCache::keep(std::unique_ptr<Plan> plan) {
  constexpr size_t kMaxPlans = 128;
  constexpr int64_t kMaxTotalLength = 1 << 21;
  if (plan->length > kMaxTotalLength)
    return;
  std::lock_guard lock(mutex);
  int64_t totalLength = plan->length;
  for (const std::unique_ptr<Plan> &older : plans)
    totalLength += older->length;
  while (plans.size() >= kMaxPlans || totalLength > kMaxTotalLength) {
    totalLength -= plans.front()->length;
    plans.erase(plans.begin());
  }
  plans.push_back(std::move(plan));
}

static Status transformLines(const RoutineCall &call, Kind kind, int64_t axis) {
  ShapeRef shape = getShape(call[0]);
  int64_t length = getNumber(call[1]), rank = shape.getRank();
  if (axis < 0 || axis >= rank || length < 0)
    return call.context.refuse("cannot transform axis ", axis, " of shape ",
                               shape, " at a length of ", length);
  int64_t half = length == 0 ? 0 : length / 2 + 1;
  int64_t numRead = std::min(shape[axis], kind == Kind::ToReal ? half : length);
  int64_t numWritten = kind == Kind::FromReal ? half : length;
  Shape inner(shape.begin() + axis + 1, rank - axis - 1);
  SPOOL_TRY(call.makeOutput(0,
                            kind == Kind::ToReal
                                ? getRealType(call[0]->element)
                                : getComplexType(call[0]->element),
                            Shape::join(Shape(shape.begin(), axis),
                                        Shape::withRows(numWritten, inner))));
  Tensor *output = call.outputs[0];
  if (countElements(output) == 0)
    return kOk;
  if (length > kMaxLength)
    return call.context.fail(kResourceExhausted, "expects a length of at most ",
                             kMaxLength, ", but got ", length);

  // Never destroyed, since another thread may be in a call at exit.
  static PlanCache &cache = *new PlanCache;
  int64_t stride = inner.ref().countElements();
  auto transform = [&](int64_t begin, int64_t end) {
    std::unique_ptr<Plan> plan = cache.take(length);
    for (int64_t line = begin; line < end; ++line) {
      auto getStart = [&](int64_t size) {
        return line / stride * size * stride + line % stride;
      };
      plan->run(kind, {call[0], getStart(shape[axis]), numRead, stride},
                {output, getStart(numWritten), numWritten, stride});
    }
    cache.keep(std::move(plan));
  };
  return runInPieces(call.context, countElements(output) / numWritten,
                     2 * length * std::log2(2 * length), transform);
}

SPOOL_DEFINE_ROUTINE(FFT) {
  return transformLines(call, Kind::Forward, getNumber(call[2]));
}
SPOOL_DEFINE_ROUTINE(IFFT) {
  return transformLines(call, Kind::Inverse, getNumber(call[2]));
}
SPOOL_DEFINE_ROUTINE(RFFT) {
  return transformLines(call, Kind::FromReal, call[0]->rank - 1);
}
SPOOL_DEFINE_ROUTINE(IRFFT) {
  return transformLines(call, Kind::ToReal, call[0]->rank - 1);
}

} // namespace spool::runtime
