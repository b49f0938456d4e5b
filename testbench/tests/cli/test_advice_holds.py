"""Advice is possible, separates the kernel from the chip, and delivers the gain that it promises."""
from explain_support import ExplainTestCase

# Each of 4 blocks reads its own 2 MiB, `passes` times. With SMALL_L2, that is four times the capacity.
PASSES = """
    local passes, tiled = param("passes", 1, "over the data"), param("tiled", false, "repeat each tile at once")
    local x, TILE, TILES = gm("x", 8 << 20), 32 << 10, 64
    launch { blocks = 4, subs = 1, aiv = function(c)
      for step = 0, passes * TILES - 1 do
        copy(UB, x + (c.index * TILES + (tiled and step // passes or step % TILES)) * TILE, TILE)
        if tiled then pipe_barrier(MTE2) end
      end
    end }
"""
SMALL_L2 = ["--set=chip.blocks=4", "--set=homes=2", "--set=l2.size=1MiB"]
DEINTERLEAVE = """
    local mended, x = param("mended", false, "contiguous rows"), gm("x", 1 << 15)
    launch { blocks = 1, subs = 1, aiv = function()
      if mended then
        copy(UB, x, 1 << 15); pipe_barrier(ALL)
        vdeinterleave(UB + (2 << 15), UB + (3 << 15), UB, UB + (1 << 14), 4096, "f32")
      else
        nd_copy(UB, x, { dtype = "f32", sizes = { 2, 4096 }, src_strides = { 4, 8 } })
      end
    end }
"""
COLUMN_TILES = """
    local width, x = param("mended", false, "wide tiles") and 512 or 64, gm("x", 1 << 20)
    warm(x, 1 << 20)
    launch { blocks = 1, subs = 1, aiv = function()
      for first = 0, (1 << 20) - 1, 1 << 16 do
        for column = 0, 511, width do copy(UB, x + first + column, width, { bursts = 128, src_stride = 512 }) end
      end
    end }
"""


def format_options(settings):
    return [word if word.startswith("--") else f"--set={word}" for word in settings.split()]


def list_kinds(run):
    return [advice["kind"] for advice in run["advice"]]


class PossibleAdvice(ExplainTestCase):
    def assert_gain_holds(self, slow, advice, new_time_ns):
        self.assertAlmostEqual((slow["time_ns"] - new_time_ns) / advice["gain_ns"], 1, delta=1 / 3, msg=advice)

    def test_data_that_is_read_once_and_exceeds_l2_is_at_the_roofline(self):
        for options in [], ["--fast"]:
            run = self.run_kernel(PASSES, *SMALL_L2, *options)
            self.assertEqual(run["advice"], [])
            self.assertIn("at its roofline: DRAM", run["answer"])
            self.assertEqual([run["roofline"][f"{key}_bytes"] for key in ("footprint", "repeated", "refetched")],
                             [8 << 20, 0, 0])

    def test_repeated_reads_that_miss_get_advice_on_reuse(self):
        for options in [], ["--fast"]:
            slow = self.run_kernel(PASSES, *SMALL_L2, "--set=passes=2", *options)
            self.assertIsNone(slow["roofline"]["verdict"])
            self.assertGreater(slow["roofline"]["refetched_bytes"], 7 << 20)
            self.assertIn("repeated reads", slow["advice"][0]["finding"])
            tiled = self.run_kernel(PASSES, *SMALL_L2, "--set=passes=2", "--set=tiled=true", *options)
            self.assertGreater(slow["time_ns"] - tiled["time_ns"], slow["advice"][0]["gain_ns"])

    def test_strided_elements_and_short_bursts(self):
        for text, kind in (DEINTERLEAVE, "nd_copy"), (COLUMN_TILES, "short_bursts"):
            with self.subTest(kind):
                slow = self.run_kernel(text, "--set=chip.blocks=1")
                advice = next(advice for advice in slow["advice"] if advice["kind"] == kind)
                self.assertNotIn("Make the copies larger", str(slow["advice"]))
                self.assert_gain_holds(slow, advice,
                                       self.run_kernel(text, "--set=chip.blocks=1", "--set=mended=true")["time_ns"])

    def test_a_narrower_type_is_advised_only_above_8_bits(self):
        command = ["run", "matmul", *format_options("chip.blocks=2 m=512 n=512 k=512 check_limit=0")]
        self.assertIn("narrower type", str(self.run_and_explain(*command)["advice"]))
        run = self.run_and_explain(*command, "--set=dtype=i8")
        self.assertNotIn("narrower type", str(run["advice"]))
        self.assertIn("Cores read each byte", str(run["advice"]))

    def test_advised_settings_deliver_their_gain(self):
        """No rule of `explain` was tuned on these scenarios."""
        for scenario, settings in (
                ("softmax", "chip.blocks=2 rows=512 mte.outstanding=6"),
                ("softmax", "chip.blocks=2 rows=512 --chip=ascend910b biu.outstanding=3"),
                ("rms_norm", "chip.blocks=4 rows=256 mte.outstanding=4 --fast"),
                ("rms_norm", "chip.blocks=2 rows=128 homes=2 l2.miss_buffer=3"),
                ("rope", "chip.blocks=2 tokens=1024 link.smmu.req.depth=1 link.smmu.req.latency=40"),
                ("gelu", "chip.blocks=2 n=131072 biu.outstanding=2"),
                ("flash_attention", "chip.blocks=2 heads=2 length=256 check_limit=0 mte.outstanding=8"),
                ("quantized_matmul", "chip.blocks=2 m=256 n=512 check_limit=0 mte.outstanding=16"),
                ("mlu_reduce", "mte.outstanding=2")):
            with self.subTest(f"{scenario} {settings}"):
                command = ["run", scenario, *format_options(settings)]
                slow = self.run_and_explain(*command)
                self.assertIn("chip", [advice["audience"] for advice in slow["advice"]])
                for advice in slow["advice"]:
                    self.assertEqual(advice["audience"] == "chip", "--set" in advice["change"])
                    if advice["audience"] == "chip":
                        rerun = self.run_json(*command, f"--set={advice['setting']}", "--no-trace")
                        self.assert_gain_holds(slow, advice, rerun["time_ns"])

    def test_the_text_separates_the_kernel_from_the_chip(self):
        self.run_and_explain("run", "read_bandwidth", *format_options("blocks=1 tiles=4 mte.outstanding=8"))
        kernel, chip = self.run_npuwave("explain", "out").stdout.split("What to change in the chip")
        self.assertIn("more cores", kernel)
        self.assertNotIn("--set", kernel)
        self.assertIn("--set mte.outstanding=", chip)


class ConsistentFigures(ExplainTestCase):
    def test_roofs_do_not_depend_on_padding(self):
        text = "launch { blocks = 1, %s = function() for _ = 1, 500 do %s end end }"
        for kind, call in ("aic", 'mmad(L0C, L0A, L0B, %d, 64, 64, "f16")'), ("aiv", 'vadd(UB, UB, UB, %d, "f32")'):
            padded, full = (self.run_kernel(text % (kind, call % size), "--set=chip.blocks=1") for size in (1, 64))
            self.assertAlmostEqual(padded["roofline"]["compute"][0]["peak_gops"] /
                                   full["roofline"]["compute"][0]["peak_gops"], 1, delta=0.03)

    def test_busy_shares_match_the_summary(self):
        one_writer = self.write_file("k.lua", """
            local y = gm("y", 1 << 16)
            launch { blocks = 2, aiv = function(c)
              if c.index == 0 then copy(y, UB, 1 << 16) else busy(V, 99) end
            end }""")
        for command in (["matmul", *format_options("m=512 n=512 k=128 check_limit=0")], [one_writer]):
            run = self.run_and_explain("run", *command, "--set=chip.blocks=2")
            summary = self.run_json("run", *command, "--set=chip.blocks=2", "--no-trace")
            for pipe in run["pipes"]:
                self.assertAlmostEqual(pipe["busy"], summary["pipes"][pipe["core_kind"]][pipe["pipe"]], delta=0.003)

    def test_a_read_that_joins_a_miss_counts_as_a_hit(self):
        text = 'local x = gm("x", 1 << 16)\nlaunch { blocks = 4, aiv = function() copy(UB, x, 1 << 16) end }'
        self.assertEqual(self.run_kernel(text, "--set=chip.blocks=4")["traffic"]["read"]["hit_rate"], 7 / 8)
        self.assertRegex(self.run_npuwave("run", "k.lua", "--set=chip.blocks=4").stdout, r"L2 hit rate +87\.5%")

    def test_the_copies_of_a_fast_run_are_memory_accesses(self):
        command = ["run", "vector_add", *format_options("chip.blocks=2 n=131072")]
        detailed, fast = self.run_and_explain(*command), self.run_and_explain(*command, "--fast")
        self.assertAlmostEqual(self.get_cause_time(fast, "memory") / self.get_cause_time(detailed, "memory"), 1,
                               delta=0.25)
        self.assertEqual(fast["roofline"]["bytes"], detailed["roofline"]["bytes"])
        self.assertNotIn("pipe", list_kinds(fast))
        self.assertNotIn("note", detailed)
        self.assertIn("need a run without --fast", self.run_npuwave("explain", "out").stdout)
