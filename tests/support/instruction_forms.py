"""Instructions in all their forms, with operands that are likely to show where two tiers differ."""

import itertools
import random

import numpy as np

HEADER = ".version 8.7\n.target sm_90\n.address_size 64\n"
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
        ("fma.rn{.f16,.bf16,.ftz.f16,.relu.f16,.relu.bf16,.sat.f16}", "hhhh"),
        ("fma.rn.{f16x2,bf16x2}", "wwww"),
        ("{neg,abs}.{f16x2,ftz.f16x2,bf16x2}", "ww"),
        ("{sin,cos}.approx{,.ftz}.f32", "ww"),
        ("{tanh.approx.f32,cvt.rna.tf32.f32}", "ww"),
        ("{rcp,rsqrt}.approx.ftz.f64", "dd"),
        ("cvt.rn.{f16,bf16}.{s32,u32}", "hw"),
        ("cvt.rn.{f16,bf16}.{s16,u16}", "hh"),
        ("cvt.rn.relu.{f16,bf16}.f32", "hw"),
        ("{mul24.lo,mul24.hi,szext.wrap,szext.clamp}.{u,s}32", "www"),
        ("{sad.u32,sad.s32,dp4a.s32.u32,dp2a.hi.u32.s32,mad24.hi.sat.s32,mad.hi.sat.s32,fns.b32}", "wwww"),
        ("{add.s16x2,min.u16x2,max.relu.s16x2,min.relu.s32}", "www"),
        ("{bfind.u32,bfind.shiftamt.s32,cnot.b32,cvt.sat.u8.s32,cvt.sat.s16.u32}", "ww"),
        ("rem.{u,s}64", "ddd"),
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
