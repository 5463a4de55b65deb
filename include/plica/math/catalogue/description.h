// The plain data in a function's entry: the domains of its arguments, its bound and an example.
// entry.h says what the tiers are.
#pragma once

#include "plica/math/core/target.h"

namespace plica::math {

struct Interval {
  double least;
  double most;
};

struct Domain {
  Interval valid;      // the result is NaN outside, or for an outcome -inf
  Interval in_float;   // where tier 1 serves. A product of three such numbers is a normal float.
  Interval in_double;  // where tier 2 serves
  bool takes_zero = false;  // both tiers serve 0 as well
  bool is_outcome = false;
  bool takes_nan = false;  // tier 3 is asked about it
};

inline constexpr double kInfinity = PLICA_INFINITY;
inline constexpr double kLeastDouble = 0x1p-1074;
inline constexpr double kMostDouble = 0x1.fffffffffffffp1023;
inline constexpr Interval kWholeLine = {-kInfinity, kInfinity};
inline constexpr Interval kModerate = {0x1p-40, 0x1p40};
inline constexpr Interval kBroad = {0x1p-500, 0x1p500};

inline constexpr Domain kAny = {kWholeLine, kWholeLine, kWholeLine};
inline constexpr Domain kUsuallyPositive = {kWholeLine, kModerate, kBroad};
inline constexpr Domain kUsuallyCount = {kWholeLine, kModerate, kBroad, true};
inline constexpr Domain kPositive = {{kLeastDouble, kInfinity}, kModerate, kBroad};
inline constexpr Domain kPositiveOfAnySize = {
    {kLeastDouble, kInfinity}, kModerate, {kBroad.least, kInfinity}};
// Beside larger ones, a row's total in two doubles has too few digits for tier 2.
inline constexpr Domain kConcentration = {
    {kLeastDouble, kMostDouble}, kModerate, {kBroad.least, 0x1p50}};
inline constexpr Domain kFinitePositive = {{kLeastDouble, kMostDouble}, kModerate, kBroad};
inline constexpr Domain kNotNegative = {{0, kInfinity}, kModerate, kBroad};
inline constexpr Domain kTrials = {{0, kInfinity}, kModerate, kBroad, true};
inline constexpr Domain kProbability = {
    {0, 1}, {kModerate.least, 1 - 0x1p-24}, {kBroad.least, 1 - 0x1p-53}};
inline constexpr Domain kLogarithm = {kWholeLine, {-27, 27}, {-345, 345}};
inline constexpr Domain kReal = {
    kWholeLine, {-kModerate.most, kModerate.most}, {-kBroad.most, kBroad.most}};

// No outcome is infinite.
PLICA_CONSTEXPR Domain outcome(Domain domain) {
  if (domain.valid.least == -kInfinity) domain.valid.least = -kMostDouble;
  if (domain.valid.most == kInfinity) domain.valid.most = kMostDouble;
  domain.is_outcome = true;
  return domain;
}

// For an entry whose double tier takes the whole domain.
PLICA_CONSTEXPR Domain throughout(Domain domain) {
  return {domain.valid, domain.valid, domain.valid};
}

inline constexpr Domain kCount = outcome(kTrials);
inline constexpr Domain kAmount = outcome(kNotNegative);
inline constexpr Domain kShare = outcome(kProbability);
inline constexpr Domain kRealOutcome = outcome(kReal);

inline constexpr int kMostArguments = 4;

// In double, a sum of these follows the arguments of a CDF or a quantile. kTailFormat counts the
// first argument's format: 0 for double, and then float, float16 and bfloat16.
inline constexpr int kTailArgument = kMostArguments;
enum TailCode : U8 { kUpperTail = 1, kLogTail = 2, kTailFormat = 4 };

// A float holds every integer below this. For any other, an engine gives tier 1 NaN.
inline constexpr U32 kLeastRounded = 1 << 24;

// In ULP of the result or, where `of_at_least_one`, of max(|result|, 1).
struct Bound {
  double in_float;
  double in_double;
  bool of_at_least_one;
};

// A known value, for `plica check`. Along an axis, an argument's two numbers are a row, and the
// value is the result's first.
struct Example {
  double arguments[2 * kMostArguments];
  double value;
};

// A tier keeps the error bound for a value whose terms are at most this many times as large. Double
// has 29 more bits to spare where a float is asked for.
inline constexpr double kMostCancellation = 3;
inline constexpr double kMostCancellationForFloat = kMostCancellation * 0x1p26;

// A sum may stop at a term that is this much of it, for each unit of cancellation.
inline constexpr double kTolerance = 0x1p-52 / kMostCancellation;

inline constexpr int kGroups = 4;

inline constexpr int kMostParameters = 3;  // of a sampler
inline constexpr int kTotalParts = 5;      // of a row of shares

// The last two are the gradients'.
PLICA_CONSTEXPR int total_parts(bool gradients) { return gradients ? kTotalParts : 3; }

// What a sampler does along an axis.
enum class Along : U8 {
  nothing,
  shares,  // each element draws an amount, and gets its share of the row's total
  urn,     // each element in turn draws its part of the trials that are left
};

}  // namespace plica::math
