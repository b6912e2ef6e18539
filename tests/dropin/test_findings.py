"""A mistake is reported with its places, though the program ignores it."""

import os
import pty
import subprocess

import pytest
from support.programs import PROGRAMS, build, environment, execute, program_under_test

SOURCE = PROGRAMS / "mistakes.cu"


def line_of(mark):
    (line,) = [
        n for n, text in enumerate(SOURCE.read_text().splitlines(), 1) if text.endswith(f"// at {mark}")
    ]
    return line


@pytest.fixture(scope="module", params=["-O0", "-O2"])
def debuggable(request, tmp_path_factory):
    return build(tmp_path_factory.mktemp("mistakes") / "mistakes", SOURCE, "-lineinfo", "-g", request.param)


@pytest.fixture(scope="module")
def mistakes(tmp_path_factory):
    return build(tmp_path_factory.mktemp("plain") / "mistakes", SOURCE)


@pytest.mark.parametrize(
    ("case", "kind", "words"),
    [
        ("overrun", "out_of_bounds", "write of 4 bytes at 40, past the end of `param_0` (40 bytes)"),
        ("overrun_with_no_wait", "out_of_bounds", "past the end"),
        ("overrun_and_sudden_exit", "out_of_bounds", "past the end"),
        ("overrun_of_managed_memory", "out_of_bounds", "at 40, past the end"),
        ("use_after_free", "use_after_free", "which has been freed"),
        ("use_after_free_in_a_stream", "use_after_free", "which has been freed"),
        ("misaligned", "misaligned", "it needs a multiple of 4"),
        ("host_pointer", "bad_access", "that is the host's own memory"),
        (
            "long_copy",
            "out_of_bounds",
            "a copy writes 44 bytes at 0, past the end of an allocation (40 bytes)",
        ),
        ("swapped_copy", "bad_access", "which is not memory that the device can reach"),
        ("long_pitched_set", "out_of_bounds", "a set writes 44 bytes at 0"),
        ("long_copy_to_symbol", "out_of_bounds", "16 bytes at 4, past the end of the variable `table`"),
        ("double_free", "use_after_free", "which has been freed already"),
        ("inner_free", "bad_access", "lies 4 bytes into an allocation"),
        ("wrong_free", "bad_access", "which cudaFree frees"),
        ("empty_grid", "launch", "its x must be from 1"),
        ("too_much_shared_memory", "launch", "may have 49152 until its attribute"),
        ("too_many_cooperating_blocks", "launch", "at most 216"),
        ("failed_assertion", "trap", "assertion `value == 1` failed"),
    ],
)
def test_a_mistake_is_one_finding(mistakes, case, kind, words):
    run = execute(mistakes, case)
    assert (run.code, run.report["exit_code"], run.finding["kind"]) == (1, 0, kind), run.stderr
    assert words in run.finding["message"]
    assert run.stderr.count(f"kernspect: {kind}: {run.finding['message']}\n") == 1


def test_a_fault_names_its_line_the_allocation_and_the_free(debuggable):
    finding = execute(debuggable, "use_after_free").finding
    (place,) = finding["places"]
    made, freed = finding["allocation"]["made"], finding["allocation"]["freed"]
    assert (place["file"], place["line"], finding["allocation"]["size"]) == (
        str(SOURCE),
        line_of("store"),
        40,
    )
    assert (made["name"], made["file"], made["line"]) == ("cudaMalloc", str(SOURCE), line_of("allocate"))
    assert (freed["name"], freed["line"]) == ("cudaFree", line_of("free"))
    managed = execute(debuggable, "overrun_of_managed_memory").finding["allocation"]
    assert (managed["made"]["line"], managed["freed"]) == (line_of("managed"), None)


def test_a_refused_call_names_its_line_and_repeats_are_counted(debuggable):
    run = execute(debuggable, "long_copy")
    assert (run.finding["call"]["line"], run.finding["count"]) == (line_of("copy"), 3)
    assert run.stderr.endswith("kernspect: 1 finding, met 3 times\n")
    assert execute(debuggable, "empty_grid").finding["call"]["line"] == line_of("launch")


def test_with_no_debug_information_a_fault_names_the_function_and_the_flag(mistakes):
    run = execute(mistakes, "overrun")
    made = run.finding["allocation"]["made"]
    assert (made["caller"], made["binary"], made["line"]) == ("allocate", "mistakes", None)
    named = subprocess.check_output(["addr2line", "-fCe", mistakes, hex(made["offset"])], text=True)
    assert named.startswith("allocate(")
    assert "-lineinfo" in run.stderr


def test_a_blocking_launch_fails_at_once(mistakes):
    assert execute(mistakes, "blocking_launch", env={"CUDA_LAUNCH_BLOCKING": "1"}).report["exit_code"] == 0


def test_a_function_that_we_lack_is_named_and_leaves_the_exit_code_alone(mistakes):
    run = execute(mistakes, "missing_function")
    assert (run.code, run.report["findings"]) == (0, [])
    assert "kernspect: warning: cudaDestroyExternalMemory is not supported" in run.stderr


def test_the_host_cannot_follow_a_pointer_to_the_devices_memory(mistakes):
    assert execute(mistakes, "host_follows_device_pointer", env={"ASAN_OPTIONS": "handle_segv=0"}).code == 139


def test_a_timeout_is_an_error_and_a_terminal_sees_progress(mistakes):
    ours, theirs = pty.openpty()
    command = [program_under_test(), "exec", "--timeout", "3", mistakes, "endless_kernel"]
    result = subprocess.run(command, stderr=theirs, stdout=subprocess.PIPE, env=environment(), check=False)
    shown = os.read(ours, 65536).decode()
    assert (result.returncode, result.stdout) == (1, b"done\n")
    assert "1 launch; spin is at block 1 of 1" in shown
    assert "kernspect: error: timeout: still running after 3" in shown


def test_the_findings_of_all_descendants_reach_one_report_and_are_shown_once(mistakes):
    script = '"$0" overrun 2> /dev/null; "$0" overrun 2> /dev/null; "$1" exec "$0" double_free; exit 0'
    run = execute("sh", "-c", script, mistakes, program_under_test())
    counts = [(finding["kind"], finding["count"]) for finding in run.report["findings"]]
    assert (run.code, counts, run.report["launches"]) == (1, [("out_of_bounds", 2), ("use_after_free", 1)], 2)
    assert run.stderr.count("past the end") == run.stderr.count("freed already") == 1
