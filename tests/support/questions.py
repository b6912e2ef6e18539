"""Asks a device what pieces of PTX compute.

A question is PTX with holes for its registers. `<f32>` is an operand, which has another value in each of
2,048 threads, and `<=f32>` is a result. `<+f32>` is both, and `<f32*4>` is a vector of four. So
`add.rz.f32 <=f32>, <f32>, <f32>` is a question, and its answer is the bits of 2,048 sums.

Blocks have 128 threads. `tile` is the address of 16 KiB of shared memory, `own` that of the thread's 16 bytes
at its start, and `cell` that of 16 bytes of global memory.
"""

import hashlib
import re
import tempfile
from pathlib import Path

import numpy as np

from support import kernspect
from support.operands import DEPTH, FLOATS, LANES, operand, width_of

HOLE = re.compile(r"<([=+]?)([\w/]+)(?:\*(\d+))?>")
START = """.version 8.7
.target sm_90a
.address_size 64
.visible .entry k(.param .u64 operands, .param .u64 results, .param .u64 cells) {
.shared .align 1024 .b8 memory[16384]; .reg .b64 in, out, cell, wide; .reg .b32 thread, lane, tile, own, word;
ld.param.u64 in, [operands]; ld.param.u64 out, [results]; ld.param.u64 cell, [cells];
mov.u32 thread, %tid.x; mov.u32 lane, %ctaid.x; mad.lo.u32 lane, lane, 128, thread;
mov.u32 tile, memory; mad.lo.u32 own, thread, 16, tile;
mad.wide.u32 in, lane, 8, in; mad.wide.u32 out, lane, 4, out; mad.wide.u32 cell, lane, 16, cell;
"""


class Kernel:
    """Answers many questions in one launch. Each is on a line of its own."""

    def __init__(self, questions):
        self.operands, self.rows, self.row_count = {}, [], 0
        self.text = START + "".join(self.line(question) for question in questions) + "ret;\n}\n"

    def line(self, question):
        self.before, self.after, self.uses, first = [], [], 0, self.row_count
        code = HOLE.sub(self.fill_hole, question)
        self.rows.append(slice(first, self.row_count))
        return f"{{ {' '.join(self.before)} {code}; {' '.join(self.after)} }}\n"

    def fill_hole(self, hole):
        role, kind, count = hole.groups()
        names = [self.register(role, kind) for _ in range(int(count or 1))]
        return "{" + ", ".join(names) + "}" if count else names[0]

    def register(self, role, kind):
        name, bits = f"r{len(self.before)}", max(width_of(kind), 16)
        self.before.append(f".reg .{'pred' if kind == 'pred' else f'b{bits}'} {name};")
        if role != "=":
            row = self.operands.setdefault((kind, self.uses % DEPTH), len(self.operands))
            self.uses += 1
            load = f"ld.global.b{bits} {'word' if kind == 'pred' else name}, [in+{row * LANES * 8}];"
            self.before.append(load + f" setp.ne.u32 {name}, word, 0;" * (kind == "pred"))
        if role and kind == "pred":
            self.store(f"selp.u32 word, 1, 0, {name};")
        elif role:
            self.store(f"cvt.u32.u{bits} word, {name};")
            if bits == 64:
                self.store(f"shr.u64 wide, {name}, 32; cvt.u32.u64 word, wide;")
        return name

    def store(self, making_word):
        self.after.append(f"{making_word} st.global.b32 [out+{self.row_count * LANES * 4}], word;")
        self.row_count += 1


def ask(questions, *flags, env=None):
    """Gives each question's answer, as a row of 32-bit words for each result."""
    kernel = Kernel(questions)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "k.ptx").write_text(kernel.text)
        np.array([operand(*key) for key in kernel.operands] or [0], "u8").tofile(folder / "in.bin")
        buffers = [folder / "in.bin", f"u32[{kernel.row_count * LANES}]", f"u32[{4 * LANES}]"]
        shape = ["--grid", LANES // 128, "--block", 128, "--save", f"1={folder / 'out.bin'}"]
        kernspect("run", folder / "k.ptx", "k", *buffers, *shape, *flags, env=env)
        words = np.fromfile(folder / "out.bin", "u4").reshape(-1, LANES)
    return {question: words[rows] for question, rows in zip(questions, kernel.rows, strict=True)}


def with_one_nan(words, kind):
    name = kind.partition("/")[0].partition("x")[0]
    exponent, fraction = FLOATS[name]
    values = np.ascontiguousarray(words.T).view(f"u{width_of(name) // 8}")
    nan = values.dtype.type((1 << exponent + fraction) - 1)
    return np.where(values & nan > values.dtype.type((1 << exponent) - 1 << fraction), nan, values)


def digest_of(question, words):
    """It leaves out what ptxas decides, and may decide otherwise in another kernel."""
    kind = next(hole[2] for hole in HOLE.finditer(question) if hole[1])
    if width_of(kind) == 16:
        words = words & 0xFFFF  # It may leave anything in the rest of a register.
    if re.match(r"b?f\d", kind) and re.search(r"f64|^(neg|abs|cvt)\.", question):
        words = with_one_nan(words, kind)  # Its choice of instructions decides which NaN comes out.
    return hashlib.sha256(words.tobytes()).hexdigest()[:12]
