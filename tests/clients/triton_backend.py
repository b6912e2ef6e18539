"""Triton's kernels on the backend. test_triton.py runs this file with all checks."""

import inspect

import kernspect
import numpy as np
import pytest
import triton
import triton.language as tl
from tensors import aligned, tensor
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def copy(source, target, n, step, BLOCK: tl.constexpr, SLACK: tl.constexpr = 0):
    index = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    values = tl.load(source + index * step, mask=index < n + SLACK)
    tl.store(target + index, values, mask=index < n)


def line_of(kernel, text):
    lines, first = inspect.getsourcelines(kernel.fn)
    return first + next(number for number, line in enumerate(lines) if text in line)


def finding_of(launch):
    with pytest.raises(kernspect.Error) as raised:
        launch()
    (finding,) = raised.value.findings
    return finding


@pytest.mark.parametrize("view", [np.s_[:], np.s_[3:90], np.s_[1::3], np.s_[:0]], ids=str)
def test_a_view_is_read(view):
    source = np.arange(100, dtype="f4")[view]
    target = np.zeros(len(source), "f4")
    grid = (triton.cdiv(len(source), 32),)
    copy[grid](tensor(source), tensor(target), len(source), view.step or 1, BLOCK=32)
    assert target.tolist() == source.tolist()


def test_an_overrun_of_a_view_names_the_line_and_the_argument():
    whole, target = np.ones(100, "f4"), np.zeros(10, "f4")
    finding = finding_of(lambda: copy[(1,)](tensor(whole[5:15]), tensor(target), 10, 1, BLOCK=32, SLACK=1))
    assert finding["message"].startswith("read of 4 bytes at 40, past the end of `source` (40 bytes)")
    assert (finding["places"][0]["file"], finding["places"][0]["line"]) == (
        __file__,
        line_of(copy, "tl.load"),
    )


def test_a_stride_that_is_ignored_is_found():
    source, target = np.ones(20, "f4")[::2], np.zeros(10, "f4")
    finding = finding_of(lambda: copy[(1,)](tensor(source), tensor(target), 10, 1, BLOCK=32))
    assert "between the elements of `source`" in finding["message"]


def test_an_atomic_on_the_last_bf16_of_an_odd_tensor_is_no_finding():
    @triton.jit
    def bump(x):
        index = tl.arange(0, 4)
        tl.atomic_add(x + index, tl.full((4,), 1, tl.bfloat16), mask=index < 3)

    bits = np.zeros(4, "i2")
    bump[(2,)](tensor(bits[:3], "bfloat16"))
    assert bits.tolist() == [0x4000] * 3 + [0]


@triton.jit
def sum_groups(table, sums, COUNT: tl.constexpr):
    group = tl.load(table + tl.program_id(0)).to(tl.pointer_type(tl.float32))
    tl.store(sums + tl.program_id(0), tl.sum(tl.load(group + tl.arange(0, COUNT))))


def test_a_table_of_addresses_leads_to_tensors_that_are_checked_too():
    groups = [tensor(np.full(16, value, "f4")) for value in (1, 2, 3)]
    table, sums = tensor(np.array([each.data_ptr() for each in groups], "i8")), np.zeros(3, "f4")
    for _ in range(2):
        sum_groups[(3,)](table, tensor(sums), COUNT=16)
        assert sums.tolist() == [16, 32, 48]
    assert finding_of(lambda: sum_groups[(1,)](table, tensor(sums), COUNT=32))["kind"] == "out_of_bounds"


def test_an_integer_may_be_an_address():
    @triton.jit
    def poke(address: tl.int64):
        tl.store(address.to(tl.pointer_type(tl.int32)), 7)

    cell = np.zeros(1, "i4")
    held = tensor(cell)
    poke[(1,)](held.data_ptr())
    assert cell.tolist() == [7]


def test_a_race_between_programs_is_found():
    @triton.jit
    def count(total):
        tl.store(total, tl.load(total) + 1)

    with pytest.raises(kernspect.Error, match="nothing orders the programs of one launch") as raised:
        count[(2,)](tensor(np.zeros(1, "i4")))
    assert {each["kind"] for each in raised.value.findings} == {"race"}


@pytest.mark.parametrize("size", [1, 16, 64, 256])
def test_an_update_in_place_is_no_race_though_spare_threads_load_too(size):
    @triton.jit
    def bump(x, other, turns, SIZE: tl.constexpr):
        index = tl.arange(0, SIZE)
        for _ in range(turns):
            tl.store(x + index, tl.load(x + index) + 1)
        tl.store(other + tl.arange(0, 256), 1)

    x = np.zeros(size, "i4")
    bump[(1,)](tensor(x), tensor(np.zeros(256, "i4")), 3, SIZE=size)
    assert x.tolist() == [3] * size


@pytest.mark.parametrize("warps", [1, 4])
def test_reading_what_another_thread_has_stored_is_a_race(warps):
    @triton.jit
    def reverse(x, out):
        index = tl.arange(0, 128)
        tl.store(x + index, index)
        tl.store(out + index, tl.load(x + 127 - index))

    with pytest.raises(kernspect.Error, match="races with a write"):
        reverse[(1,)](*map(tensor, np.zeros((2, 128), "i4")), num_warps=warps)


def test_a_counter_that_all_warps_use_needs_a_barrier():
    @triton.jit
    def append(counter, out, WAITS: tl.constexpr):
        start = tl.load(counter)
        if WAITS:
            tl.debug_barrier()
        tl.store(counter, start + 128)
        tl.store(out + start + tl.arange(0, 128), 1)

    counter, out = tensor(np.zeros(1, "i4")), tensor(np.zeros(512, "i4"))
    append[(1,)](counter, out, WAITS=True)
    with pytest.raises(kernspect.Error, match=r"(?s)another warp of its block.*tl.debug_barrier"):
        append[(1,)](counter, out, WAITS=False)


def test_tuples_scalars_and_none_are_passed_as_triton_passes_them():
    @triton.jit
    def gather(out, pair, absent, flag, half: tl.float16, big):
        if absent is None:
            tl.store(out + 0, tl.load(pair[0]) * pair[1][0] + pair[1][1])
        tl.store(out + 1, flag.to(tl.float64))
        tl.store(out + 2, half.to(tl.float64))
        tl.store(out + 3, big.to(tl.float64))

    out = np.zeros(4)
    gather[(1,)](tensor(out), (tensor(np.array([3.0])), (-2.5, 1)), None, True, 0.1, -(2**40))
    assert out.tolist() == [-6.5, 1, float(np.float16(0.1)), -(2**40)]


def test_a_descriptor_and_a_dot():
    @triton.jit
    def square(tile, out):
        index = tl.arange(0, 16)
        tl.store(out + index[:, None] * 16 + index[None, :], tl.dot(tile.load([0, 0]), tile.load([0, 0])))

    x, out = (
        aligned(np.random.default_rng(0).integers(-9, 9, (16, 16)).astype("f2")),
        np.zeros((16, 16), "f4"),
    )
    compiled = square[(1,)](TensorDescriptor.from_tensor(tensor(x), [16, 16]), tensor(out))
    assert out.tolist() == (x.astype("f8") @ x.astype("f8")).tolist()
    assert "mma.sync" in compiled.asm["ptx"]
    assert 0 < compiled.n_regs <= 255


def test_the_autotuner_checks_every_configuration_and_keeps_none_on_disk(tmp_path, monkeypatch):
    def tuned(*slacks):
        configs = [triton.Config({"BLOCK": 32, "SLACK": slack}) for slack in slacks]
        return triton.autotune(configs, key=["n"], cache_results=True)(triton.jit(copy.fn))

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    source, target = tensor(np.ones(8, "f4")), tensor(np.zeros(8, "f4"))
    kernel = tuned(-1, 0)
    kernel[(1,)](source, target, 8, 1)
    assert kernel.best_config.kwargs["SLACK"] == -1
    assert list(tmp_path.rglob("*.ptx"))
    assert not list(tmp_path.rglob("*autotune*"))
    assert finding_of(lambda: tuned(0, 1)[(1,)](source, target, 8, 1))["kind"] == "out_of_bounds"
    assert triton.testing.do_bench(lambda: kernel[(1,)](source, target, 8, 1), warmup=1, rep=1) > 0


def test_printing_and_assertions(capsys):
    @triton.jit(debug=True)
    def complain(x):
        tl.device_print("x is", tl.load(x))
        tl.device_assert(tl.load(x) > 0, "not positive")

    assert "not positive" in finding_of(lambda: complain[(1,)](tensor(np.array([-4], "i4"))))["message"]
    assert "x is: -4" in capsys.readouterr().out
