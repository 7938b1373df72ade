//===- Integrals.cpp - The special functions that Eigen lacks -------------===//

#include "Batches.h"

#include <limits>

namespace spool::runtime {

static constexpr double kEpsilon = std::numeric_limits<double>::epsilon() / 2;

/// The sum over `k` from `first` on of `z^k / (k! (scale k + offset))`.
template <typename Scalar>
static Scalar sumSeries(Scalar z, int first, double scale, double offset) {
  Scalar power = first == 0 ? 1 : z, sum = 0;
  for (double k = first;; power *= z / ++k) {
    Scalar term = power / (scale * k + offset);
    sum += term;
    if (!(std::norm(term) > kEpsilon * kEpsilon * std::norm(sum)))
      return sum;
  }
}

/// `1 + start / x + start (start + 1) / x^2 + ...`, for an `x` of 40 or more.
static double sumAsymptotic(double x, double start) {
  double sum = 1;
  for (int k = 38; k >= 0; --k)
    sum = 1 + sum * (start + k) / x;
  return sum;
}

static double dawson(double x) {
  if (x * x < 40)
    return x * std::exp(-x * x) * sumSeries(x * x, 0, 2, 1);
  return 0.5 / x * sumAsymptotic(x * x, 0.5);
}

/// As in TensorFlow, only for numbers that are not negative.
static double exponentialIntegral(double x) {
  constexpr double kEuler = 0.5772156649015329;
  if (x < 0)
    return NAN;
  if (x < 40)
    return kEuler + std::log(x) + sumSeries(x, 1, 1, 0);
  return std::exp(x) / x * sumAsymptotic(x, 1);
}

/// The cosine integral is the real part, and the sine integral the imaginary.
static Complex fresnel(double x) {
  if (x < 0)
    return -fresnel(-x);
  double phase = M_PI / 2 * x * x;
  if (x < 2)
    return x * sumSeries(Complex(0, phase), 0, 2, 1);
  const Complex limit(0.5, 0.5);
  // TensorFlow's cut-off, beyond which rounding has spoiled the phase.
  if (x > 36974)
    return limit;
  // The continued fraction of erfc(z).
  Complex z = std::sqrt(M_PI) * x * std::conj(limit), fraction = z;
  for (int k = 64; k > 0; --k)
    fraction = z + 0.5 * k / std::norm(fraction) * std::conj(fraction);
  return limit * (1.0 - Complex(std::cos(phase), std::sin(phase)) /
                            (std::sqrt(M_PI) * fraction));
}

/// The dilogarithm of `1 - x`, for a positive `x`.
static double spence(double x) {
  if (x > 1)
    return -0.5 * std::log(x) * std::log(x) - spence(1 / x);
  double w = std::min(x, 1 - x), sum = 0;
  for (int k = 48; k > 0; --k)
    sum = (sum + 1.0 / (k * k)) * w;
  return x < 0.5 ? M_PI * M_PI / 6 - std::log(x) * std::log1p(-x) - sum : sum;
}

SPOOL_DEFINE_FORMULA(Dawsn, dawson(x[0]))
SPOOL_DEFINE_FORMULA(Expint, exponentialIntegral(x[0]))
SPOOL_DEFINE_FORMULA(FresnelCos, fresnel(x[0]).real())
SPOOL_DEFINE_FORMULA(FresnelSin, fresnel(x[0]).imag())
SPOOL_DEFINE_FORMULA(Spence, x[0] == 0 ? M_PI * M_PI / 6 : spence(x[0]))

} // namespace spool::runtime
