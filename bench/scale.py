"""Shows how time and memory grow when an input is ten times as large. Linear growth gives 10 or less."""

import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path

from processes import KERNSPECT, PROGRAMS, ROOT, Command, Cost, measure, print_row, print_titles

HEADER = ".version 8.0\n.target sm_80\n.address_size 64\n"

# One step of an unrolled loop: a bounds check, a load, arithmetic and a store, in registers of its own.
STEP = """\
add.s32 %r{i}, %r0, {i};
setp.ge.s32 %p{i}, %r{i}, %n;
@%p{i} bra skip{i};
mad.wide.s32 %rd{i}, %r{i}, 4, %x;
ld.global.f32 %f{i}, [%rd{i}];
fma.rn.f32 %f{i}, %f{i}, %f{i}, 0f3F800000;
st.global.f32 [%rd{i}], %f{i};
skip{i}:
"""

KERNEL = """\
.global .u32 counter_{name};
.visible .entry {name}(.param .u64 {name}_x, .param .u32 {name}_n) {{
.reg .b32 %r<{count}>, %n; .reg .b64 %rd<{count}>, %x; .reg .f32 %f<{count}>; .reg .pred %p<{count}>;
ld.param.u64 %x, [{name}_x];
ld.param.u32 %n, [{name}_n];
mov.u32 %r0, %tid.x;
"""


def write_ptx(path: Path, kernels: int, steps: int) -> None:
    # Piece by piece, since a child's peak memory starts from this process's own.
    with path.open("w") as file:
        file.write(HEADER)
        for kernel in range(kernels):
            file.write(KERNEL.format(name=f"kernel_{kernel}", count=steps + 1))
            file.writelines(STEP.format(i=i + 1) for i in range(steps))
            file.write("ret;\n}\n")


def write_long_kernel(path: Path, factor: int) -> None:
    write_ptx(path, 1, 5000 * factor)


def write_many_kernels(path: Path, factor: int) -> None:
    write_ptx(path, 1000 * factor, 10)


def write_call_chain(path: Path, factor: int) -> None:
    depth = 10_000 * factor
    with path.open("w") as file:
        file.write(HEADER + ".func f0() { ret; }\n")
        file.writelines(f".func f{i + 1}() {{ call f{i}; ret; }}\n" for i in range(depth))
        file.write(f".visible .entry k() {{ call f{depth}; ret; }}\n")


def write_with_sidecar(path: Path, factor: int) -> None:
    write_many_kernels(path, factor)
    subprocess.run([KERNSPECT, "sidecar", path], stdout=subprocess.DEVNULL, check=True)


def write_many_fatbins(path: Path, factor: int) -> None:
    fatbin = (ROOT / "tests" / "fixtures" / "saxpy.zstd.fatbin").read_bytes()
    with path.open("wb") as file:
        file.writelines(fatbin for _ in range(1000 * factor))


INPUTS: list[tuple[str, Callable[[Path, int], None], list[str]]] = [
    ("One kernel of 35,000 instructions", write_long_kernel, ["check", "inspect"]),
    ("A chain of 10,000 calls", write_call_chain, ["bench_load"]),
    ("1,000 kernels in PTX", write_many_kernels, ["list", "check", "inspect", "size", "diff", "bench_load"]),
    ("The same, with a sidecar", write_with_sidecar, ["inspect", "sidecar", "bench_load"]),
    ("1,000 fatbins of 3 images", write_many_fatbins, ["list", "inspect", "compat", "diff"]),
]


def cost_of(name: str, path: Path) -> Cost:
    more: dict[str, Command] = {"diff": [path], "compat": ["--gpu", "sm_90"]}
    command: Command = [KERNSPECT, name, path, *more.get(name, []), "--threads", "1"]
    if name == "bench_load":
        command = [PROGRAMS / name, path]
    return min((measure(command) for _ in range(3)), key=lambda cost: cost.cpu_seconds)


def cost_of_grid(blocks: int) -> Cost:
    count = 256 * blocks
    launch: Command = ["saxpy", "--grid", str(blocks), str(count), "2", f"f32[{count}]", f"f32[{count}]"]
    command: Command = [
        KERNSPECT,
        "run",
        ROOT / "examples" / "saxpy.ptx",
        *launch,
        "--device",
        "cpu",
        "--threads",
        "1",
    ]
    return min((measure(command) for _ in range(3)), key=lambda cost: cost.cpu_seconds)


def print_growth(title: str, name: str, before: Cost, after: Cost) -> None:
    times = (f"{1000 * before.cpu_seconds:,.0f}", f"{1000 * after.cpu_seconds:,.0f}")
    sizes = (f"{before.mebibytes:.0f}", f"{after.mebibytes:.0f}")
    time_growth = f"{after.cpu_seconds / before.cpu_seconds:.1f}"
    print_row(title, f"`{name}`", *times, time_growth, *sizes, f"{after.mebibytes / before.mebibytes:.1f}")


def main() -> None:
    print_titles("Input", "Command", "CPU ms", "At 10x", "Growth", "MiB", "At 10x", "Growth")
    for title, write, commands in INPUTS:
        with tempfile.TemporaryDirectory() as folder:
            small, large = Path(folder, "small"), Path(folder, "large")
            write(small, 1)
            write(large, 10)
            for name in commands:
                print_growth(title, name, cost_of(name, small), cost_of(name, large))
    print_growth("saxpy on 65,536 blocks", "run", cost_of_grid(65536), cost_of_grid(655360))


if __name__ == "__main__":
    main()
