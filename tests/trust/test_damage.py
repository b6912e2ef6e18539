"""Damaged files give errors. fuzz_replay takes each through every reader, and aborts on a broken promise."""

import os
import random
import subprocess

import pytest
from seeds import one_of_every_format
from support import BUILD, FIXTURES, ROOT, kernspect

SAMPLES = one_of_every_format()
REPLAY = os.environ.get("FUZZ_REPLAY", BUILD / "bin" / "fuzz_replay")  # CI names one that has the sanitizers.


def replay(paths):
    result = subprocess.run(
        [REPLAY, *paths],
        capture_output=True,
        text=True,
        errors="replace",
        timeout=600,
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=1"},
        check=False,
    )
    assert result.returncode == 0, (result.stdout.splitlines()[-1], result.stderr)
    assert len(result.stdout.splitlines()) == len(paths) > 0


def damaged(original, generator):
    """Cut short, or with a few bytes changed. Headers and tables are mostly at the two ends."""
    if generator.random() < 0.25:
        return original[: generator.randrange(len(original))]
    data = bytearray(original)
    for _ in range(generator.choice([1, 2, 4, 30])):
        place = generator.randrange(min(len(data), generator.choice([128, 2048, len(data)])))
        data[generator.choice([place, -1 - place])] = generator.choice(
            [0, 1, 0x7F, 0x80, 0xFF, generator.randrange(256)]
        )
    return bytes(data)


def test_what_the_fuzzers_found_stays_fixed():
    replay(sorted((ROOT / "fuzz" / "findings").iterdir()))


@pytest.mark.parametrize("size", ["4.6e68", "-4", "4.5", str(2**32 + 4)])
def test_a_number_in_a_saved_inspection_is_never_cast(size, tmp_path):
    saved = SAMPLES["promised-saxpy.inspection.1.json"].decode().replace('"size": 4', f'"size": {size}')
    (tmp_path / "saved").write_text(saved)
    message = kernspect("diff", tmp_path / "saved", FIXTURES / "saxpy.o", code=2).stderr
    assert '"size" must be a whole number' in message


@pytest.mark.parametrize("name", SAMPLES)
def test_damage_never_crashes(name, tmp_path):
    generator = random.Random(name)
    paths = [tmp_path / str(index) for index in range(30)]
    for path in paths:
        path.write_bytes(damaged(SAMPLES[name], generator))
    replay(paths)
    result = kernspect("inspect", paths[0], code=None)
    assert result.stdout or result.stderr


@pytest.mark.parametrize(
    "name",
    [
        "layouts.sm_80.cubin",
        "saxpy.zstd.fatbin",
        "linked.a",
        "race.ptx",
        "hip/zstd.hipfb",
        "hip/described.vxbin",
        "hip/rv32.elf",
    ],
)
def test_a_file_that_is_cut_short_is_never_taken_for_whole(name, tmp_path):
    original = (FIXTURES / name).read_bytes()
    for size in (len(original) // 3, len(original) * 9 // 10):
        (tmp_path / "cut").write_bytes(original[:size])
        result = kernspect("inspect", tmp_path / "cut", code=None)
        assert result.returncode != 0
        assert result.stderr.startswith(str(tmp_path / "cut"))
