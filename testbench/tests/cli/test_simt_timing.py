"""SIMT mode: what a kernel costs, and how the summary and the trace show it."""
import json

import nwt
from simt_support import SimtTestCase, build_scenario
from support import CliTestCase


class Timing(SimtTestCase):
    def test_a_two_way_branch_costs_both_paths(self):
        def measure_cost(limit):
            return self.measure_cycles(f"""
                local function work(steps) local v = t; for _ = 1, steps do v = v * 3 end end
                if_(t:lt({limit}), function() work(100) end, function() work(200) end)""", 32)

        first, second, both = measure_cost(32), measure_cost(0), measure_cost(16)
        overhead = 2 * first - second
        self.assertEqual(second - first, 100 * 6)
        self.assertAlmostEqual(both, first + second - overhead, delta=12)

    def test_the_latency_of_each_kind_of_step(self):
        for step, latency in {
            "v = v + 1": 6, "v = v // t": 16, "v = shfl(v, 0)": 16, "v = warp_max(v)": 16, "syncthreads()": 30,
            "v = s[v]": 8 + 2, "v = x[v]": 17 + 2,  # a link each way
        }.items():
            with self.subTest(step):
                short, long = (self.measure_cycles(f"local v = x[0]; for _ = 1, {steps} do {step} end", 32)
                               for steps in (100, 200))
                self.assertAlmostEqual((long - short) / 100, latency, delta=0.05)

    def test_the_cache_looks_up_one_line_per_cycle(self):
        def measure_cost(stride):
            short, long = (self.measure_cycles(f"local v = t * {stride}; for _ = 1, {steps} do v = x[v] end", 32)
                           for steps in (100, 200))
            return round((long - short) / 100)

        self.assertEqual([measure_cost(stride) - measure_cost(1) for stride in (8, 32)], [7, 31])

    def test_divergence_shows_in_active_lanes(self):
        stats = self.run_kernel("if_(t:lt(8), function() local v = t; for _ = 1, 1000 do v = v + 1 end end)")["stats"]
        self.assertEqual(stats["simt.divergent_branches"], 1)
        self.assertAlmostEqual(stats["simt.thread_instructions"] / stats["simt.warp_instructions"], 8, delta=0.2)

    def test_a_warp_requests_each_line_once(self):
        for index, lines in ("t", 1), ("31 - t", 1), ("t + 1", 2), ("t * 2", 2), ("t * 32", 32), ("0", 1):
            stats = self.run_kernel(f"local _ = x[{index}]")["stats"]
            self.assertEqual([stats[f"simt_cache.{name}"] for name in ("accesses", "requests", "misses")],
                             [1, lines, lines], index)

    def test_bank_conflicts(self):
        for stride, passes in (0, 1), (1, 1), (2, 1), (4, 3), (32, 31), (34, 1), (64, 31):
            body = f"local i = t * {stride}; for _ = 1, 100 do i = i + s[i] end"
            stats = self.run_kernel(body)["stats"]
            self.assertEqual([stats["simt.shared_accesses"], stats["simt.conflict_passes"]], [100, 100 * (passes - 1)])

    def test_atomics_on_one_shared_word_are_serialized(self):
        for address, cycles in ("s", 48), ("s + 2 * (t % 2)", 24):
            few, many = (self.measure_cycles(f"local p = {address}; for _ = 1, {steps} do atomicAdd(p, 1) end", 32)
                         for steps in (100, 200))
            self.assertEqual(many - few, 100 * cycles, address)

    def test_a_pitch_of_34_is_faster_than_32(self):
        unpadded, padded = (self.run_json("run", "simt_transpose", "--no-trace", "--set=chip.blocks=2", "--set=n=256",
                                          f"--set=pitch={pitch}") for pitch in (32, 34))
        self.assertEqual([run["stats"]["simt.conflict_passes"] for run in (unpadded, padded)], [30 * 256 * 8, 0])
        self.assertGreater(unpadded["time_ns"], 1.25 * padded["time_ns"])

    def test_more_warps_hide_more_latency(self):
        body = """
            local my = variables { sum = 0 }
            for_(t, 8191, blockDim.x, function(i) my.sum = my.sum + x[i] end)"""
        times = [self.measure_cycles(body, 32 * warps) for warps in (1, 4, 16)]
        self.assertGreater(times[0], 3 * times[1])
        self.assertGreater(times[1], 2.5 * times[2])
        chain = "local v = t; for _ = 1, 500 do v = v + 1 end"
        self.assertLess(self.measure_cycles(chain, 12 * 32), 1.02 * self.measure_cycles(chain, 32))

    def test_rates_by_type(self):
        def collect_stats(dtype, steps):
            body = f'local v = cast(1, "{dtype}"); for _ = 1, {steps} do v = fma(v, v, v) end'
            return self.run_kernel(body, fork="threads = 2048")["stats"]

        for dtype, flops_per_cycle in ("f32", 128), ("f16", 256), ("bf16", 256), ("fp8", 512):
            short, long = collect_stats(dtype, 50), collect_stats(dtype, 150)
            flops, cycles = (long[name] - short[name] for name in ("simt.flops", "vector.busy_cycles"))
            self.assertEqual([flops, flops / cycles], [2 * 100 * 2048, flops_per_cycle])

    def test_the_cache_size_is_the_remainder_after_ub_sz(self):
        body = """
            local my = variables { sum = 0 }
            for_(1, 2, function() for_(t, 16383, 32, function(i) my.sum = my.sum + x[i] end) end)"""
        hits = [self.run_kernel(body, fork=f"threads = 32, ub_sz = {size} << 10")["stats"]["simt_cache.hits"]
                for size in (120, 216)]
        self.assertEqual(hits, [512, 0])

    def test_stores_reach_memory_at_the_end_or_at_once(self):
        for policy, writes in ("write_back", 1), ("write_through", 5):
            summary = self.run_kernel("for_(1, 5, function(i) y[t] = i end)", f"simt_cache.write_policy={policy}",
                                      after='check(peek(Y + 124, "i32") == 5, "y")')
            stats = summary["stats"]
            self.assertEqual([stats["simt_cache.write_backs"], stats["simt_cache.misses"]], [writes, 0])

    def test_atomics_on_one_line_are_serialized(self):
        for body, ns in ("atomicAdd(y, 1)", 77), ("s[t] = atomicAdd(y, 1)", 207):
            few, many = (self.run_kernel(body, fork=f"threads = {threads}")["time_ns"] for threads in (64, 128))
            self.assertAlmostEqual((many - few) / 64, ns, delta=2)

    def test_atomics_with_unused_results_coalesce_on_distinct_addresses(self):
        for index, command_count, first_value in ("t", 1, 1), ("t % 8", 4, 4), ("t ~ 1", 32, 1), ("0", 32, 32):
            summary = self.run_kernel(f"atomicAdd(y + ({index}), 1)",
                                      after=f'check(peek(Y, "i32") == {first_value}, "y")')
            self.assertEqual([summary["stats"][name] for name in ("ha.atomics", "simt_cache.atomics")],
                             [command_count, 32], index)

    def test_loads_do_not_wait_for_a_way(self):
        body = "y[t] = x[t * 32]"
        times = [self.run_kernel(body, f"simt_cache.ways={ways}", fork="threads = 512, ub_sz = 216 << 10")["time_ns"]
                 for ways in (1, 16)]
        self.assertLess(times[0], 1.05 * times[1])

    def test_arithmetic_takes_few_events(self):
        summary = self.run_kernel("local my = variables { v = 0 }; for_(1, 2000, function() my.v = my.v + t end)",
                                  fork="threads = 1024")
        self.assertLess(summary["host"]["events"], summary["stats"]["simt.warp_instructions"] / 20)

    def test_the_order_of_steps_changes_nothing(self):
        for name in "gather", "histogram", "reduce", "scale", "transpose":
            size = "n=64" if name == "transpose" else "n=5000"
            runs = [self.run_json("run", f"simt_{name}", "--no-trace", "--set=chip.blocks=2", f"--set={size}", *extra)
                    for extra in ([], ["--shuffle=1"], ["--no-check"])]
            for run in runs:
                self.assertEqual([run[key] for key in ("status", "time_ns", "stats")],
                                 ["ok", runs[0]["time_ns"], runs[0]["stats"]], name)


class Outputs(CliTestCase):
    def test_a_shipped_kernel_has_one_short_name_in_its_trace(self):
        self.run_npuwave("run", "simt_scale", "--set=chip.blocks=1", "--set=n=64", "--out=o")
        files = nwt.read_trace(self.directory / "o/trace.nwt").tables[nwt.FILES]
        self.assertEqual([name.text for name in files], ["testbench/scenarios/simt_scale.lua"])

    def test_the_summary_and_a_lane_for_each_warp(self):
        body = "s[2 * t] = x[32 * t]\nsyncthreads()\ny[t] = s[t]"
        self.write_file("k.lua", build_scenario(body, "threads = 96"))
        stdout = self.run_npuwave("run", "k.lua", "--set=chip.blocks=1", "--out=o").stdout
        for substring in "32.0 of 32", "16.50 lines an access", "1.00 passes an access", "global", "barrier":
            self.assertIn(substring, stdout)

        self.run_npuwave("wave", "o", "-o", "t.json")
        events = json.loads((self.directory / "t.json").read_text())["traceEvents"]
        tracks = {event["args"]["name"]: event["tid"] for event in events if event["name"] == "thread_name"}
        fork, = (event for event in events if event["name"] == "fork")
        for warp in range(3):
            slices = [event for event in events if event["ph"] == "X" and event["tid"] == tracks[f"warp {warp}"]]
            self.assertEqual([(entry["name"], entry["args"]["code"]) for entry in slices if entry["name"] != "run"],
                             [("global", "k.lua:3"), ("barrier", "k.lua:4"), ("global", "k.lua:6")])
            for before, after in zip(slices, slices[1:]):
                self.assertAlmostEqual(before["ts"] + before["dur"], after["ts"])
            self.assertTrue(fork["ts"] <= slices[0]["ts"] and slices[-1]["ts"] <= fork["ts"] + fork["dur"])
        self.run_npuwave("wave", "o", "-o", "t.vcd")
        self.assertIn(" warp2 ", (self.directory / "t.vcd").read_text())

        trace = nwt.read_trace(self.directory / "o/trace.nwt")
        names = [name.text for name in trace.tables[nwt.OPCODES]]
        sent = {(entry.module, entry.number): names[entry.op] for entry in trace.instrs}
        causes = [sent[txn.pipe, txn.instr] for txn in trace.txns
                  if trace.tables[nwt.MODULES][txn.module].text.endswith("simt_cache")]
        self.assertEqual(causes, ["fork"] * 96 + ["dcci_simt"] * 3)
