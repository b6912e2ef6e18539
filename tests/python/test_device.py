"""Buffers, streams, events, variables, the watcher and statistics."""

import gc
import queue
import time
import weakref
from pathlib import Path

import kernspect
import numpy as np
import pytest

EXAMPLES = Path(__file__).resolve().parents[2] / "examples"
SAXPY = kernspect.open(EXAMPLES / "saxpy.ptx")["saxpy"]
ADD = kernspect.open(EXAMPLES / "vector_add.ptx")["vector_add"]
HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"
COUNTER = (
    HEADER
    + """.visible .global .align 4 .u32 total = 5;
.visible .entry k() { .reg .b32 %r; atom.global.add.u32 %r, [total], 1; ret; }"""
)
CHATTER = (
    HEADER
    + """.extern .func (.param .b32 result) vprintf(.param .b64 format, .param .b64 values);
.global .align 1 .b8 hello[3] = {104, 105, 0};
.visible .entry k() {
  .reg .b64 %f; .reg .pred %p; .param .b64 format; .param .b64 values; .param .b32 result;
  cvta.global.u64 %f, hello; st.param.b64 [format], %f; st.param.b64 [values], 0;
  call (result), vprintf, (format, values);
again: add.u64 %f, %f, 1; setp.ne.u64 %p, %f, 0; @%p bra again;
  st.global.u8 [hello], 0; ret; }"""
)


@pytest.fixture
def device():
    return kernspect.Device("cpu:A100")


def test_buffers_are_arguments_and_outputs(device):
    x = device.upload(np.arange(6, dtype="f4").reshape(3, 2))
    total = ADD(x, x)
    assert (total.shape, total.read().tolist()) == ((3, 2), [[0, 2], [4, 6], [8, 10]])
    SAXPY(2, 10, x[2:], total[:1], grid=1)
    total[1:2].write(7)
    total[2:].copy_from(x[:1])
    assert total.read().tolist() == [[40, 52], [7, 7], [0, 1]]
    assert device.limits.architecture == 80


def test_a_buffer_refuses_what_does_not_fit(device):
    x, counts = device.zeros(4, "f4"), device.zeros(2, "u1")
    for action, message in [
        (lambda: x.write(np.zeros(4)), "holds float32, but the values are float64"),
        (lambda: x.write([1, 2]), "do not fit a buffer of float32"),
        (lambda: counts.write([1.5, 2]), "cannot hold these values"),
        (lambda: x[::2], "a slice of its rows"),
        (lambda: x.copy_from(counts), "must be a buffer of float32"),
        (lambda: device.zeros(-1, "f4"), "an extent must be"),
        (lambda: device.zeros(1, object), "cannot hold object"),
        (lambda: SAXPY(4, 1, x[:3], x, grid=1), "past the end of `param_2` .12 bytes"),
        (lambda: SAXPY(4, 1, x, device.zeros(4, "f8"), grid=1), "holds f64"),
        (lambda: SAXPY(4, 1, x, kernspect.Device("cpu").zeros(4, "f4"), grid=1), "belong to one device"),
    ]:
        with pytest.raises(kernspect.Error, match=message):
            action()


def test_an_event_orders_two_streams():
    with (
        kernspect.Checker("race") as device,
        kernspect.Stream(device) as first,
        kernspect.Stream(device) as second,
    ):
        x, y, copy = device.upload(np.ones(4, "f4")), device.zeros(4, "f4"), device.zeros(4, "f4")
        start = first.record()
        for _ in range(100):
            SAXPY(4, 1, x, y, grid=1, stream=first)
        done = first.record()
        second.wait(done)
        copy.copy_from(y, second)
        assert done.milliseconds_since(start) > 0
        assert done.is_done()
    assert copy.read().tolist() == [100] * 4


def test_a_stream_keeps_arrays_just_as_long_as_it_needs_them():
    stream, y = kernspect.Stream("cpu"), np.zeros(4, "f4")
    arrays = []
    for _ in range(300):
        x = np.ones(4, "f4")
        arrays.append(weakref.ref(x))
        SAXPY(4, 1, x, y, grid=1, stream=stream)
        stream.record().synchronize()
    del x
    gc.collect()
    assert arrays[0]() is None
    assert arrays[-1]() is not None
    stream.synchronize()
    assert (arrays[-1](), y.tolist()) == (None, [300] * 4)


def test_a_kernel_is_heard_and_stopped():
    chatter, heard = kernspect.open(CHATTER.encode())["k"], []
    with pytest.raises(kernspect.Error) as stopped:
        chatter(grid=1, block=1, on_print=heard.append, should_stop=lambda: heard)
    assert (stopped.value.code, heard) == ("interrupted", ["hi"])

    stream = kernspect.Stream("cpu", on_print=lambda _: stream.cancel())
    chatter(grid=1, block=1, stream=stream)
    with pytest.raises(kernspect.Error, match="interrupted"):
        stream.synchronize()
    y = np.zeros(1, "f4")
    with stream:
        SAXPY(1, 2, y + 1, y, grid=1, stream=stream)
    assert y.tolist() == [2]


def test_a_variable_is_a_buffer():
    count = kernspect.open(COUNTER.encode())["k"]
    total = count.variable("total", "u4")
    count(grid=1, block=3)
    assert total.read().tolist() == [8]
    total.write(100)
    count(grid=1, block=1, device="cpu")
    assert count.variable("total").read().tolist() == [101, 0, 0, 0]
    with pytest.raises(kernspect.Error, match="is 4 bytes of u32"):
        count.variable("total", "f4")


def test_a_watched_kernel_follows_good_edits(tmp_path):
    path = tmp_path / "k.ptx"
    path.write_text(COUNTER)
    reloads = queue.Queue()
    with kernspect.Watcher(path, "cpu", on_reload=reloads.put, settle_ms=5, grace_ms=20) as watcher:
        count = watcher["k"]
        total = count.variable("total", "u4")
        count(grid=1, block=1)
        path.write_text(COUNTER.replace("ret;", "bra gone;"))
        assert "label 'gone' is not defined" in reloads.get(timeout=60).message
        path.write_text(COUNTER.replace("], 1;", "], 10;"))
        assert reloads.get(timeout=60)[:3] == ("code", str(path), False)
        count(grid=1, block=1)
    assert total.read().tolist() == [16]

    path.write_text(COUNTER.replace("k()", "k(.param .u32 n)"))
    deadline = time.monotonic() + 60
    while not (found := watcher.poll()) and time.monotonic() < deadline:
        time.sleep(0.005)
    assert (found[0].is_breaking, str(count.signature)) == (True, "k(u32 n)")


def test_a_loader_counts_what_it_has_read():
    loader = kernspect.Loader()
    for _ in range(2):
        loader.open(EXAMPLES / "saxpy.ptx")["saxpy"](0, 1, None, None, grid=1, device="cpu")
    counts = loader.statistics()
    assert (counts["files"], counts["cache_misses"], counts["cache_hits"], counts["cache_modules"]) == (
        2,
        1,
        1,
        1,
    )
    loader.invalidate()
    assert loader.statistics()["cache_modules"] == 0
