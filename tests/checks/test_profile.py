"""The counts of `--profile` equal those that follow from sectors of 32 bytes and from 32 banks of 4 bytes."""

import pytest
from support import kernspect, nvcc, report, write_ptx

SOURCE = """
extern "C" __global__ void strided(const float* in, float* out, int stride, int offset) {
  float value = in[threadIdx.x * stride + offset];
  out[threadIdx.x] = value;
}
extern "C" __global__ void transposed(const float* in, float* out, int pitch) {
  __shared__ float tile[32 * 33];
  const int x = threadIdx.x, y = threadIdx.y;
  tile[y * pitch + x] = in[y * 32 + x];
  __syncthreads();
  out[y * 32 + x] = tile[x * pitch + y];
  out[1024 + x * 32 + y] = 1;
}
extern "C" __global__ void wide(float4* out, int stride) {
  __shared__ float4 cells[256];
  cells[threadIdx.x * stride] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = cells[0];
}
"""


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    return nvcc(tmp_path_factory.mktemp("profile"), SOURCE, "-ptx", "-lineinfo", "-arch=sm_80")


def counts(rows, text, *keys):
    (line,) = [number for number, each in enumerate(SOURCE.splitlines(), 1) if text in each]
    (row,) = [row for row in rows if row["line"] == line]
    return tuple(row[key] for key in keys)


@pytest.mark.parametrize(
    ("stride", "offset", "sectors"),
    [(0, 0, 1), (1, 0, 4), (1, 1, 5), (2, 0, 8), (3, 0, 12), (8, 0, 32), (20, 0, 32)],
)
def test_a_stride_costs_sectors(ptx, stride, offset, sectors):
    words = ["--grid", 3, "--block", 64, "f32[2000]", "f32[64]", stride, offset, "--profile"]
    rows = report("run", ptx, "strided", *words)["profile"]
    warps = 6
    keys = ["global_requests", "global_sectors", "global_bytes"]
    assert counts(rows, "float value =", *keys) == (warps, warps * sectors, warps * 128)
    assert counts(rows, "= value", *keys) == (warps, warps * 4, warps * 128)


@pytest.mark.parametrize(("pitch", "extra_passes"), [(32, 31), (33, 0)])
def test_padding_ends_the_conflicts_of_a_transpose(ptx, pitch, extra_passes):
    words = ["--grid", 1, "--block", "32,32", "f32[1024]", "f32[2048]", pitch, "--profile"]
    rows = report("run", ptx, "transposed", *words)["profile"]
    keys = ["shared_requests", "bank_conflicts", "global_sectors"]
    assert counts(rows, "tile[y * pitch", *keys) == (32, 0, 32 * 4)
    assert counts(rows, "tile[x * pitch", *keys) == (32, 32 * extra_passes, 32 * 4)
    assert counts(rows, "out[1024", *keys) == (0, 0, 32 * 32)


@pytest.mark.parametrize(("stride", "conflicts"), [(1, 0), (2, 4), (8, 28)])
def test_vectors_go_a_quarter_of_a_warp_at_a_time(ptx, stride, conflicts):
    rows = report("run", ptx, "wide", "--grid", 1, "--block", 32, "f32[128]", stride, "--profile")["profile"]
    assert counts(rows, "cells[threadIdx.x * stride]", "bank_conflicts", "global_sectors") == (conflicts, 16)
    assert counts(rows, "= cells[0]", "bank_conflicts") == (0,)


def test_instructions_and_branches_are_counted_by_warp(tmp_path):
    path = write_ptx(
        tmp_path,
        """.visible .entry k() { .reg .b32 %t; .reg .pred %p;
        mov.u32 %t, %tid.x;
        setp.ge.u32 %p, %t, 40;
        @%p bra END;
        add.u32 %t, %t, 1;
        END: ret; }""",
    )
    words = ["run", path, "k", "--grid", 2, "--block", 96, "--profile"]
    keys = ["ptx_line", "instructions", "thread_instructions", "branches", "divergent_branches"]
    assert [[row[key] for key in keys] for row in report(*words)["profile"]] == [
        [5, 6, 192, 0, 0],
        [6, 6, 192, 0, 0],
        [7, 6, 192, 6, 2],
        [8, 4, 80, 0, 0],
        [9, 6, 192, 0, 0],
    ]
    assert "2/6" in kernspect(*words).stderr
