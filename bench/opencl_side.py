"""Prints, as JSON, PoCL's median time for each everyday kernel that is named. PoCL reads its settings only
once, so each of its modes needs a process of its own."""

import ctypes
import json
import statistics
import sys
import time
from ctypes import byref, c_char_p, c_float, c_int, c_size_t, c_uint64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np
from everyday_kernels import EVERYDAY
from race_kernels import Race

SOURCE = Path(__file__).parent / "everyday" / "kernels.cl"
OPENCL = ctypes.CDLL("libOpenCL.so.1")
CPU_DEVICE = c_uint64(2)
READ_WRITE = c_uint64(1)


def call(name: str, *arguments: Any) -> None:
    if status := getattr(OPENCL, name)(*arguments):
        sys.exit(f"{name} gave {status}")


def create(name: str, *arguments: Any) -> c_void_p:
    function = getattr(OPENCL, name)
    function.restype = c_void_p
    return c_void_p(function(*arguments, None) or sys.exit(f"{name} failed"))


def as_scalar(number: Any) -> c_int | c_float:
    return c_float(number) if isinstance(number, float) else c_int(int(number))


class OpenCl:
    def __init__(self, source: Path) -> None:
        platform, device = c_void_p(), c_void_p()
        call("clGetPlatformIDs", 1, byref(platform), None)
        call("clGetDeviceIDs", platform, CPU_DEVICE, 1, byref(device), None)
        self.context = create("clCreateContext", None, 1, byref(device), None, None)
        self.queue = create("clCreateCommandQueue", self.context, device, c_uint64(0))
        text = c_char_p(source.read_bytes())
        self.program = create("clCreateProgramWithSource", self.context, 1, byref(text), None)
        call("clBuildProgram", self.program, 0, None, None, None, None)

    def copy(self, function: str, buffer: c_void_p, array: Any) -> None:
        size, data = c_size_t(array.nbytes), c_void_p(array.ctypes.data)
        call(function, self.queue, buffer, 1, c_size_t(0), size, data, 0, None, None)

    def time(self, name: str, race: Race, repeat: int) -> float:
        kernel = create("clCreateKernel", self.program, name.encode())
        buffers: dict[int, c_void_p] = {}
        for index, argument in enumerate(race.arguments):
            if isinstance(argument, np.ndarray):
                buffers[index] = create(
                    "clCreateBuffer", self.context, READ_WRITE, c_size_t(argument.nbytes), None
                )
            value = buffers[index] if index in buffers else as_scalar(argument)
            call("clSetKernelArg", kernel, index, c_size_t(ctypes.sizeof(value)), byref(value))
        block = [int(axis) for axis in race.block.split(",")]
        threads = [int(axis) * size for axis, size in zip(race.grid.split(","), block, strict=True)]
        sizes = [(c_size_t * len(block))(*axes) for axes in (threads, block)]
        times = []
        for _ in range(1 + repeat):
            for index, buffer in buffers.items():
                self.copy("clEnqueueWriteBuffer", buffer, race.arguments[index])
            start = time.perf_counter()
            call("clEnqueueNDRangeKernel", self.queue, kernel, len(block), None, *sizes, 0, None, None)
            call("clFinish", self.queue)
            times.append(1000 * (time.perf_counter() - start))
        results = [np.array(argument) for argument in race.arguments]
        for index, buffer in buffers.items():
            self.copy("clEnqueueReadBuffer", buffer, results[index])
        if not race.is_right(results):
            sys.exit(f"OpenCL gave wrong results for {name}")
        return statistics.median(times[1:])


if __name__ == "__main__":
    pocl = OpenCl(SOURCE)
    print(json.dumps({name: pocl.time(name, EVERYDAY[name](), int(sys.argv[1])) for name in sys.argv[2:]}))
