/// The list of plica's functions of real numbers. Everything else is derived from it.
///
/// A line has the function's name, its struct in plica/math/, and its arguments. Each
/// becomes a member of plica::Function and, in plica/functions.h, a C++ function of that name.
#pragma once

// clang-format off
#define PLICA_ELEMENTWISE(X)                                                \
  X(gamma, Gamma, x)                                                        \
  X(rgamma, ReciprocalGamma, x)                                             \
  X(gammasgn, GammaSign, x)                                                 \
  X(lbeta, Lbeta, a, b)                                                     \
  X(log_rising, LogRising, x, k)                                            \
  X(log_binomial, LogBinomial, n, k)                                        \
  X(nb_log_prob, NbByMu, x, mu, theta)                                      \
  X(nb_log_prob_by_log_mu, NbByLogMu, x, log_mu, theta)                     \
  X(nb_log_prob_by_logits, NbByLogits, x, logits, theta)                    \
  X(zinb_log_prob, ZinbByMu, x, mu, theta, zi_logits)                       \
  X(zinb_log_prob_by_log_mu, ZinbByLogMu, x, log_mu, theta, zi_logits)      \
  X(zinb_log_prob_by_logits, ZinbByLogits, x, logits, theta, zi_logits)     \
  X(poisson_log_prob, PoissonByRate, x, rate)                               \
  X(poisson_log_prob_by_log_rate, PoissonByLogRate, x, log_rate)            \
  X(binomial_log_prob, BinomialByP, k, n, p)                                \
  X(binomial_log_prob_by_logits, BinomialByLogits, k, n, logits)            \
  X(beta_binomial_log_prob, BetaBinomial, k, n, a, b)                       \
  X(gamma_log_prob, GammaDensity, x, concentration, rate)                   \
  X(beta_log_prob, BetaDensity, x, a, b)                                    \
  X(student_t_log_prob, StudentDensity, x, df, loc, scale)                  \
  X(gammainc, LowerGamma, a, x)                                             \
  X(gammaincc, UpperGamma, a, x)                                            \
  X(log_gammainc, LogLowerGamma, a, x)                                      \
  X(log_gammaincc, LogUpperGamma, a, x)                                     \
  X(gammaincinv, LowerGammaInverse, a, p)                                   \
  X(gammainccinv, UpperGammaInverse, a, q)                                  \
  X(betainc, LowerBeta, a, b, x)                                            \
  X(betaincc, UpperBeta, a, b, x)                                           \
  X(log_betainc, LogLowerBeta, a, b, x)                                     \
  X(log_betaincc, LogUpperBeta, a, b, x)                                    \
  X(betaincinv, LowerBetaInverse, a, b, p)                                  \
  X(betainccinv, UpperBetaInverse, a, b, q)                                 \
  X(gamma_cdf, GammaCdf, x, concentration, rate)                            \
  X(beta_cdf, BetaCdf, x, a, b)                                             \
  X(student_t_cdf, StudentCdf, x, df, loc, scale)                           \
  X(poisson_cdf, PoissonCdfByRate, x, rate)                                 \
  X(poisson_cdf_by_log_rate, PoissonCdfByLogRate, x, log_rate)              \
  X(binomial_cdf, BinomialCdfByP, k, n, p)                                  \
  X(binomial_cdf_by_logits, BinomialCdfByLogits, k, n, logits)              \
  X(nb_cdf, NbCdfByMu, x, mu, theta, zi_logits)                             \
  X(nb_cdf_by_log_mu, NbCdfByLogMu, x, log_mu, theta, zi_logits)            \
  X(nb_cdf_by_logits, NbCdfByLogits, x, logits, theta, zi_logits)           \
  X(gamma_quantile, GammaQuantile, p, concentration, rate)                  \
  X(beta_quantile, BetaQuantile, p, a, b)                                   \
  X(student_t_quantile, StudentQuantile, p, df, loc, scale)                 \
  X(poisson_quantile, PoissonQuantileByRate, p, rate)                       \
  X(poisson_quantile_by_log_rate, PoissonQuantileByLogRate, p, log_rate)    \
  X(binomial_quantile, BinomialQuantileByP, q, n, p)                        \
  X(binomial_quantile_by_logits, BinomialQuantileByLogits, q, n, logits)    \
  X(nb_quantile, NbQuantileByMu, p, mu, theta, zi_logits)                   \
  X(nb_quantile_by_log_mu, NbQuantileByLogMu, p, log_mu, theta, zi_logits)  \
  X(nb_quantile_by_logits, NbQuantileByLogits, p, logits, theta, zi_logits)

/// These take an axis after their arguments.
#define PLICA_CATALOGUE_ALONG_AXIS(X)                                       \
  X(dirichlet_expectation, DirichletExpectation, alpha)                     \
  X(dirichlet_kl, DirichletKl, a, b)                                        \
  X(dirichlet_log_prob, DirichletDensity, x, alpha)                         \
  X(dirichlet_multinomial_log_prob, DirichletMultinomial, x, alpha)

/// These have kernels of their own, and so has polygamma, which plica/gamma.h declares.
#define PLICA_POLYGAMMAS(X)                                                 \
  X(lgamma, LgammaEntry, x)                                                 \
  X(digamma, DigammaEntry, x)                                               \
  X(trigamma, TrigammaEntry, x)

/// These become members of plica::Sampler and, in plica/samplers.h, C++ functions.
#define PLICA_ELEMENT_SAMPLERS(X)                                           \
  X(gamma_sample, GammaSampler, concentration, rate)                        \
  X(log_gamma_sample, LogGammaSampler, concentration, rate)                 \
  X(beta_sample, BetaSampler, a, b)                                         \
  X(student_t_sample, StudentSampler, df, loc, scale)                       \
  X(poisson_sample, PoissonSamplerByRate, rate)                             \
  X(poisson_sample_by_log_rate, PoissonSamplerByLogRate, log_rate)          \
  X(binomial_sample, BinomialSamplerByP, n, p)                              \
  X(binomial_sample_by_logits, BinomialSamplerByLogits, n, logits)          \
  X(nb_sample, NbSamplerByMu, mu, theta, zi_logits)                         \
  X(nb_sample_by_log_mu, NbSamplerByLogMu, log_mu, theta, zi_logits)        \
  X(nb_sample_by_logits, NbSamplerByLogits, logits, theta, zi_logits)       \
  X(beta_binomial_sample, BetaBinomialSampler, n, a, b)

#define PLICA_SAMPLERS_ALONG_AXIS(X)                                        \
  X(dirichlet_sample, DirichletSampler, alpha)                              \
  X(log_dirichlet_sample, LogDirichletSampler, alpha)                       \
  X(dirichlet_multinomial_sample, DirichletMultinomialSampler, n, alpha)
// clang-format on

#define PLICA_SAMPLERS(X) PLICA_ELEMENT_SAMPLERS(X) PLICA_SAMPLERS_ALONG_AXIS(X)

/// The functions of single numbers that get a C++ function from their line.
#define PLICA_CATALOGUE(X) PLICA_POLYGAMMAS(X) PLICA_ELEMENTWISE(X)

/// Formulas that only plica itself calls.
#define PLICA_INTERNAL(X)            \
  X(_product, Product, a, b)         \
  X(_gamma_entropy, GammaEntropy, a) \
  X(_gamma_kl, GammaKl, a, rate, b, other_rate)

/// What the engines run. These come first in plica::Function.
#define PLICA_FORMULAS(X) PLICA_ELEMENTWISE(X) PLICA_CATALOGUE_ALONG_AXIS(X) PLICA_INTERNAL(X)

#define PLICA_WHOLE_CATALOGUE(X) \
  PLICA_FORMULAS(X) PLICA_POLYGAMMAS(X) X(polygamma, PolygammaEntry, x)

/// A line's arguments as parameters of one type.
#define PLICA_PARAMETERS(T, ...)                                                       \
  PLICA_FIFTH(__VA_ARGS__, PLICA_PARAMETERS_4, PLICA_PARAMETERS_3, PLICA_PARAMETERS_2, \
              PLICA_PARAMETERS_1, )(T, __VA_ARGS__)
#define PLICA_FIFTH(a, b, c, d, fifth, ...) fifth
#define PLICA_PARAMETERS_1(T, a) T a
#define PLICA_PARAMETERS_2(T, a, b) T a, T b
#define PLICA_PARAMETERS_3(T, a, b, c) T a, T b, T c
#define PLICA_PARAMETERS_4(T, a, b, c, d) T a, T b, T c, T d
