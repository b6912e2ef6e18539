"""Seeded kernels that mean nothing, for comparing the CPU device's tiers. They race on purpose."""

import itertools
import random

import numpy as np

HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"
DATA_BYTES = 1 << 15
SHARED_BYTES = 1 << 13
POOL = 6  # registers of each kind


def expand(template):
    """`add{,.ftz}.f32` gives both forms."""
    pieces = template.replace("}", "{").split("{")
    choices = [piece.split(",") if index % 2 else [piece] for index, piece in enumerate(pieces)]
    return ["".join(parts) for parts in itertools.product(*choices)]


# An instruction, and the kinds of its operands: p for a predicate, h, w and d for 16, 32 and 64 bits, and
# k for a small constant.
FORMS = [
    (name, kinds)
    for template, kinds in [
        ("{add,sub,mul.lo,mul.hi,div,rem,min,max}.{u,s}16", "hhh"),
        ("{add,sub,mul.lo,mul.hi,div,rem,min,max}.{u,s}32", "www"),
        ("{add,sub,mul.lo,mul.hi,div,min,max}.{u,s}64", "ddd"),
        ("{div,rem,mul.lo,shr}.{u,s}32", "wwk"),
        ("{neg,abs}.s16", "hh"),
        ("{neg.s,abs.s,not.b,brev.b,popc.b,clz.b}32", "ww"),
        ("{neg.s,abs.s,not.b,brev.b}64", "dd"),
        ("{popc,clz}.b64", "wd"),
        ("mul.wide.{u,s}16", "whh"),
        ("mul.wide.{u,s}32", "dww"),
        ("mad.wide.{u,s}32", "dwwd"),
        ("mad.{lo,hi}.{u,s}32", "wwww"),
        ("mad.lo.u64", "dddd"),
        ("add.sat.s32", "www"),
        ("{and.b,or.b,xor.b,shl.b,shr.u,shr.s}32", "www"),
        ("{and,or,xor}.b64", "ddd"),
        ("{and,or,xor}.pred", "ppp"),
        ("{not,mov}.pred", "pp"),
        ("{shl.b,shr.u,shr.s}16", "hhw"),
        ("{shl.b,shr.u,shr.s}64", "ddw"),
        ("bfe.{u,s}32", "wwww"),
        ("bfe.{u,s}32", "wwkk"),
        ("bfe.{u,s}64", "ddww"),
        ("bfi.b32", "wwwww"),
        ("bfi.b64", "dddww"),
        ("lop3.b32", "wwwwk"),
        ("{prmt,prmt.f4e,shf.l.wrap,shf.r.wrap,shf.l.clamp,shf.r.clamp}.b32", "wwww"),
        ("selp.b16", "hhhp"),
        ("selp.b32", "wwwp"),
        ("selp.b64", "dddp"),
        ("setp.{eq,lt,ge}.{u,s}16", "phh"),
        ("setp.{ne,le,gt}.{u,s}32", "pww"),
        ("setp.{lo.u,hs.u,lt.s,ne.b}64", "pdd"),
        ("setp.lt.{and,or,xor}.s32", "pwwp"),
        ("setp.{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan,eq.ftz}.f32", "pww"),
        ("setp.{lt,geu}.f64", "pdd"),
        ("setp.{lt.f16,equ.ftz.f16,le.bf16}", "phh"),
        ("{add,sub,mul}{,.rz,.rm,.rp,.ftz,.sat,.rm.ftz.sat}.f32", "www"),
        ("fma{.rn,.rz,.rm,.rp,.rn.ftz,.rn.sat}.f32", "wwww"),
        ("{div.rn,div.full,div.approx,div.approx.ftz,div.rz,min,max,min.ftz,max.NaN,copysign}.f32", "www"),
        (
            "{neg,abs,sqrt.rn,sqrt.approx,rcp.rn,rcp.approx,rsqrt.approx,ex2.approx,lg2.approx}{,.ftz}.f32",
            "ww",
        ),
        ("{add,sub,mul,div.rn,min,max,copysign,add.rz}.f64", "ddd"),
        ("fma.rn.f64", "dddd"),
        ("{neg,abs,sqrt.rn,rcp.rn,rsqrt.approx}.f64", "dd"),
        ("{add,sub,mul,min,max}.{f16,bf16}", "hhh"),
        ("{add.f16x2,mul.ftz.sat.f16x2,max.f16x2,mul.bf16x2}", "www"),
        ("{neg,abs}.{f16,bf16}", "hh"),
        ("fma.rn.f16", "hhhh"),
        ("cvt.{u32,s32,s8,u16}.{s8,u8,s16,s32}", "ww"),
        ("cvt.{u64,s64}.{u16,s32,u32}", "dw"),
        ("cvt.{u32,s16}.u64", "wd"),
        ("cvt.{rn,rz}.f32.{s32,u32,s16,u8}", "ww"),
        ("cvt.rn.f32.{s64,u64,f64}", "wd"),
        ("cvt.rn.f64.{s32,u32}", "dw"),
        ("cvt.rn.f64.{s64,u64}", "dd"),
        ("cvt.{rzi,rni,rmi,rpi.ftz}.{s32,u32,f32}.f32", "ww"),
        ("cvt.rzi.{s8,u16}.f32", "ww"),
        ("cvt{.sat,.ftz}.f32.f32", "ww"),
        ("cvt{.rzi.s64,.rni.u64,.f64,.ftz.f64}.f32", "dw"),
        ("cvt.rzi.{s32,u32}.f64", "wd"),
        ("cvt.{rzi.s64,rpi.u64,rni.f64,sat.f64}.f64", "dd"),
        ("cvt.{rn.f16,rn.bf16,rz.f16,rn.sat.f16}.f32", "hw"),
        ("cvt.{f32.f16,f32.bf16,rzi.s32.f16}", "wh"),
        ("cvt.rn.{f16x2,bf16x2}.f32", "www"),
        ("cvta{,.to}.{shared,local,global}.u64", "dd"),
    ]
    for name in expand(template)
]

BITS = {"h": 16, "w": 32, "d": 64}
DECLARATIONS = f""".reg .b16 %h<{POOL}>; .reg .b32 %w<{POOL}>; .reg .b64 %d<{POOL}>; .reg .pred %p<{POOL}>;
.reg .b32 %lane, %thread, %i, %sum, %t, %count<3>; .reg .b64 %data, %out, %a; .reg .pred %q;
ld.param.u64 %data, [data]; ld.param.u64 %out, [out];
mov.u32 %lane, %tid.z; mov.u32 %t, %ntid.y; mov.u32 %i, %tid.y; mad.lo.u32 %lane, %lane, %t, %i;
mov.u32 %t, %ntid.x; mov.u32 %i, %tid.x; mad.lo.u32 %lane, %lane, %t, %i;"""


def values(bits, count, seed):
    """Bit patterns: first those that are special as integers or floats, then any, then ordinary floats."""
    generator = np.random.default_rng(seed)
    real, whole = np.dtype(f"f{bits // 8}"), np.dtype(f"u{bits // 8}")
    limits, top = np.finfo(real), 1 << bits - 1
    reals = [0, 0.5, 1, 1.5, 2.5, 127.5, 128, 150, 255.5, limits.tiny, limits.max, np.inf, np.nan]
    reals += [2.0**31, 2.0**32, 2.0**63, 2.0**64, 2.0**127] * (bits > 16)
    wholes = [1, 2, 7, 15, 16, 31, 32, 33, 63, 64, 255, 256, top - 1, top + 1, 2 * top - 1]
    special = np.concatenate([np.array(reals, real).view(whole), np.array(wholes, whole)])
    parts = [
        generator.choice(np.concatenate([special, special ^ whole.type(top)]), count // 2),
        generator.integers(0, 2 * top, count // 4, whole),
        (generator.normal(size=count // 4) * 2.0 ** generator.integers(-8, 8, count // 4))
        .astype(real)
        .view(whole),
    ]
    return np.concatenate(parts)


def every_form(lanes):
    """Applies each form to sources from the arrays h, w and d, and stores its results as one row of `out`."""
    generator = random.Random(0)
    lines = [DECLARATIONS.replace("[data]", "[w]"), "mov.u32 %t, %ctaid.x; mad.lo.u32 %i, %t, 128, %lane;"]
    for kind, bits in BITS.items():
        lines.append(f"ld.param.u64 %a, [{kind}]; mad.wide.u32 %a, %i, {bits // 8}, %a;")
        lines += [f"ld.global.b{bits} %{kind}{n}, [%a+{(n - 1) * lanes * bits // 8}];" for n in range(1, 5)]
    lines += [f"setp.lt.s32 %p{n}, %w{n}, %w{n % 4 + 1};" for n in range(1, 5)]
    lines.append("mad.wide.u32 %out, %i, 8, %out;")
    for row, (name, kinds) in enumerate(FORMS):
        operands = [
            str(generator.randrange(1, 32)) if kind == "k" else f"%{kind}{n}" for n, kind in enumerate(kinds)
        ]
        lines.append(f"{name} {', '.join(operands)};" + " selp.b32 %w0, 1, 0, %p0;" * (kinds[0] == "p"))
        kind = kinds[0].replace("p", "w")
        lines.append(f"st.global.b{BITS[kind]} [%out+{row * lanes * 8}], %{kind}0;")
    parameters = ", ".join(f".param .u64 {name}" for name in [*BITS, "out"])
    return f".visible .entry k({parameters}) {{\n" + "\n".join(lines) + "\nret;\n}\n"


class RandomKernel:
    """`k(data, out)` reads and writes all over `data`, and leaves each thread's checksum in `out`."""

    def __init__(self, seed, statements, may_fault):
        self.random = random.Random(seed)
        self.may_fault = may_fault
        self.block = self.random.choice(
            [(32, 1, 1), (75, 1, 1), (256, 1, 1), (16, 6, 1), (8, 3, 3), (5, 7, 2), (64, 2, 1)]
        )
        self.threads = self.block[0] * self.block[1] * self.block[2]
        self.labels = itertools.count()
        self.lines = [DECLARATIONS, f"mov.u32 %t, %ctaid.x; mad.lo.u32 %thread, %t, {self.threads}, %lane;"]
        self.lines.append("mov.u32 %sum, 0; mad.wide.u32 %a, %thread, 8, %data;")
        for n in range(POOL):
            self.lines += [f"ld.global.b{bits} %{kind}{n}, [%a+{n * 4096}];" for kind, bits in BITS.items()]
            self.lines.append(f"setp.lt.s32 %p{n}, %w{n}, 64;")
        self.add_statements(statements, depth=0)
        self.lines.append("mad.wide.u32 %a, %thread, 4, %out; st.global.u32 [%a], %sum;")

    def text(self):
        start = ".visible .entry k(.param .u64 data, .param .u64 out) {\n"
        return f".shared .align 16 .b8 s[{SHARED_BYTES}];\n{start}" + "\n".join(self.lines) + "\nret;\n}\n"

    def operand(self, kind):
        return str(self.random.randrange(40)) if kind == "k" else f"%{kind}{self.random.randrange(POOL)}"

    def guard(self):
        return self.random.choice(["", "", "", f"@{self.operand('p')} ", f"@!{self.operand('p')} "])

    def note(self, register):
        """Later results may hide a wrong one, but the checksum does not."""
        as_word = {
            "p": f"selp.b32 %t, 1, 0, {register};",
            "h": f"cvt.u32.u16 %t, {register};",
            "w": f"mov.b32 %t, {register};",
            "d": f"mov.b64 {{%t, %i}}, {register}; xor.b32 %t, %t, %i;",
        }
        self.lines.append(as_word[register[1]] + " mad.lo.u32 %sum, %sum, 33, %t;")

    def add_statements(self, count, depth):
        kinds = [self.add_arithmetic] * 10 + [self.add_transfer] * 6 + [self.add_atomic, self.add_exchange]
        kinds += [self.add_condition, self.add_loop] * (depth < 2)
        for _ in range(count):
            self.random.choice(kinds)(depth)

    def add_arithmetic(self, _):
        name, kinds = self.random.choice(FORMS)
        operands = [self.operand(kind) for kind in kinds]
        self.lines.append(f"{self.guard()}{name} {', '.join(operands)};")
        if self.random.random() < 0.7:
            self.note(operands[0])

    def add_address(self, size, depth):
        """Returns the state space and the base register."""
        space = self.random.choice([".global", ".shared", ""])
        is_shared = space == ".shared" or (space == "" and self.random.random() < 0.5)
        count = (SHARED_BYTES if is_shared else DATA_BYTES) // size // 2
        step = self.random.randrange(40)
        indices = [
            f"add.u32 %i, %lane, {step};",
            f"add.u32 %i, %lane, {f'%count{depth - 1}' if depth else 1};",
            f"mov.u32 %i, %tid.x; or.b32 %i, %i, {step};",
            f"add.u32 %i, %thread, {step}; shr.u32 %i, %i, 5;",
            "mov.u32 %i, %ctaid.x;",
            f"mul.lo.u32 %i, %lane, {step};",
            f"mov.b32 %i, {self.operand('w')};",
            f"mov.u32 %i, %lane; @{self.operand('p')} add.u32 %i, %i, 1;",
        ]
        self.lines.append(self.random.choice(indices) + f" and.b32 %i, %i, {count - 1};")
        if self.may_fault and self.random.random() < 0.15:
            self.lines.append(
                f"add.s32 %i, %i, {self.random.choice([-step, 2 * count - 2 * step, count + step])};"
            )
        if space == ".shared":
            self.lines.append(f"mov.u32 %t, s; mad.lo.u32 %i, %i, {size}, %t;")
            return space, "%i"
        self.lines.append(
            ("cvta.shared.u64 %a, s;" if is_shared else "mov.u64 %a, %data;")
            + f" mad.wide.s32 %a, %i, {size}, %a;"
        )
        return space, "%a"

    def add_transfer(self, depth):
        kind, type_name = self.random.choice(
            [("w", "b32")] * 4
            + [("w", "s8"), ("h", "u8"), ("w", "s16"), ("h", "b16"), ("d", "b64"), ("d", "s32")]
        )
        count = self.random.choice([1, 1, 1, 2, 4 if type_name != "b64" else 2])
        size = int(type_name[1:]) // 8 * count
        space, base = self.add_address(size, depth)
        suffix = f"{space}{f'.v{count}' * (count > 1)}.{type_name}"
        loaded = []
        for _ in range(self.random.choice([1, 1, 3])):
            registers = [f"%{kind}{n}" for n in self.random.sample(range(POOL), count)]
            listed = registers[0] if count == 1 else "{" + ", ".join(registers) + "}"
            is_misaligned = self.may_fault and self.random.random() < 0.01
            address = f"[{base}+{self.random.randrange(8) * size + is_misaligned}]"
            if self.random.random() < 0.6:
                self.lines.append(f"{self.guard()}ld{suffix} {listed}, {address};")
                loaded += registers
            else:
                self.lines.append(f"{self.guard()}st{suffix} {address}, {listed};")
        for register in loaded[-4:]:
            self.note(register)

    def add_atomic(self, depth):
        update = self.random.choice(expand("{add.u,and.b,or.b,xor.b,exch.b,min.s,min.u,max.s,max.u}{32,64}"))
        kind = "w" if update.endswith("32") else "d"
        space, base = self.add_address(BITS[kind] // 8, depth)
        old = self.operand(kind)
        self.lines.append(f"{self.guard()}atom{space}.{update} {old}, [{base}], {self.operand(kind)};")
        self.note(old)

    def add_exchange(self, depth):
        if depth > 0:
            self.lines.append(f"activemask.b32 {self.operand('w')};")
            return
        shuffle = f"shfl.sync.bfly.b32 {self.operand('w')}, %sum, {self.operand('k')}, 31, -1;"
        self.lines.append(self.random.choice(["bar.sync 0;", shuffle]))

    def add_condition(self, depth):
        label = f"L{next(self.labels)}"
        test = self.random.choice(
            [f"mov.pred %q, {self.operand('p')};", f"setp.ge.u32 %q, %lane, {self.operand('k')};"]
        )
        self.lines.append(f"mov.u32 %count{depth}, 3; {test} @%q bra {label};")
        self.add_statements(3, depth + 1)
        if self.random.random() < 0.5:
            self.lines.append(f"bra {label}_end; {label}:")
            self.add_statements(2, depth + 1)
            label += "_end"
        self.lines.append(f"{label}:")

    def add_loop(self, depth):
        label, counter = f"L{next(self.labels)}", f"%count{depth}"
        self.lines.append(f"and.b32 {counter}, {self.random.choice(['3', self.operand('w')])}, 3; {label}:")
        self.add_statements(4, depth + 1)
        self.lines.append(f"sub.s32 {counter}, {counter}, 1; setp.ge.s32 %q, {counter}, 0; @%q bra {label};")
