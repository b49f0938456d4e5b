"""An MLU's pipes, memories, tasks and barriers."""
import random

from mlu_support import MluTestCase


class Pipes(MluTestCase):
    def test_a_direction_selects_its_pipe_and_moves_the_bytes(self):
        memories = {"GDRAM": "g", "LDRAM": "LDRAM", "NRAM": "NRAM", "WRAM": "WRAM", "SRAM": "SRAM"}
        pairs = [(a, b) for a in memories for b in memories if (a, b) != ("WRAM", "WRAM")]
        calls = "\n".join(f'try("{a} {b}", {memories[a]}, {memories[b]})' for a, b in pairs)
        results = self.run_mlu(f"""
            local x, y, g = gm("x", 4096), gm("y", 4096), gm("g", 65536)
            fill(x, 4096, "u8", function(i) return i % 251 + 1 end)
            local function try(name, from, to)
              local ran = 0
              fill(y, 4096, "u8", 0)
              launch {{ type = "union1", dim = 4, core = function(c)
                if c.core ~= 2 then return end
                memcpy(from + 7, x, 3001)
                memcpy(to + 8203, y, 3001)
                local before = stat("mte.moved_bytes")
                memcpy(to + 8203, from + 7, 3001)
                ran = stat("mte.moved_bytes") - before
                memcpy(y, to + 8203, 3001)
              end }}
              for i = 0, 3001 do check(peek(y + i, "u8") == (i < 3001 and i % 251 + 1 or 0), name) end
              report(name, ran > 0 and "MOVE" or "IO")
            end
            {calls}""")["results"]
        self.assertEqual(results, {f"{a} {b}": "IO" if "DRAM" in a + b else "MOVE" for a, b in pairs})

    def test_a_pipe_is_serial_and_pipes_overlap(self):
        time = self.run_mlu("""
            local x = gm("x", 1 << 20)
            local function load() memcpy_async(NRAM, x, 65536) end
            local function store() memcpy_async(x + 65536, NRAM + 65536, 65536) end
            local function move() memcpy_async(NRAM + 131072, NRAM + 262144, 131072) end
            local function add() vadd(NRAM + 393216, NRAM + 393216, NRAM + 393216, 32768, "f32") end
            local function multiply() matmul(NRAM + 524288, NRAM + 589824, WRAM, 32, 64, 192, "f32") end
            launch { dim = 1, core = function()
              for name, calls in pairs { _warm = { load }, load = { load }, store = { store }, add = { add },
                  multiply = { multiply }, io = { load, store }, compute = { add, multiply },
                  three = { load, move, add } } do
                local start = cycles()
                for _, call in ipairs(calls) do call() end
                sync()
                report(name, cycles() - start)
              end
            end }""")["results"]
        self.assert_near(time["io"], time["load"] + time["store"], 0.1)
        self.assert_near(time["compute"], time["add"] + time["multiply"], 0.02)
        self.assert_near(time["three"], time["load"], 0.1)

    def test_each_sync_waits_for_its_own_pipe_alone(self):
        time = self.run_mlu("""
            launch { dim = 1, core = function()
              local start = cycles()
              busy(IO, 1000); busy(MOVE, 2000); busy(COMPUTE, 3000)
              for _, name in ipairs { "sync_io", "sync_move", "sync_compute" } do
                _G[name]()
                report(name, (cycles() - start) // 100)
              end
            end }""")["results"]
        self.assertEqual(time, {"sync_io": 10, "sync_move": 20, "sync_compute": 30})

    def test_convolution_against_the_definition(self):
        rng = random.Random(1)
        for dtype, size, sums in (("f32", 4, "f32"), ("f16", 2, "f32"), ("i8", 1, "i32"), ("i16", 2, "i32")):
            h, w, ci, co, kh, kw, sy, sx = (rng.randint(*span) for span in (
                (5, 9), (5, 9), (1, 7), (1, 70), (1, 3), (2, 3), (1, 2), (1, 3)))
            with self.subTest(dtype):
                self.run_mlu(f"""
                    local h, w, ci, co, kh, kw, sy, sx = {h}, {w}, {ci}, {co}, {kh}, {kw}, {sy}, {sx}
                    local oh, ow = (h - kh) // sy + 1, (w - kw) // sx + 1
                    local x, k, y = gm("x", 65536), gm("k", 65536), gm("y", 65536)
                    local function input(i) return i * 7 % 11 - 5 end
                    local function weight(i) return i * 5 % 7 - 3 end
                    fill(x, h * w * ci, "{dtype}", input); fill(k, kh * kw * ci * co, "{dtype}", weight)
                    local shape = {{ height = h, width = w, in_channels = ci, out_channels = co,
                      kernel_height = kh, kernel_width = kw, stride_y = sy, stride_x = sx }}
                    launch {{ dim = 1, core = function()
                      memcpy(NRAM, x, h * w * ci * {size}); memcpy(WRAM, k, kh * kw * ci * co * {size})
                      conv(NRAM + 65536, NRAM, WRAM, shape, "{dtype}")
                      conv(NRAM + 65536, NRAM, WRAM, shape, "{dtype}", {{ accumulate = true }})
                      memcpy(y, NRAM + 65536, 4 * oh * ow * co)
                    end }}
                    for i = 0, oh * ow * co - 1 do
                      local o, ox, oy, sum = i % co, i // co % ow, i // co // ow, 0
                      for j = 0, kh * kw * ci - 1 do
                        local c, dx, dy = j % ci, j // ci % kw, j // ci // kw
                        sum = sum + input(((oy * sy + dy) * w + ox * sx + dx) * ci + c) * weight(j * co + o)
                      end
                      check(peek(y + 4 * i, "{sums}") == 2 * sum, "y")
                    end""")

    def test_a_stride_may_exceed_its_dimension(self):
        self.run_mlu("""
            local shape = { width = 2, in_channels = 3, out_channels = 1, stride_y = 2, stride_x = 5 }
            launch { dim = 1, core = function()
              vdup(NRAM, 2, 6, "f32"); memcpy(WRAM, NRAM, 12)
              conv(NRAM + 64, NRAM, WRAM, shape, "f32"); sync()
              check(ld(NRAM + 64, "f32") == 12 and ld(NRAM + 68, "f32") == 0, "one result")
            end }""")

    def test_an_array_costs_a_load_or_store_for_each_use(self):
        run = self.run_mlu("""
            local x = gm("x", 64)
            fill(x, 16, "i32", 5)
            launch { type = "union1", dim = 4, core = function(c)
              if c.core > 0 then return end
              for name, base in pairs { gdram = x, ldram = LDRAM, nram = NRAM, sram = SRAM } do
                local values, start = array(base, "i32"), cycles()
                values[2] = values[0] + values[1] + 1
                report(name, cycles() - start)
                check(values[2] == (name == "gdram" and 11 or 1), name)
              end
            end }""")
        self.assertEqual(run["stats"]["scalar.accesses"], 16)
        self.assertGreater(min(run["results"]["gdram"], run["results"]["ldram"]), 10 * run["results"]["nram"])

    def test_ldram_is_private(self):
        self.run_mlu("""
            local function program(mark) return function(c)
              local last = LDRAM + hw.ldram_bytes - 4
              st(LDRAM, "i32", mark + c.index); st(last, "i32", mark - c.index)
              sync_all()
              check(ld(LDRAM, "i32") == mark + c.index and ld(last, "i32") == mark - c.index, "shared")
            end end
            launch { type = "union8", dim = 32, core = program(100), memcore = program(200) }""", "clusters=8")

    def test_only_constant_buffers_are_cached_in_l2(self):
        results = self.run_mlu("""
            for _, constant in ipairs { false, true } do
              local x, y = gm("x", 8192, { constant = constant }), gm("y", 8192)
              fill(x, 2048, "i32", 9)
              launch { dim = 1, core = function()
                for _ = 1, 2 do memcpy(NRAM, x, 8192) end
                memcpy(y, NRAM, 8192)
              end }
              check(peek(y + 8188, "i32") == 9, "y")
              report(tostring(constant), stat("l2.read_hits"))
            end""")["results"]
        self.assertEqual(results, {"false": 0, "true": 64})

    def test_constants_need_no_l2(self):
        self.run_mlu("""
            local x, y = gm("x", 4, { constant = true }), gm("y", 4)
            fill(x, 1, "i32", 9)
            launch { dim = 1, core = function() st(y, "i32", ld(x, "i32") + 1) end }
            check(peek(x, "i32") == 9 and peek(y, "i32") == 10, "x and y")""", chip="mlu_core")

    def test_constants_beyond_l2_that_the_host_copies_in(self):
        self.run_mlu("""
            local bytes = 65536
            local outside, x, y = host_memory("h", bytes), gm("x", bytes, { constant = true }), gm("y", bytes)
            for round = 1, 2 do
              fill(outside, bytes // 4, "i32", function(i) return round * i end)
              memcpy(x + 4, outside + 4, bytes - 8)
              launch { dim = 1, core = function() memcpy(y, x, bytes) end }
              for i = 0, bytes // 4 - 2 do check(peek(y + 4 * i, "i32") == round * i, "y") end
            end""", "l2_size=16KiB")

    def test_a_write_of_part_of_a_granule_reads_it_first(self):
        text = """
            local x = gm("x", 1 << 20)
            report("ns", launch { dim = 1, core = function()
              memcpy(x, NRAM, param_bytes, { bursts = 2048, dst_stride = 128 })
            end })"""
        full, partial = (self.run_mlu(text.replace("param_bytes", size), "channels=2") for size in ("64", "32"))
        self.assertEqual((full["stats"]["dram.merged_writes"], partial["stats"]["dram.merged_writes"]), (0, 2048))
        self.assertGreater(partial["stats"]["dram.data_cycles"], 1.9 * full["stats"]["dram.data_cycles"])


class Tasks(MluTestCase):
    def test_a_grid_runs_each_task_once_in_rounds(self):
        for kind, jobs in (("block", 48), ("union1", 12), ("union2", 6)):
            with self.subTest(kind):
                results = self.run_mlu(f"""
                    local seen, rounds = 0, {{}}
                    launch {{ type = "{kind}", dim = {{ 8, 3, 2 }}, core = function(c)
                      check(c.index == c.x + 8 * (c.y + 3 * c.z) and c.count == 48 and c.jobs == {jobs}, "grid")
                      check(c.index == (c.job * c.clusters + c.cluster) * c.cores + c.core, "job")
                      seen = seen + (1 << c.index)
                      rounds[cycles() // 100000 + 1] = (rounds[cycles() // 100000 + 1] or 0) + 1
                      busy(COMPUTE, 100000)
                    end }}
                    report("seen", seen == (1 << 48) - 1); report("rounds", table.concat(rounds, " "))""")["results"]
                self.assertEqual(results, {"seen": True, "rounds": "8 8 8 8 8 8"})

    def test_block_tasks_spread_over_the_clusters(self):
        results = self.run_mlu("""
            launch { dim = 4, core = function() busy(COMPUTE, 1000) end }
            for i = 0, 1 do report("c" .. i, stat("mlu.cluster" .. i .. ".*.compute.busy_cycles")) end""")["results"]
        self.assertEqual(results, {"c0": 2000, "c1": 2000})

    def test_a_union_job_waits_for_whole_clusters(self):
        results = self.run_mlu("""
            submit { dim = 1, queue = queue(), core = function() busy(COMPUTE, 50000) end }
            for _, n in ipairs { 1, 2 } do
              submit { type = "union" .. n, dim = 4 * n, queue = queue(), core = function(c)
                if c.index == 0 then report("union" .. n, cycles() > 50000) end
              end }
            end""")["results"]
        self.assertEqual(results, {"union1": False, "union2": True})

    def test_participants_of_each_barrier(self):
        """One MLU Core and the Memory Core of cluster 0 are late, by 1 and by 2."""
        expected = {"sync_cluster": "2 2 0 0", "sync_all": "2 2 2 2",
                    "sync_all_ipu": "1 2 1 0", "sync_all_mpu": "0 2 0 2"}
        for call, delays in expected.items():
            with self.subTest(call):
                results = self.run_mlu(f"""
                    local late = {{}}
                    local function program(role, delay) return function(c)
                      if c.cluster == 0 and c.core == 0 then busy(IO, delay) end
                      {call}(); sync()
                      if role == 2 or c.core == 1 then late[2 * c.cluster + role] = cycles() // 100000 end
                    end end
                    launch {{ type = "union2", dim = 8, core = program(1, 100000), memcore = program(2, 200000) }}
                    report("late", table.concat(late, " "))""")["results"]
                self.assertEqual(results["late"], delays)

    def test_in_a_block_task_a_barrier_is_a_plain_sync(self):
        self.run_mlu("""
            local x = gm("x", 64)
            launch { dim = 3, core = function(c)
              for _ = 0, c.index do memcpy_async(NRAM, x, 64); sync_cluster(); ld(NRAM, "u8"); sync_all() end
            end }""")

    def test_sram_copies_stay_within_each_job(self):
        self.run_mlu("""
            launch { type = "union2", dim = 24, memcore = function(c)
              st(SRAM, "i32", c.index)
              memcpy_async(SRAM + 64, SRAM, 4, { cluster = 1 - c.cluster })
              sync_all_mpu()
              check(ld(SRAM + 64, "i32") == c.index ~ 1, "from the wrong cluster")
            end }""", "clusters=6")

    def test_a_queue_keeps_order_and_queues_overlap(self):
        text = """
            local first, second = queue(), queue()
            for _, own in ipairs { first, OTHER } do
              submit { dim = 1, queue = own, core = function() busy(COMPUTE, 100000) end }
            end
            report("end", math.max(sync_queue(first), sync_queue(second)) // 100000)"""
        ends = [self.run_mlu(text.replace("OTHER", name))["results"]["end"] for name in ("first", "second")]
        self.assertEqual(ends, [2, 1])
