"""Seeded comparisons with ptxas itself."""

import random
import re

import pytest
from check_mutations import OPCODES, Mutator, judge, read_samples
from support import HEADER, column, kernel, kernels, kernspect, ptxas, tool, write_ptx


def test_both_accept_an_instruction_for_every_row_of_the_opcode_table():
    samples = read_samples()
    assert {sample.opcode() for sample in samples} == set(OPCODES)
    assert [each for each in judge(samples, tool("ptxas")) if each.ptxas or each.ours] == []


def test_check_refuses_the_mutations_that_ptxas_refuses_and_no_others():
    verdicts = judge(Mutator(read_samples(), seed=7).make(5000), tool("ptxas"))
    assert [each for each in verdicts if each.ours and not each.ptxas] == []
    refused = [each for each in verdicts if each.ptxas]
    assert sum(bool(each.ours) for each in refused) >= 0.99 * len(refused) > 2500


@pytest.mark.parametrize(
    "target",
    [
        "sm_50",
        "sm_52",
        "sm_60",
        "sm_70",
        "sm_72",
        "sm_75",
        "sm_80",
        "sm_86",
        "sm_87",
        "sm_88",
        "sm_89",
        "sm_90",
        "sm_90a",
        "sm_100",
        "sm_100a",
        "sm_100f",
        "sm_103",
        "sm_110",
        "sm_120",
        "sm_120f",
        "sm_121a",
    ],
)
def test_a_target_needs_the_version_that_ptxas_says(target, tmp_path):
    gpu = target if int(target[3:].rstrip("af")) >= 75 else "sm_75"
    for version in [
        "3.2",
        "4.0",
        "4.1",
        "4.3",
        "5.0",
        "5.1",
        "6.0",
        "6.1",
        "6.2",
        "6.3",
        "6.5",
        "7.0",
        "7.1",
        "7.2",
        "7.3",
        "7.4",
        "7.7",
        "7.8",
        "8.0",
        "8.5",
        "8.6",
        "8.7",
        "8.8",
        "9.0",
    ]:
        path = write_ptx(
            tmp_path,
            ".entry k() { ret; }",
            header=f".version {version}\n.target {target}\n.address_size 64\n",
        )
        assert (kernspect("check", path, code=None).returncode == 0) == (ptxas(path, gpu).returncode == 0), (
            version
        )


def test_a_cluster_of_no_blocks_compiles_and_so_only_warns(tmp_path):
    path = write_ptx(
        tmp_path, ".entry k() .reqnctapercluster 2, 0 { ret; }", header=HEADER.replace("sm_80", "sm_90")
    )
    assert ptxas(path, "sm_90").returncode == 0
    assert "has no blocks" in kernspect("check", path).stderr


def random_shared_module(generator):
    def declare(name):
        return (
            f".shared .align {generator.choice([1, 2, 4, 8, 16, 128])} .b8 "
            f"{name}[{generator.randint(1, 90)}];\n"
        )

    def use(names):
        return "".join(f"st.volatile.shared.u8 [{name}], 1;\n" for name in names if generator.random() < 0.6)

    shared = [f"g{i}" for i in range(3)]
    text = "".join(generator.choice(["", ".visible "]) + declare(name) for name in shared)
    if generator.random() < 0.5:
        text += f".extern .shared .align {generator.choice([4, 16, 64])} .b8 dynamic[];\n"
        shared.append("dynamic")
    *functions, kernel_name = generator.sample(["alpha", "Beta", "_z", "f10", "f9", "main", "zz"], 4)
    linkages = {name: generator.choice(["", ".visible ", ".weak "]) for name in [*functions, kernel_name]}
    text += "".join(
        f"{linkages[name]}.func {name}();\n" for name in generator.sample(functions, generator.randint(0, 3))
    )
    for name in functions:
        shared.append(f"before_{name}")
        text += generator.choice(["", ".visible "]) + declare(shared[-1])
        text += (
            f"{linkages[name]}.func {name}() {{\n"
            f"{declare('a')}{declare('b')}{use([*shared, 'a', 'b'])}ret;\n}}\n"
        )
    calls = "".join(f"call {name};\n" for name in generator.sample(functions, generator.randint(0, 3)))
    return text + (
        f"{linkages[kernel_name]}.entry {kernel_name}() {{\n"
        f"{declare('c')}{declare('d')}{use([*shared, 'c', 'd'])}{calls}ret;\n}}\n"
    )


@pytest.mark.parametrize("arch", ["sm_80", "sm_90"])
def test_static_shared_memory_is_what_ptxas_prints(arch, tmp_path):
    generator = random.Random(arch)
    for _ in range(100):
        path = write_ptx(tmp_path, random_shared_module(generator))
        printed = re.search(r"(\d+) bytes smem", ptxas(path, arch).stderr)
        assert kernel(path, "--arch", arch)["shared_memory_static"] == (int(printed[1]) if printed else 0), (
            path.read_text()
        )
        assert kernel(path.with_suffix(".cubin"))["shared_memory_static"] == (
            int(printed[1]) if printed else 0
        ), path.read_text()


@pytest.mark.parametrize("arch", ["sm_75", "sm_80", "sm_89", "sm_90", "sm_100", "sm_120"])
def test_parameter_offsets_are_those_in_the_cubin(arch, tmp_path):
    generator = random.Random(arch)
    text = ""
    for index in range(120):
        sizes = [
            generator.choice([1, 3, 8, 24, 100, 1400, 2170, 4290]) for _ in range(generator.randint(1, 5))
        ]
        declarations = [
            f".param .align {2 ** generator.randint(0, 7)} .b8 p{i}[{size}]" for i, size in enumerate(sizes)
        ]
        text += f".visible .entry k{index}({', '.join(declarations)}) {{ ret; }}\n"
    path = write_ptx(tmp_path, text, header=".version 8.8\n.target sm_75\n.address_size 64\n")
    assert ptxas(path, arch).returncode == 0
    compiled = {each["name"]: column(each, "offset") for each in kernels(path.with_suffix(".cubin"))}
    assert {each["name"]: column(each, "offset") for each in kernels(path, "--arch", arch)} == compiled


ODDITIES = {
    "a register with a leading zero": ".entry k() { .reg .b32 %r<4>; mov.b32 %r01, 1; ret; }",
    "a range whose prefix ends in a digit": ".entry k() { .reg .b32 %r1<4>; mov.b32 %r12, 1; ret; }",
    "a name beside a range that holds it": ".entry k() { .reg .b32 %r<4>; .reg .b32 %r2; ret; }",
    "a range beside a name that it holds": ".entry k() { .reg .b32 %r2; .reg .b32 %r<4>; ret; }",
    "two ranges with one prefix": ".entry k() { .reg .b32 %r<4>; .reg .b32 %r<8>; ret; }",
    "a register named like a parameter": ".entry k(.param .u32 n) { .reg .b32 n; ret; }",
    "a label named like a register": ".entry k() { .reg .b32 x; x: ret; }",
    "a label in an inner scope": ".entry k() { bra inner; { inner: ret; } }",
    "one label in two scopes": ".entry k() { { a: bra a; } { a: ret; } }",
    "a call before the declaration": ".entry k() { call f; ret; } .func f() { ret; }",
    "a variable before its declaration": ".entry k() { st.global.u8 [g], 1; ret; } .global .u8 g;",
    "an initialiser before its target": ".global .u64 p = g; .global .u8 g;",
    "a variable declared twice": ".global .u8 g; .global .u8 g;",
    "a repeated prototype": ".func f(); .func f(); .func f() { ret; }",
    "an empty statement": ".entry k() { ; ret; }",
    "a semicolon after a body": ".entry k() { ret; };",
    "an empty body": ".entry k() { }",
    "a label at the end": ".entry k() { bra end; end: }",
    "spaces within an opcode": ".entry k() { .reg .b32 a; mov .b32 a, 1; ret; }",
    "a type joined to its space": ".entry k() { .reg.b32 a; .shared.align 4 .b8 s[4]; ret; }",
    "alignment after the type": ".shared .b8 .align 4 s[4];",
    "an empty array": ".global .b8 g[0];",
    "too few initial values": ".global .u32 g[4] = {1, 2}; .global .u32 h[2][2] = {{1}, {2}};",
    "too many initial values": ".global .u32 g[1] = {1, 2};",
    "a flat list for two dimensions": ".global .u32 g[2][2] = {1, 2, 3, 4};",
    "a masked address": ".global .u8 g; .global .u8 p[2] = {0xff(g), 0xff00(generic(g))};",
    "a bf16 register": ".entry k() { .reg .bf16 a; ret; }",
    "a vector register": ".entry k() { .reg .v4 .f32 v; mov.f32 v.w, v.r; ret; }",
    "a whole special vector": ".entry k() { .reg .v4 .u32 v; mov.v4.u32 v, %tid; ret; }",
    "an indexed array": (
        ".global .u32 g[4]; .entry k() { .reg .u32 a; ld.global.u32 a, g[a+1]; ld.global.u32 a, g[1]; ret; }"
    ),
    "a register with an offset": ".entry k() { .reg .u64 a; mov.u64 a, a+8; ret; }",
    "a negative offset": ".entry k() { .reg .u64 a; ld.u64 a, [a+-8]; ret; }",
    "a load from the wrong space": ".global .u32 g; .entry k() { .reg .u32 a; ld.shared.u32 a, [g]; ret; }",
    "both thread limits": ".entry k() .maxntid 64 .reqntid 64 { ret; }",
    "large parameters before PTX 8.1": ".entry k(.param .b8 p[5000]) { ret; }",
    "a texture": (
        ".global .texref t; .entry k() { .reg .f32 f; .reg .s32 i; "
        "tex.1d.v4.f32.s32 {f,f,f,f}, [t, {i}]; ret; }"
    ),
    "a sampler": ".global .samplerref s = { filter_mode = nearest };",
    "branch targets": ".entry k() { .reg .u32 i; t: .branchtargets a, b; brx.idx i, t; a: b: ret; }",
    "an alias": ".visible .func f() { ret; } .visible .func g(); .alias g, f; .entry k() { call g; ret; }",
    "a prototype within a body": ".entry k() { .extern .func f(); ret; }",
    "a result without parentheses": (
        ".func (.reg .b32 r) f() { ret; } .entry k() { .reg .b32 a; call a, f; ret; }"
    ),
    "a file with a path": '.file 1 "C:\\\\src\\\\" \n.entry k() { .loc 1 2 3\n ret; }',
    "a quote within a string": '.file 1 "a\\"b"\n.entry k() { ret; }',
    "a line marker": '# 1 "k.cu"\n.entry k() { ret; }',
    "literals": ".global .u64 g[] = {0b101, 017, 0xFU, 1 << 4, 7 % 4, ~0, !3, 1 ? 2 : 3, (.s64) 5};",
    "a section": ".entry k() { ret; } .section .debug_str { L: .b8 1, 2\n .b32 L+4\n }",
    "declarations of nothing": ".global .u32; .entry k() { .reg .b64; .u32; ret; }",
    "an array of a newer type": ".global .b128 g[2];",
    "a newer type": ".global .b128 g;",
    "two linkages": ".visible .weak .global .u32 g;",
    "an external function with a body": ".extern .func f() { ret; }",
    "a pragma without quotes": ".entry k() { .pragma nounroll; ret; }",
    "a large byte in a section": ".section .debug_str { .b8 256\n }",
    "a negated float": ".entry k() { .reg .f32 a; add.f32 a, -a, a; ret; }",
}


# The oddities that both refuse, each with the cause that we give.
REFUSED = {
    "a range whose prefix ends in a digit": "'%r12' is not declared",
    "a name beside a range that holds it": "'%r2' is already defined",
    "two ranges with one prefix": "'%r' is already defined",
    "a register named like a parameter": "'n' is already defined",
    "a label named like a register": "'x' is already defined",
    "a label in an inner scope": "label 'inner' is not defined",
    "a call before the declaration": "'f' is used before it is declared",
    "a variable before its declaration": "'g' is used before it is declared",
    "a variable declared twice": "'g' is already defined",
    "a semicolon after a body": "but found ';'",
    "an empty array": "needs a size or an initial value",
    "too many initial values": "too many values for 'g'",
    "a flat list for two dimensions": "expected '{'",
    "a bf16 register": "'.bf16' is a type for instructions only",
    "a load from the wrong space": "'g' is in .global",
    "both thread limits": "cannot have both .maxntid and .reqntid",
    "large parameters before PTX 8.1": "PTX 8.0 allows 4352",
    "a quote within a string": "but found 'b'",
    "an initialiser before its target": "'g' is used before it is declared",
    "an empty statement": "but found ';'",
    "a sampler": "needs texmode_independent",
    "a result without parentheses": "needs a prototype",
    "a newer type": "needs PTX 8.3",
    "two linkages": "but found '.weak'",
    "an external function with a body": "cannot have a body",
    "a pragma without quotes": "a pragma in quotes",
    "a large byte in a section": "256 does not fit in .b8",
    "a negated float": "cannot be negated",
}

# The oddities that only ptxas refuses.
OVERLOOKED = {"a range beside a name that it holds", "alignment after the type"}


@pytest.mark.parametrize("name", ODDITIES)
def test_an_oddity_gets_the_recorded_answer_from_both(name, tmp_path):
    path = write_ptx(tmp_path, ODDITIES[name])
    assert (ptxas(path).returncode != 0) == (name in REFUSED or name in OVERLOOKED)
    assert REFUSED.get(name, "") in kernspect("check", path, code=int(name in REFUSED)).stderr
