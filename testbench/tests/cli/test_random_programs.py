"""The checker against a set-based happens-before model, on seeded random programs for two blocks."""
import random
from collections import defaultdict, namedtuple

from support import CliTestCase

VECTORS = [("aiv", index) for index in range(4)]
CUBES = [("aic", index) for index in range(2)]
CELL = 64
CELLS = 8

# `reads` and `writes` are sets of cells. `update_values` executes the operation on a dictionary of cell values.
Operation = namedtuple("Work", "core pipe reads writes text update_values")
# Every waiter is ordered after every setter. Each is a tuple (core, pipe, Lua text).
Flag = namedtuple("Flag", "setters waiters")


def generate_span(rng, memory, count, strided):
    step = rng.randint(1, 2) if strided else 1
    first = rng.randrange(CELLS - (count - 1) * step)
    cells = [(memory, first + i * step) for i in range(count)]
    return cells, f"{'x' if memory == 'GM' else 'UB' if memory[0] == 'aiv' else 'L1'} + {first * CELL}", step * CELL


def generate_operation(rng):
    core = rng.choice(VECTORS + VECTORS[:1] * 4 + CUBES)
    pipe = rng.choice(["MTE2", "V", "MTE3"]) if core in VECTORS else "MTE2"
    count = rng.randint(1, 3)
    to, to_text, to_stride = generate_span(rng, "GM" if pipe == "MTE3" else core, count, pipe != "V")
    source, text, stride = generate_span(rng, "GM" if pipe == "MTE2" else core, count, pipe != "V")
    if pipe == "V" and to != source and set(to) & set(source):
        return generate_operation(rng)

    def update_values(values):
        values.update({a: values[b] + (values[a] if pipe == "V" else 0) for a, b in zip(to, source)})

    if pipe == "V":
        text = f'vadd({to_text}, {to_text}, {text}, {count * CELL // 4}, "i32")'
    else:
        text = f"copy({to_text}, {text}, {CELL}, {{bursts={count}, dst_stride={to_stride}, src_stride={stride}}})"
    return Operation(core, pipe, set(source), set(to), text, update_values)


def find_unordered_pairs(steps):
    completed, started, operations, pairs = defaultdict(set), defaultdict(set), [], []
    for step in steps:
        if isinstance(step, Flag):
            released = set().union(*(completed[core, pipe] | started[core, pipe] for core, pipe, _ in step.setters))
            for core, pipe, _ in step.waiters:
                completed[core, pipe] |= released
            continue
        thread = step.core, step.pipe
        if step.pipe == "V":
            completed[thread] |= started[thread]
        pairs += [(earlier, step) for number, earlier in enumerate(operations) if number not in completed[thread]
                  and (earlier.writes & (step.reads | step.writes) or earlier.reads & step.writes)]
        started[thread].add(len(operations))
        operations.append(step)
    return pairs


class OutOfIds(Exception):
    pass


class Planner:
    """Creates the flags that order one operation after another, each with a unique id."""

    def __init__(self, rng):
        self.rng, self.used = rng, defaultdict(int)

    def allocate_id(self, kind, limit):
        if self.used[kind] == limit:
            raise OutOfIds
        self.used[kind] += 1
        return self.used[kind] - 1

    def create_cross_core_flag(self, mode, setters, source, waiters, to):
        flag = self.allocate_id("cross_core", 16)
        return Flag([(core, source, f"set_cross_core({source}, {mode}, {flag})") for core in setters],
                    [(core, to, f"wait_flag_dev({to}, {flag})") for core in waiters])

    def create_block_flag(self, a, source, b, to):
        vector = a if a in VECTORS else b
        block_vectors = VECTORS[vector[1] // 2 * 2:][:2]
        if a[0] == b[0]:
            return self.create_cross_core_flag(1, block_vectors, source, block_vectors, to)
        if self.rng.random() < 0.5:
            flag = self.allocate_id("intra_block", 16)
            ids = {core: flag + 16 * (vector[1] % 2) * (core in CUBES) for core in (a, b)}
            return Flag([(a, source, f"set_intra_block({source}, {ids[a]})")],
                        [(b, to, f"wait_intra_block({to}, {ids[b]})")])
        if a in CUBES:
            return self.create_cross_core_flag(2, [a], source, block_vectors, to)
        return self.create_cross_core_flag(*self.rng.choice([(2, block_vectors), (3, [a])]), source, [b], to)

    def create_ordering_flags(self, earlier, later):
        (a, source), (b, to) = earlier[:2], later[:2]
        if (a, source) == (b, to):
            return [Flag([(a, source, "")], [(b, to, f"pipe_barrier({to})")])]
        if a == b:
            flag = f"({source}, {to}, {self.allocate_id((a, source, to), 8)})"
            return [Flag([(a, source, "set_flag" + flag)], [(b, to, "wait_flag" + flag)])]
        a_block, b_block = (index // 2 if kind == "aiv" else index for kind, index in (a, b))
        if a_block == b_block:
            return [self.create_block_flag(a, source, b, to)]
        same_kind = VECTORS if a in VECTORS else CUBES
        if b in same_kind:
            return [self.create_cross_core_flag(0, same_kind, source, same_kind, to)]
        relay = same_kind[b_block * len(same_kind) // 2]
        return [self.create_cross_core_flag(0, same_kind, source, same_kind, "MTE2"),
                self.create_block_flag(relay, "MTE2", b, to)]


def generate_program(rng):
    steps, planner = [], Planner(rng)
    try:
        for _ in range(40):
            operation = generate_operation(rng)
            while pairs := find_unordered_pairs(steps + [operation]):
                steps += planner.create_ordering_flags(*pairs[-1])
            steps.append(operation)
    except OutOfIds:
        pass
    return steps


def format_launch(steps):
    programs = defaultdict(list)
    for step in steps:
        for core, _, text in step.setters + step.waiters if isinstance(step, Flag) else [(*step[:2], step.text)]:
            programs[core].append(text)
    lines = [f'x = gm("x", {CELLS * CELL})', f'fill(x, {CELLS * CELL // 4}, "i32", function(i) return i // 16 + 1 end)',
             "launch { blocks = 2,"]
    for cores in VECTORS, CUBES:
        lines.append(f"{cores[0][0]} = function(c)")
        for core in cores:
            lines += [f"if c.index == {core[1]} then", *programs[core], "end"]
        lines.append("end,")
    return lines + ["}"]


def is_race(earlier, later):
    """Two writes of one DMA pipe race only if the result is observed."""
    return earlier[:2] != later[:2]


class RandomPrograms(CliTestCase):
    def run_lines(self, lines, rng, status):
        latencies = "ffts.latency", "mte.latency", "mte.decode_cycles", "vector.start_cycles", "l2.read_latency"
        settings = [f"--set={name}={rng.choice([1, 7, 60, 500])}" for name in latencies]
        name = self.write_file("random.lua", "\n".join(lines))
        return self.run_json("run", name, "--no-trace", "--set=blocks=2", *settings, status=status)

    def test_synchronised_programs_give_their_values_under_any_latencies(self):
        for seed in range(15):
            rng = random.Random(seed)
            steps = generate_program(rng)
            values = defaultdict(int, {("GM", cell): cell + 1 for cell in range(CELLS)})
            for step in steps:
                if isinstance(step, Operation):
                    step.update_values(values)
            lines = format_launch(steps) + [f'report("{i}", peek(x + {i * CELL}, "i32"))' for i in range(CELLS)]
            for _ in range(2):
                summary = self.run_lines(lines, rng, status=0)
                self.assertEqual(summary["findings"], [], seed)
                self.assertEqual(summary["results"], {str(i): values["GM", i] for i in range(CELLS)}, seed)

    def test_removing_a_flag_causes_a_race_exactly_if_it_is_needed(self):
        needed = 0
        for seed in range(100, 115):
            rng = random.Random(seed)
            steps, lines, expected = generate_program(rng), [], {}
            for index in (index for index, step in enumerate(steps) if isinstance(step, Flag)):
                rest = steps[:index] + steps[index + 1:]
                pairs, first = find_unordered_pairs(rest), len(lines) + 1
                if not pairs or any(is_race(*pair) for pair in pairs):
                    lines += format_launch(rest)
                    expected[range(first, len(lines) + 1)] = bool(pairs)
            findings = self.run_lines(lines, rng, status=1)["findings"]
            self.assertEqual({finding["kind"] for finding in findings}, {"race"}, seed)
            racing = [int(finding["where"][0].split(":")[1]) for finding in findings]
            self.assertEqual({span: any(line in span for line in racing) for span in expected}, expected, seed)
            needed += sum(expected.values())
        self.assertGreater(needed, 150)
