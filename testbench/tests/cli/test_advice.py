"""`explain` identifies injected bottlenecks, and its predicted gains match the measured ones."""
from explain_support import ONE_READER, STREAM, THREE_SLOTS, ExplainTestCase, get_line_numbers

# Each kernel has one bottleneck, which --set mended=true removes.
SMALL_READS = """
    local bytes = param("mended", false, "large copies") and 128 << 10 or 2 << 10
    local x, tile = gm("x", 1 << 20), alloc(UB, "tile", bytes)
    warm(x, 1 << 20)
    launch { blocks = 1, subs = 1, aiv = function()
      for at = 0, (1 << 20) - 1, bytes do
        copy(tile, x + at, bytes)
        pipe_barrier(MTE2)
      end
    end }
"""
HEAVY_VECTOR = """
    local rounds = param("mended", false, "half the work") and 2 or 4
    local x, tiles = gm("x", 1 << 20), alloc(UB, "tiles", 2 << 14)
    warm(x, 1 << 20)
    launch { blocks = 1, aiv = function(c)
      set_flag(V, MTE2, 0); set_flag(V, MTE2, 1)
      for i = 0, 31 do
        local slot, tile = i % 2, tiles + (i % 2 << 14)
        wait_flag(V, MTE2, slot)
        copy(tile, x + (2 * i + c.index << 14), 1 << 14)
        set_flag(MTE2, V, slot); wait_flag(MTE2, V, slot)
        for _ = 1, rounds do vexp(tile, tile, 4096, "f32") end
        set_flag(V, MTE2, slot)
      end
      wait_flag(V, MTE2, 0); wait_flag(V, MTE2, 1)
    end }
"""
COLUMNS = """
    local pitch = param("mended", false, "a block of padding") and 544 or 512
    local rows, columns = alloc(UB, "rows", 1 << 15), alloc(UB, "columns", 1 << 16)
    launch { blocks = 1, subs = 1, aiv = function()
      for _ = 1, 100 do
        vcopy(columns, rows, 64, "f32", { rows = 16, dst_stride = 32, dst_block_stride = pitch })
      end
    end }
"""
HOT_READS = """
    local apart = param("mended", false, "a line each") and 512 or 0
    local x, tile = gm("x", 64 * 512), alloc(UB, "tile", 512)
    warm(x, 64 * 512)
    launch { blocks = 32, aiv = function(c)
      for _ = 1, 100 do
        copy(tile, x + c.index * apart, 512)
        pipe_barrier(MTE2)
      end
    end }
"""
HOT_ATOMICS = """
    local apart = param("mended", false, "a counter each") and 512 or 0
    local counters = gm("counters", 16 * 512)
    warm(counters, 16 * 512)
    launch { blocks = 8, aiv = function(c)
      for _ = 1, 50 do atom("add", counters + c.index * apart, "i32", 1) end
    end }
"""
MISALIGNED_ROWS = """
    local offset = param("mended", false, "on the line") and 0 or 128
    local x, tile = gm("x", 2 << 20), alloc(UB, "tile", 1 << 16)
    launch { blocks = 1, subs = 1, aiv = function()
      for i = 0, 14 do copy(tile, x + (i << 17) + offset, 512, { bursts = 128, src_stride = 1024 }) end
    end }
"""
FAR_ROWS = """
    local x, tile = gm("x", 2 << 20), alloc(UB, "tile", 1 << 16)
    launch { blocks = 1, subs = 1, aiv = function()
      for i = 0, 3 do copy(tile, x + (i << 19), 512, { bursts = 128, src_stride = 4096 }) end
    end }
"""
MANY_TASKS = """
    local tasks = param("mended", false, "fused") and 1 or 8
    for _ = 1, tasks do launch { blocks = 1, aiv = function() busy(V, 4000 // tasks) end } end
"""
UNEVEN = """
    local mended = param("mended", false, "equal shares")
    launch { blocks = 2, aiv = function(c) busy(V, mended and 20000 or c.index == 0 and 50000 or 10000) end }
"""
UNIT_FLAGS = """
    local mended, slow = param("mended", false, "half the work"), param("slow", "M", "the pipe that has much")
    local y, share = gm("y", 24 << 16), mended and 2 or 1
    launch { blocks = 1, aic = function()
      for i = 0, 23 do
        local c, rows = L0C + (i % 2 << 16), slow == "FIX" and 128 // share or 128
        if slow == "M" then busy(M, 4000 // share) end
        mmad(c, L0A, L0B, rows, 128, 16, "f16", { unit_flag = true })
        copy(y + (i << 16), c, 512 * rows, { unit_flag = true })
      end
    end }
"""
THREADS = """
    local mended, x = param("mended", false, "no fault"), gm("x", 4 << 20)
    warm(x, 4 << 20)
    local kernel = simt(function()
      local from, tile, t, my = pointer(x, "i32"), shared("tile", 32 * 34, "i32"), threadIdx.x, variables { sum = 0 }
      for_(0, 63, function(iteration)
        my.sum = my.sum + %s
      end)
    end)
    launch { blocks = 1, subs = 1, aiv = function() fork(kernel, { threads = %s }) end }
"""


class InjectedBottlenecks(ExplainTestCase):
    def assert_bottleneck(self, text, kind, lines, *options, fix="mended=true"):
        """Asserts that the first advice is `kind` at `lines`, and that `fix` yields 85-105% of the predicted gain."""
        slow = self.run_kernel(text, *options, out="slow")
        advice = slow["advice"][0]
        self.assertEqual((advice["kind"], get_line_numbers(advice["where"])), (kind, lines), slow["advice"])
        self.assertEqual(slow["answer"], advice["finding"])
        fast = self.run_kernel(text, *options, "--set", fix(advice) if callable(fix) else fix, out="fast")
        gain_ratio = (slow["time_ns"] - fast["time_ns"]) / advice["gain_ns"]
        self.assertTrue(0.85 <= gain_ratio <= 1.05, (gain_ratio, advice, fast["time_ns"]))
        return slow, fast

    def test_dram(self):
        slow, fast = self.assert_bottleneck(STREAM, "dram", [5])
        self.assertEqual(slow["limit"]["kind"], "dram")
        self.assertGreater(slow["limit"]["share"], 0.8)
        self.assertEqual([run["buffers"][0]["read"]["hit_rate"] for run in (slow, fast)], [0, 1])
        self.assertEqual((fast["limit"]["kind"], [advice["kind"] for advice in fast["advice"]]), ("port", ["launch"]))

    def test_the_limit_on_outstanding_reads(self):
        slow, _ = self.assert_bottleneck(ONE_READER, "outstanding", [3], "--set=mte.outstanding=16",
                                         fix=lambda advice: advice["change"].split("--set ")[1].rstrip("."))
        self.assertEqual(slow["limit"]["kind"], "outstanding")

    def test_a_kernel_with_few_outstanding_reads(self):
        self.assert_bottleneck(SMALL_READS, "outstanding", [6])

    def test_the_vector_pipe(self):
        slow, _ = self.assert_bottleneck(HEAVY_VECTOR, "pipe", [11])
        self.assertEqual(slow["limit"]["label"], "pipe V")

    def test_a_bank_conflict(self):
        slow, fast = self.assert_bottleneck(COLUMNS, "bank_conflict", [5])
        self.assertGreater(self.get_cause_time(slow, "bank_conflict"), 10 * self.get_cause_time(fast, "bank_conflict"))

    def test_work_before_a_unit_flag(self):
        self.assert_bottleneck(UNIT_FLAGS, "pipe", [6], "--set=chip.blocks=1")

    def test_a_cube_stalled_by_its_unit_flag_is_not_busy(self):
        slow = self.run_kernel(UNIT_FLAGS, "--set=chip.blocks=1", "--set=slow=FIX")
        cube, = (pipe for pipe in slow["pipes"] if pipe["pipe"] == "M")
        self.assertEqual((slow["limit"]["kind"], cube["waits"][0]["for"]), ("port", "its unit flag"))
        self.assertLess(cube["busy"], 0.25)

    def test_simt_bank_conflicts(self):
        text = THREADS % ("tile[t % 32 * (mended and 34 or 32) + iteration % 32]", 1024)
        self.assert_bottleneck(text, "bank_conflict", [6], "--set=chip.blocks=1")

    def test_uncoalesced_simt_accesses(self):
        text = THREADS % ("from[(iteration * 512 + t) * (mended and 1 or 32)]", 512)
        slow, fast = self.assert_bottleneck(text, "uncoalesced", [6], "--set=chip.blocks=1",
                                            "--set=simt_cache.miss_buffer=64")
        self.assertIn("32768 lines where 1024 would do", slow["answer"])
        self.assertGreater(self.get_cause_time(slow, "memory"), 10 * self.get_cause_time(slow, "work"))
        self.assertNotIn("uncoalesced", [advice["kind"] for advice in fast["advice"]])

    def test_simt_run_stopped_by_a_time_limit(self):
        text = THREADS % ("from[(iteration * 512 + t) * 32]", 512)
        run = self.run_kernel(text, "--set=chip.blocks=1", "--max-time=3us", status=3)
        self.assertEqual(run["advice"][0]["kind"], "uncoalesced")

    def test_too_few_threads_to_hide_latency(self):
        run = self.run_kernel(THREADS % ("from[iteration * 32 + t]", 32), "--set=chip.blocks=1")
        self.assertEqual((run["advice"][0]["kind"], get_line_numbers(run["advice"][0]["where"])), ("outstanding", [9]))

    def test_threads_that_share_a_counter(self):
        run = self.run_kernel(THREADS % ("atomicAdd(from, 1)", 8), "--set=chip.blocks=1")
        self.assertEqual((run["advice"][0]["kind"], get_line_numbers(run["advice"][0]["where"])), ("hot_address", [6]))

    def test_a_hot_address(self):
        slow, fast = self.assert_bottleneck(HOT_READS, "hot_address", [6])
        self.assertEqual((slow["hot_address"]["place"], fast["hot_address"]), ("x+0", None))
        home, = (resource for resource in slow["resources"] if resource["kind"] == "home")
        self.assertEqual(home["name"].split(".")[0], slow["hot_address"]["home"].split(".")[0])

    def test_a_hot_counter(self):
        self.assert_bottleneck(HOT_ATOMICS, "hot_address", [5])

    def test_two_redundant_barriers(self):
        slow, fast = self.assert_bottleneck(THREE_SLOTS, "needless_sync", [11, 15])
        self.assertNotIn("needless_sync", [advice["kind"] for advice in fast["advice"]])

    def test_misaligned_copies(self):
        slow = self.run_kernel(MISALIGNED_ROWS, out="slow")
        advice, = (advice for advice in slow["advice"] if advice["kind"] == "misaligned")
        self.assertIn("take 5760 commands where 1920 would do", advice["finding"])
        fast = self.run_kernel(MISALIGNED_ROWS, "--set=mended=true", out="fast")
        self.assertAlmostEqual((slow["time_ns"] - fast["time_ns"]) / advice["gain_ns"], 1, delta=0.15)

    def test_small_pages(self):
        self.assert_bottleneck(FAR_ROWS, "translation", [3], "--set=page_size=4096",
                               "--set=l2.holds_page_tables=false", fix="page_size=2MiB")

    def test_a_long_tlb_hit_is_not_taken_for_page_walks(self):
        advice = self.run_kernel(ONE_READER, "--set=smmu.latency=512", "--set=mte.outstanding=80", out="slow")["advice"]
        self.assertEqual(advice[0]["kind"], "outstanding")
        self.assertNotIn("translation", [item["kind"] for item in advice])

    def test_a_function_too_large_for_its_cache(self):
        self.assertEqual(self.run_and_explain("run", "vf_too_large")["advice"][0]["kind"], "code_fetch")

    def test_an_mlu_is_bound_by_pcie_or_dram(self):
        run = self.run_and_explain("run", "mlu_vector_add")
        self.assertEqual((run["advice"][0]["kind"], run["limit"]["class"]), ("host_copy", "pcie"))
        full = self.run_and_explain("run", "mlu_matmul")
        self.assertEqual((full["advice"][0]["kind"], full["hot_address"]), ("dram", None))
        self.assertEqual(full["advice"][0]["condition"], "with half of the repeats")

    def test_host_copy_engines_are_identified_by_kind_not_name(self):
        self.write_file("chip.lua",
                        self.run_npuwave("netlist", "mlu370", "--flat").stdout.replace(".copier", ".engine"))
        run = self.run_and_explain("run", "mlu_vector_add", "--set=n=262144", "--chip=chip.lua")
        self.assertIn("engine", [pipe["core_kind"] for pipe in run["pipes"]])
        self.assertEqual(run["advice"], self.run_and_explain("run", "mlu_vector_add", "--set=n=262144")["advice"])

    def test_many_short_tasks(self):
        self.assert_bottleneck(MANY_TASKS, "launch", [2])

    def test_load_imbalance(self):
        self.assert_bottleneck(UNEVEN, "imbalance", [])
