"""Eager or lazy evaluation in a module must not change results. A detailed trace disables both, and is the oracle."""
import random

from support import CliTestCase

# Both kinds of core copy tiles in every direction, while the CPU core reads statistics and may then stop the run.
KERNEL = """
    local seed, faults = param("seed", 0), param("faults", false)
    local x, y = gm("x", 4 << 20), gm("y", 4 << 20)
    warm(x, 4 << 20)
    warm(y, 4 << 20)

    local function copies(core, near, far)
      math.randomseed(seed, core.index)
      for iteration = 0, 5 do
        local bytes, rows = ({ 96, 512, 2000, 2048 })[math.random(4)], math.random(8, 32)
        local from = x + math.random(0, 1000) * 32
        if math.random(6) == 1 then prefetch(from, 8192) end
        copy(near, from, bytes, { bursts = rows, src_stride = 2048, layout = far and "nz" or nil })
        if far then
          copy(far, near + 65536, 2048, { bursts = rows })
        elseif math.random(2) == 1 then
          copy(y + (core.index * 6 + iteration) * 65536, near + 65536, bytes, { bursts = rows })
        end
      end
    end

    launch {
      blocks = 2,
      aiv = function(core) copies(core, UB) end,
      aic = function(core) copies(core, L1, L0A) end,
      cpu = function()
        for sample = 1, 40 do
          busy(S, 97)
          for _, name in ipairs { "mte.commands", "mte.read_bl4", "mte.write_bytes", "mte.moved_bytes", "rob.held" } do
            report(name .. sample, stat(name))
          end
        end
        if faults then copy(UB, x, 32) end
      end,
    }
"""
SETTINGS = {
    "mte.outstanding": (3, 48, 200),
    "mte.early_start": ("true", "false"),
    "mte.burst_cycles": (1, 7),
    "biu.width": (32, 100, 512),
    "biu.latency": (4, 60),
    "biu.outstanding": (36, 60, 1024),
    "rob.latency": (0, 8, 40),
    "scratchpad.width": (64, 256),
}

SLOW_COPY = """
    local x = gm("x", 65536)
    warm(x, 65536)
    launch { blocks = 1, aiv = function(core) if core.sub == 0 then copy(UB, x, 512, { bursts = 128 }) end end }
"""
GDRAM_TO_GDRAM = """
    local x, y = gm("x", 65536), gm("y", 65536)
    launch { type = "block", dim = 1, core = function() memcpy(y, x, 512, { bursts = 128 }) end }
"""


class EagerEvaluation(CliTestCase):
    def assert_matches_oracle(self, *run, status=0):
        """Asserts that `run` gives the same summary with and without a detailed trace. Returns the events saved."""
        fast, oracle = (self.run_json("run", *run, trace, status=status) for trace in ("--no-trace", "--trace-detail"))
        saved_events = oracle.pop("host")["events"] - fast.pop("host")["events"]
        self.assertEqual(fast, oracle, run)
        return saved_events

    def check_random_settings(self, seed, *options, status=0):
        rng = random.Random(seed)
        settings = [f"--set={name}={rng.choice(values)}" for name, values in SETTINGS.items()]
        run = self.write_file("k.lua",
                              KERNEL), "--set=blocks=2", f"--set=seed={seed}", "--no-check", *settings, *options
        self.assertGreater(self.assert_matches_oracle(*run, status=status), 0)

    def test_times_and_intermediate_statistics_match(self):
        for seed in range(24):
            self.check_random_settings(seed)

    def test_a_fatal_finding_exposes_no_eager_work(self):
        for seed in range(6):
            self.check_random_settings(seed, "--set=faults=true", status=1)

    def test_a_time_limit_exposes_no_eager_or_deferred_work(self):
        for setting in "mte.burst_cycles=300", "biu.width=4":
            for ns in range(3000, 3190, 7):
                self.assert_matches_oracle(self.write_file("k.lua", SLOW_COPY), "--set=blocks=1", f"--set={setting}",
                                           f"--max-time={ns}ns", status=3)

    def test_idle_dram_counts_up_to_a_time_limit(self):
        def run_idle(cycles, *limit, status=0):
            wait = self.write_file("k.lua", f"launch {{ blocks = 1, aiv = function() busy(S, {cycles}) end }}")
            return self.run_json("run", wait, "--no-trace", *limit, status=status)

        ended = run_idle(100_000)
        stopped = run_idle(1_000_000, f"--max-time={ended['time_ns']}ns", status=3)
        self.assertGreater(ended["stats"]["dram.refreshes"], 10_000)
        self.assertEqual(stopped["stats"]["dram.refreshes"], ended["stats"]["dram.refreshes"])

    def test_copies_that_share_their_pipe_with_other_traffic_keep_their_times(self):
        self.assert_matches_oracle("matmul", "--set=blocks=2", "--set=m=1024", "--set=n=512", "--set=k=64",
                                   "--set=check_limit=0")
        self.assert_matches_oracle(self.write_file("k.lua", GDRAM_TO_GDRAM), "--chip=mlu370", "--set=clusters=1",
                                   "--set=mte.burst_cycles=40")
