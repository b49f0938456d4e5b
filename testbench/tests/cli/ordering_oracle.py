"""A slow oracle for the checker: it visits every interleaving of the synchronisation in one block's programs.

Two conflicting accesses are in error unless one of them is complete before the other starts in every execution.
"""
from collections import Counter, defaultdict, namedtuple

# `kind` is "read", "load" (by S), "write" or "atomic". It is complete once the Fence with its `fence` name has run or,
# if that is None, once a later Set or Fence on its pipe has.
Access = namedtuple("Access", "line kind cell fence", defaults=[None])
# Adds 1 to `counter` at any later time, in order with the pipe's other sets. A Signal waits for nothing else.
Set = namedtuple("Set", "counter")
Signal = namedtuple("Signal", "counter")
Wait = namedtuple("Wait", "counter")
# Blocks its pipe until the earlier accesses and sets are complete.
Fence = namedtuple("Fence", "name", defaults=[None])
# FFTS takes a count from each of `inputs`, and adds one to each of `outputs`.
Collection = namedtuple("Collection", "inputs outputs")


class Deadlock(Exception):
    pass


def is_conflict(a, b):
    kinds = {a.kind, b.kind}
    return a.cell == b.cell and not kinds <= {"read", "load"} and not kinds <= {"atomic", "load"}


class Machine:
    """`programs` maps a core to its list of (pipe, step). A state has, for each pipe, the number of steps that it has
    passed, and the number of those that are complete."""

    def __init__(self, programs, collections):
        self.collections, pipes = collections, defaultdict(list)
        for core, program in programs.items():
            for pipe, step in program:
                pipes[core, pipe].append((step, len(pipes[core, "S"])))
        self.names, self.pipes = list(pipes), list(pipes.values())
        self.scalar_indices = [self.names.index((core, "S")) for core, _ in self.names]
        steps = [(pipe, index, step) for pipe, steps in enumerate(self.pipes) for index, (step, _) in enumerate(steps)]
        fences = {step.name: index for _, index, step in steps if isinstance(step, Fence) and step.name}
        self.accesses = [(pipe, index, fences.get(step.fence, 1 << 30) if step.fence else index, step)
                         for pipe, index, step in steps if isinstance(step, Access)]

    def count_sets(self, passed, complete):
        counts = Counter()
        for pipe, steps in enumerate(self.pipes):
            for index, (step, _) in enumerate(steps[:passed[pipe]]):
                if isinstance(step, Wait):
                    counts[step.counter] -= 1
                elif isinstance(step, Signal) or (isinstance(step, Set) and index < complete[pipe]):
                    counts[step.counter] += 1
        for inputs, outputs in self.collections:
            for output in outputs:
                counts[output] += min(counts[name] for name in inputs)
        return counts

    def get_next_step(self, passed, pipe):
        if passed[pipe] == len(self.pipes[pipe]):
            return None
        step, scalar_step_count = self.pipes[pipe][passed[pipe]]
        return step if passed[self.scalar_indices[pipe]] >= scalar_step_count else None

    def start_free_steps(self, passed, complete):
        """A step that never blocks loses no behaviour by starting at once."""
        passed = list(passed)
        while pipes := [pipe for pipe in range(len(passed))
                        if isinstance(self.get_next_step(passed, pipe), (Access, Set, Signal))]:
            for pipe in pipes:
                passed[pipe] += 1
        return tuple(passed), complete

    def list_successors(self, passed, complete):
        counts = self.count_sets(passed, complete)
        for pipe, steps in enumerate(self.pipes):
            def replace(values, value):
                return (*values[:pipe], value, *values[pipe + 1:])
            step = self.get_next_step(passed, pipe)
            pending = [index for index in range(complete[pipe], passed[pipe]) if isinstance(steps[index][0], Set)]
            if pending:
                yield passed, replace(complete, pending[0] + 1)
            elif isinstance(step, Fence):
                yield replace(passed, passed[pipe] + 1), replace(complete, passed[pipe] + 1)
            if isinstance(step, Wait) and counts[step.counter] > 0:
                yield replace(passed, passed[pipe] + 1), complete

    def find_unordered_pairs(self):
        """Returns pairs of source lines, each with the smaller first."""
        candidates = {(a, b) for a in self.accesses for b in self.accesses if a != b and is_conflict(a[3], b[3])
                      and not (a[0] == b[0] and self.names[a[0]][1] == "S")}
        remaining, zeros = set(candidates), (0,) * len(self.pipes)
        worklist = [self.start_free_steps(zeros, zeros)]
        visited = set(worklist)
        while worklist:
            passed, complete = worklist.pop()
            remaining = {(a, b) for a, b in remaining if passed[b[0]] <= b[1] or complete[a[0]] > a[2]}
            successors = {self.start_free_steps(*state) for state in self.list_successors(passed, complete)}
            if not successors and passed != tuple(map(len, self.pipes)):
                raise Deadlock
            worklist += successors - visited
            visited |= successors
        return {(a[3].line, b[3].line) for a, b in candidates - remaining
                if (b, a) not in remaining and a[3].line < b[3].line}
