"""Launches kernels on the CPU device with NumPy arrays."""

import tempfile
from pathlib import Path

import numpy as np

from support import BUILD, HEADER, IS_SANITIZED, kernel, kernspect, missing, report, write_ptx

COVERS = {"unused": {"unused"}, "in": {"unused", "in"}, "out": {"unused", "out"}}
REGISTER_TYPES = {1: ".b8", 2: ".b16", 4: ".b32", 8: ".b64"}
HOPPER = ".version 8.7\n.target sm_90\n.address_size 64\n"
JIT_MODULE = BUILD / "lib" / "kernspect" / "kernspect-jit.so"


def require_jit():
    if not JIT_MODULE.exists():
        missing("the JIT's module")


def run_once(path, name, arguments, flags, env=None):
    with tempfile.TemporaryDirectory() as folder:
        words, saved = [], {}
        for index, argument in enumerate(arguments):
            if isinstance(argument, np.ndarray):
                saved[index] = Path(folder, f"{index}.npy")
                np.save(saved[index], argument)
                words += [saved[index], "--save", f"{index}={saved[index]}"]
            else:
                words.append(argument)
        outcome = report("run", path, name, "--device", "cpu", *words, *flags, env=env)
        return outcome, [np.load(saved[i]) if i in saved else None for i in range(len(arguments))]


def assert_same_bits(ours, theirs, what):
    for one, other in zip(ours, theirs, strict=True):
        if one is not None:
            np.testing.assert_array_equal(one.view(f"u{one.itemsize}"), other.view(f"u{one.itemsize}"), what)


def check_directions(path, outcome):
    parameters = kernel(path, outcome["kernel"], "--image", outcome["image"])["parameters"]
    for buffer in outcome["buffers"]:
        direction = parameters[buffer["index"]]["direction"]
        assert buffer["accessed"] in COVERS.get(direction, {buffer["accessed"]}), (buffer, direction)


def launch(path, name, *arguments, grid=1, block=1, flags=(), levels=("none",)):
    """Returns the arguments as they are afterwards.

    Every launch also checks that the static directions cover what really happened, and that the
    optimiser, the vector instructions and the JIT change nothing.
    """
    flags = list(flags) if "--threads" in flags else [*flags, "--threads", 1]
    flags += ["--grid", grid] * (grid is not None) + ["--block", block] * (block is not None)
    outcome, results = run_once(path, name, arguments, [*flags, "--engine", "interpreter"])
    if not IS_SANITIZED:  # where each process is slow to start, and the launch has run the same analysis
        check_directions(path, outcome)
    for level in levels:
        plain_flags = [*flags, "--no-optimize", "--engine", "interpreter"]
        assert_same_bits(
            results, run_once(path, name, arguments, plain_flags, {"KERNSPECT_SIMD": level})[1], level
        )
    if JIT_MODULE.exists():
        compiled_outcome, compiled = run_once(path, name, arguments, [*flags, "--engine", "jit"])
        assert_same_bits(results, compiled, "jit")
        assert compiled_outcome["printed"] == outcome["printed"]
        assert [each["accessed"] for each in compiled_outcome["buffers"]] == [
            each["accessed"] for each in outcome["buffers"]
        ]
    return results


def entry(body, parameters=".param .u64 out", before=""):
    """A kernel `k` with registers, %rd0 holding `out`, and %r0 the thread's index."""
    return f"""{before}
.visible .entry k({parameters}) {{
  .reg .b16 %h<8>; .reg .b32 %r<32>; .reg .b64 %rd<32>; .reg .f32 %f<16>; .reg .pred %p<8>;
  ld.param.u64 %rd0, [out];
  mov.u32 %r0, %tid.x;
  {body}
  ret;
}}"""


def per_thread(folder, body, threads=32, before="", header=HEADER, **options):
    """What each thread leaves in %r1."""
    store = "mad.wide.u32 %rd31, %r0, 4, %rd0; st.global.u32 [%rd31], %r1;"
    path = write_ptx(folder, entry(body + "\n" + store, before=before), header=header)
    return launch(path, "k", np.zeros(threads, "u4"), block=threads, **options)[0].tolist()


def fault(folder, body, *arguments, block=1, header=HEADER, **parts):
    """The message of a launch that must fail, which is the same in both tiers and with no optimiser."""
    path = write_ptx(folder, entry(body, **parts), header=header)
    words = ["run", path, "k", "--device", "cpu", "--grid", 1, "--block", block, *(arguments or ["u32[4]"])]
    message = kernspect(*words, "--engine", "interpreter", code=1).stderr
    assert kernspect(*words, "--engine", "interpreter", "--no-optimize", code=1).stderr == message
    if JIT_MODULE.exists():
        assert kernspect(*words, "--engine", "jit", code=1).stderr == message
    return message


def apply(folder, instruction, result, *sources, **options):
    """Runs one instruction, which names its registers d, a, b and c, on every element of `sources`."""
    count = len(sources[0])
    arrays = [np.zeros(count, result), *sources]
    lines = [f"mov.u32 %r1, %ctaid.x; mad.lo.u32 %r1, %r1, 96, %r0; setp.ge.u32 %p1, %r1, {count}; @%p1 ret;"]
    for index, (name, array) in enumerate(zip("dabce", arrays, strict=False), start=1):
        lines.append(f".reg {REGISTER_TYPES[array.itemsize]} {name}; ld.param.u64 %rd{index}, [p{index}];")
        lines.append(f"mad.wide.u32 %rd{index}, %r1, {array.itemsize}, %rd{index};")
        lines.append(f"ld.global.b{array.itemsize * 8} {name}, [%rd{index}];")
    lines += [instruction + ";", f"st.global.b{arrays[0].itemsize * 8} [%rd1], d;"]
    parameters = ", ".join([".param .u64 out"] + [f".param .u64 p{i + 1}" for i in range(len(arrays))])
    path = write_ptx(folder, entry("\n".join(lines), parameters), header=HOPPER)
    # Tests give floats by their bits, which the launch check allows only as untyped bytes.
    untyped = [np.ascontiguousarray(array).view("u1") for array in arrays]
    return launch(path, "k", "null", *untyped, grid=(count + 95) // 96, block=96, **options)[1].view(result)
