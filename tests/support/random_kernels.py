"""Seeded kernels that mean nothing, for comparing the CPU device's tiers.

They have no races, so every order of threads gives the same result. Global and shared memory each have a part
that is only read, a part in which each thread owns a column, and a part that all threads add to.

A loop that polls may give way to other lanes, and each tier chooses for itself when. So a kernel either polls
in its loops, or asks which lanes are active, but never both.
"""

import itertools
import random

from support.instruction_forms import BITS, DECLARATIONS, FORMS, POOL, expand

BLOCKS = 3
READ_BYTES = {"global": 1 << 15, "shared": 1 << 12}
COLUMNS = {"global": 1024, "shared": 256}  # at least as many as there are threads
ROWS = 4
SIZES = (1, 2, 4, 8, 16)  # each has columns of its own
SUMS = 64  # 8 bytes each
INDICES = 3  # registers of each width that mostly step evenly from lane to lane


def columns_start(space, size):
    return READ_BYTES[space] + sum(ROWS * COLUMNS[space] * other for other in SIZES if other < size)


def total_bytes(space):
    return columns_start(space, 2 * SIZES[-1]) + 8 * SUMS


DATA_BYTES = total_bytes("global")


class RandomKernel:
    """`k(data, out)` leaves each thread's checksum in `out`. If it may fault, only one thread does."""

    def __init__(self, seed, statements, may_fault):
        self.random = random.Random(seed)
        self.block = self.random.choice(
            [(32, 1, 1), (75, 1, 1), (256, 1, 1), (16, 6, 1), (8, 3, 3), (5, 7, 2), (64, 2, 1), (128, 1, 1)]
        )
        self.threads = self.block[0] * self.block[1] * self.block[2]
        self.culprit = self.random.randrange(BLOCKS * self.threads) if may_fault else None
        self.has_exchanges = self.random.random() < 0.6
        # LLVM merges the instructions whose results are used once, so some kernels note few results.
        self.noted_share = self.random.choice([0.7, 0.2])
        self.polls_in_loops = self.random.random() < 0.4
        self.loops = 0  # around the statement that is being written
        self.labels = itertools.count()
        self.loop_ends = []
        self.is_converged = True
        self.lines = [DECLARATIONS, f".reg .b32 %x<{INDICES}>; .reg .b64 %y<{INDICES}>;"]
        self.add_start()
        self.add_statements(statements, depth=0)
        for kind in BITS:
            self.note(self.operand(kind))
        self.lines.append("mad.wide.u32 %a, %thread, 4, %out; st.global.u32 [%a], %sum;")

    def text(self):
        start = ".visible .entry k(.param .u64 data, .param .u64 out) {\n.local .align 16 .b8 own[64];\n"
        return (
            f".shared .align 16 .b8 s[{total_bytes('shared')}];\n{start}"
            + "\n".join(self.lines)
            + "\nret;\n}\n"
        )

    def add_start(self):
        self.lines.append(f"mov.u32 %t, %ctaid.x; mad.lo.u32 %thread, %t, {self.threads}, %lane;")
        self.lines.append("mov.u32 %sum, 0; mad.wide.u32 %a, %thread, 8, %data;")
        for n in range(POOL):
            self.lines += [f"ld.global.b{bits} %{kind}{n}, [%a+{n * 4096}];" for kind, bits in BITS.items()]
            self.lines.append(f"setp.lt.s32 %p{n}, %w{n}, 64;")
        for n in range(INDICES):
            source = self.random.choice(["%thread", "%lane", "%tid.x", "%ctaid.x"])
            self.lines.append(f"mov.u32 %x{n}, {source}; cvt.u64.u32 %y{n}, %x{n};")
        self.lines += [f"st.local.v2.b64 [own+{16 * n}], {{%d{n}, %d{n + 1}}};" for n in range(4)]
        self.lines.append(
            "mov.u32 %t, s; mad.lo.u32 %i, %lane, 16, %t; st.shared.v2.b64 [%i], {%d0, %d1}; bar.sync 0;"
        )

    def operand(self, kind):
        if kind == "k":
            return str(self.random.randrange(40))
        return f"%{kind}{self.random.randrange(INDICES if kind in 'xy' else POOL)}"

    def guard(self):
        return self.random.choice(["", "", "", f"@{self.operand('p')} ", f"@!{self.operand('p')} "])

    def may_poll(self):
        return self.polls_in_loops or self.loops == 0

    def note(self, register):
        """Later results may hide a wrong one, but the checksum does not."""
        as_word = {
            "p": f"selp.b32 %t, 1, 0, {register};",
            "h": f"cvt.u32.u16 %t, {register};",
            "w": f"mov.b32 %t, {register};",
            "d": f"mov.b64 {{%t, %i}}, {register}; xor.b32 %t, %t, %i;",
        }
        as_word |= {"x": as_word["w"], "y": as_word["d"]}
        self.lines.append(as_word[register[1]] + " mad.lo.u32 %sum, %sum, 33, %t;")

    def add_statements(self, count, depth):
        kinds = [self.add_arithmetic] * 6 + [self.add_index_arithmetic] * 8 + [self.add_transfer] * 6
        kinds += [self.add_atomic] + [self.add_exchange] * 2 * self.has_exchanges
        kinds += [self.add_condition, self.add_loop] * 2 * (depth < 3) + [self.add_break] * bool(
            self.loop_ends
        )
        for _ in range(count):
            self.random.choice(kinds)(depth)

    def add_arithmetic(self, _):
        name, kinds = self.random.choice(FORMS)
        operands = [self.operand(kind) for kind in kinds]
        self.lines.append(f"{self.guard()}{name} {', '.join(operands)};")
        if self.random.random() < self.noted_share:
            self.note(operands[0])

    def add_index_arithmetic(self, _):
        """What the compiler keeps in scalars, with constants that make 32 bits wrap within a warp."""
        x, other, y = self.operand("x"), self.operand("x"), self.operand("y")
        constant = self.random.choice([1, 2, 3, 4, 16, 31, 32, 96, 255, 4096, -1, -7, -32, 2**31 - 9, 2**31])
        count = self.random.choice([1, 2, 4, 5, 6, 31])
        forms = [
            f"{{add.u,sub.u,mul.lo.u,and.b,or.b,xor.b}}32 {x}, {other}, {constant};",
            f"add.u32 {x}, {other}, {constant};",
            f"{{add.u,sub.u,or.b,xor.b,and.b,min.s,rem.u}}32 {x}, {other}, {self.operand('x')};",
            f"{{shl.b,shr.u,shr.s}}32 {x}, {other}, {count};",
            f"mov.u32 {x}, {{%thread,%lane,%tid.x,%tid.y,%ctaid.x,%laneid,{constant}}};",
            f"cvt.u32.u64 {x}, {y};",
            f"{{cvt.u64.u32,cvt.s64.s32,cvt.s64.s16}} {y}, {other};",
            f"mul.wide.{{u,s}}32 {y}, {other}, {{4,12}};",
            f"mad.wide.{{u,s}}32 {y}, {other}, 8, {self.operand('y')};",
            f"{{add.u,sub.u,or.b}}64 {y}, {self.operand('y')}, {{{self.operand('y')},{constant}}};",
            f"{{shl.b,shr.u,shr.s}}64 {y}, {self.operand('y')}, {count};",
            f"setp.lt.{{u,s}}32 {self.operand('p')}, {other}, {{{constant},{x}}};",
        ]
        self.lines.append(
            self.random.choice(["", self.guard()]) + self.random.choice(expand(self.random.choice(forms)))
        )
        if self.random.random() < 0.6:
            self.note(self.operand(self.random.choice("xy")))

    def any_index(self):
        step = self.operand("k")
        indices = [
            f"add.u32 %i, %lane, {step};",
            f"mov.u32 %i, {self.operand('x')};",
            f"mov.u32 %i, %tid.x; or.b32 %i, %i, {step};",
            f"add.u32 %i, %thread, {step}; shr.u32 %i, %i, 5;",
            "mov.u32 %i, %ctaid.x;",
            f"mul.lo.u32 %i, %lane, {step};",
            f"mov.b32 %i, {self.operand('w')};",
            f"mov.u32 %i, %lane; @{self.operand('p')} add.u32 %i, %i, 1;",
        ]
        return self.random.choice(indices)

    def add_address(self, size, part):
        """Returns the state space, the base register, and the offsets that may be added to it."""
        space = self.random.choice(["global", "shared"] + ["local"] * (part == "own"))
        if space == "local":
            self.lines.append(self.any_index() + f" and.b32 %i, %i, {32 // size - 1};")
            offsets = range(0, 32, size)
        elif part == "read":
            wrapped = self.any_index() + f" and.b32 %i, %i, {READ_BYTES[space] // size // 2 - 1};"
            self.lines.append(
                self.random.choice([wrapped, wrapped, "mov.u32 %i, %tid.x; shr.u32 %i, %i, 1;"])
            )
            offsets = range(0, 8 * size, size)
        elif part == "sums":
            self.lines.append(self.any_index() + f" and.b32 %i, %i, {SUMS // 2 - 1};")
            offsets = [total_bytes(space) - 8 * SUMS + 4 * SUMS * (size == 8)]
        else:
            row = self.random.choice(["mov.u32 %i, 1;", self.any_index() + " and.b32 %i, %i, 1;"])
            column = "%thread" if space == "global" else "%lane"
            self.lines.append(f"{row} mad.lo.u32 %i, %i, {COLUMNS[space]}, {column};")
            offsets = [columns_start(space, size) + row * COLUMNS[space] * size for row in range(ROWS - 1)]
        if self.culprit is not None and self.random.random() < 0.2:
            away = self.random.choice([-DATA_BYTES, DATA_BYTES])
            self.lines.append(f"setp.eq.u32 %q, %thread, {self.culprit}; @%q add.s32 %i, %i, {away};")
        return *self.add_base(space, size), offsets

    def add_base(self, space, size):
        is_generic = self.random.random() < 0.3
        name = "s" if space == "shared" else "own"
        if space != "global" and not is_generic:
            self.lines.append(f"mov.u32 %t, {name}; mad.lo.u32 %i, %i, {size}, %t;")
            return f".{space}", "%i"
        self.lines.append("mov.u64 %a, %data;" if space == "global" else f"cvta.{space}.u64 %a, {name};")
        # An index that is moved away, and a base that makes up for it.
        sign, away = self.random.choice([("s", 0), ("u", 0), ("s", -40), ("u", 2**31 - 20)])
        sign = "s" if self.culprit is not None and away == 0 else sign
        self.lines.append(f"add.s32 %i, %i, {away}; add.s64 %a, %a, {-away * size};")
        self.lines.append(f"mad.wide.{sign}32 %a, %i, {size}, %a;")
        return "" if is_generic else f".{space}", "%a"

    def add_transfer(self, _):
        kind, type_name = self.random.choice(
            [("w", "b32")] * 4
            + [("w", "s8"), ("h", "u8"), ("w", "s16"), ("h", "b16"), ("d", "b64"), ("d", "s32")]
        )
        count = self.random.choice([1, 1, 1, 2, 4 if type_name != "b64" else 2])
        part = self.random.choice(["read", "own"])
        space, base, offsets = self.add_address(int(type_name[1:]) // 8 * count, part)
        may_be_ordered = self.has_exchanges and space != ".local" and self.may_poll()
        order = ".volatile" * (may_be_ordered and self.random.random() < 0.1)
        suffix = f"{order}{space}{f'.v{count}' * (count > 1)}.{type_name}"
        loaded = []
        for _ in range(self.random.choice([1, 1, 3])):
            registers = [f"%{kind}{n}" for n in self.random.sample(range(POOL), count)]
            listed = registers[0] if count == 1 else "{" + ", ".join(registers) + "}"
            address = f"[{base}+{self.random.choice(offsets)}]"
            if part == "read" or self.random.random() < 0.4:
                self.lines.append(f"{self.guard()}ld{suffix} {listed}, {address};")
                loaded += registers
            else:
                self.lines.append(f"{self.guard()}st{suffix} {address}, {listed};")
        for register in loaded[-4:]:
            self.note(register)

    def add_atomic(self, _):
        is_own = self.may_poll() and self.random.random() < 0.6
        updates = (
            "{add.u,and.b,or.b,xor.b,exch.b,min.s,min.u,max.s,max.u,add.f}{32,64}"
            if is_own
            else "add.u{32,64}"
        )
        update = self.random.choice(expand(updates))
        kind = "w" if update.endswith("32") else "d"
        space, base, offsets = self.add_address(BITS[kind] // 8, "column" if is_own else "sums")
        operands = f"[{base}+{self.random.choice(offsets)}], {self.operand(kind)};"
        if not is_own:
            self.lines.append(f"{self.guard()}red{space}.{update} {operands}")
            return
        old = self.operand(kind)
        self.lines.append(f"{self.guard()}atom{space}.{update} {old}, {operands}")
        self.note(old)

    def add_exchange(self, _):
        if self.polls_in_loops and not self.is_converged:
            return
        result = self.operand("w")
        mode = self.random.choice(["up", "down", "bfly", "idx"])
        source = self.random.choice([self.operand("k"), self.operand("x"), self.operand("w")])
        word, test, value = f"[%i+{columns_start('shared', 4)}]", self.operand("p"), self.operand("w")
        own = f"mov.u32 %t, s; mad.lo.u32 %i, %lane, 4, %t; st.shared.u32 {word}, %sum;"
        other = f"add.u32 %i, %lane, 37; rem.u32 %i, %i, {self.threads}; mad.lo.u32 %i, %i, 4, %t;"
        members = "mov.u32 %t, -1;" if self.is_converged else "activemask.b32 %t;"
        forms = [
            f"{members} shfl.sync.{mode}.b32 {result}|{test}, %sum, {source}, {{31,0x181f,0}}, %t;",
            f"{members} vote.sync.ballot.b32 {result}, {test}, %t;",
            f"{members} vote.sync.{{all,any,uni}}.pred %q, {test}, %t; selp.u32 {result}, 3, 4, %q;",
            f"{members} redux.sync.{{add.u,min.s,max.s,min.u,max.u,and.b,xor.b}}32 {result}, {value}, %t;",
            f"{members} match.any.sync.b32 {result}, {self.operand('x')}, %t;",
        ]
        through_shared = f"{own} bar.sync 0; {other} ld.shared.u32 {result}, {word}; bar.sync 0;"
        forms += [f"activemask.b32 {result};"] * (not self.polls_in_loops)
        forms += [through_shared, "bar.sync 0;"] * 2 * self.is_converged
        self.lines.append(self.random.choice(expand(self.random.choice(forms))))
        self.note(result)

    def add_test(self):
        """Sets %q, and returns whether that is the same in the whole block."""
        if self.random.random() < 0.3:
            self.lines.append(f"mov.u32 %t, %ctaid.x; setp.eq.u32 %q, %t, {self.random.randrange(BLOCKS)};")
            return True
        tests = [f"mov.pred %q, {self.operand('p')};", f"setp.ge.u32 %q, %lane, {self.operand('k')};"]
        tests += ["shr.u32 %t, %lane, 5; setp.eq.u32 %q, %t, 1;", f"setp.lt.s32 %q, {self.operand('x')}, 50;"]
        self.lines.append(self.random.choice(tests))
        return False

    def add_condition(self, depth):
        label, was_converged = f"L{next(self.labels)}", self.is_converged
        self.is_converged &= self.add_test()
        self.lines.append(f"@%q bra {label};")
        self.add_statements(3, depth + 1)
        if self.random.random() < 0.5:
            self.lines.append(f"bra {label}_end; {label}:")
            self.add_statements(2, depth + 1)
            label += "_end"
        self.lines.append(f"{label}:")
        self.is_converged = was_converged

    def add_loop(self, depth):
        label, counter, was_converged = f"L{next(self.labels)}", f"%count{depth}", self.is_converged
        trips = self.random.choice(["2", "2", self.operand("w"), self.operand("x")])
        may_break = self.random.random() < 0.5
        self.is_converged &= trips == "2" and not may_break
        outer_ends = self.loop_ends
        self.loop_ends = [*outer_ends, f"{label}_next", f"{label}_end"] if may_break else outer_ends
        self.lines.append(f"and.b32 {counter}, {trips}, 3; {label}:")
        self.loops += 1
        self.add_statements(4, depth + 1)
        self.loops -= 1
        self.lines.append(f"{label}_next: sub.s32 {counter}, {counter}, 1; setp.ge.s32 %q, {counter}, 0;")
        self.lines.append(f"@%q bra {label}; {label}_end:")
        self.loop_ends, self.is_converged = outer_ends, was_converged

    def add_break(self, _):
        self.add_test()
        self.lines.append(f"@%q bra {self.random.choice(self.loop_ends)};")
