"""Takes 1e9 draws of each distribution, and tests their bins, far tails and neighbours.

python tests/python/sweeps/long_draws.py [cpu | cuda] [count]
"""

import sys

import numpy as np

import draws
from devices import DEVICES

BLOCK = 2**22
CHOSEN = ("gamma-0.125", "gamma-30", "poisson-9.875", "poisson-100", "binomial-20-0.5", "nb-40-3")


def tally_of(case, device, count):
    tally = draws.Tally(count)
    for seed in range(-(-count // BLOCK)):
        tally.add(draws.uniforms_of(case, case.draw(device, BLOCK, np.float32, seed), seed))
    return tally


def main(device="cpu", count="1e9"):
    passed = True
    for case in (each for each in draws.CASES if str(each) in CHOSEN):
        tally = tally_of(case, DEVICES[device](), int(float(count)))
        bins, neighbours = tally.p_values()
        expected = tally.edges[1] * tally.found.sum()
        print(
            f"{case!s:18} bins p = {bins:.3f}, neighbours p = {min(neighbours, 1):.3f}, beyond "
            f"{tally.edges[1]:.0e}: {tally.found[0]} and {tally.found[-1]} of {expected:.0f}",
            flush=True,
        )
        passed &= min(bins, neighbours) > draws.LEAST_P
    return int(not passed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
