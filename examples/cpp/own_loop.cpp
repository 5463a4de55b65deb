// The mathematics alone, from headers: a gamma distribution's shape by Newton's method.
#include <plica/math.h>

#include <cmath>
#include <cstdio>

int main() {
  // For samples of shape 2.5, the log of their mean less the mean of their logs.
  const double gap = 0.2131340912289119;
  double shape = 0.5 / gap;
  for (int step = 0; step < 8; ++step) {
    const double miss = std::log(shape) - plica::math::digamma(shape) - gap;
    shape -= miss / (1 / shape - plica::math::trigamma(shape));
  }
  std::printf("shape %.12f, median %.12f\n", shape, plica::math::gammaincinv(shape, 0.5));
  return std::abs(shape - 2.5) < 1e-12 ? 0 : 1;
}
