"""Questions about each form of the instructions that compute. See support/questions.py for the notation."""

import re

from support.instruction_forms import expand
from support.operands import width_of

SETS = {
    "INT": "{u,s}{16,32,64}",
    "WORD": "{u,s}32",
    "WHOLE": "{u,s}{8,16,32,64}",
    "BITS": "b{16,32,64}",
    "ROUND": "{rn,rz,rm,rp}",
    "EXACT": "{rni,rzi,rmi,rpi}",
    "HALF": "f16{,x2}",
    "BRAIN": "bf16{,x2}",
    "ORDER": "{eq,ne,lt,le,gt,ge}",
    "COMPARE": "{eq,ne,lt,le,gt,ge,equ,neu,ltu,leu,gtu,geu,num,nan}",
}

# In a hole, a digit stands for the instruction's first, second or third type. Outside one, @ stands for the
# first type, and #0 for its width.
ONE, TWO, THREE = " <=0>, <0>", " <=0>, <0>, <0>", " <=0>, <0>, <0>, <0>"
CONVERT = " <=0>, <1>"

INTEGERS = [
    "{add,sub,mul.lo,mul.hi,div,rem,min,max}.INT" + TWO,
    "{add.sat.s32,sub.sat.s32,min.relu.s32,max.relu.s32,min.relu.s16x2,max.relu.s16x2}" + TWO,
    "{add,min,max}.{u,s}16x2" + TWO,
    "{mad.lo,mad.hi,sad}.INT" + THREE,
    "{mad.hi.sat.s32,mad24.hi.sat.s32}" + THREE,
    "mul24.{lo,hi}.WORD" + TWO,
    "mad24.{lo,hi}.WORD" + THREE,
    "mul.wide.{u,s}16 <=u32>, <0>, <0>",
    "mul.wide.WORD <=u64>, <0>, <0>",
    "mad.wide.{u,s}16 <=u32>, <0>, <0>, <u32>",
    "mad.wide.WORD <=u64>, <0>, <0>, <u64>",
    "{add,sub}.cc.{u,s}{32,64}" + TWO + "; {addc,subc}.cc.@" + TWO + "; addc.u32 <=u32>, 0, 0",
    "mad.{lo,hi}.cc.{u,s}{32,64}" + THREE + "; madc.{lo,hi}.cc.@" + THREE + "; addc.u32 <=u32>, 0, 0",
    "{neg,abs}.s{16,32,64}" + ONE,
    "{dp4a,dp2a.lo,dp2a.hi}.WORD.WORD <=u32>, <u32>, <u32>, <u32>",
    "{not,cnot}.BITS" + ONE,
    "{and,or,xor}.BITS" + TWO,
    "brev.b{32,64}" + ONE,
    "{popc.b,clz.b,bfind.u,bfind.s,bfind.shiftamt.u,bfind.shiftamt.s}{32,64} <=u32>, <0>",
    "{shl.b,shr.b,shr.u,shr.s}{16,32,64} <=0>, <0>, <{amount,u32}>",
    "bfe.{u,s}{32,64} <=0>, <0>, <amount>, <amount>",
    "bfi.b{32,64}" + TWO + ", <amount>, <amount>",
    "bmsk.{clamp,wrap}.b32 <=0>, <amount>, <amount>",
    "szext.{clamp,wrap}.WORD <=0>, <0>, <amount>",
    "and.b32 word, <u32>, 31; fns.b32 <=u32>, <u32>, word, {0,1,-1,3,-7,32}",
    "lop3.b32" + THREE + ", {30,150,232}",
    "lop3.{and,or}.b32 <=0>|<=pred>, <0>, <0>, <0>, 128, <pred>",
    "prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}" + THREE,
    "shf.{l,r}.{clamp,wrap}.b32" + TWO + ", <amount>",
    "cvt{,.sat}.WHOLE.WHOLE" + CONVERT,
    "cvt.pack.sat.{u,s}16.s32 <=u32>, <s32>, <s32>",
    "cvt.pack.sat.{u,s}{2,4,8}.s32.b32 <=u32>, <s32>, <s32>, <u32>",
    "setp.{eq,ne,lt,le,gt,ge,lo,ls,hi,hs}.INT <=pred>|<=pred>, <0>, <0>",
    "setp.lt.{and,or,xor}.s32 <=pred>|<=pred>, <0>, <0>, {,!}<pred>",
    "set.lt{.u32,.s32,.f32,.f16,.bf16}.INT <=0>, <1>, <1>",
    "slct{,.ftz}.u32.{s32,f32}" + TWO + ", <1>",
]

VIDEO = [
    "v{add,sub,absdiff,min,max}.WORD.WORD.WORD{,.sat} <=0>, <0>{,.b1}, <0>{,.h1}",
    "v{add,sub,absdiff,min,max}.WORD.WORD.WORD{,.sat}.{add,min,max}" + THREE,
    "v{add,sub}.WORD.WORD.s32{,.sat} <=0>.{b0,b2,h0,h1}, <0>.h0, <0>.b3, <0>",
    "v{shl,shr}.WORD.WORD.u32{,.sat}.{clamp,wrap} <=0>, <0>{,.h1}, <amount>",
    "v{shl,shr}.WORD.WORD.u32{,.sat}.clamp.add <=0>, <0>, <amount>, <0>",
    "vmad.WORD.WORD.WORD{,.po}{,.sat}{,.shr7,.shr15} <=0>, <0>{,.h1}, <0>, <0>",
    "vmad.WORD.WORD.WORD{,.sat} <=0>, {,-}<0>.h0, {,-}<0>.b1, <0>",
    "vmad.WORD.WORD.WORD{,.sat}{,.shr7} <=0>, <0>, <0>.b1, -<0>",
    "vset.WORD.WORD.{eq,lt,ge}{,.add,.min,.max} <=0>, <0>, <0>.h1, <0>",
    "v{absdiff,min,max}.WORD.WORD.s32{,.sat} <=0>.{b3,h1}, <0>, <0>.h1, <0>",
    "v{shl,shr}.WORD.WORD.u32.clamp <=0>.{b3,h1}, <0>, <amount>, <0>",
    "vset.WORD.WORD.lt <=0>.{b3,h1}, <0>, <0>, <0>",
    "vset.WORD.WORD.ORDER" + TWO,
    "v{add,sub,avrg,absdiff,min,max}{2,4}.WORD.WORD.WORD{,.sat,.add}" + THREE,
    "v{sub,avrg}2.WORD.s32.u32{,.sat,.add} <=0>.{h0,h1}, <0>.h03, <0>.h21, <0>",
    "v{sub,avrg}4.WORD.s32.u32{,.sat,.add} <=0>.{b0,b31}, <0>.b0527, <0>.b4413, <0>",
    "vset{2,4}.WORD.WORD.{ne,lt}{,.add}" + THREE,
]

FLOATS = [
    "{add,sub,mul}.ROUND{,.ftz}{,.sat}.f32" + TWO,
    "{add,sub,mul,div}.ROUND.f64" + TWO,
    "{add,sub,mul}.rn{,.ftz}{,.sat}.HALF" + TWO,
    "{add,sub,mul}.rn.BRAIN" + TWO,
    "{fma,mad}.ROUND{,.ftz}{,.sat}.f32" + THREE,
    "fma.ROUND.f64" + THREE,
    "fma.rn{,.ftz}{,.sat,.relu}.HALF" + THREE,
    "fma.rn{,.relu}.BRAIN" + THREE,
    "div.ROUND{,.ftz}.f32" + TWO,
    "{rcp,sqrt}.ROUND{.f32,.ftz.f32,.f64}" + ONE,
    "{neg,abs}{,.ftz}.{f32,f64,f16,f16x2,bf16,bf16x2}" + ONE,
    "{min,max}{,.ftz}{,.NaN}{,.xorsign.abs}.{f32,f64,f16,f16x2,bf16,bf16x2}" + TWO,
    "copysign.f{32,64}" + TWO,
    "testp.{finite,infinite,number,notanumber,normal,subnormal}.f{32,64} <=pred>, <0>",
    "setp.COMPARE{,.ftz}.{f32,f64,f16,bf16} <=pred>, <0>, <0>",
    "setp.{lt,neu}{,.ftz}.{f16x2,bf16x2} <=pred>|<=pred>, <0>, <0>",
    "set.{le,gtu}{,.ftz}.{u16,u32,f32,f16,f16x2,bf16x2}.{f32,f64,f16,bf16,f16x2,bf16x2} <=0>, <1>, <1>",
    "set.{le,gtu}.bf16.{f16,f32,f64} <=0>, <1>, <1>",
]

CONVERSIONS = [
    "cvt.EXACT.WHOLE.{f16,bf16,f32,f64}" + CONVERT,
    "cvt.{rmi,rpi}.ftz{,.sat}.WHOLE.f32" + CONVERT,
    "cvt.ROUND.{f16,bf16,f32,f64}.WHOLE" + CONVERT,
    "cvt.rn.sat.{f16,f32,f64}.{s32,u64}" + CONVERT,
    "cvt{,.rn,.rz,.rm,.rp,.rni,.rzi,.rmi,.rpi}{,.ftz}{,.sat}.{f16,bf16,f32,f64}.{f16,bf16,f32,f64}" + CONVERT,
    "cvt.{rn,rz}{.relu,.satfinite,.relu.satfinite}.{f16,bf16}.f32" + CONVERT,
    "cvt.{rn,rz}{,.relu}{,.satfinite}.{f16x2,bf16x2,e4m3x2,e5m2x2}.f32" + CONVERT + ", <1>",
    "cvt.{rna,rna.satfinite,rn,rz,rn.relu,rz.relu}.tf32.f32 <=f32>, <f32>",
    "cvt.rn{,.relu}.satfinite.{e4m3x2,e5m2x2}.f16x2" + CONVERT,
    "cvt.rn{,.relu}.f16x2.{e4m3x2,e5m2x2}" + CONVERT,
]

APPROXIMATIONS = [
    "{rcp,sqrt,rsqrt,sin,cos,lg2,ex2,tanh}.approx{,.ftz}.f32" + ONE,
    "div.{approx,full}{,.ftz}.f32" + TWO,
    "{rcp.approx.ftz,rsqrt.approx,rsqrt.approx.ftz}.f64" + ONE,
    "{ex2.approx.f16,ex2.approx.ftz.bf16,tanh.approx.f16,tanh.approx.bf16}" + ONE,
]

WARPS = [
    "shfl.sync.{up,down,bfly,idx}.b32 <=0>|<=pred>, <0>, <amount>, {0,31,0x1c03,0x1000,<u32>}, -1",
    "vote.sync.ballot.b32 <=0>, {,!}<pred>, -1",
    "and.b32 word, thread, 30; shl.b32 word, 3, word; vote.sync.{all,any,uni}.pred <=pred>, <pred>, word",
    "match.any.sync.b32 <=0>, <amount>, -1",
    "match.any.sync.b64 <=u32>, <0>, -1",
    "shr.u32 word, thread, {4,5}; match.all.sync.b32 <=u32>|<=pred>, word, -1",
    "redux.sync.{add.u,add.s,min.u,min.s,max.u,max.s,and.b,or.b,xor.b}32 <=0>, <0>, -1",
    "elect.sync <=u32>|<=pred>, -1",
    "bar.red.popc.u32 <=0>, 0, <pred>",
    "mov.u32 <=0>, %{laneid,lanemask_eq,lanemask_le,lanemask_gt}",
    "mov.u32 <=0>, %{dynamic_smem_size,cluster_nctarank,clusterid.x}",
]

ATOMICS = [
    f"st.{space}.b#0 {place}, <0>; atom.{space}.{operation} <=0>, {place}, {sources}"
    f"; ld.{space}.b#0 <=0>, {place}"
    for space, place in (("global", "[cell]"), ("shared", "[own]"))
    for operation, sources in (
        ("{add,min,max}.{u32,s32,u64,s64}", "<0>"),
        ("{inc.u32,dec.u32,and.b32,or.b64,xor.b64,exch.b32}", "<0>"),
        ("cas.BITS", "<0>, <0>"),
        ("add{.f32,.f64,.noftz.f16,.noftz.f16x2,.noftz.bf16,.noftz.bf16x2}", "<0>"),
    )
] + [
    "st.global.v2.b#0 [cell], <0*2>; red.global.{add,min,max}{,.noftz}.v2.{f32,f16,bf16,f16x2} [cell], <0*2>"
    "; ld.global.v2.b#0 <=0*2>, [cell]"
]

TYPE = re.compile(r"\.([usb]\d+(?:x2)?|b?f\d+(?:x2)?|e\dm\dx2)\b")


def forms_of(template):
    """Some are not legal. Those are left out when the answers are recorded, since ptxas refuses them."""
    for name, choices in SETS.items():
        template = template.replace(name, choices)
    for form in expand(template):
        main = next((part for part in form.split("; ") if re.match("atom|red\\.", part)), form)
        types = TYPE.findall(main)
        typed = re.sub(r"(<=?)(\d)", lambda hole, types=types: hole[1] + types[int(hole[2])], form)
        yield typed.replace("#0", str(width_of(types[0]))).replace("@", types[0]) if types else typed


TOPICS = {
    topic: [form for template in templates for form in forms_of(template)]
    for topic, templates in {
        "integers": INTEGERS,
        "video": VIDEO,
        "floats": FLOATS,
        "conversions": CONVERSIONS,
        "approximations": APPROXIMATIONS,
        "warps_and_atomics": WARPS + ATOMICS,
    }.items()
}
