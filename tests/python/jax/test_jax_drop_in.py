"""plica behind JAX's own special functions."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.scipy import special
from numpy.testing import assert_allclose

import plica
import plica.jax
from arrays import assert_same_bits
from processes import python

pytestmark = pytest.mark.usefixtures("jax_in_float64")

PAIRS = {
    "lgamma": (special.gammaln, plica.lgamma),
    "digamma": (special.digamma, plica.digamma),
    "polygamma": (lambda x: special.polygamma(3, x), lambda x: plica.polygamma(3, x)),
    "igamma": (lambda x: special.gammainc(x, 2.0), lambda x: plica.gammainc(x, 2.0)),
    "igammac": (lambda x: special.gammaincc(x[:1], x), lambda x: plica.gammaincc(x[:1], x)),
    "betainc": (lambda x: special.betainc(2.0, 3.0, x / 4), lambda x: plica.betainc(2, 3, x / 4)),
}


def calls_plica(function, x):
    return "plica_v1" in jax.jit(function).lower(x).compile().as_text()


def large(device):
    return np.random.default_rng(0).uniform(
        0.5, 3, (2**12 if device.platform == "gpu" else 16, 256)
    )


@pytest.mark.parametrize("name", PAIRS)
def test_values_are_ours_and_derivatives_still_work(jax_device, name):
    (theirs, ours), x = PAIRS[name], large(jax_device)
    jitted, slope = jax.jit(theirs), jax.grad(lambda x: theirs(x).sum())
    before, right_slope = jitted(x), slope(x)
    with plica.jax.enabled():
        assert calls_plica(theirs, x)
        assert_same_bits(jitted(x), np.asarray(ours(jnp.asarray(x))))
        assert_allclose(slope(x), right_slope, rtol=1e-9, atol=1e-12)
    assert not calls_plica(theirs, x)
    assert_same_bits(jitted(x), np.asarray(before))


def test_what_is_not_worth_a_call_or_not_ours_stays_with_jax(jax_device):
    x = large(jax_device)
    orders = np.arange(256) % 3, 12
    right = [special.polygamma(n, x) for n in orders]
    with plica.jax.enabled():
        assert not calls_plica(special.gammaln, x[0, :8])
        for n, expected in zip(orders, right, strict=True):
            assert_allclose(special.polygamma(n, x), expected, rtol=1e-13)


def test_blocks_nest():
    with plica.jax.enabled():
        with plica.jax.enabled():
            plica.jax.enable()
        assert plica.jax.is_enabled()
    assert not plica.jax.is_enabled()


def test_a_private_table_that_has_gone_leaves_jax_as_it_was(monkeypatch):
    with monkeypatch.context() as patch:
        patch.delattr("jax._src.interpreters.mlir._platform_specific_lowerings")
        with pytest.raises(
            ImportError, match=r"_platform_specific_lowerings, which jax \d.* lacks"
        ):
            plica.jax.enable()
    assert not plica.jax.is_enabled()
    assert not calls_plica(lambda x: special.gammainc(x, x), np.ones(3))


def test_run_turns_it_on_when_the_script_imports_jax(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import sys; assert 'jax' not in sys.modules\n"
        "import jax; text = jax.jit(jax.lax.igamma).lower(1.0, 2.0).as_text()\n"
        "print('plica' in text, 'torch' in sys.modules)"
    )
    done = python("-m", "plica", "run", str(script))
    assert done.stdout == "True False\n", done.stderr
