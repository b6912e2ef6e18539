"""How `exec` starts a program, and the kinds of program that it meets."""

import shutil
import signal
import subprocess
import time

import pytest
from support import BUILD, EXAMPLES, IS_SANITIZED, KERNSPECT, ROOT, kernspect, tool, toolkit_library
from support.programs import build, execute

SMOOTH = EXAMPLES / "program" / "smooth.cu"
RESULT = "1 3 6\n"


@pytest.fixture(scope="module")
def smooth(tmp_path_factory):
    return build(tmp_path_factory.mktemp("smooth") / "smooth", SMOOTH)


def test_input_output_arguments_and_the_exit_code_are_the_programs():
    words = ["--json", "--gpu", "", "a b", "--", "-.5", "$HOME"]
    run = execute("sh", "-c", 'cat; printf "[%s]" "$@"; exit 7', "sh", *words, input="in\n")
    assert (run.code, run.stdout, run.stderr) == (7, "in\n" + "".join(f"[{word}]" for word in words), "")
    assert (run.report["document"], run.report["gpu"], run.report["launches"]) == ("execution", None, 0)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "PROGRAM is required"),
        (["--gpu"], "--gpu"),
        (["--nothing", "true"], "--nothing"),
        (["--gpu", "gfx90a", "true"], "only one of NVIDIA's GPUs"),
        (["./absent"], "./absent: error: cannot run it: No such file or directory"),
        (["app"], "did you mean ./app?"),
        (["--report", "app", "./app"], "would destroy the command's own input"),
        (["--report", "absent/report.json", "./app"], "absent/report.json"),
    ],
)
def test_bad_usage_starts_nothing(words, message, tmp_path):
    (tmp_path / "app").write_text("#!/bin/sh\ntouch started\n")
    (tmp_path / "app").chmod(0o755)
    assert message in kernspect("exec", *words, code=2, cwd=tmp_path).stderr
    assert not (tmp_path / "started").exists()


def test_a_signal_reaches_the_program_and_the_report_is_still_written(tmp_path):
    command = [KERNSPECT, "exec", "--report", "report.json", "--", "sh", "-c", "touch started; exec sleep 60"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        process.send_signal(signal.SIGTERM)
        assert "sh was ended by signal 15" in process.stderr.read()
    assert process.returncode == 143
    assert '"exit_code": 143' in (tmp_path / "report.json").read_text()


def test_the_programs_file_is_not_changed(smooth):
    before = smooth.read_bytes()
    assert execute(smooth).stdout == RESULT
    assert smooth.read_bytes() == before


@pytest.mark.parametrize("flag", ["-g", "-x", "-s"])
def test_a_stripped_program_runs_or_is_told_to_use_the_shared_runtime(smooth, flag, tmp_path):
    subprocess.run(["strip", flag, smooth, "-o", tmp_path / "stripped"], check=True)
    run = execute(tmp_path / "stripped")
    if flag == "-g":
        assert (run.code, run.stdout) == (0, RESULT)
    else:
        assert run.code != 0
        assert "link it with -cudart shared" in run.report["errors"][0]["message"]


@pytest.mark.parametrize("runtime", ["static", "shared"])
def test_a_library_may_be_opened_later_closed_and_opened_again(runtime, tmp_path):
    flags = ["-shared", "-Xcompiler", "-fPIC", "-Dmain=run", "-cudart", runtime]
    library = build(tmp_path / "libsmooth.so", SMOOTH, *flags)
    script = """if True:
        import ctypes, _ctypes, sys
        for _ in range(2):
            library = ctypes.CDLL(sys.argv[1])
            assert library._Z3runiPPc(0, None) == 0
            _ctypes.dlclose(library._handle)
    """
    run = execute("/usr/bin/python3", "-c", script, library)
    assert (run.code, run.stdout, run.report["launches"]) == (0, 2 * RESULT, 2), run.stderr


def test_the_gpu_is_the_oldest_that_will_do_unless_one_is_named(smooth, tmp_path):
    newer = build(tmp_path / "newer", SMOOTH, "-arch=sm_90")
    assert [
        execute(*words).report["gpu"] for words in ([smooth], [newer], ["--gpu", "RTX 4090", smooth])
    ] == [
        "sm_80",
        "sm_90",
        "sm_89",
    ]
    assert execute(smooth, env={"KERNSPECT_GPU": "T4"}).report["gpu"] == "sm_75"
    run = execute("--gpu", "A100", newer)
    assert "run it with --gpu sm_90" in run.report["errors"][0]["message"]


def test_a_program_with_no_ptx_is_told_of_the_flags_that_mend_it(tmp_path):
    only_cubin = "-gencode=arch=compute_80,code=sm_80"
    run = execute(build(tmp_path / "app", SMOOTH, only_cubin))
    assert (run.code, len(run.report["errors"]), run.report["findings"]) == (1, 1, [])
    assert execute("sh", "-c", '"$0"; exit 0', tmp_path / "app").code == 1
    assert "app has no PTX for sm_80" in run.stderr
    for flag in ("-gencode=arch=compute_80,code=compute_80", "-lineinfo"):
        assert flag.replace("-gencode=", "-gencode ") in run.stderr
        assert execute(build(tmp_path / "app", SMOOTH, only_cubin, flag)).stdout == RESULT


def test_a_closed_library_is_named_only_when_it_is_called():
    script = """if True:
        import ctypes, sys
        library = ctypes.CDLL(sys.argv[1])
        if len(sys.argv) > 2:
            assert library.cublasCreate_v2(ctypes.byref(ctypes.c_void_p())) != 0
    """
    command = ["/usr/bin/python3", "-c", script, toolkit_library("cublas")]
    assert execute(*command).stderr == ""
    run = execute(*command, "call")
    assert run.code == 0
    assert "libcublas" in run.stderr
    assert "NVIDIA's closed libraries use the driver's private tables" in run.stderr


@pytest.mark.skipif(IS_SANITIZED, reason="the program would have to be linked with the sanitizer too")
def test_our_own_api_uses_the_same_device_as_cuda(tmp_path):
    paths = [f"-I{ROOT / 'include'}", f"-L{BUILD / 'lib'}", "-Xlinker", f"-rpath={BUILD / 'lib'}"]
    program = build(tmp_path / "mixed", ROOT / "tests/dropin/programs/mixed.cu", *paths, "-lkernspect")
    run = execute(program, EXAMPLES / "squares.ptx")
    assert (run.code, run.stdout) == (0, "cpu: 0 2 8 18\n"), run.stderr


def test_our_adapter_for_gpus_works_on_our_driver():
    words = ["run", EXAMPLES / "squares.ptx", "squares", "--grid", 1, 3, 2, "f32[3]"]
    run = execute(KERNSPECT, *words, "--device", "cuda")
    assert (run.code, run.report["launches"]) == (0, 1), run.stderr
    assert "0, 2, 8" in run.stdout
    assert execute(KERNSPECT, *words).report["launches"] == 1


@pytest.mark.skipif(IS_SANITIZED, reason="two copies of a sanitizer cannot share a process")
def test_a_program_may_use_address_sanitizer_itself(tmp_path):
    program = build(tmp_path / "app", SMOOTH, "-Xcompiler", "-fsanitize=address")
    assert execute(program).stdout == RESULT


@pytest.mark.skipif(IS_SANITIZED, reason="CMake and the compilers would run under the sanitizer")
def test_cmake_adds_a_test_and_ctest_runs_under_exec(tmp_path):
    subprocess.run(["cmake", "--install", BUILD, "--prefix", tmp_path / "a prefix"], check=True)
    source = shutil.copytree(SMOOTH.parent, tmp_path / "source")
    with (source / "CMakeLists.txt").open("a") as file:
        file.write("add_test(NAME plain COMMAND smooth careless)\n")
        file.write("kernspect_add_test(NAME careless COMMAND smooth careless GPU H100 REPORT found.json)\n")
    settings = [f"-DCMAKE_PREFIX_PATH={tmp_path / 'a prefix'}", f"-DCMAKE_CUDA_COMPILER={tool('nvcc')}"]
    subprocess.run(["cmake", "-G", "Ninja", "-S", source, "-B", tmp_path / "build", *settings], check=True)
    subprocess.run(["cmake", "--build", tmp_path / "build"], check=True)

    def passes(name):
        return subprocess.run(["ctest", "-R", name], cwd=tmp_path / "build", check=False).returncode == 0

    assert (passes("smooth"), passes("careless")) == (True, False)
    assert '"gpu": "sm_90"' in (tmp_path / "build" / "found.json").read_text()
    run = execute("ctest", "-R", "plain", cwd=tmp_path / "build")
    assert (run.code, run.report["exit_code"], run.finding["kind"]) == (1, 0, "out_of_bounds")
    assert "smooth.cu:9" in run.stderr
