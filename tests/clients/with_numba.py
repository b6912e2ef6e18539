"""Numba under the plug-in. The first test's fault would end all later work on a GPU."""

import numpy as np
from numba import cuda


@cuda.jit(lineinfo=True)
def reverse(cells, is_careful):
    tile = cuda.shared.array(64, np.int32)
    tile[cuda.threadIdx.x] = cells[cuda.threadIdx.x]
    if is_careful:
        cuda.syncthreads()
    cells[cuda.threadIdx.x] = tile[63 - cuda.threadIdx.x]


def test_overrun_that_nobody_waits_for():
    reverse[1, 64](cuda.device_array(32, np.int32), True)


def test_clean():
    cells = cuda.to_device(np.arange(64, dtype=np.int32))
    reverse[1, 64](cells, True)
    assert cells.copy_to_host().tolist() == list(range(63, -1, -1))


def test_race():
    reverse[1, 64](cuda.to_device(np.arange(64, dtype=np.int32)), False)


def test_the_whole_grid_meets():
    @cuda.jit
    def rotate(cells):
        own = cuda.grid(1)
        for _ in range(3):
            value = cells[(own + 40) % cells.size]
            cuda.cg.this_grid().sync()
            cells[own] = value
            cuda.cg.this_grid().sync()

    cells = cuda.to_device(np.arange(96))
    rotate[3, 32](cells)
    assert cells.copy_to_host().tolist() == np.roll(np.arange(96), -120).tolist()


def test_ptx_is_linked_to_a_kernel():
    ptx = b""".version 8.0
.target sm_80
.address_size 64
.visible .func (.param .b32 status) twice(.param .b64 result, .param .b32 x) {
  .reg .b32 %x; .reg .b64 %p;
  ld.param.b64 %p, [result]; ld.param.b32 %x, [x];
  add.s32 %x, %x, %x; st.u32 [%p], %x; st.param.b32 [status], 0; ret; }"""
    twice = cuda.declare_device("twice", "int32(int32)", link=[cuda.PTXSource(ptx)])

    @cuda.jit
    def double(cells):
        cells[0] = twice(cells[0])

    cells = cuda.to_device(np.array([21], np.int32))
    double[1, 1](cells)
    assert cells.copy_to_host().tolist() == [42]
