"""A Poisson log-likelihood over more counts than the workers' memory holds, on dask.distributed."""

import argparse

import dask.array as da
import numpy as np
from dask.distributed import Client, LocalCluster
from scipy import stats

import plica

RATE, WORKERS, WORKER_MB = 3.0, 2, 400


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=150 * 10**6)
    count = parser.parse_args().count

    cluster = LocalCluster(
        n_workers=WORKERS,
        threads_per_worker=1,
        memory_limit=f"{WORKER_MB}MB",
        host="127.0.0.1",
        dashboard_address=None,
    )
    with cluster, Client(cluster):
        counts = da.random.default_rng(0).poisson(RATE, count, chunks=10**6)
        log_probs = counts * np.log(RATE) - RATE - plica.lgamma(counts + 1)  # still lazy
        entropy = -log_probs.mean().compute()

    print(f"{counts.nbytes // 10**6} MB of counts, on workers with {WORKERS * WORKER_MB} MB")
    exact = stats.poisson.entropy(RATE)
    print(f"  their mean surprise is {entropy:.5f}, and the distribution's entropy {exact:.5f}")
    np.testing.assert_allclose(entropy, exact, atol=5 / count**0.5)


if __name__ == "__main__":
    main()
