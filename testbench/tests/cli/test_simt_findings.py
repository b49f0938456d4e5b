"""SIMT mode: the mistakes that a run reports, within a block of threads and beside other pipes."""
from simt_support import SimtTestCase, build_scenario
from support import CliTestCase


class Findings(SimtTestCase):
    def test_too_many_threads_or_registers(self):
        self.assert_finding(self.run_kernel("y[t] = 1", fork="threads = { 64, 33 }", status=1), "illegal", [6],
                            "2112 threads")
        self.run_kernel("y[t] = 1", fork="threads = 2048, registers = 16")
        self.assert_finding(self.run_kernel("y[t] = 1", fork="threads = 2048, registers = 17", status=1), "illegal",
                            [6, 2], "2048 threads of 17 registers", "at most 1927 threads")
        many = "local v = {}; for i = 1, %d do v[i] = t + i end; for i = 1, #v do y[t] = v[i] end"
        self.assert_finding(self.run_kernel(many % 32, fork="threads = 1024", status=1), "illegal", [6, 2],
                            "of 33 registers")
        self.assert_finding(self.run_kernel(many % 127, status=1), "illegal", [6, 2], "needs 128 registers")
        self.assert_finding(self.run_kernel(many % 9, fork="threads = 1, registers = 8", status=1), "illegal", [6, 2],
                            "needs 10")

    def test_a_small_cache(self):
        self.assert_finding(self.run_kernel("y[t] = 1", fork="threads = 32, ub_sz = (216 << 10) + 32", status=1),
                            "illegal", [6], "32 threads a DCache of 32736", "at most 216KiB")

    def test_a_full_divergence_stack(self):
        nest = """
            local function nest(n)
              if_(t:ge(4), function() if n > 1 then nest(n - 1) end end)
            end
            nest(%d)"""
        self.run_kernel(nest % 126)
        self.assert_finding(self.run_kernel(nest % 127, status=1), "illegal", [4], "warp 0 (threads 4 to 31",
                            "126 entries")

    def test_lanes_that_await_an_else_take_an_entry_of_their_own(self):
        body = "if_(t:lt(%d), function() end, function() end)"
        self.run_kernel(body % 32, "simt.stack_entries=1")
        self.run_kernel(body % 16, "simt.stack_entries=2")
        self.assert_finding(self.run_kernel(body % 16, "simt.stack_entries=1", status=1), "illegal", [3],
                            "divergence stack")

    def test_out_of_bounds(self):
        self.assert_finding(self.run_kernel("y[t] = s[t + 2020]", status=1), "out_of_bounds", [3], "threads 28 to 31",
                            "reads element 2048", "the buffer holds 2048")
        self.assert_finding(self.run_kernel("(y + 1)[threadIdx.y - 2] = 1", fork="threads = { 2, 2 }", status=1),
                            "out_of_bounds", [3], "threads (0, 0, 0) to (1, 0, 0)", "writes element -1")
        self.assert_finding(self.run_kernel('pointer(UB, "i32")[2048 + t] = 1', status=1), "out_of_bounds", [3],
                            "ub_sz")
        self.run_kernel('pointer(UB, "i32")[2048 + t] = 1', fork="threads = 32, ub_sz = 8320")

    def test_a_divergent_barrier(self):
        for body, lines, threads in [
            ("if_(t:lt(40), function() syncthreads() end)", [3], "threads 40 to 95"),
            ("if_(t:ge(64), function() return_() end)\nsyncthreads()", [4], "threads 64 to 95"),
            ("if_(t:lt(32), function() syncthreads() end,\nfunction() syncthreads() end)", [3, 4], "threads 32 to 95"),
            ("for_(0, t // 95, function() syncthreads() end)", [3], "threads 0 to 94"),
        ]:
            self.assert_finding(self.run_kernel(body, fork="threads = 96", status=1), "divergent_barrier", lines,
                                threads)

    def test_races_on_shared_memory(self):
        self.assert_finding(self.run_kernel("s[t] = t\ny[t] = s[63 - t]", fork="threads = 64", status=1), "race",
                            [3, 4], "of s", "syncthreads()")
        self.assert_finding(self.run_kernel("s[t] = t\ny[t] = s[t ~ 1]", status=1), "race", [3, 4],
                            "thread 0 writes element 0 of s (line 3) and thread 1 reads it (line 4)")
        self.assert_finding(self.run_kernel("s[t // 2] = t", status=1), "race", [3, 3], "thread 0 writes",
                            "thread 1 writes")
        self.assert_finding(self.run_kernel("atomicAdd(s, 1)\ny[t] = s[0]", status=1), "race", [3, 4], "updates")
        self.assert_finding(self.run_kernel("for_(1, 2, function()\ns[t] = t; syncthreads()\ny[t] = s[t ~ 1] end)",
                                            status=1),
                            "race", [4, 5])
        self.run_kernel("s[t] = t; syncthreads(); y[t] = s[63 - t] + s[0]", fork="threads = 64")
        self.run_kernel('local bytes = shared("bytes", 32, "u8"); bytes[t] = t; y[t] = bytes[t]')

    def test_a_fence_and_an_atomic_order_two_warps(self):
        body = """
            if_(t:eq(0), function() s[1] = 7; %s; atomicExch(s, 1) end)
            if_(t:eq(32), function()
              while_(function() return atomicAdd(s, 0):eq(0) end, function() end)
              y[0] = s[1]
            end)"""
        self.assertEqual(self.compute_values(body % 'membar("block")', 1, fork="threads = 64"), [7])
        self.assert_finding(self.run_kernel(body % "", fork="threads = 64", status=1), "race", [3, 6])

    def test_races_in_gm(self):
        self.assert_finding(self.run_kernel("y[t] = t\nx[t] = y[63 - t]", fork="threads = 64", status=1), "race",
                            [3, 4], "of y", "syncthreads()")
        self.assert_finding(self.run_kernel("y[t // 2] = t", status=1), "race", [3, 3])
        self.run_kernel("y[t] = t; syncthreads(); x[t] = y[63 - t]", fork="threads = 64")
        self.run_kernel("atomicAdd(y, x[0])", fork="threads = 64")

    def test_only_the_same_word_passes_order_on(self):
        body = """
            if_(t:eq(0), function() y[9] = 7; membar("block"); atomicExch(s, 1) end)
            if_(t:eq(32), function()
              while_(function() return atomicAdd(s + %d, 0):ne(%d) end, function() end)
              membar("block"); s[2] = 1
            end)
            if_(t:eq(64), function() while_(function() return s[2]:eq(0) end, function() end); y[0] = y[9] end)"""
        self.assertEqual(self.compute_values(body % (0, 1), 1, fork="threads = 96"), [7])
        self.assert_finding(self.run_kernel(body % (1, 0), fork="threads = 96", status=1), "race", [3, 8])

    def test_the_last_block_may_read_what_the_others_fenced(self):
        body = """
            y[32 * (blockIdx.x + 1)] = blockIdx.x; %s
            if_(atomicAdd(x, 1):eq(gridDim.x - 1), function()
              y[0] = y[32] + y[64] + y[96] + y[128]
            end)"""
        self.assertEqual(self.compute_values(body % 'membar("core")', 1, fork="threads = 1", blocks=4), [6])
        self.assert_finding(self.run_kernel(body % "", fork="threads = 1", blocks=4, status=1), "race", [3, 5])

    def test_a_poll_comes_after_the_store_of_another_block(self):
        body = """
            if_(blockIdx.x:eq(0), function() y[64] = 7; %s; y[128] = 1; membar("core") end, function()
              while_(function() return y[128]:eq(0) end, function() dcci_entire() end)
              y[0] = y[64]
            end)"""
        self.assertEqual(self.compute_values(body % 'membar("core")', 1, fork="threads = 1", blocks=2), [7])
        self.assert_finding(self.run_kernel(body % "", fork="threads = 1", blocks=2, status=1), "race", [3, 5])

    def test_infinite_loops(self):
        spin = "while_(function() return y[0]:eq(0) end, function() end)"
        self.assert_finding(self.run_kernel(spin, fork="threads = 64", status=3), "livelock", [3], "threads 0 to 31")
        lock = "while_(function() return atomicCAS(s, 0, 1):ne(0) end, function() end); atomicExch(s, 0)"
        self.assert_finding(self.run_kernel(lock, status=3), "livelock", [3], "threads 1 to 31")
        self.assert_finding(self.run_kernel("for_(0, 5, t, function() end)", status=1), "illegal", [3], "0 in thread 0")
        self.run_kernel("local my = variables { 0 }; while_(function() return my[1]:lt(5000) end, "
                        "function() my[1] = x[my[1] + 1] end)")

    def test_unsupported_operations(self):
        self.assert_finding(self.run_kernel('atomicAdd(shared("wide", 1, "i64"), 1)', status=1), "illegal", [3],
                            "64 bits")
        summary = self.run_json("run", self.write_file("k.lua", build_scenario("y[t] = 1")), "--chip=ascend910b",
                                status=1)
        self.assert_finding(summary, "illegal", [6], "needs a SIMT unit")


class WithOtherPipes(CliTestCase):
    def run_program(self, *lines, status=0):
        """Runs `lines` on one vector core, starting at line 6."""
        return self.run_scenario("""
            local x, y, tile = gm("x", 256), gm("y", 256), alloc(UB, "tile", 256); fill(x, 64, "i32", 5)
            local move = simt({ "i32*", "i32*" }, function(to, from) to[threadIdx.x] = from[threadIdx.x] + 1 end)
            local function threads(to, from) fork(move, { threads = 32, args = { to, from } }) end
            local function flag(from, to) set_flag(from, to, 0); wait_flag(from, to, 0) end
            launch { blocks = 1, subs = 1, aiv = function()
            """ + "\n".join(lines) + '\nend }; report("y", peek(y, "i32"))', status=status)

    def test_a_copy_and_a_fork_need_a_flag_in_ub(self):
        load, fork, store = "copy(tile, x, 128)", "threads(tile, tile)", "copy(y, tile, 128)"
        self.assertEqual(self.run_program(load, "flag(MTE2, V)", fork, "flag(V, MTE3)", store)["results"]["y"], 6)
        self.assert_finding(self.run_program(load, "threads(y, tile)", status=1), "race", [6, 2],
                            "set_flag(MTE2, V, id)")
        self.assert_finding(self.run_program(fork, store, status=1), "race", [2, 7], "set_flag(V, MTE3, id)")
        self.run_program("copy(tile + 128, x, 128)", fork)

    def test_a_copy_and_a_fork_need_a_flag_in_gm(self):
        self.assert_finding(self.run_program("copy(x, tile, 128)", "threads(y, x)", status=1), "race", [6, 2],
                            "set_flag(MTE3, V")
        self.run_program("copy(x + 128, tile, 128)", "threads(y, x)")

    def test_a_fork_keeps_its_stores_in_its_cache(self):
        after = "flag(V, MTE2)", "copy(tile, x, 128)", "flag(MTE2, MTE3)", "copy(y, tile, 128)", "flag(MTE3, V)"
        stale = self.run_program("threads(x, x)", *after, status=1)
        self.assert_finding(stale, "stale_read", [2, 8], "dcci_simt()")
        self.assertEqual([run["results"]["y"]
                          for run in (stale, self.run_program("threads(x, x); dcci_simt()", *after))],
                         [5, 6])

    def test_a_fork_keeps_its_loads_in_its_cache(self):
        first = "threads(y, x)", "flag(V, MTE3)", "copy(x, tile, 128)", "flag(MTE3, V)"
        stale = self.run_program(*first, "threads(y, x)", status=1)
        self.assert_finding(stale, "stale_read", [8, 2], "dcci_simt()")
        self.assertEqual([run["results"]["y"]
                          for run in (stale, self.run_program(*first, "dcci_simt(); threads(y, x)"))],
                         [6, 1])

    def test_forks_execute_in_order(self):
        resized = "fork(move, { threads = 32, args = { y, x }, ub_sz = 200000 })"
        self.assertEqual(self.run_program("threads(x, x)", "threads(x, x)", resized)["results"]["y"], 8)
