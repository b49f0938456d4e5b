"""Wrong programs and bad input on an MLU."""
from mlu_support import MluTestCase


class Findings(MluTestCase):
    def run_kernel(self, core, memcore="", kind="union1", dim=4, status=1):
        """The two programs are on lines 3 and 4."""
        return self.run_mlu(f"""
            local x = gm("x", 4096)
            launch {{ type = "{kind}", dim = {dim},
              core = function(c) {core} end,
              {f"memcore = function(c) {memcore} end" if memcore else ""} }}""", status=status)

    def test_races_within_a_core_and_their_suggested_fixes(self):
        load, add = "memcpy_async(NRAM, x, 64)", 'vadd(NRAM, NRAM, NRAM, 16, "f32")'
        move = "memcpy_async(NRAM + 64, NRAM, 64)"
        for first, second, fix in ((load, add, "sync_io()"), (add, move, "sync_compute()"),
                                   (move, load, "sync_move()"), (add, 'ld(NRAM, "f32")', "sync_compute()")):
            with self.subTest(fix):
                run = self.run_kernel(f"{first}; {second}", kind="block")
                self.assert_finding(run, "race", [3, 3], f"Put {fix} or sync()", "of NRAM", first.split("(")[0] + " on")
                self.run_kernel(f"{first}; {fix}; {second}", kind="block", status=0)
        self.run_kernel(f"{load}; sync_move(); {add}", kind="block")
        self.run_kernel(f"{add}; memcpy(NRAM, x, 64); {add}", kind="block", status=0)

    def test_unordered_sram(self):
        read, write = "memcpy(NRAM, SRAM, 64)", "memcpy(SRAM, x, 64)"
        self.assert_finding(self.run_kernel(f"busy(S, 9000); {read}", write), "race", [3, 4], "of SRAM",
                            "Put sync_cluster()")
        self.run_kernel(f"sync_cluster(); {read}", f"{write}; sync_cluster()", status=0)

    def test_unordered_sram_of_another_cluster(self):
        read = "memcpy(NRAM, SRAM, 64)"
        send = "if c.cluster == 0 then memcpy(SRAM, SRAM + 64, 64, { cluster = 1 }) end"
        run = self.run_kernel(f"sync_cluster(); {read}", f"{send}; sync_cluster()", "union2", 8)
        self.assert_finding(run, "race", [3, 4], "Put sync_all()", "cluster1.core", "cluster0.memcore")
        self.run_kernel(f"sync_all(); {read}", f"{send}; sync_all()", "union2", 8, status=0)

    def test_no_sync_orders_two_jobs_or_two_queues(self):
        self.assert_finding(self.run_kernel("sync_all(); memcpy(x, NRAM, 64)", kind="block"), "race", [3, 3],
                            "different jobs")
        run = self.run_mlu("""
            local x, outside = gm("x", 64), host_memory("outside", 64)
            memcpy_async(x, outside, 64, { queue = queue() })
            launch { dim = 1, core = function() memcpy(NRAM, x, 64) end }""", status=1)
        self.assert_finding(run, "race", [2, 3], "the host's memcpy_async", "different queues")

    def test_the_host_must_wait_before_it_reuses_or_reads_a_buffer(self):
        text = """
            local x, outside = gm("x", 64), host_memory("outside", 64)
            memcpy_async(x, outside, 64)
            %s"""
        for call, verb in ('fill(outside + 8, 1, "i32", 1)', "writes"), ('peek(x + 8, "i32")', "reads"):
            self.assert_finding(self.run_mlu(text % call, status=1), "race", [2, 3], "bytes 8 to 11",
                                f"the host {verb} them", "sync_queue()")
            self.run_mlu(text % f"sync_queue(); {call}")
        self.run_mlu(text % 'peek(outside, "i32")')

    def test_a_destination_may_not_overlap_its_source(self):
        for call in ("memcpy(NRAM + 32, NRAM, 64)", "memcpy(x, x + 32, 64)",
                     'matmul(NRAM, NRAM, WRAM, 4, 4, 4, "f32")'):
            self.assert_finding(self.run_kernel(call, kind="block", dim=1), "race", [3, 3], "both reads and writes")
        self.run_kernel("memcpy(NRAM, NRAM, 64); memcpy(NRAM + 8, NRAM, 8, { bursts = 9, src_stride = 16, "
                        "dst_stride = 16 })", status=0)

    def test_operations_unsupported_on_a_memory_core(self):
        for call, cause in (('vadd(NRAM, NRAM, NRAM, 8, "f32")', "vadd needs the COMPUTE pipe"),
                            ('matmul(NRAM, NRAM, WRAM, 1, 1, 1, "f32")', "matmul needs the COMPUTE pipe"),
                            ("memcpy(NRAM, x, 64)", "Memory Core has no NRAM"), ('ld(NRAM, "u8")', "has no NRAM"),
                            ("memcpy(WRAM, SRAM, 64)", "has no WRAM")):
            with self.subTest(call):
                self.assert_finding(self.run_kernel("", call), "illegal", [4], cause)

    def test_barriers_that_hang(self):
        self.assert_finding(self.run_kernel("sync_cluster()", status=3), "deadlock", [3], "stuck in sync_cluster",
                            "4 of its 5", "Memory Core mlu.cluster0.memcore never reaches it")
        self.assert_finding(self.run_kernel("", "sync_cluster()", status=3), "deadlock", [4], "memcore is stuck",
                            "1 of its 5", "MLU Core mlu.cluster0.core0 never")
        run = self.run_kernel("sync_all()", "sync_cluster()", status=3)
        self.assertIn("waits in sync_cluster at line 4", run["findings"][0]["message"])

    def test_shapes_that_a_job_type_forbids(self):
        for kind, dim, cause in (("union1", "6", "multiple of that, but it is 6"),
                                 ("union2", "{ 4, 2 }", "has 8 tasks"), ("union4", "16", "the chip has 2")):
            self.assert_finding(self.run_kernel("", kind=kind, dim=dim), "illegal", [2], cause)
        self.assert_finding(self.run_kernel("", "sync()", kind="block"), "illegal", [2], "no Memory Core")

    def test_other_illegal_programs(self):
        for call, kind, cause in (
                ("memcpy(SRAM, x, 64)", "block", "a block task has no SRAM"),
                ("memcpy(SRAM, SRAM, 64, { cluster = 1 })", "union1", "cannot leave its job"),
                ("memcpy(WRAM, WRAM + 64, 64)", "block", "from WRAM to WRAM"),
                ('vadd(x, x, x, 8, "f32")', "block", "needs an address in NRAM, but x is in GDRAM"),
                ('matmul(NRAM, NRAM, NRAM, 1, 1, 1, "f32")', "block", "matmul needs b in WRAM")):
            with self.subTest(call):
                self.assert_finding(self.run_kernel(call, kind=kind), "illegal", [3], cause)
        for buffer, cause in (('host_memory("x", 4)', "in the host's memory"),
                              ('gm("x", 4, { chip = 1 })', "on chip 1"),
                              ('gm("x", 4, { constant = true })', "only the host may write")):
            text = f'local x = {buffer}\nlaunch {{ dim = 1, core = function() st(x, "u8", 1) end }}'
            self.assert_finding(self.run_mlu(text, "cards=1", "clusters=1", chip="mlu_server", status=1), "illegal",
                                [2], cause)

    def test_bad_input(self):
        on_mlu = "launch {{ dim = 1, core = function() {} end }}"
        on_ascend = "launch {{ blocks = 1, aiv = function() {} end }}"
        for chip, text, *causes in (
                ("mlu_edge", on_mlu.format("set_flag(MTE2, V, 0)"), "set_flag belongs to an Ascend", "use sync,"),
                ("mlu_edge", on_mlu.format("copy(NRAM, NRAM, 4)"), "mlu_edge is an MLU; use memcpy"),
                ("mlu_edge", on_mlu.format("dci()"), "dci belongs to an Ascend"),
                ("mlu_edge", "simt(function() end)", "simt belongs to an Ascend"),
                ("mlu_edge", on_mlu.format("busy(V, 1)"), "use S, IO, MOVE or COMPUTE"),
                ("mlu_edge", 'alloc(UB, "a", 4)', "UB belongs to an Ascend"),
                ("mlu_edge", on_ascend.format(""), "use launch{type="),
                ("mlu_edge", "print(hw.blocks)", "hw.blocks belongs to an Ascend"),
                ("mlu_edge", on_mlu.format('gm("x", 4)'), "gm belongs to the host side"),
                ("mlu_edge", on_mlu.format('conv(NRAM, NRAM, WRAM, { width = 4 }, "f32")'), "needs 'in_channels'"),
                ("mlu_edge", "launch { dim = { 1, 2, 3, 4 }, core = print }", "'dim' is a number"),
                ("mlu_edge", "launch { core = print }", "needs 'dim'"),
                ("mlu_core", 'alloc(SRAM, "a", 4)', "a needs SRAM, which this chip does not have"),
                ("mlu_edge", 'gm("x", 4 << 30)', "the chip's GDRAM has"),
                ("mlu_edge", 'memcpy(NRAM, gm("x", 4), 4)', "the host reaches only GDRAM"),
                ("ascend910b", on_ascend.format("sync_cluster()"), "belongs to an MLU", "use set_cross_core"),
                ("ascend910b", on_ascend.format("busy(IO, 1)"), "IO belongs to an MLU"),
                ("ascend910b", on_mlu.format(""), "use launch{blocks="),
                ("ascend910b", 'alloc(NRAM, "a", 4)', "NRAM belongs to an MLU"),
                ("ascend910b", 'host_memory("a", 4)', "host_memory belongs to an MLU")):
            with self.subTest(text):
                self.assert_rejected(["run", self.write_file("k.lua", text), f"--chip={chip}"], "k.lua:1", *causes)
