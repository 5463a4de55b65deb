"""Fits gamma distributions to censored remission times, with standard errors from the Hessian.

The weeks are those of 42 children with leukaemia, on 6-mercaptopurine or a placebo: Freireich and
others, Blood 21 (1963), 699-716. A remission that outlasted the trial is censored.
"""

import numpy as np
import torch
from scipy import stats

import plica

TREATED = [6, 6, 6, 7, 10, 13, 16, 22, 23]
CENSORED = [6, 9, 10, 11, 17, 19, 20, 25, 32, 32, 34, 35]  # all treated
PLACEBO = [1, 1, 2, 2, 3, 4, 4, 5, 5, 8, 8, 8, 8, 11, 11, 12, 12, 15, 17, 22, 23]
NAMES = "log shape", "log mean on the placebo", "log of the treatment's factor"

weeks = torch.tensor(TREATED + CENSORED + PLACEBO, dtype=torch.float64)
is_treated = torch.arange(len(weeks)) < len(TREATED + CENSORED)
is_censored = is_treated & (torch.arange(len(weeks)) >= len(TREATED))


def gammas(parameters: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    log_shape, log_mean, effect = parameters
    return log_shape.exp(), (log_shape - log_mean - effect * is_treated).exp()


def loss(parameters: torch.Tensor) -> torch.Tensor:
    given = weeks, *gammas(parameters)
    ended = plica.gamma_log_prob(*given, where=~is_censored, sum_over="all")
    lasted = plica.gamma_cdf(*given, upper=True, log=True, where=is_censored, sum_over="all")
    return -(ended + lasted)


def loss_by_scipy(parameters: torch.Tensor) -> float:
    shape, rate = gammas(parameters)
    law = stats.gamma(shape, scale=1 / rate)
    return -np.where(is_censored, law.logsf(weeks), law.logpdf(weeks)).sum()


def main() -> None:
    fit = torch.tensor([0.0, 2.0, 1.0], dtype=torch.float64)
    for _ in range(8):
        hessian = torch.func.hessian(loss)(fit)
        fit = fit - torch.linalg.solve(hessian, torch.func.grad(loss)(fit))
    for name, value, variance in zip(NAMES, fit, hessian.inverse().diag(), strict=True):
        print(f"{name:30} {value:.3f} ± {variance.sqrt():.3f}")

    def differenced(a: torch.Tensor, b: torch.Tensor) -> float:
        corners = ((1, a + b), (1, -a - b), (-1, a - b), (-1, b - a))
        return sum(sign * loss_by_scipy(fit + 1e-4 * step) for sign, step in corners) / 4e-8

    units = torch.eye(3, dtype=torch.float64)
    theirs = np.array([[differenced(a, b) for a in units] for b in units])
    apart = abs(hessian.numpy() - theirs).max()
    print(f"the Hessian's entries differ from SciPy's differences by {apart:.0e}")
    np.testing.assert_allclose(hessian, theirs, atol=1e-4)


if __name__ == "__main__":
    main()
