"""The checker against the exhaustive oracle, on seeded random programs under random latencies. The programs share
counters between senders and waiters, poll flags in GM, use atomics, and omit dcci while lines are being evicted."""
import os
import random
from collections import defaultdict

from ordering_oracle import Access, Collection, Deadlock, Fence, Machine, Set, Signal, Wait
from support import CliTestCase

CUBE, VECTORS = "aic", ("aiv0", "aiv1")
CORES = CUBE, *VECTORS
ORDER_ERRORS = {"race", "stale_read", "false_sharing"}
ID_COUNT = 2
# Only this cell has atomics, and it has no scalar access: a load that happens to see an atomic is ordered after it.
ATOMIC_CELL = 2
COLLECTIONS = [Collection([(core, mode, flag) for core in senders], [(core, flag) for core in receivers])
               for flag in range(ID_COUNT)
               for mode, senders, receivers in [(1, VECTORS, VECTORS), (2, VECTORS, [CUBE]), (2, [CUBE], VECTORS),
                                                (3, VECTORS[:1], [CUBE]), (3, VECTORS[1:], [CUBE])]]


class Program:
    """Each call has a source line of its own, numbered from 0."""

    def __init__(self, rng):
        self.rng, self.lines, self.steps = rng, [], defaultdict(list)
        self.dirty_cells = set()
        core = rng.choice(CORES)
        for _ in range(rng.randint(2, 3)):
            cell = rng.randrange(3)
            first_core, core = core, rng.choice([other for other in CORES if other != core])
            first_pipe = self.add_access(first_core, self.choose_pipe(first_core), cell)
            pipe = self.choose_pipe(core)
            add_order = rng.choice([self.add_counter] * 3 + [self.add_poll])
            add_order(first_core, self.mutate_pipe(first_pipe), core, self.mutate_pipe(pipe))
            self.add_access(core, pipe, cell)
            core = rng.choice([core, rng.choice(CORES)])

    def choose_pipe(self, core):
        return self.rng.choice(["S", "MTE2"] if core == CUBE else ["S", "MTE2", "MTE3", "MTE3"])

    def mutate_pipe(self, pipe):
        return pipe if self.rng.random() < 0.92 else "MTE2"

    def add_call(self, core, text, *steps):
        delay = f"busy(S, {self.rng.choice([300, 3000])}); " if self.rng.random() < 0.2 else ""
        self.lines.append(f"if core == '{core}' then {delay}{text} end")
        self.steps[core] += steps

    def add_access(self, core, pipe, cell):
        line, address = len(self.lines), f"x + {64 * cell}"
        local = f"{'L1' if core == CUBE else 'UB'} + {64 * line}"
        if pipe == "S" and (core, cell) not in self.dirty_cells and cell != ATOMIC_CELL:
            self.add_scalar_access(core, cell, address)
        elif pipe != "MTE3":
            self.add_call(core, f"copy({local}, {address}, 64)", ("MTE2", Access(line, "read", cell)))
            return "MTE2"
        else:
            is_atomic = cell == ATOMIC_CELL and self.rng.random() < 0.7
            kind, options = ("atomic", "{ atomic = 'add', dtype = 'i32' }") if is_atomic else ("write", "{}")
            self.add_call(core, f"pipe_barrier(MTE3); copy({address}, {local}, 64, {options})", (pipe, Fence()),
                          (pipe, Access(line, kind, cell)))
        return pipe

    def add_scalar_access(self, core, cell, address):
        line, has_dcci = len(self.lines), self.rng.random() < 0.8
        if self.rng.random() < 0.5:
            self.add_call(core, f"dcci({address}); ld({address}, 'i32')", ("S", Access(line, "load", cell)),
                          ("S", Fence()))
        elif has_dcci:
            self.add_call(core, f"dcci({address}); st({address}, 'i32', 1); dcci({address})",
                          ("S", Access(line, "write", cell)), ("S", Fence()))
        else:
            self.dirty_cells.add((core, cell))
            self.add_call(core, f"dcci({address}); st({address}, 'i32', 1); evict()",
                          ("S", Access(line, "write", cell, fence="never")))

    def add_counter(self, sender, from_pipe, waiter, to_pipe):
        flag, from_pipe = self.rng.randrange(ID_COUNT), "MTE2" if from_pipe == "S" else from_pipe
        if CUBE in (sender, waiter) and self.rng.random() < 0.3:
            ids = {core: flag + 16 * (core == CUBE and "aiv1" in (sender, waiter)) for core in (sender, waiter)}
            counter = "intra", sender, waiter, flag
            self.add_call(sender, f"set_intra_block({from_pipe}, {ids[sender]})", (from_pipe, Set(counter)))
            self.add_call(waiter, f"wait_intra_block({to_pipe}, {ids[waiter]})", (to_pipe, Wait(counter)))
            return
        mode = 2 if sender == CUBE else self.rng.choice([2, 3, 3]) if waiter == CUBE else 1
        for core in [sender] if sender == CUBE or mode == 3 else VECTORS:
            self.add_call(core, f"set_cross_core({from_pipe}, {mode}, {flag})", (from_pipe, Set((core, mode, flag))))
        for core in [CUBE] if waiter == CUBE else VECTORS:
            self.add_call(core, f"wait_flag_dev({to_pipe}, {flag})", (to_pipe, Wait((core, flag))))

    def add_pipe_flag(self, core, from_pipe, to_pipe):
        if from_pipe != "S" and from_pipe != to_pipe:
            counter, flag = len(self.lines), f"({from_pipe}, {to_pipe}, {len(self.steps[core]) % 8})"
            self.add_call(core, f"set_flag{flag}; wait_flag{flag}", (from_pipe, Set(counter)), (to_pipe, Wait(counter)))

    def add_poll(self, sender, from_pipe, waiter, _):
        pipe = "S" if sender == CUBE or self.rng.random() < 0.5 else "MTE3"
        if self.rng.random() < 0.85:
            self.add_pipe_flag(sender, from_pipe, pipe)
            if pipe == from_pipe == "MTE3":
                self.add_call(sender, "pipe_barrier(MTE3)", (pipe, Fence()))
        counter, flag = ("poll", len(self.lines)), f"flags + {1024 * len(self.lines)}"
        texts = ([f"st({flag}, 'i32', 1); dcci({flag})", f"red('add', {flag}, 'i32', 1)"] if pipe == "S" else
                 [f"copy({flag}, ones, 32)", f"copy({flag}, ones, 1024, {{ atomic = 'add', dtype = 'i32' }})"])
        self.add_call(sender, self.rng.choice(texts), (pipe, Signal(counter)))
        if waiter == CUBE or self.rng.random() < 0.5:
            self.add_call(waiter, f"repeat dcci({flag}) until ld({flag}, 'i32') == 1", ("S", Wait(counter)))
        else:
            self.add_call(waiter, f"repeat copy(seen, {flag}, 32); set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0); "
                          "set_flag(V, S, 0); wait_flag(V, S, 0) until ld(seen, 'i32') == 1",
                          ("MTE2", Set((counter, 0))), ("S", Wait((counter, 0))), ("S", Wait(counter)))


PROLOGUE = """local x, flags, other = gm("x", 256), gm("flags", 65536), gm("other", 4096)
local ones, seen = UB + 8192, UB + 16384
local function evict() for i = 0, 31 do ld(other + 64 * i, "i32") end end
local function run(body) fill(flags, 16384, "i32", 0); fill(x, 64, "i32", 0); fill(other, 1024, "i32", 0)
  launch { blocks = 1, aic = function() body("aic") end,
           aiv = function(c) vdup(ones, 1, 256, "i32"); pipe_barrier(ALL); body("aiv" .. c.sub) end } end""".split("\n")


def generate_cases(rng, count):
    """Returns the lines of a scenario, and the unordered pairs of lines by the range of each program."""
    lines, cases = list(PROLOGUE), {}
    while len(cases) < count:
        program, first = Program(rng), len(lines) + 2
        try:
            pairs = Machine(program.steps, COLLECTIONS).find_unordered_pairs()
        except Deadlock:
            continue
        lines += ["run(function(core)", *program.lines, "end)"]
        cases[range(first, len(lines))] = {(first + a, first + b) for a, b in pairs}
    return lines, cases


class Oracle(CliTestCase):
    def find_reported_pairs(self, name, rng):
        latencies = "ffts.latency", "mte.latency", "mte.decode_cycles", "l2.read_latency"
        settings = [f"--set={latency}={rng.choice([1, 7, 60, 500])}" for latency in latencies]
        summary = self.run_json("run", name, "--no-trace", "--set=blocks=1", *settings,
                                f"--set=dcache.size={rng.choice(['1KiB', '32KiB'])}", status=1)
        kinds = {finding["kind"] for finding in summary["findings"]}
        self.assertLessEqual(kinds, ORDER_ERRORS | {"uninitialized_read"})
        return {tuple(sorted(int(where.split(":")[1]) for where in finding["where"][:2]))
                for finding in summary["findings"] if finding["kind"] in ORDER_ERRORS}

    def test_the_verdict_is_the_oracles_under_any_latencies(self):
        for seed in range(int(os.environ.get("NPUWAVE_ORACLE_SEEDS", 2))):
            rng = random.Random(seed)
            lines, cases = generate_cases(rng, 150)
            self.assertTrue(30 < sum(map(bool, cases.values())) < 120)
            name = self.write_file("random.lua", "\n".join(lines))
            for _ in range(3):
                reported = self.find_reported_pairs(name, rng)
                for span, expected in cases.items():
                    actual = {pair for pair in reported if pair[0] in span}
                    source = "\n".join(f"{line}: {lines[line - 1]}" for line in span)
                    self.assertEqual(bool(actual), bool(expected), f"seed {seed}: {actual} {expected}\n{source}")
