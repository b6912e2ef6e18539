"""Times reading the CUDA toolkit's libraries, with peak memory, beside cuobjdump."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

KERNSPECT = str(Path(__file__).resolve().parents[1] / "build" / "bin" / "kernspect")

# Our command, and cuobjdump's nearest.
QUESTIONS = {
    "images": (["list", "--images"], ["-lelf", "-lptx"]),
    "resources": (["list", "--kind", "cubin"], ["-res-usage"]),
    "signatures, sm_90": (["inspect", "--kind", "cubin", "--arch", "sm_90"], ["-elf", "-arch", "sm_90"]),
}


def measure(command: list[str]) -> tuple[float, float]:
    """Wall seconds, and peak resident MiB, which includes the mapped pages of the file."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    defaults = [Path(f"/usr/local/cuda/lib64/lib{name}.so") for name in ("curand", "cublas")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("libraries", nargs="*", type=Path, default=defaults)
    parser.add_argument("--repeat", type=int, default=3, help="the fastest run counts")
    options = parser.parse_args()
    cuobjdump = os.environ.get("CUOBJDUMP") or shutil.which("cuobjdump")
    if not cuobjdump:
        sys.exit("set CUOBJDUMP to the program; pip has it as nvidia-cuda-cuobjdump")

    print(
        f"{'library':16} {'question':18} {'ours s':>8} {'MiB':>6} {'cuobjdump s':>12} {'MiB':>6} {'ratio':>7}"
    )
    for library in options.libraries:
        for question, (our_words, their_words) in QUESTIONS.items():
            ours = min(measure([KERNSPECT, *our_words, str(library)]) for _ in range(options.repeat))
            theirs = min(measure([cuobjdump, *their_words, str(library)]) for _ in range(options.repeat))
            figures = (
                f"{ours[0]:8.3f} {ours[1]:6.0f} {theirs[0]:12.3f} {theirs[1]:6.0f} {theirs[0] / ours[0]:7.1f}"
            )
            print(f"{library.name:16} {question:18} {figures}", flush=True)


if __name__ == "__main__":
    main()
