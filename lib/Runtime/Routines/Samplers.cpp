//===- Samplers.cpp - Gamma, Poisson and binomial numbers -----------------===//
//
// A seed must give TensorFlow's numbers, so the methods, their thresholds and
// the order in which they use a stream are not free to change. That rules out
// <random>.
//
//===----------------------------------------------------------------------===//

#include "Philox.h"

namespace spool::runtime {

namespace {
/// The stretch of a stream that belongs to one number of the result.
class Stretch {
public:
  explicit Stretch(Philox stream) : stream(stream) {}

  double drawFraction() {
    if (numFractions == 0) {
      fractions = stream.drawFractions<double>();
      numFractions = fractions.size();
    }
    return fractions[--numFractions];
  }

  double drawNormal() {
    if (numNormals == 0) {
      normals = stream.drawNormals<double>();
      numNormals = normals.size();
    }
    return normals[--numNormals];
  }

private:
  Philox stream;
  std::array<double, 2> fractions{}, normals{};
  size_t numFractions = 0, numNormals = 0;
};
} // namespace

/// How many blocks a stretch has, unless its method needs few.
constexpr uint64_t kStretchBlocks = 256;
/// Below this mean, counting events is faster than rejection.
constexpr double kLeastMeanToReject = 10;

/// Fills a matrix with as many rows as input 1 says, and a column for each
/// entry of input 2. The stretches are numbered down the columns.
template <typename Draw>
static Status fillSamples(const RoutineCall &call, Draw draw) {
  Philox stream;
  SPOOL_TRY(stream.open(call));
  int64_t rows = *getData<int64_t>(call[1]), columns = countElements(call[2]);
  std::array sizes = {rows, columns};
  SPOOL_TRY(call.makeOutput(0, Element::F64, Shape(sizes.data(), 2)));
  auto *samples = getData<double>(call.outputs[0]);
  auto fill = [&](int64_t begin, int64_t end) {
    for (int64_t offset = begin; offset < end; ++offset) {
      int64_t column = offset % columns;
      samples[offset] = draw(column, stream, column * rows + offset / columns);
    }
  };
  constexpr int64_t kLeastToShare = 512;
  if (rows * columns < kLeastToShare)
    fill(0, rows * columns);
  else
    call.context.threads.parallelFor(rows * columns, fill);
  return kOk;
}

/// Marsaglia and Tsang, "A simple method for generating gamma variables", 2000.
static double drawGamma(double alpha, Stretch random) {
  if (alpha == 1)
    return -std::log1p(-random.drawFraction());
  double d = alpha + (alpha < 1 ? 2.0 / 3 : -1.0 / 3),
         c = 1.0 / 3 / std::sqrt(d);
  while (true) {
    double x = random.drawNormal(), root = 1 + c * x;
    if (root <= 0)
      continue;
    double v = root * root * root, u = random.drawFraction(), square = x * x;
    if (u < 1 - 0.0331 * square * square ||
        std::log(u) < square / 2 + d * (1 - v + std::log(v)))
      return alpha < 1 ? d * v * std::pow(random.drawFraction(), 1 / alpha)
                       : d * v;
  }
}

SPOOL_DEFINE_ROUTINE(Gamma) {
  const auto *alphas = getData<double>(call[2]);
  return fillSamples(call, [&](int64_t column, Philox stream, uint64_t number) {
    return drawGamma(alphas[column],
                     Stretch(stream.skip(number * kStretchBlocks)));
  });
}

/// Hörmann, "The transformed rejection method for generating Poisson random
/// variables", 1993, whose names these are.
static double drawPoisson(double rate, double highest, Stretch random) {
  if (rate < kLeastMeanToReject) {
    double bound = std::exp(-rate), product = random.drawFraction();
    int events = 0;
    for (; product > bound; ++events)
      product *= random.drawFraction();
    return events;
  }
  if (!std::isfinite(rate))
    return rate;
  double b = 0.931 + 2.53 * std::sqrt(rate), a = -0.059 + 0.02483 * b;
  while (true) {
    double u = random.drawFraction() - 0.5, v = random.drawFraction();
    double us = 0.5 - std::abs(u);
    double k = std::floor((2 * a / us + b) * u + rate + 0.43);
    if (k > highest)
      continue;
    if (us >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
      return k;
    if (k < 0 || (us < 0.013 && v > us))
      continue;
    // Plain lgamma writes to a global.
    int sign = 0;
    if (std::log(v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (us * us) + b)) <=
        -rate + k * std::log(rate) - lgamma_r(k + 1, &sign))
      return k;
  }
}

SPOOL_DEFINE_ROUTINE(Poisson) {
  const auto *rates = getData<double>(call[2]);
  double highest = *getData<double>(call[3]);
  // Nearly every try would be rejected.
  auto isTooHigh = [&](double rate) {
    return rate >= kLeastMeanToReject && rate - 3 * std::sqrt(rate) > highest;
  };
  if (*getData<int64_t>(call[1]) > 0 &&
      std::any_of(rates, rates + countElements(call[2]), isTooHigh))
    return call.context.refuse("a rate is too high for the result's dtype");
  return fillSamples(call, [&](int64_t column, Philox stream, uint64_t number) {
    return drawPoisson(rates[column], highest,
                       Stretch(stream.skip(number * kStretchBlocks)));
  });
}

/// What Stirling's formula leaves out of the logarithm of `k` factorial.
static double getStirlingError(double k) {
  double next = k + 1, square = next * next;
  if (k > 9)
    return (1.0 / 12 - (1.0 / 360 - 1.0 / 1260 / square) / square) / next;
  int sign = 0;
  return lgamma_r(std::trunc(next), &sign) + std::trunc(next) -
         (std::trunc(k) + 0.5) * std::log(std::trunc(next)) -
         std::log(2 * M_PI) / 2;
}

/// Hörmann, "The generation of binomial random variates", 1993: BTRS.
static double rejectBinomial(double n, double p, Stretch random) {
  double spq = std::sqrt(n * p * (1 - p)), b = 1.15 + 2.53 * spq;
  double a = -0.0873 + 0.0248 * b + 0.01 * p, c = n * p + 0.5;
  double odds = p / (1 - p), m = std::floor((n + 1) * p);
  while (true) {
    double u = random.drawFraction() - 0.5, v = random.drawFraction();
    double us = 0.5 - std::abs(u), k = std::floor((2 * a / us + b) * u + c);
    if (us >= 0.07 && v <= 0.92 - 4.2 / b)
      return k;
    if (k < 0 || k > n)
      continue;
    double bound = (m + 0.5) * std::log((m + 1) / (odds * (n - m + 1))) +
                   (n + 1) * std::log((n - m + 1) / (n - k + 1)) +
                   (k + 0.5) * std::log(odds * (n - k + 1) / (k + 1)) +
                   getStirlingError(m) + getStirlingError(n - m) -
                   getStirlingError(k) - getStirlingError(n - k);
    if (std::log(v * ((2.83 + 5.1 / b) * spq) / (a / (us * us) + b)) <= bound)
      return k;
  }
}

/// Counts the geometric waits for a success that fit into `n` trials.
static double countBinomial(double n, double p, Stretch random) {
  double logFailure = std::log1p(-p), trials = 0;
  for (int successes = 0;; ++successes) {
    trials += std::ceil(std::log(random.drawFraction()) / logFailure);
    if (!(trials <= n))
      return successes;
  }
}

SPOOL_DEFINE_ROUTINE(Binomial) {
  if (getShape(call[2]) != getShape(call[3]))
    return call.context.refuse("expects a probability for each count");
  const auto *counts = getData<double>(call[2]);
  const auto *probabilities = getData<double>(call[3]);
  double leastMean = *getData<double>(call[4]);
  if (!(std::abs(leastMean - kLeastMeanToReject) <= 1))
    return call.context.refuse("the method must change at a mean near 10");
  return fillSamples(call, [&](int64_t column, Philox stream, uint64_t number) {
    double n = counts[column], p = probabilities[column];
    if (n <= 0 || p <= 0)
      return 0.0;
    if (p >= 1)
      return n;
    if (!std::isfinite(n * p))
      return std::nan("");
    constexpr uint64_t kCountingBlocks = 42;
    double rarer = std::min(p, 1 - p);
    double k =
        n * rarer >= leastMean
            ? rejectBinomial(n, rarer,
                             Stretch(stream.skip(number * kStretchBlocks)))
            : countBinomial(n, rarer,
                            Stretch(stream.skip(number * kCountingBlocks)));
    return p <= 0.5 ? k : n - k;
  });
}

} // namespace spool::runtime
