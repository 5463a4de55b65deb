"""The worst errors of the fused likelihoods and their gradients, over random arguments."""

import argparse

import numpy as np
import torch

import likelihoods as lk
import plica


def _run(function, arguments, device, grad=None):
    tensors = [torch.tensor(each, device=device, requires_grad=True) for each in arguments]
    value = function(*tensors)
    grad = torch.ones_like(value) if grad is None else torch.tensor(grad, device=device)
    return [
        each.detach().cpu().numpy() for each in (value, *torch.autograd.grad(value, tensors, grad))
    ]


def _worst(got, exact, dtype, floors=(1,) * 80):
    triples = zip(np.ravel(got), np.ravel(exact), floors, strict=False)
    return max(lk.error(value, truth, dtype, floor) for value, truth, floor in triples)


def _floors(at):
    """The derivative by theta has a term 1 / theta, and roots at which another cancels it."""
    return [1, 1, max(1, 1 / float(at[2])) if len(at) > 2 and at[0] else 1, 1]


def elementwise(name, dtype, device, count):
    """(error, arguments) for the value, and for the gradient."""
    function, *references = lk.ELEMENTWISE[name]
    arguments = lk.sample(name, np.random.default_rng(0), count, dtype)
    value, *slopes = _run(function, arguments, device)
    return [
        max(
            (_worst(got, lk.exactly(reference, *at), dtype, _floors(at)), at.tolist())
            for got, at in zip(results, arguments.T, strict=True)
        )
        for results, reference in zip((value, np.transpose(slopes)), references, strict=True)
    ]


def dirichlet(name, dtype, device, count):
    rng = np.random.default_rng(0)
    found = []
    for length in rng.choice([2, 2, 3, 3, 5, 10, 40], count // 10):
        a, b = lk.dirichlet_sample(rng, length, dtype)
        if name == "dirichlet_kl":
            value, *slopes = _run(plica.dirichlet_kl, (a, b), device)
            exact = lk.exactly(lk.kl, a, b), lk.exactly(lk.kl_slopes, a, b)
        else:
            grad = rng.standard_normal(length).astype(dtype)
            value, slopes = _run(plica.dirichlet_expectation, [a], device, grad)
            exact = lk.exactly(lk.expectation, a), lk.exactly(lk.expectation_slopes, a, grad)
        at = [a.tolist(), b.tolist()] if length < 4 else [f"length {length}"]
        found.append(
            [(_worst(*pair, dtype), str(at)) for pair in zip((value, slopes), exact, strict=True)]
        )
    return [max(each) for each in zip(*found, strict=True)]


MEASURES = dict.fromkeys(lk.ELEMENTWISE, elementwise) | dict.fromkeys(
    ("dirichlet_expectation", "dirichlet_kl"), dirichlet
)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=["cpu", "cuda"])
    parser.add_argument("--count", type=int, default=20000)
    parser.add_argument("--names", nargs="+", choices=MEASURES, default=MEASURES)
    options = parser.parse_args()
    for name in options.names:
        for dtype in (np.float32, np.float64):
            worst = MEASURES[name](name, dtype, options.device, options.count)
            for what, (error, at) in zip(("value", "gradient"), worst, strict=True):
                print(f"{name} {dtype.__name__} {what}: {error:.1f} ULP at {at}", flush=True)


if __name__ == "__main__":
    main()
