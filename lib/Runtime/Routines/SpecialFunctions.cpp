//===- SpecialFunctions.cpp - The special functions that Eigen has --------===//

#include "UseEigen.h"

#include <unsupported/Eigen/SpecialFunctions>

namespace spool::runtime {

namespace numext = Eigen::numext;

static double zeta(double power, double shift) {
  // Eigen would add a term for each whole number from `shift` up to zero.
  if (double part = shift - std::floor(shift);
      shift < -100 && part > 0 && power > 1 && power == std::floor(power))
    return zeta(power, part) + std::pow(-1.0, power) * (zeta(power, 1 - part) -
                                                        zeta(power, 1 - shift));
  double sum = numext::zeta(power, shift);
  // Eigen divides zero by zero once its terms underflow.
  return std::isnan(sum) && power > 1 && shift > 0 ? std::pow(shift, -power)
                                                   : sum;
}

static double polygamma(double order, double x) {
  if (order <= 0 || order != std::floor(order))
    return numext::polygamma(order, x);
  return -std::pow(-1.0, order) * std::tgamma(order + 1) * zeta(order + 1, x);
}

/// Eigen 3.4 gives infinities outside the domain.
static double ndtri(double p) {
  return p < 0 || p > 1 ? NAN : numext::ndtri(p);
}

SPOOL_DEFINE_FORMULA(Ndtri, ndtri(x[0]))
SPOOL_DEFINE_FORMULA(Zeta, zeta(x[0], x[1]))
SPOOL_DEFINE_FORMULA(Polygamma, polygamma(x[0], x[1]))
SPOOL_DEFINE_FORMULA(Igamma, numext::igamma(x[0], x[1]))
SPOOL_DEFINE_FORMULA(Igammac, numext::igammac(x[0], x[1]))
SPOOL_DEFINE_FORMULA(IgammaGradA, numext::igamma_der_a(x[0], x[1]))
SPOOL_DEFINE_FORMULA(RandomGammaGrad,
                     numext::gamma_sample_der_alpha(x[0], x[1]))
SPOOL_DEFINE_FORMULA(Betainc, numext::betainc(x[0], x[1], x[2]))
SPOOL_DEFINE_FORMULA(BesselI0, numext::bessel_i0(x[0]))
SPOOL_DEFINE_FORMULA(BesselI0e, numext::bessel_i0e(x[0]))
SPOOL_DEFINE_FORMULA(BesselI1, numext::bessel_i1(x[0]))
SPOOL_DEFINE_FORMULA(BesselI1e, numext::bessel_i1e(x[0]))
SPOOL_DEFINE_FORMULA(BesselJ0, numext::bessel_j0(x[0]))
SPOOL_DEFINE_FORMULA(BesselJ1, numext::bessel_j1(x[0]))
SPOOL_DEFINE_FORMULA(BesselK0, numext::bessel_k0(x[0]))
SPOOL_DEFINE_FORMULA(BesselK0e, numext::bessel_k0e(x[0]))
SPOOL_DEFINE_FORMULA(BesselK1, numext::bessel_k1(x[0]))
SPOOL_DEFINE_FORMULA(BesselK1e, numext::bessel_k1e(x[0]))
SPOOL_DEFINE_FORMULA(BesselY0, numext::bessel_y0(x[0]))
SPOOL_DEFINE_FORMULA(BesselY1, numext::bessel_y1(x[0]))

} // namespace spool::runtime
