"""What the operators should give, from mpmath and plain loops."""

import functools
import math

import ml_dtypes
import mpmath as mp
import numpy as np

import plica

LGAMMA = -1


def gamma_function(order):
    named = {LGAMMA: plica.lgamma, 0: plica.digamma, 1: plica.trigamma}
    return named.get(order, functools.partial(plica.polygamma, order))


def _zeta(s, x):
    """The Hurwitz zeta function at x > 0. mpmath's own is accurate only in absolute terms."""
    shifts = max(0, math.ceil(s + 60 - x))
    total = mp.mpf(0)
    for k in range(shifts):
        term = (x + k) ** -s
        total += term
        if term * (x + k) < total * mp.eps:
            return total
    z = x + shifts
    series, factor = z / (s - 1) + 0.5, s / (2 * z)
    for j in range(1, 200):
        term = mp.bernoulli(2 * j) * factor
        series += term
        if abs(term) < series * mp.eps:
            break
        factor *= (s + 2 * j - 1) * (s + 2 * j) / ((2 * j + 1) * (2 * j + 2) * z * z)
    return total + series * z**-s


def exact_gamma(order, x, bits=160):
    """The true value at a finite x that is no pole."""
    with mp.workprec(bits):
        x = mp.mpf(float(x))
        if order == LGAMMA:
            return mp.loggamma(x).real
        if order == 0:
            return mp.digamma(x) if x > 0 else mp.digamma(1 - x) - mp.pi * mp.cospi(x) / mp.sinpi(x)
        s = order + 1
        if x > 0:
            return (-1) ** s * mp.factorial(order) * _zeta(s, x)
        # The terms from x up to zero are those from -x down, which is a difference of two series.
        negative_terms = _zeta(s, mp.ceil(x) - x) - _zeta(s, 1 - x)
        if s % 2 and x - mp.floor(x) == 0.5:
            return -mp.factorial(order) * _zeta(s, 1 - x)
        return mp.factorial(order) * ((-1) ** s * _zeta(s, x - mp.floor(x)) + negative_terms)


def bound(order, dtype, x, has_float64=True):
    """In ULP: at x < 0, unless a float32 is worked in float64, those of max(|f(x)|, |f(1 - x)|)."""
    if dtype == np.float32:
        if x < 0 and not has_float64:
            return 4 if order < 2 else 8
        return 1 if order < 2 else 2 if order <= 8 else 4
    if x > 0:
        return 2 if order < 2 else 8
    return 8 if order < 2 else max(16, 4 * order)


def ulp(value, dtype):
    info = ml_dtypes.finfo(dtype)
    exponent = max(mp.frexp(value)[1] - 1, info.minexp) if value else info.minexp
    return mp.ldexp(1, int(min(exponent, info.maxexp - 1) - info.nmant))


def ulp_error(got, exact, dtype, scale=None):
    """An infinity stands for the first power of two past the largest number, or anything beyond."""
    if math.isnan(got):
        return math.inf
    limit = mp.ldexp(1, int(ml_dtypes.finfo(dtype).maxexp))
    with mp.workprec(200):
        got, exact = (max(-limit, min(limit, mp.mpf(each))) for each in (float(got), exact))
        return float(abs(got - exact) / ulp(exact if scale is None else scale, dtype))


def band(x, keep):
    """`x` where keep(col - row), else all zero bits."""
    result = np.zeros(x.shape, x.dtype)
    for row in range(x.shape[-2]):
        cols = [col for col in range(x.shape[-1]) if keep(col - row)]
        result[..., row, cols] = x[..., row, cols]
    return result


def _taps(size, kernel, dilation, padding, stride):
    """For each tap: the windows in which it lies inside the image, and its positions there."""
    windows = (size + 2 * padding - dilation * (kernel - 1) - 1) // stride + 1
    taps = []
    for tap in range(kernel):
        inside = [w for w in range(windows) if 0 <= w * stride + tap * dilation - padding < size]
        positions = [w * stride + tap * dilation - padding for w in inside]
        taps.append((np.array(inside, int), np.array(positions, int)))
    return windows, taps


def unfold(x, *window):
    (down, rows), (across, cols) = (
        _taps(*axis) for axis in zip(x.shape[-2:], *window, strict=True)
    )
    result = np.zeros((*x.shape[:-2], len(rows), len(cols), down, across), x.dtype)
    for i, (row_windows, ys) in enumerate(rows):
        for j, (col_windows, xs) in enumerate(cols):
            result[..., i, j, row_windows[:, None], col_windows] = x[..., ys[:, None], xs]
    return result.reshape(*x.shape[:-3], x.shape[-3] * len(rows) * len(cols), down * across)


def _total_dtype(dtype):
    return np.float32 if dtype.itemsize == 2 and dtype.kind not in "iu" else dtype


def fold(columns, size, *window):
    """Adds in the order of rising windows, which is that of falling taps."""
    (down, rows), (across, cols) = (_taps(*axis) for axis in zip(size, *window, strict=True))
    planes = (*columns.shape[:-2], columns.shape[-2] // (len(rows) * len(cols)))
    terms = columns.reshape(*planes, len(rows), len(cols), down, across)
    totals = np.zeros((*planes, *size), _total_dtype(columns.dtype))
    for i, (row_windows, ys) in reversed(list(enumerate(rows))):
        for j, (col_windows, xs) in reversed(list(enumerate(cols))):
            totals[..., ys[:, None], xs] += terms[..., i, j, row_windows[:, None], col_windows]
    return totals.astype(columns.dtype)


def unfold_backward(grad, sizes, dim, size, step):
    dim %= len(sizes)
    totals = np.zeros(sizes, _total_dtype(grad.dtype))
    for window, terms in enumerate(np.moveaxis(grad, dim, 0)):
        np.moveaxis(totals, dim, -1)[..., window * step : window * step + size] += terms
    return totals.astype(grad.dtype)
