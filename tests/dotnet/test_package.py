"""The C# package and C# bindings, used from projects outside the checkout. `make test-dotnet` runs this."""

import os
import re
import shutil
import zipfile
from pathlib import Path

import pytest
from support import EXAMPLES, KERNSPECT, ROOT, kernspect, tool
from support.bindings import (
    PARTICLES,
    Layouts,
    build_awkward,
    build_particles,
    check_particle_example,
    run,
    write_hostile,
)

FEED = Path(os.environ.get("KERNSPECT_NUGET", ROOT / "dist"))
PROJECT = """<Project Sdk="Microsoft.NET.Sdk">
  <PropertyGroup>
    <OutputType>Exe</OutputType><TargetFramework>net10.0</TargetFramework><ImplicitUsings>enable</ImplicitUsings>
    <Nullable>enable</Nullable><TreatWarningsAsErrors>true</TreatWarningsAsErrors>
    <InvariantGlobalization>true</InvariantGlobalization><CheckForOverflowUnderflow>true</CheckForOverflowUnderflow>
  </PropertyGroup>
  <ItemGroup><PackageReference Include="Kernspect" Version="*" /></ItemGroup>
</Project>"""


@pytest.fixture(autouse=True)
def _settings(tmp_path_factory, monkeypatch):
    # NuGet would otherwise keep using the first package of this version that it ever saw.
    monkeypatch.setenv("NUGET_PACKAGES", str(tmp_path_factory.getbasetemp() / "packages"))
    monkeypatch.setenv("PATH", f"{KERNSPECT.parent}:{Path(tool('nvcc')).parent}:{os.environ['PATH']}")


def build(folder, *words):
    """Returns the command that runs the folder's one project."""
    (project,) = folder.glob("*.csproj")
    run(
        tool("dotnet"),
        *(words or ["build"]),
        project,
        "--source",
        FEED,
        "-o",
        folder / "out",
        "--disable-build-servers",
    )
    return [tool("dotnet"), folder / "out" / f"{project.stem}.dll"]


def build_program(folder, source, *words):
    (folder / "Test.csproj").write_text(PROJECT)
    (folder / "Program.cs").write_text(source)
    return build(folder, *words)


def test_the_package_has_our_version_and_needs_only_the_c_and_cpp_runtimes(tmp_path):
    version = kernspect("--version").stdout.split()[-1]
    with zipfile.ZipFile(FEED / f"Kernspect.{version}.nupkg") as package:
        package.extractall(tmp_path)
    assert "<dependency " not in (tmp_path / "Kernspect.nuspec").read_text()
    libraries = {each.name: each for each in tmp_path.glob("runtimes/*/native/kernspect/*")}
    assert {"libkernspect.so", "kernspect-jit.so"} <= libraries.keys()
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", *libraries.values()).stdout)
    outside = {re.sub(r"(-linux.*)?\.so.*", "", name) for name in needed if name not in libraries}
    assert outside <= {"libc", "libm", "libgcc_s", "libstdc++", "ld"}
    assert (tmp_path / "licenses" / "libzstd1").exists()


@pytest.mark.parametrize("words", ["build", "publish --use-current-runtime --no-self-contained"])
def test_the_api(words, tmp_path):
    """A build for one runtime puts the native libraries in another place."""
    source = Path(__file__).with_name("Api.cs").read_text()
    printed = run(*build_program(tmp_path, source, *words.split()), EXAMPLES, tmp_path).stdout
    assert printed.count("ok: ") == source.count('\nTest("')


def test_the_example_runs_and_is_refused_when_stale_and_names_a_short_buffer(tmp_path):
    source = shutil.copytree(PARTICLES, tmp_path / "my source")
    command = build(source / "csharp")
    check_particle_example(
        command, build_particles(tmp_path / "a.ptx"), build_particles(tmp_path / "b.ptx", "-DSWAPPED")
    )


def test_the_live_example_edits_its_kernel_and_keeps_its_constant_data(tmp_path):
    source = shutil.copytree(PARTICLES, tmp_path / "my source")
    printed = run(*build(source / "csharp_live"), source / "particles.cu", timeout=300).stdout
    # From rest, the velocity is the gravity of -4 times the time step, which is 0.5 and then 1.
    assert printed.splitlines() == [
        "at first: gravity -4, velocity -2",
        "twice the time step (loaded): gravity -4, velocity -4",
        "a syntax error (not loaded): gravity -4, velocity -4",
        "two fields swapped (loaded): the binding of 'step_particles(Params)' is stale; write it again",
        "  'params.dt' moved from offset 24 to 28",
        "  'params.drag' moved from offset 28 to 24",
        "all undone (loaded): gravity -4, velocity -2",
    ]
    assert printed in (ROOT / "docs" / "csharp.md").read_text()


@pytest.mark.parametrize("seed", range(int(os.environ.get("KERNSPECT_BIND_SEEDS", "1"))))
def test_a_kernel_reads_each_field_where_csharp_has_put_it(seed, tmp_path):
    made = Layouts(seed, count=100)
    ptx = made.build(tmp_path)
    kernspect("bind", ptx, "--lang", "csharp", "-o", tmp_path / "B.cs")
    lines = [
        "using Bindings.B; using Kernspect;",
        'var device = new Device("cpu"); var binary = new Binary(args[0]);',
    ]
    for i, leaves in enumerate(made.leaves):
        lines += [f"{{ var s = new S{i}(); var results = device.Allocate<long>({len(leaves)});"]
        for path, value, kind in leaves:
            literal = {"bool": "true", "enum": "Mode.Off"}.get(kind, value)
            lines += [
                f's{path.upper()} = {literal}; if (s{path.upper()} != {literal}) Console.WriteLine("{path}");'
            ]
        lines += [f"new K{i}(device, binary).Launch(new Launch(1, 1), s, results);"]
        lines += ['Console.WriteLine(string.Concat(results.ToArray().Select(each => $"{each} "))); }']
    assert run(*build_program(tmp_path, "\n".join(lines)), ptx).stdout == made.expected


def test_csharp_takes_any_name(tmp_path):
    path, count = write_hostile(tmp_path)
    kernspect("bind", path, "--lang", "csharp", "-o", tmp_path / "kernel.g.cs")
    program = """using Kernspect; using B = Bindings.Kernel_;
var device = new Device("cpu"); var last = device.Allocate<byte>(1);
new B.CopyLast(device, new Binary(args[0])).Launch(new Launch(1, 1), new B.Big { Last = 77 }, last);
Console.Write($"{last.ToArray()[0]} {typeof(B.Big).GetFields().Length}");"""
    assert run(*build_program(tmp_path, program), path).stdout == f"77 {count}"


def test_csharp_passes_every_kind_of_parameter_and_variable(tmp_path):
    ptx = build_awkward(tmp_path)
    kernspect("bind", ptx, "--lang", "csharp", "-o", tmp_path / "Awkward.cs")
    program = """using Kernspect; using Bindings.Awkward;
var device = new Device("cpu"); var binary = new Binary(args[0]); var one = new Launch(1, 1);
var (results, more) = (device.Allocate<double>(4), device.Upload([new Node { Value = 4 }]));
var numbers = new Numbers(device, binary);
var node = new Node { Value = 3 };
numbers.Launch(one, true, Mode.Subtract, (Half)0.5, new BF16(0x4000), (UInt128)5 << 64, node, more, results);
var job = new Job { Items = new(null, device.Allocate<Item>(1)) };
new Work(device, binary).Launch(one, job, device.Allocate<int>(4));
var flags = new Flags { Flag = true, Wide = UInt128.One << 99, Letter = FlagsLetter.B };
flags.Three[1] = true;
new Odd(device, binary).Launch(one, default, null, default, flags, default, Low.Least, null, 0);
Console.Write($"{string.Join(' ', results.ToArray())}, {numbers.FxHistory().ToArray()[5]}, ");
Console.Write($"{numbers.Hidden}, {numbers.Huge().Length}");"""
    assert run(*build_program(tmp_path, program), ptx).stdout == f"3 2.5 5 7, 7, 1111, {4 * 2**20 + 4}"
