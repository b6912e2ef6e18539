"""When the JIT is used, and what it keeps on disk."""

import pytest
from support import EXAMPLES, FIXTURES, report
from support.cpu import require_jit


@pytest.fixture
def launch(tmp_path):
    """Returns how many parts were compiled, and how many came from the cache."""
    require_jit()

    def run(*flags, block=32, **settings):
        words = [
            "run",
            FIXTURES / "race.ptx",
            "mandelbrot",
            64,
            1,
            9,
            "i32[64]",
            "--grid",
            2,
            "--block",
            block,
        ]
        outcome = report(
            *words,
            "--device",
            "cpu",
            "--engine",
            "jit",
            *flags,
            env={"KERNSPECT_CACHE_DIR": str(tmp_path), **settings},
        )
        assert outcome["buffers"][0]["max"] == 2
        return outcome["jit"]["compiled"], outcome["jit"]["from_cache"]

    return run


def entries(folder):
    return sorted((folder / "jit").glob("*.code"))


def test_only_a_long_launch_is_compiled():
    require_jit()
    for size, engine in ((32, "interpreter"), (1024, "jit")):
        shape = ["--grid", f"{size // 32},{size // 8}", "--block", "32,8", "--device", "cpu"]
        assert (
            report(
                "run", FIXTURES / "race.ptx", "mandelbrot", size, size, 256, f"i32[{size * size}]", *shape
            )["engine"]
            == engine
        )


def test_code_is_kept_for_what_it_was_compiled_for(launch):
    assert [launch(), launch(), launch(block=64), launch(KERNSPECT_SIMD="baseline")] == [
        (1, 0),
        (0, 1),
        (1, 0),
        (1, 0),
    ]


@pytest.mark.parametrize("damage", ["torn", "empty", "flipped", "foreign"])
def test_a_bad_entry_is_rebuilt(damage, launch, tmp_path):
    launch()
    (entry,) = entries(tmp_path)
    good = entry.read_bytes()
    launch(block=64)
    (other,) = set(entries(tmp_path)) - {entry}
    flipped = good[:300] + bytes([good[300] ^ 1]) + good[301:]
    entry.write_bytes(
        {"torn": good[:-9], "empty": b"", "flipped": flipped, "foreign": other.read_bytes()}[damage]
    )
    assert [launch(), launch()] == [(1, 0), (0, 1)]


def test_the_cache_is_bounded_and_drops_the_oldest(launch, tmp_path):
    launch()
    (first,) = entries(tmp_path)
    launch(block=64, KERNSPECT_CACHE_BYTES=str(first.stat().st_size * 3 // 2))
    assert len(entries(tmp_path)) == 1
    assert not first.exists()


def test_the_bound_may_have_a_suffix(launch, tmp_path):
    launch(KERNSPECT_CACHE_BYTES="1K")
    assert list(entries(tmp_path)) == []
    launch(KERNSPECT_CACHE_BYTES="1M")
    assert len(entries(tmp_path)) == 1


@pytest.mark.parametrize("name", ["KERNSPECT_CACHE_BYTES", "KERNSPECT_SIMD"])
def test_a_bad_setting_is_refused(name):
    words = ["run", EXAMPLES / "squares.ptx", "squares", "--grid", 1, 1, 1, "f32[1]", "--device", "cpu"]
    assert f"{name} must be" in report(*words, env={name: "lots"}, code=2)["errors"][0]["message"]


def test_a_folder_that_others_can_write_is_not_trusted(launch, tmp_path):
    launch()
    (tmp_path / "jit").chmod(0o777)
    assert launch() == (1, 0)
