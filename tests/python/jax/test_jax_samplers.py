import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from scipy import special, stats

import plica
import plica.jax

A = np.linspace(0.4, 6, 24, dtype=np.float32).reshape(4, 6)
CONTINUOUS = {
    "gamma": plica.gamma_sample,
    "beta": plica.beta_sample,
    "student": lambda a, b, **own: plica.student_t_sample(a + 2, b, b, **own),
    "dirichlet": lambda a, b, **own: plica.dirichlet_sample(a * b, **own),
    "log_dirichlet": lambda a, b, **own: plica.dirichlet_sample(a * b, 0, log=True, **own),
}


def test_keys_seeds_and_dtypes(jax_device):
    a, key = jnp.asarray(A), jax.random.key(0)
    np.testing.assert_array_equal(plica.gamma_sample(a, rng=3), plica.gamma_sample(A, rng=3))
    compiled = jax.jit(lambda key: plica.gamma_sample(2.0, rng=key, shape=5))
    np.testing.assert_array_equal(compiled(key), compiled(jax.random.PRNGKey(0)))
    assert (compiled(key) != compiled(jax.random.key(1))).all()
    assert plica.poisson_sample(A, rng=key).dtype == jax.random.poisson(key, a).dtype
    assert (
        plica.binomial_sample(9, a / 7, rng=key).dtype == jax.random.binomial(key, 9, a / 7).dtype
    )
    for rng in None, np.random.default_rng():
        with pytest.raises(TypeError, match="JAX key"):
            plica.gamma_sample(a, rng=rng)


@pytest.mark.parametrize("name", CONTINUOUS)
def test_derivatives_and_vmap(jax_device, name):
    def draw(a, b, key):
        return CONTINUOUS[name](a, b, rng=key)

    a, b, keys = jnp.asarray(A), jnp.asarray(A[0] + 1), jax.random.split(jax.random.key(0), 3)
    forward, reverse = (mode(draw, (0, 1))(a, b, keys[0]) for mode in (jax.jacfwd, jax.jacrev))
    for one, other in zip(forward, reverse, strict=True):
        assert np.abs(one).sum() > 0
        np.testing.assert_allclose(one, other, rtol=1e-4, atol=1e-6)
    mapped = jax.vmap(draw, (None, None, 0))(a, b, keys)
    np.testing.assert_array_equal(mapped, [draw(a, b, key) for key in keys])
    with pytest.raises(NotImplementedError, match="second derivatives"):
        jax.hessian(lambda a: draw(a, b, keys[0]).sum())(a)


@pytest.mark.parametrize("spec", [PartitionSpec("x"), PartitionSpec(None, "x")])
@pytest.mark.parametrize("name", ["beta", "dirichlet"])
def test_each_shard_draws_its_part_of_the_whole(name, spec):
    def step(a):
        draws, back = jax.vjp(lambda a: CONTINUOUS[name](a, 2.0, rng=jax.random.key(1)), a)
        return draws, back(a)[0]

    spread = jax.device_put(A, NamedSharding(Mesh(jax.devices("cpu"), "x"), spec))
    np.testing.assert_array_equal(jax.jit(step)(spread), jax.jit(step)(A))
    if name == "beta" or spec == PartitionSpec("x"):
        assert "all-gather" not in jax.jit(step).lower(spread).compile().as_text()


def test_the_drop_in_serves_gamma_and_what_is_built_on_it(jax_device):
    key, count = jax.random.key(0), 20000
    stock = jax.random.gamma(key, A)
    with plica.jax.enabled(samplers=False):
        np.testing.assert_array_equal(jax.random.gamma(key, A), stock)
    with plica.jax.enabled():
        assert (jax.random.gamma(key, A) != stock).all()
        with jax.disable_jit():
            eager = jax.random.gamma(key, A)
        np.testing.assert_array_equal(eager, jax.random.gamma(key, A))
        assert jax.random.gamma(key, 0.0) == 0
        for draws, law in [
            (jax.random.gamma(key, 0.3, (count,)), stats.gamma(0.3)),
            (jax.random.beta(key, 0.5, 2, (count,)), stats.beta(0.5, 2)),
            (jax.vmap(lambda k: jax.random.t(k, 3))(jax.random.split(key, count)), stats.t(3)),
        ]:
            assert stats.kstest(draws, law.cdf).pvalue > 1e-4
        slope = jax.grad(lambda a: jax.random.loggamma(key, a, (count,)).mean())
        assert slope(0.001) == pytest.approx(special.polygamma(1, 0.001), rel=0.03)
        mapped = jax.vmap(jax.grad(lambda a: jax.random.gamma(key, a, (count,)).mean()))
        np.testing.assert_allclose(mapped(A[0]), 1, rtol=0.05)
        exported = jax.export.export(jax.jit(slope))(2.0)
    assert "plica" not in exported.mlir_module().replace("test_the_drop_in", "").split("#loc")[0]
    assert exported.call(2.0) == pytest.approx(slope(2.0))
    np.testing.assert_array_equal(jax.random.gamma(key, A), stock)
