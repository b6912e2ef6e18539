"""The kernels of the folder `everyday`: their launches, and references that NumPy computes."""

from collections.abc import Callable

import numpy as np
from race_kernels import Array, Race, blocks, uniform


def whole_numbers(seed: int, count: int, end: int, dtype: str = "i4") -> Array:
    return np.random.default_rng(seed).integers(0, end, count).astype(dtype)


def sparse_rows(rows: int) -> tuple[Array, Array]:
    """Where each row starts, and the columns. A row has from 1 to 24, near the diagonal."""
    lengths = 1 + whole_numbers(1, rows, 24)
    starts = np.concatenate([[0], np.cumsum(lengths)]).astype("i4")
    columns = (np.repeat(np.arange(rows), lengths) + whole_numbers(2, starts[-1], 4096)) % rows
    return starts, columns.astype("i4")


def scan(n: int = 1 << 22) -> Race:
    values = whole_numbers(1, n, 100)
    sums = values.reshape(-1, 256).cumsum(axis=1).ravel()
    return Race(f"{n // 256}", "256", [values, np.zeros_like(values)], lambda: {1: sums})


def row_norm(rows: int = 16384, columns: int = 256) -> Race:
    values = uniform(1, (rows, columns), -1)
    scaled = values / np.sqrt((values.astype("f8") ** 2).mean(axis=1, keepdims=True))
    return Race(f"{rows // 8}", "256", [columns, values, np.zeros_like(values)], lambda: {2: scaled}, 1e-5)


def spmv(rows: int = 1 << 18) -> Race:
    starts, columns = sparse_rows(rows)
    values, x = uniform(3, len(columns)), uniform(4, rows)
    y = np.add.reduceat(values.astype("f8") * x[columns], starts[:-1])
    arguments: list[int | float | Array] = [rows, starts, columns, values, x, np.zeros_like(x)]
    return Race(f"{blocks(rows, 256)}", "256", arguments, lambda: {5: y}, 1e-5)


def transpose(n: int = 2048) -> Race:
    matrix = uniform(1, (n, n))
    return Race(f"{n // 32},{n // 32}", "32,8", [n, matrix, np.zeros_like(matrix)], lambda: {2: matrix.T})


def nbody(n: int = 2048) -> Race:
    bodies = uniform(1, (n, 4))

    def expected() -> dict[int, Array]:
        apart = bodies[None, :, :3].astype("f8") - bodies[:, None, :3]
        strength = bodies[None, :, 3] * ((apart**2).sum(axis=2) + 0.01) ** -1.5
        return {2: np.pad((apart * strength[:, :, None]).sum(axis=1), ((0, 0), (0, 1)))}

    return Race(f"{n // 256}", "256", [n, bodies, np.zeros_like(bodies)], expected, 5e-3)


def search(n: int = 1 << 19) -> Race:
    starts, neighbours = sparse_rows(n)
    depths = np.where(whole_numbers(3, n, 4) == 0, 0, -1).astype("i4")
    after = depths.copy()
    reached = neighbours[np.repeat(depths == 0, np.diff(starts))]
    after[reached[depths[reached] < 0]] = 1
    arguments: list[int | float | Array] = [n, starts, neighbours, depths, np.zeros(1, "i4")]
    return Race(f"{blocks(n, 256)}", "256", arguments, lambda: {3: after, 4: np.array([(after == 1).sum()])})


def radix_sort(n: int = 1 << 18) -> Race:
    keys = whole_numbers(1, n, 1 << 32, "u4")
    ordered = np.sort(keys.reshape(-1, 1024)).ravel().astype("i8")
    return Race(f"{n // 1024}", "128", [keys, np.zeros_like(keys)], lambda: {1: ordered})


def convolution(n: int = 1024, side: int = 5) -> Race:
    image, weights = uniform(1, (n, n)), uniform(2, (side, side))
    windows = np.lib.stride_tricks.sliding_window_view(image.astype("f8"), (side, side))
    out = np.pad(np.einsum("yxij,ij->yx", windows, weights), (0, side - 1))
    arguments: list[int | float | Array] = [n, side, image, weights, np.zeros_like(image)]
    return Race(f"{n // 32},{n // 8}", "32,8", arguments, lambda: {4: out}, 1e-5)


EVERYDAY: dict[str, Callable[[], Race]] = {
    make.__name__: make for make in (scan, row_norm, spmv, transpose, nbody, search, radix_sort)
}
