"""Correct programs get the answers that CUDA's manuals give, and no finding."""

import pytest
from support.programs import PROGRAMS, build, cases_in, execute

SPOKEN = {
    "kernels_print_at_the_next_wait": "host\nkernel 1\nafter\n",
}
WARNED = {
    "a_host_function_may_not_call_cuda": 1,
    "the_linker_logs_what_is_wrong": 3,
}


def expect_clean(program, case, **options):
    run = execute(program, case, **options)
    assert (run.code, run.stdout) == (0, SPOKEN.get(case, "") + "done\n"), run.stderr
    assert len(run.report["warnings"]) == WARNED.get(case, 0), run.stderr


@pytest.fixture(scope="module", params=["legacy", "per-thread"])
def runtime_rules(request, tmp_path_factory):
    """One build has the static runtime, and the other the shared one."""
    runtime = "static" if request.param == "legacy" else "shared"
    flags = ["-arch=sm_80", "--default-stream", request.param, "-cudart", runtime]
    return build(tmp_path_factory.mktemp("runtime") / "rules", PROGRAMS / "runtime_rules.cu", *flags)


@pytest.fixture(scope="module")
def driver_rules(tmp_path_factory):
    flags = ["-lcuda", "-lnvrtc", "-lnvJitLink"]
    return build(tmp_path_factory.mktemp("driver") / "rules", PROGRAMS / "driver_rules.cu", *flags)


@pytest.fixture(scope="module")
def children(tmp_path_factory):
    flags = ["-rdc=true", "-lcudadevrt"]
    return build(tmp_path_factory.mktemp("children") / "children", PROGRAMS / "children.cu", *flags)


@pytest.mark.parametrize("case", cases_in("runtime_rules.cu"))
def test_the_runtime(runtime_rules, case):
    expect_clean(runtime_rules, case)


@pytest.mark.parametrize("case", cases_in("driver_rules.cu"))
def test_the_driver(driver_rules, case):
    expect_clean(driver_rules, case, env={"KERNSPECT_CACHE_BYTES": "0"})


@pytest.mark.parametrize("case", cases_in("children.cu"))
@pytest.mark.parametrize("engine", ["interpreter", "auto"])
def test_kernels_that_launch_kernels(children, case, engine):
    run = execute("--engine", engine, children, case)
    assert (run.code, run.stderr) == (0, "")


def test_a_child_that_is_refused_is_an_error_of_its_own_thread_and_a_finding(children):
    run = execute(children, "refused_child")
    assert run.stdout == "thread 1 failed\ndone\n"
    assert (run.code, run.finding["kind"], run.report["launches"]) == (1, "launch", 3)


def test_the_ptx_behind_a_cubin_outlasts_the_process_in_the_code_cache(driver_rules, tmp_path):
    cubin = {"CUBIN": str(tmp_path / "kept.cubin"), "KERNSPECT_CACHE_DIR": str(tmp_path / "cache")}
    expect_clean(driver_rules, "a_cubin_from_nvrtc_runs", env=cubin)
    expect_clean(driver_rules, "load_file", env=cubin)
    run = execute(driver_rules, "load_file", env={**cubin, "KERNSPECT_CACHE_BYTES": "0"})
    assert "kept.cubin has no PTX for sm_80, only sm_80 cubin" in run.report["errors"][0]["message"]


@pytest.mark.parametrize("flag", ["-lineinfo", "-G"])
def test_a_cubin_with_line_information_holds_its_ptx(driver_rules, tmp_path, flag):
    source = tmp_path / "k.cu"
    source.write_text('extern "C" __global__ void put(int* out, int i, int value) { out[i] = 2 * value; }')
    cubin = build(tmp_path / "k.cubin", source, "-cubin", "-arch=sm_80", flag)
    expect_clean(driver_rules, "load_file", env={"CUBIN": str(cubin)})
