"""--fast has the values and findings of the detailed model, nearly its time, and far fewer events."""
import json
import random
import subprocess

from support import PROGRAM, ROOT, TIMEOUT_SECONDS, CliTestCase
from test_plugin import RUN, build_plugin
from test_shuffle import SETTINGS

STREAM = str(ROOT / "testbench/bench/stream.lua")

# Each core reads and writes its own region with random sizes, alignments and hints, through an L2 that is too small.
RANDOM_COPIES = """
    local REGION = 96 << 10
    local x, log = gm("x", 4 * REGION), gm("log", 4 * REGION)
    fill(x, REGION, "i32", function(i) return i end)
    fill(log, REGION, "i32", 0)
    launch { blocks = 2, aiv = function(c)
      local base, log_base = x + c.index * REGION, log + c.index * REGION
      for _, step in ipairs { STEPS } do
        local bytes, from, to, load_hint, store_hint, atomic = table.unpack(step)
        copy(UB, base + from, bytes, { hint = load_hint })
        pipe_barrier(ALL)
        copy((to % 8 == 0 and base or log_base) + to, UB, bytes,
          { hint = store_hint, atomic = atomic, dtype = atomic and "i32" or nil })
        pipe_barrier(ALL)
      end
    end }
    save(x, 4 * REGION, "x.bin")
    save(log, 4 * REGION, "log.bin")
"""

# Each core mixes copies with every other kind of access to its own region. The CPU accesses all regions between tasks.
MIXED_ACCESSES = """
    local REGION = 24 << 10
    local x = gm("x", 4 * REGION, { shareable = true })
    fill(x, REGION, "i32", function(i) return i end)
    local increment = simt({ "i32*" }, function(p) p[threadIdx.x] = p[threadIdx.x] + 3 end)
    local function choose(list) return list[math.random(#list)] end
    local accesses = {
      function(from, to, bytes, hint)
        copy(UB, from, bytes, { hint = hint, bursts = 2, src_stride = bytes + 4, pad = 7, dtype = "i32" })
        pipe_barrier(ALL)
        copy(to, UB, bytes + 32, { hint = hint })
      end,
      function(_, to, bytes) copy(to, UB, bytes, { atomic = "add", dtype = "i32" }) end,
      function(from, to) dcci("all"); st(to, "i32", ld(from, "i32") % 1000); dcci("all") end,
      function(from, to) red("add", to, "i32", atom("add", from, "i32", 1) % 100) end,
      function(from) prefetch(from, 8192) end,
      function(_, to) fork(increment, { threads = 64, args = { to } }); dcci_simt() end,
      function(from) dci_nddma(); nd_copy(UB, from, { sizes = { 16, 8 }, src_strides = { 4, 256 }, dtype = "i32" }) end,
    }
    for _ = 1, 3 do
      local steps = {}
      for i = 1, 160 do
        steps[i] = { choose(accesses), 4 * math.random(1000), 4 * math.random(1000), choose { 4, 132, 1024 },
          choose { "first_victim", "last_victim", "no_alloc" } }
      end
      launch { cpu = function()
        for address = x, x + 4 * REGION - 4, 1540 do st(address, "i32", ld(address, "i32") % 1000) end
      end }
      launch { blocks = 2, aiv = function(c)
        local base = x + c.index * REGION
        copy(UB, base, 4096)
        for i = 1, 40 do
          local access, from, to, bytes, hint = table.unpack(steps[c.index * 40 + i])
          pipe_barrier(ALL)
          access(base + from, base + to, bytes, hint)
        end
      end }
    end
    save(x, 4 * REGION, "x.bin")
"""


def generate_step(rng):
    unit = rng.choice([4, 128, 512])
    size, source, destination = (unit * rng.randrange(1, limit // unit) for limit in (16384, 80000, 80000))
    load_hint = rng.choice(["first_victim"] * 3 + ["last_victim", "no_alloc", "clean"])
    store_hint = rng.choice(["first_victim"] * 3 + ["last_victim", "no_alloc", "write_through"])
    atomic = '"add"' if rng.random() < 0.2 else "nil"
    return f'{{ {size}, {source}, {destination}, "{load_hint}", "{store_hint}", {atomic} }}'


class FastMode(CliTestCase):
    def run_both(self, scenario, settings):
        """Returns the summaries of both modes, whose output directories are "detailed" and "fast"."""
        options = [word if word.startswith("--") else f"--set={word}" for word in settings.split()]
        return [json.loads(subprocess.run([PROGRAM, "run", scenario, *options, *mode, "--no-trace", "--json"],
                                          cwd=self.directory, capture_output=True, text=True,
                                          timeout=TIMEOUT_SECONDS).stdout)
                for mode in (["--out=detailed"], ["--out=fast", "--fast"])]

    def test_every_shipped_scenario_has_the_same_status_and_findings(self):
        for name in sorted(path.stem for path in (ROOT / "testbench/scenarios").glob("*.lua")):
            with self.subTest(name):
                detailed, fast = ((run["status"], sorted((entry["kind"], entry["where"]) for entry in run["findings"]))
                                  for run in self.run_both(name, SETTINGS.get(name, "")))
                self.assertEqual(fast, detailed)

    def test_random_copies_leave_the_same_bytes(self):
        for seed in range(4):
            rng = random.Random(seed)
            steps = ", ".join(generate_step(rng) for _ in range(60))
            name = self.write_file("k.lua", RANDOM_COPIES.replace("STEPS", steps))
            chip = "--chip=ascend910b" if seed % 2 else ""
            detailed, fast = self.run_both(name, f"blocks=2 homes=2 l2_size=256KiB {chip}")
            self.assertEqual((detailed["status"], fast["status"]), ("ok", "ok"))
            self.assertGreater(fast["stats"]["l2.write_back_bytes"], 0)
            for file in "x.bin", "log.bin":
                self.assertEqual((self.directory / "fast" / file).read_bytes(),
                                 (self.directory / "detailed" / file).read_bytes())

    def test_copies_beside_detailed_accesses_leave_the_same_bytes(self):
        detailed, fast = self.run_both(self.write_file("k.lua", MIXED_ACCESSES), "blocks=2 homes=2 l2_size=256KiB")
        self.assertEqual((detailed["findings"], fast["findings"]), ([], []))
        self.assertGreater(fast["stats"]["ha.snoops"], 0)
        self.assertEqual((self.directory / "fast/x.bin").read_bytes(), (self.directory / "detailed/x.bin").read_bytes())

    def test_time_and_traffic_follow_the_detailed_model_under_each_limit(self):
        for settings in ["", "dram_clock=0.8GHz", "cores=2 mib=6", "cached=true passes=4 mib=48", "bus_width=16 mib=12",
                         "mte.outstanding=8 mib=6", "row=128 gap=384 mib=6", "page_size=4KiB",
                         "ring.die_lanes=1 cached=true", "write_every=1 l2_size=2MiB", "--chip=ascend910b",
                         "--chip=mlu370 mlu=true mib=48"]:
            with self.subTest(settings):
                detailed, fast = self.run_both(STREAM, settings if "mib=" in settings else f"{settings} mib=24")
                self.assertAlmostEqual(fast["time_ns"] / detailed["time_ns"], 1, delta=0.12)
                self.assertLess(fast["host"]["events"], detailed["host"]["events"] / 20)
                for stat in "mte.commands", "biu.bytes_in", "biu.bytes_out", "dram.read_bytes", "dram.write_bytes":
                    self.assertAlmostEqual(fast["stats"][stat], detailed["stats"][stat],
                                           delta=0.03 * detailed["stats"]["biu.bytes_out" if "write" in settings
                                                                          else "biu.bytes_in"])

    def test_writes_of_partial_bursts_read_first(self):
        for core_count, burst_count, copy_count in (16, 512, 2), (1, 1, 60):
            name = self.write_file("k.lua", f"""
                chip "mlu370"
                local x, tile = gm("x", 1 << 26), alloc(NRAM, "tile", 1 << 19)
                launch {{ type = "block", dim = {core_count}, core = function(c)
                  for i = 0, {copy_count} - 1 do
                    memcpy(x + (c.index * 2 + i << 19), tile, 500, {{ bursts = {burst_count}, dst_stride = 1024 }})
                  end
                end }}""")
            detailed, fast = self.run_both(name, "")
            self.assertAlmostEqual(fast["time_ns"] / detailed["time_ns"], 1, delta=0.12)
            self.assertEqual(fast["stats"]["dram.merged_writes"], core_count * burst_count * copy_count)
            self.assertLessEqual(fast["stats"]["dram.reads"], detailed["stats"]["dram.reads"])

    def test_the_summary_records_it_and_the_trace_has_a_timeline(self):
        summary = self.run_json("run", "vector_add", "--set=n=65536", "--fast", "--out=out")
        self.assertIs(summary["settings"]["fast"], True)
        self.run_npuwave("wave", "out", "-o", "timeline.json")
        self.assertIn('"copy', (self.directory / "timeline.json").read_text())
        self.assertIn("Critical path", self.run_npuwave("explain", "out").stdout)

    def test_a_sweep_reruns_its_best_points_in_detail(self):
        sweep = ["sweep", "read_bandwidth", "--set=blocks=2", "--vary=mte.outstanding=4,32,8"]
        self.run_npuwave(*sweep, "--out=detailed")
        self.assertIn("detailed_time_ns", self.run_npuwave(*sweep, "--fast", "--rerun=2", "--out=fast").stdout)
        expected = [row["time_ns"] for row in self.read_rows("detailed/results.csv")]
        self.assertEqual([row["detailed_time_ns"] for row in self.read_rows("fast/results.csv")], ["", *expected[1:]])
        self.assert_rejected([*sweep, "--out=fast"], "--fast")
        self.assert_rejected([*sweep, "--rerun=2"], "--rerun needs --fast")

    def test_what_it_cannot_represent_is_refused_by_name(self):
        self.assert_rejected(["run", "vector_add", "--fast", "--dram-trace=d"], "--fast conflicts with --dram-trace")
        build_plugin(self.directory)
        self.assert_rejected([*RUN, "--fast"], "--fast cannot represent top.limit, a throttle")
