"""`JOB COUNT` launches a kernel so many times, checks its result, and prints the times for clients.py."""

import json
import sys
import timeit

import numpy as np
from numba import cuda, float32

BLOCKS, THREADS = 64, 128


@cuda.jit
def saxpy(x, out):  # type: ignore[no-untyped-def]
    index = cuda.grid(1)
    if index < x.size:
        out[index] = float32(2) * x[index] + float32(1)


@cuda.jit
def reduce(x, out):  # type: ignore[no-untyped-def]
    sums = cuda.shared.array(THREADS, float32)
    own = cuda.threadIdx.x
    sums[own] = x[cuda.grid(1)]
    half = THREADS // 2
    while half > 0:
        cuda.syncthreads()
        if own < half:
            sums[own] += sums[own + half]
        half //= 2
    if own == 0:
        out[cuda.blockIdx.x] = sums[0]


def main(job: str, count: int) -> None:
    values = np.random.default_rng(0).integers(0, 9, BLOCKS * THREADS).astype("f4")
    kernel, expected = {
        "saxpy": (saxpy, 2 * values + 1),
        "reduce": (reduce, values.reshape(BLOCKS, -1).sum(1)),
    }[job]
    x, out = cuda.to_device(values), cuda.to_device(np.zeros_like(expected))

    def launch_and_wait() -> None:
        kernel[BLOCKS, THREADS](x, out)
        cuda.synchronize()

    seconds = timeit.repeat(launch_and_wait, number=1, repeat=count)
    np.testing.assert_array_equal(out.copy_to_host(), expected)
    print(json.dumps([1000 * each for each in seconds]))


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]))
