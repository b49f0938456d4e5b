"""The checker against slow oracles for SIMT threads, tasks, drop loads and undefined bytes, on seeded random programs
under random latencies. Each program has one verdict, which is the set of kinds of the findings at its lines."""
import os
import random

from support import CliTestCase


def can_reach(edges, start, end):
    worklist, visited = [start], {start}
    while worklist:
        node = worklist.pop()
        successors = {target for source, target in edges if source == node} - visited
        visited |= successors
        worklist += successors
    return end in visited


class ForkProgram:
    """Three blocks with a thread in each of two warps. One access is in block 0, and a conflicting one in the last
    block that flags lead to. The graph's nodes are (step, whether a fence has followed the access or the last poll).
    """

    def __init__(self, rng):
        self.rng, self.lines, self.edges, self.last_steps = rng, [], set(), {}
        first_text, second_text = rng.choice([("y[0] = 1", "s[t] = y[0]"), ("s[t] = y[0]", "y[0] = 1"),
                                              ("y[0] = 1", "y[0] = 2")])
        block, thread = 0, rng.randrange(2)
        first = self.add_step(block, [thread], first_text)
        for flag in range(1, rng.randint(2, 3)):
            thread = self.add_synchronisation(block, thread, ["fence", "barrier"])
            signal = self.add_signal(block, thread, f"y + {128 * flag}")
            block, thread = block + 1, rng.randrange(2)
            poll = self.add_step(block, [thread], f"poll(y + {128 * flag})")
            self.edges.add(((signal, True), (poll, False)))
        thread = self.add_synchronisation(block, thread, ["barrier"])
        second = self.add_step(block, [thread], second_text)
        self.verdict = set() if can_reach(self.edges, (first, False), (second, False)) else {"race"}
        self.lines = ["run_fork(function(y, s, t, on, poll)", *self.lines, "end)"]

    def add_step(self, block, threads, text, is_fence=False):
        step = len(self.lines)
        delay = f"for_(1, {self.rng.choice([20, 600])}, function() s[t] = t end); " * (self.rng.random() < 0.2)
        self.lines.append(f"on({block}, {threads[0] if len(threads) == 1 else 'nil'}, function() {delay}{text} end)")
        for thread in threads:
            previous = self.last_steps.get((block, thread))
            self.edges |= {((previous, state), (step, state or is_fence)) for state in (False, True)}
            self.last_steps[block, thread] = step
        if is_fence:
            self.edges.add(((step, True), (step, False)))
        return step

    def add_synchronisation(self, block, thread, kinds):
        """Returns the thread that continues."""
        for kind in self.rng.sample(kinds, len(kinds)):
            if kind == "barrier" and self.rng.random() < 0.75:
                self.add_step(block, [0, 1], "syncthreads()")
            elif kind == "fence" and self.rng.random() < 0.9:
                self.add_step(block, [thread], 'membar("core")', is_fence=True)
            thread = thread if self.rng.random() < 0.75 else 1 - thread
        return thread

    def add_signal(self, block, thread, flag):
        if self.rng.random() < 0.5:
            return self.add_step(block, [thread], f"atomicAdd({flag}, 1)")
        signal = self.add_step(block, [thread], f"({flag})[0] = 1")
        self.add_step(block, [thread], 'membar("core")', is_fence=True)
        return signal


class TaskProgram:
    """Tasks with random dependencies, of which two access one line that an earlier task has left dirty in L2."""
    CALLS = {"read": "copy(UB, x, 512)", "write": "copy(x, UB, 512)", "drop": 'copy(UB, x, 512, { hint = "drop" })',
             None: "copy(UB, other, 512)"}

    def __init__(self, rng):
        count, edges, finished = rng.randint(2, 6), set(), set()
        kinds = dict(zip(rng.sample(range(count), 2), rng.choice([("read", "write"), ("write", "write"),
                                                                  ("read", "drop")])))
        self.lines = ["do local x, tasks = make_dirty_line(), {}"]
        for task in range(count):
            after = [earlier for earlier in range(task) if rng.random() < 0.4]
            edges |= {(earlier, task) for earlier in (*after, *finished)}
            self.lines.append(f"tasks[{task}] = run_task({{ {', '.join(f'tasks[{i}]' for i in after)} }}, "
                              f"{rng.choice([1, 3000])}, function() {self.CALLS[kinds.get(task)]} end)")
            if rng.random() < 0.15:
                finished.add(earlier := rng.randint(0, task))
                self.lines.append(f"finish(tasks[{earlier}])")
        self.lines.append(f"for i = 0, {count - 1} do finish(tasks[i]) end end")
        first, second = kinds
        if kinds[second] == "drop":
            self.verdict = set() if can_reach(edges, first, second) else {"lost_write"}
        else:
            self.verdict = set() if can_reach(edges, min(kinds), max(kinds)) else {"race"}


class ProductProgram:
    """A product of partial fractals. The host defines only a corner of each operand, which is then copied whole."""

    def __init__(self, rng):
        m, n, k = (rng.randint(17, 32) for _ in range(3))
        corners = [[min(32, size + rng.choice([-1, 0, 0, 0, 0, 0, 3])) for size in (rows, k)] for rows in (m, n)]
        self.verdict = ({"uninitialized_read"} if any(rows < used_rows or columns < k for (rows, columns), used_rows
                                                      in zip(corners, (m, n))) else set())
        operands = ", ".join(f"make_operand({rows}, {columns}, {rng.choice(['true', 'false'])})"
                             for rows, columns in corners)
        self.lines = [f"run_product({operands}, function()",
                      f'mmad(L0C, L0A, L0B, {m}, {n}, {k}, "f16", {{ fractal = true }}) end)']


class StackProgram:
    """Stores and a load on the stack, which the previous program has also written."""

    def __init__(self, rng):
        accesses = [(size, size * rng.randrange(8 // size)) for size in rng.choices([1, 2, 4], k=4)]
        *stores, (size, offset) = accesses
        defined = {byte for size, offset in stores for byte in range(offset, offset + size)}
        self.verdict = set() if defined >= set(range(offset, offset + size)) else {"uninitialized_read"}
        self.lines = ["run_vector(function()", *(f'st(STACK + {offset}, "u{8 * size}", 1)' for size, offset in stores),
                      f'ld(STACK + {offset}, "u{8 * size}") end)']


PROLOGUE = """local other, buffer_count = gm("other", 512), 0
local function allocate(bytes, options)
  buffer_count = buffer_count + 1
  return gm("x" .. buffer_count, bytes, options)
end
local function run_vector(body) launch { blocks = 1, subs = 1, aiv = body } end
local function run_fork(body)
  local base = allocate(2048)
  local kernel = simt(function()
    local t = threadIdx.x
    body(pointer(base, "i32"), pointer(UB, "i32"), t, function(block, thread, work)
      if_(blockIdx.x:eq(block), thread and function() if_(t:eq(32 * thread), work) end or work)
    end, function(flag) while_(function() return atomicAdd(flag, 0):eq(0) end, function() end) end)
  end)
  launch { blocks = 3, subs = 1, aiv = function() fork(kernel, { threads = 64, ub_sz = 256 }) end }
end
local function make_dirty_line()
  local x = allocate(512)
  run_vector(function() copy(x, UB, 512) end)
  return x
end
local function run_task(after, delay, body)
  return submit { blocks = 1, subs = 1, after = after, aiv = function() busy(S, delay); body() end }
end
local function make_operand(rows, columns, is_transposed)
  local base = allocate(2048, { initialized = false })
  if is_transposed then rows, columns = columns, rows end
  for row = 0, rows - 1 do fill(base + 64 * row, columns, "f16", 1) end
  return { base = base, is_transposed = is_transposed }
end
local function run_product(a, b, multiply)
  launch { blocks = 1, aic = function()
    for i, operand in ipairs { a, b } do
      nd_to_nz(L1 + 4096 * i, operand.base, 32, 32, "f16"); pipe_barrier(ALL)
      load_2d(i == 1 and L0A or L0B, L1 + 4096 * i, 32, 32, "f16", { transpose = operand.is_transposed })
    end
    pipe_barrier(ALL); multiply()
  end }
end""".split("\n")


class Oracles(CliTestCase):
    ignored_findings = ()

    def assert_verdicts(self, program_type, count, status=1):
        for seed in range(int(os.environ.get("NPUWAVE_ORACLE_SEEDS", 1))):
            rng, lines, verdicts = random.Random(seed), list(PROLOGUE), {}
            for _ in range(count):
                program = program_type(rng)
                verdicts[range(len(lines) + 1, len(lines) + 1 + len(program.lines))] = program.verdict
                lines += program.lines
            self.assertTrue(count / 6 < sum(map(bool, verdicts.values())) < 5 * count / 6)
            for _ in range(3):
                latencies = "mte.latency", "l2.read_latency", "ha.latency", "simt.latency"
                settings = [f"{name}={rng.choice([1, 7, 60, 300])}" for name in latencies]
                findings = self.run_scenario("\n".join(lines), "blocks=3", *settings, status=status)["findings"]
                for span, expected in verdicts.items():
                    actual = {finding["kind"] for finding in findings
                              if any(int(where.split(":")[1]) in span for where in finding["where"])}
                    source = "\n".join(f"{line}: {lines[line - 1]}" for line in span)
                    self.assertEqual(actual, expected, f"seed {seed}\n{source}")

    def test_simt_threads(self):
        self.assert_verdicts(ForkProgram, 80)

    def test_tasks_and_drop_loads(self):
        self.assert_verdicts(TaskProgram, 80)

    def test_partial_fractals(self):
        self.assert_verdicts(ProductProgram, 60, status=0)

    def test_the_stack(self):
        self.assert_verdicts(StackProgram, 40, status=0)
