"""Seeds, suppressions, and what each form of the report says."""

import json
import re

import pytest
from support import kernspect, nvcc, report
from support.browser import rendered

SOURCE = """
__device__ void put(int* cell, int value) { *cell = value; }  // </td><script>document.title='owned'</script>
extern "C" __global__ void racy(int* out) {
  __shared__ int cells[64];
  put(cells + threadIdx.x, threadIdx.x + 1);
  out[threadIdx.x] = cells[63 - threadIdx.x];
}
extern "C" __global__ void tickets(int* out) { out[1 + atomicAdd(out, 1)] = blockIdx.x * 64 + threadIdx.x; }
extern "C" __global__ void calm(int* out) { out[threadIdx.x] = 1; }
"""
LAUNCH = ["--grid", 1, "--block", 64, "i32[300]"]


@pytest.fixture(scope="module")
def ptx(tmp_path_factory):
    return nvcc(tmp_path_factory.mktemp("my reports"), SOURCE, "-ptx", "-lineinfo", "-arch=sm_80")


def test_a_seed_picks_one_order_and_keeps_to_it(ptx):
    def order(seed):
        return kernspect("run", ptx, "tickets", "--grid", 4, "--block", 64, "i32[257]", "--seed", seed).stdout

    assert order(1) == order(1)
    assert len({order(seed) for seed in range(8)}) > 2


def test_a_seed_makes_a_latent_race_change_the_result(ptx):
    assert len({kernspect("run", ptx, "racy", *LAUNCH, "--seed", seed).stdout for seed in range(8)}) > 1


def test_a_pass_says_how_far_it_holds(ptx):
    def checks(name, which):
        return report("run", ptx, name, *LAUNCH, "--check", which)["checks"]

    assert checks("calm", "all")["holds_for"] == "every_schedule"
    assert checks("tickets", "all")["holds_for"] == "this_schedule"
    assert checks("racy", "leak")["holds_for"] == "this_schedule"
    assert "`race`" in checks("racy", "leak")["not_checked"]
    assert "Not checked: `race`" in kernspect("run", ptx, "racy", *LAUNCH, "--check", "leak").stderr
    assert "rcae" in kernspect("run", ptx, "calm", *LAUNCH, "--check", "rcae", code=2).stderr


@pytest.mark.parametrize(
    ("rules", "is_silenced"),
    [
        ("race", True),
        ("\ufeff# Known.\r\n\r\nrace\tra*  k.cu:6  \r\n", True),
        ("* * k.cu:5", True),
        ("* * my reports*/k.cu", True),
        ("leak", False),
        ("race calm", False),
        ("race * k.cu:4", False),
        ("race * .cu", False),
        ("", False),
    ],
)
def test_a_rule_silences_only_what_it_names(ptx, tmp_path, rules, is_silenced):
    (tmp_path / "known").write_text(rules)
    words = ["run", ptx, "racy", *LAUNCH, "--check", "race", "--suppress", tmp_path / "known"]
    outcome = report(*words, code=0 if is_silenced else 1)
    assert (outcome["suppressed"], len(outcome["findings"])) == ((1, 0) if is_silenced else (0, 1))


def test_a_wrong_rule_is_an_error_with_its_line(ptx, tmp_path):
    (tmp_path / "known").write_text("race\nraces racy\n")
    words = ["run", ptx, "racy", *LAUNCH, "--check", "race", "--suppress", tmp_path / "known"]
    assert re.search(r"known:2: .*races", kernspect(*words, code=2).stderr)
    (tmp_path / "known").write_bytes(b"# Known.\rrace\r")
    assert "line feed" in kernspect(*words, code=2).stderr


def test_sarif_has_both_places(ptx, tmp_path):
    kernspect("run", ptx, "racy", *LAUNCH, "--check", "race", "--report", tmp_path / "r.sarif", code=1)
    document = json.loads((tmp_path / "r.sarif").read_text())
    (result,) = document["runs"][0]["results"]
    places = [each["physicalLocation"] for each in result["locations"] + result["relatedLocations"]]
    assert (document["version"], result["ruleId"], result["level"]) == ("2.1.0", "race", "error")
    assert {2, 6} <= {place["region"]["startLine"] for place in places}
    assert all(place["artifactLocation"]["uri"].endswith("my%20reports0/k.cu") for place in places)


def test_a_browser_shows_the_source_as_text_and_the_profile_beside_it(ptx, tmp_path):
    page = tmp_path / "r.html"
    kernspect("run", ptx, "racy", *LAUNCH, "--check", "all", "--profile", "--report", page, code=1)
    shown = rendered(page)
    assert "<title>kernspect findings</title>" in shown
    assert "<script" not in shown
    marked = re.findall(r'<tr class="marked">.*?</tr>', shown, re.S)
    assert any("cells[63 - threadIdx.x]" in row for row in marked)
    assert any("&lt;script&gt;" in row for row in marked)
    assert re.search(r"<th>[^<]*conflicts", shown, re.I)
    assert not re.search(r"\b(src|href)=", shown)
