"""The seven kernels of tests/fixtures/source/race.cu: their launches, and float64 references."""

import json
import subprocess
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
PTX = Path(__file__).resolve().parents[1] / "tests" / "fixtures" / "race.ptx"


@dataclass
class Race:
    grid: str
    block: str
    arguments: list[int | float | Array]
    expected: Callable[[], dict[int, Array]]  # by argument
    tolerance: float = 0
    wrong_share: float = 0  # of the elements, that may differ

    def is_right(self, results: list[Any]) -> bool:
        for index, wanted in self.expected().items():
            is_close = np.abs(results[index] - wanted) <= self.tolerance * (1 + np.abs(wanted))
            if 1 - is_close.mean() > self.wrong_share:
                return False
        return True

    def run(self, program: Path, name: str, *flags: str, path: Path = PTX) -> tuple[Any, list[Any]]:
        """Returns the report, and the arguments as they are afterwards."""
        with tempfile.TemporaryDirectory() as folder:
            paths = [Path(folder, f"{index}.npy") for index in range(len(self.arguments))]
            words = ["--json", "--grid", self.grid, "--block", self.block, *flags]
            for index, argument in enumerate(self.arguments):
                if isinstance(argument, np.ndarray):
                    np.save(paths[index], argument)
                    words += [str(paths[index]), "--save", f"{index}={paths[index]}"]
                else:
                    words.append(str(argument))
            done = subprocess.run([program, "run", path, name, *words], capture_output=True, check=False)
            if done.returncode != 0:
                raise RuntimeError(done.stderr.decode())
            report = json.loads(done.stdout)
            return report, [np.load(saved) if saved.exists() else None for saved in paths]


def uniform(seed: int, shape: int | tuple[int, int], low: float = 0, high: float = 1) -> Array:
    return np.random.default_rng(seed).uniform(low, high, shape).astype("f4")


def blocks(count: int, size: int) -> int:
    return (count + size - 1) // size


def saxpy(n: int) -> Race:
    x, y = uniform(1, n), uniform(2, n)
    return Race(f"{blocks(n, 256)}", "256", [n, 2.5, x, y], lambda: {3: 2.5 * x.astype("f8") + y}, 1e-6)


def sgemm(n: int) -> Race:
    a, b = uniform(1, (n, n), -1), uniform(2, (n, n), -1)
    return Race(
        f"{n // 16},{n // 16}", "16,16", [n, a, b, np.zeros_like(a)], lambda: {3: a.astype("f8") @ b}, 1e-4
    )


def reduce(n: int) -> Race:
    values, count = np.floor(uniform(1, n, 0, 16)), blocks(n, 256)
    sums = np.add.reduceat(values.astype("f8"), np.arange(0, n, 256))
    return Race(f"{count}", "256", [n, values, np.zeros(count, "f4")], lambda: {2: sums})


def stencil(n: int) -> Race:
    grid = uniform(1, (n, n))

    def expected() -> dict[int, Array]:
        out = np.zeros_like(grid)
        total = grid[1:-1, 1:-1] + grid[1:-1, :-2] + grid[1:-1, 2:] + grid[:-2, 1:-1] + grid[2:, 1:-1]
        out[1:-1, 1:-1] = np.float32(0.2) * total
        return {3: out}

    return Race(f"{blocks(n, 32)},{blocks(n, 8)}", "32,8", [n, n, grid, np.zeros_like(grid)], expected)


def normal_cdf(d: Array) -> Array:
    k = 1 / (1 + 0.2316419 * np.abs(d))
    series = np.polyval([1.330274429, -1.821255978, 1.781477937, -0.356563782, 0.31938153, 0], k)
    tail = 0.39894228 * np.exp(-0.5 * d * d) * series
    return np.where(d > 0, 1 - tail, tail)


def black_scholes(n: int) -> Race:
    rate, volatility = 0.02, 0.3
    spot, strike, years = uniform(1, n, 5, 30), uniform(2, n, 1, 100), uniform(3, n, 0.25, 10)

    def expected() -> dict[int, Array]:
        s, x, t = spot.astype("f8"), strike.astype("f8"), years.astype("f8")
        spread = volatility * np.sqrt(t)
        d1 = (np.log(s / x) + (rate + volatility**2 / 2) * t) / spread
        n1, n2, discounted = normal_cdf(d1), normal_cdf(d1 - spread), x * np.exp(-rate * t)
        return {6: s * n1 - discounted * n2, 7: discounted * (1 - n2) - s * (1 - n1)}

    outputs = [np.zeros(n, "f4"), np.zeros(n, "f4")]
    return Race(
        f"{blocks(n, 256)}", "256", [n, rate, volatility, spot, strike, years, *outputs], expected, 1e-4
    )


def mandelbrot(n: int) -> Race:
    def expected() -> dict[int, Array]:
        steps = 3 * np.arange(n) / n
        c = (steps - 2)[None, :] + 1j * (steps - 1.5)[:, None]
        z, counts = np.zeros_like(c), np.zeros((n, n))
        for _ in range(256):
            inside = np.abs(z) <= 2
            z = np.where(inside, z * z + c, z)
            counts += inside
        return {3: counts}

    return Race(
        f"{blocks(n, 32)},{blocks(n, 8)}", "32,8", [n, n, 256, np.zeros((n, n), "i4")], expected, 0, 0.005
    )


def histogram(n: int) -> Race:
    data = uniform(1, n, 0, 255.9).astype("u1")
    return Race("1024", "256", [n, data, np.zeros(256, "u4")], lambda: {2: np.bincount(data, minlength=256)})


# Each with the size that the benchmark uses, and a small one for the tests.
RACES: dict[str, tuple[Callable[[int], Race], int, int]] = {
    "saxpy": (saxpy, 2**24, 1000),
    "sgemm": (sgemm, 512, 48),
    "reduce": (reduce, 2**24, 5000),
    "stencil": (stencil, 4096, 100),
    "black_scholes": (black_scholes, 2**22, 3001),
    "mandelbrot": (mandelbrot, 1024, 100),
    "histogram": (histogram, 2**24, 300001),
}
