"""Seeded random kernels have just the races that a plain vector-clock checker finds.

A kernel is a list of steps, and a table says which threads take part in each, and how. A thread waits only
for steps that come earlier in the list, so that list is one possible order, and the races are the same in
any other. Each episode has memory of its own, which some threads use, and others after more or less
synchronisation.
"""

import random

import numpy as np
import pytest
from support import report, seeds, write_ptx
from support.reference_races import BLOCK, GPU, WEAK, Reference

BLOCKS, SIZE = 3, 96
ABSENT = 0xFFFFFFFF
EPISODES, EPISODE_BYTES = 10, 128
SCOPES = {BLOCK: "cta", GPU: "gpu"}
TYPES = {1: "u8", 2: "u16", 4: "u32"}

FRAME = """.file 1 "random.cu"
.entry k(.param .u64 table, .param .u64 data, .param .u64 flags) {{
  .shared .align 16 .b8 near[{bytes}]; .shared .align 8 .b64 barriers[64];
  .reg .b64 %table, %data, %flags, %p, %state; .reg .b32 %t, %id, %v, %x, %y, %s; .reg .pred %on, %not;
  ld.param.u64 %table, [table]; ld.param.u64 %data, [data]; ld.param.u64 %flags, [flags];
  mov.u32 %t, %tid.x; mov.u32 %id, %ctaid.x; mad.lo.u32 %id, %id, {size}, %t;
  mad.wide.u32 %table, %id, 4, %table;
  {start}
  {steps}
  ret;
}}"""


def threads_of(block):
    return list(range(block * SIZE, (block + 1) * SIZE))


def warp_of(thread):
    return list(range(thread // 32 * 32, thread // 32 * 32 + 32))


class Kernel:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.reference = Reference(BLOCKS, SIZE)
        self.steps, self.table, self.inits = [], [], []
        self.episode_of = {}  # by line
        self.counted_barriers = 0
        self.flags = 0
        self.copies = {thread: [] for thread in range(BLOCKS * SIZE)}
        self.has_copies = seed % 5 == 0
        ways = [
            [],
            [self.sync_warp],
            [self.sync_warp, self.counted_barrier, self.mbarrier],
            [self.message] * 4,
        ]
        self.ways = [self.sync_block, *ways[seed % 4]]
        for self.episode in range(EPISODES):
            self.add_episode()

    def step(self, values, code):
        """`values` has the threads that take part, and what each finds in %v. Returns the step's line."""
        line = len(self.steps) + 1
        self.table.append([values.get(thread, ABSENT) for thread in range(BLOCKS * SIZE)])
        self.steps.append(
            f".loc 1 {line} 0\n ld.global.u32 %v, [%table+{4 * BLOCKS * SIZE * (line - 1)}];"
            f" setp.eq.u32 %not, %v, -1; @%not bra END{line};"
            f" {code.replace('LOOP', f'LOOP{line}')}\nEND{line}:"
        )
        self.episode_of[line] = self.episode
        return line

    def add_episode(self):
        choose = self.random.choice
        is_shared = choose([True, False])
        thread = self.random.randrange(BLOCKS * SIZE)
        self.use(thread, is_shared)
        for _ in range(choose([1, 1, 2])):
            places = [warp_of(thread), threads_of(thread // SIZE)] + [range(BLOCKS * SIZE)] * (not is_shared)
            other = choose(choose(places))
            if self.has_copies and choose([True, True, False]):
                self.wait_for_copies(choose([0, 0, 1]))
            for _ in range(choose([0, 1, 1, 2])):
                choose(self.ways)(thread, other)
            self.use(other, is_shared)
            thread = other

    def use(self, thread, is_shared):
        choose = self.random.choice
        kind = choose(["read", "read", "write", "write", "red", "strong"] + ["copy"] * 3 * self.has_copies)
        size = choose([1, 2, 4, 4, 4]) if kind in ("read", "write") else 4
        scope = choose([BLOCK, GPU, GPU]) if kind in ("red", "strong") else WEAK
        crowd = choose(
            [[thread], [thread], warp_of(thread), self.random.sample(threads_of(thread // SIZE), 3)]
        )
        is_spread = kind in ("write", "copy") or choose([True, False])
        first = self.episode * EPISODE_BYTES
        starts = {each: first + index * size * is_spread for index, each in enumerate(crowd)}
        if kind == "copy":
            return self.copy(starts)
        space = "shared" if is_shared else "global"
        address = "mov.u32 %s, near; add.u32 %s, %s, %v;" if is_shared else "mad.wide.u32 %p, %v, 1, %data;"
        at = "[%s]" if is_shared else "[%p]"
        code = {
            "read": f"ld.{space}.{TYPES[size]} %x, {at};",
            "write": f"st.{space}.{TYPES[size]} {at}, %id;",
            "red": f"red.{SCOPES.get(scope)}.{space}.add.u32 {at}, 1;",
            "strong": f"st.relaxed.{SCOPES.get(scope)}.{space}.u32 {at}, %id;",
        }[kind]
        line = self.step(starts, address + code)
        for each, start in starts.items():
            memory = each // SIZE if is_shared else "data"
            self.reference.access(line, each, memory, start, size, kind != "read", scope)

    def copy(self, starts):
        line = self.step(
            starts,
            "mov.u32 %s, near; add.u32 %s, %s, %v; mad.wide.u32 %p, %v, 1, %data;"
            " cp.async.ca.shared.global [%s], [%p], 4; cp.async.commit_group;",
        )
        for each, start in starts.items():
            sides = ((each // SIZE, True), ("data", False))
            self.copies[each].append(
                [
                    self.reference.access(line, each, memory, start, 4, writes, WEAK, True)
                    for memory, writes in sides
                ]
            )

    def wait_for_copies(self, left):
        self.step(dict.fromkeys(self.copies, 0), f"cp.async.wait_group {left};")
        for groups in self.copies.values():
            while len(groups) > left:
                for side in groups.pop(0):
                    self.reference.complete(side)

    def sync_block(self, thread, _=None):
        block = threads_of(thread // SIZE)
        self.step(dict.fromkeys(block, 0), "bar.sync 0;")
        self.reference.barrier(block, block)

    def sync_warp(self, thread, other):
        warp = warp_of(thread)
        some = {thread, *self.random.sample(warp, 8), *([other] if other in warp else [])}
        members = self.random.choice([warp, sorted(some)])
        mask = sum(1 << each % 32 for each in members)
        self.step(dict.fromkeys(members, 0), f"bar.warp.sync {mask};")
        self.reference.barrier(members, members)

    def counted_barrier(self, thread, other):
        if self.counted_barriers == 15 or thread // SIZE != other // SIZE:
            return
        self.counted_barriers += 1
        everyone = sorted({*warp_of(thread), *warp_of(other)})
        waiting = self.random.choice([everyone, warp_of(other), warp_of(thread)])
        operands = f"{self.counted_barriers}, {len(everyone)}"
        self.step(
            {each: int(each in waiting) for each in everyone},
            f"setp.eq.u32 %on, %v, 1; @%on bar.sync {operands}; @!%on bar.arrive {operands};",
        )
        self.reference.barrier(everyone, waiting)

    def mbarrier(self, thread, other):
        if thread // SIZE != other // SIZE:
            return
        arriving, waiting = (self.random.choice([[each], warp_of(each)]) for each in (thread, other))
        at = f"[barriers+{8 * len(self.inits)}]"
        self.inits.append(f"@%on mbarrier.init.shared.b64 {at}, {len(arriving)};")
        self.step(dict.fromkeys(arriving, 0), f"mbarrier.arrive.shared.b64 %state, {at};")
        self.step(
            dict.fromkeys(waiting, 0),
            f"LOOP: mbarrier.test_wait.parity.shared.b64 %on, {at}, 0; @!%on bra LOOP;",
        )
        self.reference.barrier(arriving, waiting)

    def fence(self, thread):
        if scope := self.random.choice([WEAK, BLOCK, GPU, GPU, GPU, GPU]):
            self.step({thread: 0}, f"fence.acq_rel.{SCOPES[scope]};")
            self.reference.fence(thread, scope)

    def message(self, thread, other):
        """One or two threads raise a flag, for which another waits, each perhaps on behalf of its block."""
        choose = self.random.choice
        self.flags += 1
        at = f"[%flags+{4 * self.flags}]"
        senders = [thread] + [self.random.randrange(BLOCKS * SIZE)] * choose([0, 1])
        is_near = len({each // SIZE for each in (*senders, other)}) == 1
        scope = choose([BLOCK, GPU]) if is_near else GPU
        if choose([True, False]):
            self.sync_block(thread)
            senders[0] = choose(threads_of(thread // SIZE))
        for sender in self.random.sample(senders, len(senders)):
            order = choose(["release", "relaxed"])
            if order == "relaxed":
                self.fence(sender)
            verb = "red.add" if len(senders) > 1 else choose(["red.add", "st"])
            self.step({sender: 0}, f"{verb}.{order}.{SCOPES[scope]}.global.u32 {at}, 1;")
            self.reference.signal(sender, self.flags, scope, order == "release")
        receiver = choose([other, choose(threads_of(other // SIZE))])
        order = choose(["acquire", "relaxed"])
        self.step(
            {receiver: 0},
            f"LOOP: ld.{order}.{SCOPES[scope]}.global.u32 %y, {at};"
            f" setp.ne.u32 %on, %y, {len(senders)}; @%on bra LOOP;",
        )
        self.reference.see(receiver, self.flags, scope, order == "acquire")
        if order == "relaxed":
            self.fence(receiver)
        if choose([True, False]):
            self.sync_block(other)

    def text(self):
        start = f"setp.eq.u32 %on, %t, 0; {' '.join(self.inits)} bar.sync 0;" if self.inits else ""
        return FRAME.format(
            bytes=EPISODES * EPISODE_BYTES, size=SIZE, start=start, steps="\n".join(self.steps)
        )


def side_of(place):
    return place["line"], place["block"][0] * SIZE + place["thread"][0]


@pytest.mark.parametrize("seed", seeds("KERNSPECT_RANDOM_KERNELS", usual=30, long=120))
def test_the_same_races_are_found(seed, tmp_path):
    kernel = Kernel(seed)
    np.save(tmp_path / "table.npy", np.array(kernel.table, "u4"))
    buffers = [tmp_path / "table.npy", f"u8[{EPISODES * EPISODE_BYTES}]", f"u32[{kernel.flags + 1}]"]
    words = ["run", write_ptx(tmp_path, kernel.text()), "k", "--grid", BLOCKS, "--block", SIZE, *buffers]
    races = kernel.reference.races
    for order in ([], ["--seed", seed], ["--seed", seed + 1000]):
        outcome = report(*words, "--check", "race", *order, code=None)
        assert outcome["errors"] == []
        found = [each for each in outcome["findings"] + outcome["warnings"] if each.get("kind") == "race"]
        pairs = {tuple(sorted(map(side_of, each["places"]))) for each in found}
        assert pairs <= races
        episodes = [{kernel.episode_of[pair[0][0]] for pair in each} for each in (pairs, races)]
        assert episodes[0] == episodes[1]


def test_the_kernels_have_episodes_with_races_and_without():
    kernels = [Kernel(seed) for seed in range(8)]
    racy = sum(len({each.episode_of[pair[0][0]] for pair in each.reference.races}) for each in kernels)
    assert 0.2 < racy / (len(kernels) * EPISODES) < 0.8
