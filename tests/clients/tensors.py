"""Tensors for Triton: PyTorch's where it is installed, and otherwise NumPy's arrays with the same methods."""

import numpy as np

try:
    import torch
except ImportError:
    torch = None


class ArrayTensor:
    def __init__(self, array, dtype):
        self.array, self.dtype, self.shape = array, dtype, array.shape

    def data_ptr(self):
        return self.array.ctypes.data

    def element_size(self):
        return self.array.itemsize

    def stride(self):
        return tuple(stride // self.array.itemsize for stride in self.array.strides)


def tensor(array, dtype=None):
    """Shares the array's memory. `dtype` names a type that NumPy lacks, whose bits the array holds."""
    if torch is None:
        return ArrayTensor(array, dtype or array.dtype)
    return torch.from_numpy(array).view(getattr(torch, dtype)) if dtype else torch.from_numpy(array)


def aligned(values):
    """A copy that starts where a GPU's allocation could."""
    memory = np.empty(values.nbytes + 256, "u1")
    copy = memory[-memory.ctypes.data % 256 :][: values.nbytes].view(values.dtype).reshape(values.shape)
    copy[...] = values
    return copy
