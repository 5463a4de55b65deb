"""Every float32 and every 16-bit float through the gamma functions, against sweep_reference.cpp."""

import argparse
import ctypes
import functools
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import ml_dtypes
import numpy as np

from arrays import BFLOAT16
from devices import DEVICES
from reference import LGAMMA, bound, gamma_function

CHUNK = 2**18
ORDERS = [LGAMMA, 0, 1, 2, 3]


@functools.cache
def reference():
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("sweep_reference.cpp")
        flags = ["-std=c++20", "-O3", "-march=native", "-fno-trapping-math", "-shared", "-fPIC"]
        subprocess.run(["c++", *flags, source, "-o", f"{folder}/reference.so"], check=True)
        library = ctypes.CDLL(f"{folder}/reference.so")
    array, whole, real = np.ctypeslib.ndpointer(), ctypes.c_int, ctypes.c_double
    library.true_values.argtypes = [whole, ctypes.c_int64, whole, array]
    library.errors_of.argtypes = [array, array, real, whole, array]
    library.true_value.argtypes = [whole, real]
    library.true_value.restype = real
    return library


def at_poles(order, x):
    if order == 0:
        return np.where(x == 0, np.copysign(np.inf, -x), np.nan)
    return np.inf if order % 2 else -np.inf


def worst_in_run(device, order, first, count=CHUNK):
    """(error, x) over consecutive floats of one binade, given the bits of the first."""
    x = np.arange(first, first + count, dtype=np.uint32).view(np.float32)
    got = device.gamma(order, x)
    if not np.isfinite(x[0]):  # test_gamma_arrays.py has the infinities
        return (0.0 if np.isnan(got[np.isnan(x)]).all() else np.inf), float(x[-1])
    truths, errors = np.empty(count), np.empty(count)
    reference().true_values(order, first, count, truths)
    floor = 0
    if x[0] < 0 and not device.has_float64:
        ends = [reference().true_value(order, 1 - float(each)) for each in (x[0], x[-1])]
        floor = min(map(abs, ends)) if ends[0] * ends[1] > 0 else 0
    reference().errors_of(got, truths, floor, count, errors)
    if errors.min() < 0:
        right = at_poles(order, x)
        errors[(errors < 0) & (got != right) & ~(np.isnan(got) & np.isnan(right))] = np.inf
    worst = errors.argmax()
    return max(float(errors[worst]), 0.0), float(x[worst])


def worst_of_float32(device, order, sign, every=1):
    firsts = range(2**31 * (sign < 0), 2**31 * (1 + (sign < 0)), CHUNK * every)
    reference()
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return max(pool.map(functools.partial(worst_in_run, device, order), firsts))


def worst_of_16_bits(device, order, dtype):
    x = np.arange(2**16, dtype=np.uint16).view(dtype)
    with np.errstate(invalid="ignore"):
        wide, got = x.astype(float), device.call(gamma_function(order), x).astype(float)
        regular = np.isfinite(wide) & ((wide > 0) | (wide != np.floor(wide)))
    wide, got = wide[regular], got[regular]
    info = ml_dtypes.finfo(dtype)
    limit = 2.0**info.maxexp
    truths = np.clip([reference().true_value(order, each) for each in wide], -limit, limit)
    binades = np.frexp(np.clip(abs(truths), float(info.tiny), limit / 2))[1] - 1
    errors = abs(np.clip(got, -limit, limit) - truths) / np.ldexp(1.0, binades - info.nmant)
    return float(errors.max()), float(wide[errors.argmax()])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("device", choices=DEVICES)
    parser.add_argument("--orders", type=int, nargs="+", default=ORDERS, help="-1 is lgamma")
    parser.add_argument("--every", type=int, default=1, help="take one run of floats in this many")
    options = parser.parse_args()
    device = DEVICES[options.device]()
    passed = []

    def report(label, worst, allowed):
        passed.append(worst[0] <= allowed)
        verdict = "within" if passed[-1] else "OVER"
        print(f"{label}: {worst[0]:.3f} ULP at {worst[1]!r}, {verdict} {allowed}", flush=True)

    for dtype in (np.dtype(np.float16), BFLOAT16):
        worst = max(worst_of_16_bits(device, order, dtype) for order in range(LGAMMA, 9))
        report(f"{dtype}, orders up to 8", worst, 0.5)
    for order in options.orders:
        for sign in (1, -1):
            worst = worst_of_float32(device, order, sign, options.every)
            label = f"float32, order {order}, x {'>' if sign > 0 else '<'} 0"
            report(label, worst, bound(order, np.float32, sign, device.has_float64))
    return not all(passed)


if __name__ == "__main__":
    sys.exit(main())
