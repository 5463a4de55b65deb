"""A negative-binomial regression in NumPyro, sampled by NUTS.

It runs as written, then with plica behind JAX's own functions, and then with plica's likelihood.
"""

import argparse
import contextlib

import jax
import numpy as np
import numpyro
from numpyro import distributions
from numpyro.infer import MCMC, NUTS

import plica
import plica.jax
from timing import timed


def parameters(features):
    weights = numpyro.sample("weights", distributions.Normal().expand(features.shape[1:]))
    theta = numpyro.sample("theta", distributions.LogNormal(1.0, 1.0))
    return features @ weights, theta


def model(features, counts):
    log_mu, theta = parameters(features)
    numpyro.sample("counts", distributions.NegativeBinomial2(jax.numpy.exp(log_mu), theta), counts)


def fused_model(features, counts):
    log_mu, theta = parameters(features)
    numpyro.factor("counts", plica.nb_log_prob(counts, log_mu=log_mu, theta=theta, sum_over="all"))


def fit(model, data, draws):
    """The draws of all parameters, and the microseconds for each gradient."""
    sampler = MCMC(NUTS(model), num_warmup=draws, num_samples=draws, progress_bar=False)
    sampler.run(jax.random.key(0), *data)
    found = sampler.get_samples()

    def hundred_gradients(start, *data):
        slope = jax.grad(lambda at: numpyro.infer.util.potential_energy(model, data, {}, at))
        step = lambda _, at: jax.tree.map(lambda x, by: x - 1e-9 * by, at, slope(at))  # noqa: E731
        return jax.lax.fori_loop(0, 100, step, start)

    compiled = jax.jit(hundred_gradients)
    _, time = timed(lambda: jax.block_until_ready(compiled(sampler.last_state.z, *data)))
    return np.column_stack([found["weights"], found["theta"]]), 10 * time


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000)
    parser.add_argument("--draws", type=int, default=400)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    features = rng.normal(size=(options.rows, 3)).astype(np.float32)
    counts = rng.negative_binomial(4, 4 / (4 + np.exp(features @ [0.8, -0.5, 0.3])))
    runs = {
        "JAX alone": (model, contextlib.nullcontext),
        "with the drop-in": (model, plica.jax.enabled),
        "plica.nb_log_prob": (fused_model, contextlib.nullcontext),
    }
    found = []
    for name, (chosen, mode) in runs.items():
        with mode():
            draws, time = fit(chosen, (features, counts.astype(np.float32)), options.draws)
        found.append(draws)
        print(f"{name:18} {time:7.0f} us for each gradient; means {draws.mean(0).round(3)}")
    gap = max((abs(each.mean(0) - found[0].mean(0)) / found[0].std(0)).max() for each in found)
    print(f"the posterior means differ by at most {gap:.2f} standard deviations")
    assert gap < 0.5


if __name__ == "__main__":
    main()
