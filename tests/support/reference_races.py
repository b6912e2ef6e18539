"""A slow and plain checker of races, by the rules of the PTX memory model, to compare the real one with.

Every thread has a whole vector clock, and every access is kept and compared with every other. It knows
nothing of PTX: a test tells it what each thread does, in any order that could really happen.
"""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

WEAK, BLOCK, GPU = 0, 1, 2


class Access(NamedTuple):
    line: int
    thread: int
    writes: bool
    scope: int  # WEAK, or that of a strong access
    start: int
    size: int
    time: list  # of one number, which is infinite while a copy is pending


class Reference:
    def __init__(self, blocks, block_size):
        self.block_size = block_size
        self.clocks = np.identity(blocks * block_size)
        self.accesses = defaultdict(list)  # by memory
        self.fences = defaultdict(dict)  # by thread, its clock at its last fence of each scope
        self.released = defaultdict(list)  # by flag: the thread, the clock and the scope of each release
        self.pending = defaultdict(list)  # by thread, the same for what it has read
        self.races = set()  # each is a pair of (line, thread), in order

    def are_in_scope(self, scope, one, other):
        return scope == GPU or (scope == BLOCK and one // self.block_size == other // self.block_size)

    def access(self, line, thread, memory, start, size, writes, scope=WEAK, is_pending=False):
        new = Access(line, thread, writes, scope, start, size, [np.inf if is_pending else self.now(thread)])
        for old in self.accesses[memory]:
            overlaps = old.start < start + size and start < old.start + old.size
            is_strong = old[4:6] == new[4:6] and self.are_in_scope(min(old.scope, scope), old.thread, thread)
            is_ordered = old.time[0] <= self.clocks[thread, old.thread]
            if overlaps and (writes or old.writes) and not is_strong and not is_ordered:
                self.races.add(tuple(sorted([old[:2], new[:2]])))
        self.accesses[memory].append(new)
        return new

    def now(self, thread):
        return self.clocks[thread, thread]

    def complete(self, copy):
        copy.time[0] = self.now(copy.thread)

    def release(self, threads):
        """Gives what those threads have done and know. What they do from now on is later."""
        clock = self.clocks[threads].max(axis=0)
        self.clocks[threads, threads] += 1
        return clock

    def acquire(self, threads, clock):
        self.clocks[threads] = np.maximum(self.clocks[threads], clock)

    def barrier(self, arriving, waiting):
        self.acquire(waiting, self.release(arriving))

    def acquire_within(self, thread, scope, seen):
        for releaser, clock, release_scope in seen:
            if self.are_in_scope(min(scope, release_scope), releaser, thread):
                self.acquire([thread], clock)

    def fence(self, thread, scope):
        self.acquire_within(thread, scope, self.pending[thread])
        self.fences[thread][scope] = self.release([thread])

    def signal(self, thread, flag, scope, releases):
        fences = {scope: self.release([thread])} if releases else self.fences[thread]
        self.released[flag] += [(thread, clock, min(scope, own)) for own, clock in fences.items()]

    def see(self, thread, flag, scope, acquires):
        seen = [(releaser, clock, min(scope, own)) for releaser, clock, own in self.released[flag]]
        self.pending[thread] += seen
        if acquires:
            self.acquire_within(thread, scope, seen)
