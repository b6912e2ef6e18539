"""Names the element types of NumPy and DLPack as the C API does."""

from typing import Any

import numpy as np

_SCALARS = "bool u8 u16 u32 u64 u128 s8 s16 s32 s64 s128 f16 bf16 f32 f64 e4m3 e5m2"

# The values of ks_type. Only UNTYPED fits every buffer, so it is never given to an array that states a type.
UNTYPED = 0
SCALAR_TYPES = {name: number for number, name in enumerate(_SCALARS.split(), 1)}
COMPLEX_F32, COMPLEX_F64, RECORD, OTHER_NUMBER, UNNAMED_FLOAT8 = range(100, 105)

_BY_NAME = {**SCALAR_TYPES, "b8": SCALAR_TYPES["bool"], "c64": COMPLEX_F32, "c128": COMPLEX_F64}
_ML_DTYPES = {"bfloat16": "bf16", "float8_e4m3fn": "e4m3", "float8_e5m2": "e5m2"}
_DLPACK_KINDS = {0: "s", 1: "u", 2: "f", 4: "bf", 5: "c", 6: "b"}
_DLPACK_FLOAT8 = {10: "e4m3", 12: "e5m2"}


def type_of_numpy(dtype: np.dtype[Any]) -> int:
    if dtype.type is np.void:
        # A type string shows bfloat16 as V2, and an 8-bit float as V1.
        unnamed = {1: UNNAMED_FLOAT8, 2: SCALAR_TYPES["bf16"]}
        return RECORD if dtype.names else unnamed.get(dtype.itemsize, RECORD)
    if dtype.type.__module__ != "numpy":
        return _BY_NAME.get(_ML_DTYPES.get(dtype.name, ""), OTHER_NUMBER)
    return _BY_NAME.get(f"{dtype.kind.replace('i', 's')}{8 * dtype.itemsize}", OTHER_NUMBER)


def type_of_dlpack(code: int, bits: int) -> int:
    name = _DLPACK_FLOAT8.get(code) or f"{_DLPACK_KINDS.get(code)}{bits}"
    return _BY_NAME.get(name, OTHER_NUMBER)


def numpy_type(name: str) -> np.dtype[Any]:
    """Returns NumPy's type for one of ours. It lacks bf16 and 8-bit floats, so those are their bits."""
    special = {"bool": "?", "bf16": "u2", "e4m3": "u1", "e5m2": "u1"}
    return np.dtype(special.get(name) or f"{name[0].replace('s', 'i')}{int(name[1:]) // 8}")
