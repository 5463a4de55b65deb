"""The worst errors of the likelihoods and their gradients, over random arguments.

A derivative, or a value from a logarithm, may also err by what 4 ULP in one argument would change.
The relative error is that of small values, divided by their condition number.
"""

import argparse
from collections import defaultdict

import mpmath as mp
import numpy as np
import torch

import likelihoods as lk


def _run(function, arguments, device, grad=None):
    tensors = [torch.tensor(each, device=device, requires_grad=True) for each in arguments]
    value = function(*tensors)
    grad = torch.ones_like(value) if grad is None else torch.tensor(grad, device=device)
    return [
        each.detach().cpu().numpy() for each in (value, *torch.autograd.grad(value, tensors, grad))
    ]


def _moved(point, i, step):
    return [each + step * (j == i) for j, each in enumerate(point)]


def _slope(exact, i):
    def slope(point):
        step = mp.mpf(2) ** -280
        return (exact(_moved(point, i, step)) - exact(_moved(point, i, -step))) / (2 * step)

    return slope


def _error(got, exact, point, dtype, lenient):
    truth = exact(point)
    error = lk.error(got, truth, dtype)
    if not lenient or error < 8 or not np.isfinite(got):
        return error
    step = mp.mpf(2) ** -60  # of a ULP, which stays inside the domain
    changes = (
        abs(exact(_moved(point, i, step * float(np.spacing(dtype(abs(each)))))) - truth) / step
        for i, each in enumerate(point)
    )
    return min(
        error, max(8, float(error * (1 - 4 * max(changes) / abs(mp.mpf(float(got)) - truth))))
    )


def _relative(got, exact, point, dtype):
    truth = exact(point)
    if not 1e-30 < abs(truth) < 1:
        return 0
    error = lk.error(got, truth, dtype, 0)
    if error < 8:
        return error
    condition = sum(abs(_slope(exact, i)(point) * each / truth) for i, each in enumerate(point))
    return error / max(1, float(condition))


def _record(worst, likelihood, exact, point, value, slopes, dtype):
    at = [float(each) for each in point]
    with mp.workprec(lk.PRECISION):
        point = list(map(mp.mpf, at))
        found = {
            "value": _error(value, exact, point, dtype, likelihood.from_logarithm),
            "relative": _relative(value, exact, point, dtype),
        }
        errors = [_error(got, _slope(exact, i), point, dtype, True) for i, got in enumerate(slopes)]
    found["gradient"] = max(errors)
    for what, error in found.items():
        worst[what] = max(
            worst[what], (error, at + [int(np.argmax(errors))] * (what == "gradient"))
        )


def worst_errors(name, dtype, device, count):
    """(error, arguments) for "value", "relative" and "gradient"."""
    likelihood, rng, worst = lk.ALL[name], np.random.default_rng(0), defaultdict(lambda: (-1, []))
    if name in lk.ELEMENTWISE:
        arguments = np.array(likelihood.sample(rng, count), dtype)
        results = _run(likelihood.call, arguments, device)
        for point, value, *slopes in zip(arguments.T, *results, strict=True):
            _record(
                worst,
                likelihood,
                lambda point: likelihood.exact(*point),
                point,
                value,
                slopes,
                dtype,
            )
        return worst
    for length in rng.choice([2, 2, 3, 5], count // 4):
        rows = np.array(likelihood.sample(rng, length), dtype)
        grad = None if len(rows) > 1 else np.eye(length, dtype=dtype)[0]
        value, *slopes = _run(likelihood.call, rows, device, grad)

        def exact(point, rows=rows):
            return np.ravel(likelihood.exact(*np.reshape(point, rows.shape)))[0]

        _record(worst, likelihood, exact, rows.ravel(), value.ravel()[0], np.ravel(slopes), dtype)
    return worst


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--names", nargs="+", choices=lk.ALL, default=lk.ALL)
    options = parser.parse_args()
    for name in options.names:
        for dtype in (np.float32, np.float64):
            for what, (error, at) in worst_errors(
                name, dtype, options.device, options.count
            ).items():
                print(f"{name} {dtype.__name__} {what}: {error:.1f} ULP at {at}", flush=True)


if __name__ == "__main__":
    main()
