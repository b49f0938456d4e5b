"""The cube core: its copies, mmad and unit flags, the 910B, and the scenarios that use them."""
import random
import textwrap

from support import CliTestCase

ON_910B = 'chip "ascend910b" '

# `measure` reports the cycles from an idle core to the end of `work`, on its second run.
TIMED = """
local x = gm("x", 1 << 20)
warm(x, 1 << 20)
local function measure(name, work, kind)
  launch { blocks = 1, subs = 1, [kind or "aic"] = function()
    for _ = 1, 2 do
      local start = cycles()
      work()
      pipe_barrier(ALL)
      report(name, cycles() - start)
    end
  end }
end
"""

# `run_product` runs `work` with x and y in L0A and L0B. `copy_sync` is a blocking copy.
STAGED = """
local x, y, z = gm("x", 1 << 18), gm("y", 1 << 18), gm("z", 1 << 18)
local function copy_sync(...) copy(...) pipe_barrier(ALL) end
local function run_product(work)
  launch { blocks = 1, aic = function() copy_sync(L0A, x, 1 << 16) copy_sync(L0B, y, 1 << 16) work() end }
end
"""


class Cube(CliTestCase):
    def run_without_findings(self, prelude, text, *settings):
        """Asserts that `prelude` + `text` has no findings, and returns its results."""
        summary = self.run_scenario(prelude + textwrap.dedent(text), *settings)
        self.assertEqual(summary["findings"], [])
        return summary["results"]

    def assert_fails(self, program, kind, *substrings, chip="", core="aic"):
        text = f'{chip} local x = gm("x", 1 << 16) launch {{ blocks = 1, {core} = function() {program} end }}'
        findings = self.run_scenario(text, status=1)["findings"]
        self.assertEqual([finding["kind"] for finding in findings], [kind])
        for substring in substrings:
            self.assertIn(substring, findings[0]["message"])


class Copies(Cube):
    def measure_extra_cycles(self, chip, copies):
        """Returns, for each of `copies`, the cycles for 48 KiB minus the cycles for 16 KiB."""
        lines = (f'measure("{i} {size}", function() {copy % size} end, "{kind}")'
                 for i, (kind, copy) in enumerate(copies) for size in (16384, 49152))
        results = self.run_without_findings(chip + TIMED, "\n".join(lines))
        return [results[f"{i} 49152"] - results[f"{i} 16384"] for i in range(len(copies))]

    def test_each_route_has_its_rate(self):
        rates = {
            ("aic", "copy(L0A, L1, %d)"): 256,
            ("aic", "copy(L0B, L1, %d)"): 256,
            ("aic", "copy(L0B, L1, 256, { bursts = %d // 256, transpose = true })"): 128,
            ("aic", "copy(UB, L1, %d, { sub = 1 })"): 128,
            ("aiv", "copy(L1, UB, %d)"): 128,
            ("aic", "copy(UB, L0C, %d)"): 128,
            ("aic", 'copy(L1, L0C, 2 * %d, { cast = "f16" })'): 128,
            ("aic", 'copy(L1, L0C, 4 * %d, { cast = "i8" })'): 64,
        }
        self.assertEqual(self.measure_extra_cycles("", rates), [32768 // rate for rate in rates.values()])

    def test_the_910b_has_its_own_rates(self):
        copies = [("aic", "copy(L0A, L1, %d)"), ("aic", "copy(L0B, L1, %d)"), ("aic", "copy(L1, x, %d)"),
                  ("aic", "copy(x, L1, %d)"), ("aic", "copy(x, L0C, %d)"), ("aiv", "copy(x, UB, %d)")]
        for cycles, rate in zip(self.measure_extra_cycles(ON_910B, copies), [256, 128, 110, 86, 86, 86]):
            self.assertAlmostEqual(32768 / cycles, rate, delta=0.05 * rate)

    def test_a_short_copy_costs_its_latencies(self):
        results = self.run_without_findings(TIMED, """
            measure("one", function() copy(L0A, L1, 32) end)
            measure("nz", function() copy(L0A, L1, 32, { layout = "nz" }) end)
            measure("long_nz", function() copy(L0A, L1, 32768, { layout = "nz" }) end)
        """)
        self.assertEqual(results, {"one": 31, "nz": 31 + 8, "long_nz": 30 + 8 + 256})

    def test_a_read_and_a_write_conflict_only_in_one_half_of_l1(self):
        results = self.run_without_findings(TIMED, """
            local function load(to) copy(to, x, 1 << 17) end
            local function feed() for _ = 1, 5 do copy(L0A, L1, 1 << 16) end end
            measure("alone", function() load(L1 + (1 << 18)) end)
            measure("apart", function() load(L1 + (1 << 18)) feed() end)
            measure("together", function() load(L1 + (1 << 16)) feed() end)
        """)
        self.assertAlmostEqual(results["apart"], results["alone"], delta=2)  # the fabric has its own clock
        self.assertGreaterEqual(results["together"], ((1 << 17) + 5 * (1 << 16)) // 256)

    def test_bytes_reach_either_vector_core_and_return(self):
        self.run_without_findings(STAGED, """
            fill(x, 4096, "i32", function(i) return i + 1 end)
            launch { blocks = 1,
              aic = function()
                copy_sync(L1, x, 16384)
                for sub = 0, 1 do copy(UB, L1 + 8192 * sub, 8192, { sub = sub }) end
                set_cross_core(MTE1, 2, 0)
                wait_flag_dev(MTE1, 1)
                copy_sync(UB + 8192, L1 + 65536, 16384, { sub = 1 })
                set_cross_core(MTE1, 2, 2)
              end,
              aiv = function(c)
                wait_flag_dev(MTE3, 0)
                copy(L1 + 65536 + 8192 * (1 - c.sub), UB, 8192)
                set_cross_core(MTE3, 2, 1)
                wait_flag_dev(MTE3, 2)
                if c.sub == 1 then copy(z, UB + 8192, 16384) end
              end }
            for i = 0, 4095 do check(peek(z + 4 * i, "i32") == (i + 2048) % 4096 + 1, "z") end
        """)

    def test_a_copy_into_a_remote_ub_races_only_with_that_core(self):
        program = """
            launch { blocks = 1, aic = function() copy(UB, L0C, 64, { sub = 1 }) end,
              aiv = function(c) if c.sub == %d then vadd(UB + 256, UB, UB, 16, "f32") end end }
        """
        self.run_without_findings("", program % 0)
        self.assert_finding(self.run_scenario(program % 1, status=1), "race", [1, 2], "FIX of block0.aic",
                            "V of block0.aiv1")

    def test_random_transposes(self):
        rng = random.Random(4)
        cases = [(rng.choice([2, 3, 16, 70]), rng.choice([1, 5, 64, 100]), dtype, size)
                 for dtype, size in [("u8", 1), ("i16", 2), ("i32", 4), ("i64", 8)] * 2]
        for rows, columns, dtype, size in [*cases, (1100, 2, "i32", 4)]:
            self.run_without_findings(STAGED, f"""
                local rows, columns, dtype, size = {rows}, {columns}, "{dtype}", {size}
                fill(x + size, rows * columns, dtype, function(i) return i % 251 end)
                launch {{ blocks = 1, aic = function()
                  copy_sync(L1, x + size, columns * size, {{ bursts = rows, transpose = true, dtype = dtype }})
                  copy_sync(UB, L1, rows * size, {{ bursts = columns }})
                end }}
                launch {{ blocks = 1, subs = 1, aiv = function() copy(z, UB, rows * size, {{ bursts = columns }}) end }}
                for i = 0, rows * columns - 1 do
                  check(peek(z + (i % columns * rows + i // columns) * size, dtype) == i % 251, "z")
                end
            """)

    def test_one_transposed_row_becomes_a_column_with_its_stride(self):
        self.run_without_findings(STAGED, """
            local n = 300
            fill(x, n, "i32", function(i) return i + 1 end)
            launch { blocks = 1, aic = function()
              copy_sync(L1, x, 4 * n, { transpose = true, dtype = "i32", dst_stride = 64 })
              copy_sync(UB, L1, 4, { bursts = n, src_stride = 64 })
            end }
            launch { blocks = 1, subs = 1, aiv = function() copy(z, UB, 4, { bursts = n }) end }
            for i = 0, n - 1 do check(peek(z + 4 * i, "i32") == i + 1, "loaded") end
            launch { blocks = 1, aic = function()
              copy(z, L0C, 4 * 8, { transpose = true, dtype = "i32", dst_stride = 12 })
            end }
            for i = 0, 23 do check(peek(z + 4 * i, "i32") == (i % 3 == 0 and 0 or i + 1), "stored") end
        """)

    def test_one_pipe_can_load_store_and_move_within_a_memory(self):
        self.write_file("serial.lua", """
            local pipe = { { "GM", "UB", 512 }, { "UB", "UB", 64 }, { "UB", "GM", 512 } }
            require("lib.ascend950").build {
              dram = require("lib.hbm").ascend950(), dram_clock = "1GHz", channels = 1,
              copies = { aic = { MTE2 = { { "GM", "L1", 512 } } }, aiv = { MTE2 = pipe } },
            }
        """)
        self.run_without_findings('chip "serial.lua"' + STAGED, """
            fill(x, 3000, "i32", function(i) return i end)
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 12000) copy(UB + 16384, UB, 12000) copy(z, UB + 16384, 12000)
            end }
            for i = 0, 2999 do check(peek(z + 4 * i, "i32") == i, "z") end
        """, "*.mte2.in_order=true", "*.mte2.early_start=false")

    def test_routes_must_match_their_wiring(self):
        for routes, cause in [("UB GM 0 64", "a value is missing"), ("UB GM 0 64 0", "its own pair of ports"),
                              ("UB GM 0 64 0; UB L0A 0 64 0", "responses come from block0.aic.l1")]:
            self.assert_rejected(["netlist", "ascend950pr", "--set=blocks=1", f"--set=*.mte3.routes={routes}"], cause)

    def test_a_route_missing_from_the_table_is_illegal(self):
        self.assert_fails("copy(L1, L0A, 32)", "illegal", "no pipe of block0.aic can copy from L0A to L1")
        self.assert_fails("copy(x, L1, 32)", "illegal", "from L1 to GM")
        self.assert_fails("copy(UB, L0C, 32, { sub = 2 })", "illegal", "UB of sub 2")
        self.assert_fails("copy(L0A, L1, 32)", "illegal", "block0.aiv0", core="aiv")
        self.assert_fails("copy(L0A, L1, 32, { relu = true })", "illegal", "MTE1 of block0.aic has no relu")
        self.assert_fails('copy(x, UB, 32, { cast = "f16" })', "illegal", "has no cast", core="aiv")
        self.assert_fails("copy(UB, x, 32, { transpose = true })", "illegal", "has no transpose", core="aiv")
        self.assert_fails('copy(x, L0C, 30, { cast = "f16" })', "illegal", "whole elements")
        self.assert_fails('copy(x, L0C, 32, { dtype = "f16", cast = "f32" })', "illegal", "f32 or i32")
        self.assert_fails("copy(L0A, L1, 2, { bursts = 64, transpose = true, dst_stride = 32 }) copy(L0A + 16, L1, 32)",
                          "misaligned")
        self.assert_fails("copy(L0A, L1, 8192, { bursts = 2, transpose = true })", "out_of_bounds", "L0A")


class Mmad(Cube):
    def test_each_type_has_its_rate(self):
        chips = {"": dict(f16=4096, bf16=4096, f32=256, i8=8192, fp8=8192, hif8=8192, mxfp4=16384,
                          fp8_e5m2=8192, fp4_e1m2=16384),
                 ON_910B: dict(f16=4096, bf16=4096, f32=1024, i8=8192, i4=16384)}
        for chip, rates in chips.items():
            lines = (f'measure("{t}", function() for _ = 1, 3 do mmad(L0C, L0A, L0B, 128, 128, 128, "{t}") end end)'
                     for t in rates)
            self.assertEqual(self.run_without_findings(chip + TIMED, "\n".join(lines)),
                             {dtype: 3 * 128**3 // rate + (64 if chip else 95) for dtype, rate in rates.items()})

    def test_dimensions_round_up_to_whole_tiles(self):
        results = self.run_without_findings(TIMED,
                                            'measure("cycles", function() mmad(L0C, L0A, L0B, 65, 49, 81, "f16") end)')
        self.assertEqual(results["cycles"], 5 * 4 * 6 + 95)

    def test_sums_round_in_the_order_of_k_and_then_accumulate(self):
        self.run_without_findings(STAGED, """
            local m, n, k = 7, 300, 21
            local function f32(value) return (string.unpack("f", string.pack("f", value))) end
            fill(x, m * k, "f32", function() return math.random() - 0.5 end)
            fill(y, k * n, "f32", function() return math.random() * 100 end)
            run_product(function()
              mmad(L0C, L0A, L0B, m, n, k, "f32")
              pipe_barrier(M)
              mmad(L0C, L0A, L0B, m, n, k - 1, "f32", { accumulate = true, a_stride = 4 * k, unit_flag = true })
              copy(z, L0C, 4 * m * n, { unit_flag = true })
            end)
            local function dot(i, j, depth)
              local sum = 0
              for at = 0, depth - 1 do
                sum = f32(sum + f32(peek(x + 4 * (i * k + at), "f32") * peek(y + 4 * (at * n + j), "f32")))
              end
              return sum
            end
            for i = 0, m * n - 1 do
              check(peek(z + 4 * i, "f32") == f32(dot(i // n, i % n, k) + dot(i // n, i % n, k - 1)), "z")
            end
        """)

    def test_unwritten_memory_multiplies_as_zeros(self):
        results = self.run_without_findings(STAGED, """
            fill(x, 8192, "f32", 2)
            fill(y, 2, "f32", function(i) return i == 0 and 3 or math.huge end)
            run_product(function()
              local function both(at, b, options)
                mmad(L0C + at, L0A, L0B, 1, 1, 1, "f32")
                pipe_barrier(M)
                mmad(L0C + at, L0A + 32768, b, 1, 1, 1, "f32", options)
              end
              both(0, L0B + 32768)
              both(1024, L0B + 32768, { accumulate = true })
              mmad(L0C + 2048, L0A + 32768, L0B, 1, 2, 1, "f32")
              pipe_barrier(ALL)
              copy(z, L0C, 32, { bursts = 3, src_stride = 1024 })
            end)
            report("replaced", peek(z, "f32"))
            report("kept", peek(z + 32, "f32"))
            report("by_infinity", peek(z + 68, "u32"))
        """)
        self.assertEqual(results, {"replaced": 0, "kept": 6, "by_infinity": 0x7fc00000})

    def test_fix_rectifies_casts_transposes_and_adds(self):
        self.run_without_findings(STAGED, """
            local m, n = 40, 72
            fill(x, m, "i8", function(i) return i - 20 end)
            fill(y, n, "i8", function(j) return j - 9 end)
            fill(z + 65536, m * n, "f16", 0.5)
            run_product(function()
              mmad(L0C, L0A, L0B, m, n, 1, "i8")
              pipe_barrier(ALL)
              copy(z, L0C, 4 * n, { bursts = m, dtype = "i32", cast = "i8", transpose = true })
              copy(z + 65536, L0C, 4 * m * n, { dtype = "i32", cast = "f16", relu = true, atomic = "add" })
              copy_sync(L1, L0C, 4 * m * n, { dtype = "i32", cast = "f16", relu = true })
              copy_sync(UB, L1, 2 * m * n)
            end)
            launch { blocks = 1, subs = 1, aiv = function() copy(z + 131072, UB, 2 * m * n) end }
            for at = 0, m * n - 1 do
              local i, j = at // n, at % n
              local value = (i - 20) * (j - 9)
              check(peek(z + j * m + i, "i8") == math.max(-128, math.min(127, value)), "saturated")
              check(value > 1000 or peek(z + 65536 + 2 * at, "f16") == math.max(value, 0) + 0.5, "added")
              check(peek(z + 131072 + 2 * at, "f16") == math.max(value, 0), "through L1")
            end
        """)

    def test_b_can_be_transposed_while_copied_to_l0(self):
        self.run_without_findings(STAGED, """
            local k, n = 48, 80
            fill(x, k * k, "f16", function(i) return i % (k + 1) == 0 and 1 or 0 end)
            fill(y, n * k, "f16", function(i) return i % 2039 end)
            run_product(function()
              copy_sync(L1, y, 2 * n * k)
              copy_sync(L0B, L1, 2 * k, { bursts = n, transpose = true })
              mmad(L0C, L0A, L0B, k, n, k, "f16", { unit_flag = true })
              copy(z, L0C, 4 * k * n, { unit_flag = true })
            end)
            for i = 0, k * n - 1 do check(peek(z + 4 * i, "f32") == (i % n * k + i // n) % 2039, "z") end
        """)

    def test_misuse(self):
        self.assert_fails('mmad(L0C, L0B, L0A, 16, 16, 16, "f16")', "illegal", "mmad needs a in L0A, but it is in L0B")
        self.assert_fails('mmad(L0C, L0A, L0B, 16, 16, 16, "i32")', "illegal", "cannot multiply i32")
        self.assert_fails('mmad(L0C, L0A, L0B, 16, 16, 16, "f16")', "illegal", "needs the pipe M", core="aiv")
        self.assert_fails('mmad(L0C, L0A, L0B, 256, 16, 256, "f16")', "out_of_bounds", "L0A")
        self.assert_fails('mmad(L0C + 4, L0A, L0B, 16, 16, 16, "f16")', "misaligned")
        self.assert_fails('copy(L0A, L1, 512) mmad(L0C, L0A, L0B, 16, 16, 16, "f16")', "race", "set_flag(MTE1, M, id)")


class UnitFlags(Cube):
    MMAD = 'mmad(L0C, L0A, L0B, 128, 256, 128, "f16", { unit_flag = %s }) '
    COPY = "copy(L1, L0C, 1 << 17, { unit_flag = %s }) "

    def test_fix_lags_the_cube_by_one_strip(self):
        results = self.run_without_findings(TIMED, f"""
            measure("flag", function() {self.MMAD % "false"} set_flag(M, FIX, 0) wait_flag(M, FIX, 0)
                                     {self.COPY % "false"} end)
            measure("unit_flag", function() {self.MMAD % "true"} {self.COPY % "true"} end)
        """)
        self.assertEqual(results, {"flag": 1024 + 1024 + 137, "unit_flag": 128 + 1024 + 28})

    def test_values_are_correct_whichever_side_is_slower(self):
        for settings in ["matrix.f16_rate=16"], ["biu.width=4"], ["*.fix.outstanding=1"], []:
            self.run_without_findings(STAGED, """
                local rounds, m, n = 6, 128, 64
                for round = 0, rounds - 1 do fill(x + 4096 * round, m, "f16", function(i) return round * m + i end) end
                fill(y, n, "f16", function(j) return j end)
                run_product(function()
                  for round = 0, rounds - 1 do
                    local c = L0C + round // 2 % 2 * 4 * m * n
                    mmad(c, L0A + 4096 * round, L0B, m, n, 1, "f16", { unit_flag = true })
                    mmad(c, L0A + 4096 * round, L0B, m, n, 1, "f16", { unit_flag = true, accumulate = true })
                    for half = 0, 1 do
                      copy(z + (2 * round + half) * 2 * m * n, c + half * 2 * m * n, 2 * m * n, { unit_flag = true })
                    end
                  end
                end)
                for i = 0, rounds * m * n - 1 do check(peek(z + 4 * i, "f32") == 2 * (i // n) * (i % n), "z") end
            """, "matrix.tile_n=1", *settings)

    def test_both_sides_require_the_unit_flag(self):
        self.assert_fails(self.MMAD % '"keep"' + self.COPY % "false", "race", "mmad on M", "copy on FIX")
        self.assert_fails(self.MMAD % "false" + self.COPY % "true", "illegal", "no earlier mmad with unit_flag")
        self.assert_fails(self.MMAD % "true" + self.COPY % "true" + self.MMAD % "false", "race", "set_flag(FIX, M, id)")

    def test_a_copy_follows_only_an_mmad_that_shares_a_byte_with_it(self):
        mmad = 'mmad(L0C + 1024, L0A, L0B, 16, 16, 16, "f16", { unit_flag = true }) '
        copy = "copy(L1, L0C + %d, 32, { unit_flag = true })"
        for inside, outside in (1024, 1024 - 32), (2048 - 32, 2048):
            summary = self.run_scenario(f"launch {{ blocks = 1, aic = function() {mmad} {copy % inside} end }}")
            self.assert_finding(summary, "flag_leftover", [1])
            self.assert_fails(mmad + copy % outside, "illegal", "no earlier mmad with unit_flag")

    def test_a_copy_is_ordered_after_the_predecessors_of_its_mmad(self):
        self.run_without_findings("", f"""
            launch {{ blocks = 1, aic = function()
              copy(L0A, L1 + (1 << 18), 512) set_flag(MTE1, M, 0) wait_flag(MTE1, M, 0)
              {self.MMAD % "false"} {self.MMAD % "true"} {self.COPY % "true"}
              set_flag(FIX, MTE1, 0) wait_flag(FIX, MTE1, 0) copy(L0A, L1, 512)
              pipe_barrier(ALL) {self.MMAD % "false"}
            end }}
        """)

    def test_a_unit_flag_orders_nothing_else(self):
        later = 'mmad(L0C + (1 << 17), L0A, L0B, 16, 16, 16, "f16", { unit_flag = "keep" }) '
        self.assert_fails(self.MMAD % "true" + later + "busy(FIX, 5000) " + self.COPY % "true" +
                          "set_flag(FIX, MTE1, 0) wait_flag(FIX, MTE1, 0) copy(L0A, L1 + (1 << 18), 32)", "race", "L0A")
        self.assert_fails(self.MMAD % "true" + self.COPY % "true" + self.MMAD % '"keep"' +
                          "set_flag(M, MTE1, 0) wait_flag(M, MTE1, 0) copy(UB, L1, 32)", "race", "of L1")


class Ascend910B(Cube):
    def test_hardware_properties(self):
        results = self.run_without_findings(ON_910B, """
            for name in ("ub l1 l0a l0b l0c l2"):gmatch("%S+") do report(name, hw[name .. "_bytes"] >> 10) end
            report("clock", hw.clock_ghz)
        """)
        self.assertEqual(results, dict(ub=192, l1=512, l0a=64, l0b=64, l0c=128, l2=192 << 10, clock=1.85))

    def test_features_of_the_950_are_illegal(self):
        for program in ("copy(UB, L0C, 32)", "copy(UB, L1, 32)", 'mmad(L0C, L0A, L0B, 16, 16, 32, "fp8")',
                        "get_buf(M, 0)", "set_intra_block(M, 0)"):
            self.assert_fails(program, "illegal", chip=ON_910B)
        for program in "copy(L1, UB, 32)", "set_cross_core(V, 3, 0)":
            self.assert_fails(program, "illegal", chip=ON_910B, core="aiv")

    def test_its_vector_pipe_needs_barriers(self):
        self.assert_fails('vadd(UB, UB, UB, 64, "f32") vadd(UB, UB, UB, 64, "f32")', "race", "pipe_barrier(V)",
                          chip=ON_910B, core="aiv")

    def test_a_cross_core_wait_stops_all_issue(self):
        program = """
            launch { blocks = 1, subs = 1, aic = function() busy(M, 1000) set_cross_core(M, 2, 0) end,
              aiv = function() local start = cycles() wait_flag_dev(V, 0) report("held", cycles() - start > 900) end }
        """
        self.assertEqual([self.run_without_findings(chip, program)["held"] for chip in ("", ON_910B)], [False, True])


class Scenarios(CliTestCase):
    def run_named_scenario(self, name, chip, **settings):
        options = (f"--set={key}={value}" for key, value in settings.items())
        summary = self.run_json("run", name, "--chip", chip, "--no-trace", *options)
        self.assertEqual(summary["findings"], [])
        return summary["results"]

    def test_matmul_is_correct_for_any_shape_and_type(self):
        rng = random.Random(1)
        cases = [("ascend950pr", dtype) for dtype in "f16 bf16 f32 i8 fp8 fp8_e5m2 hif8 mxfp4 fp4_e1m2".split()]
        for chip, dtype in cases + [("ascend910b", dtype) for dtype in ("f16", "f32", "i8")]:
            settings = dict(m=rng.randint(1, 150), n=rng.randint(1, 300), k=rng.randint(1, 1200), dtype=dtype,
                            tile_m=rng.choice([0, 7, 128]), tile_n=rng.choice([33, 128, 256]),
                            buffers=rng.randint(1, 3), unit_flag=rng.choice(["true", "false"]))
            with self.subTest(chip=chip, **settings):
                self.assertGreater(self.run_named_scenario("matmul", chip, blocks=2, **settings)["checked_elements"], 0)

    def test_the_steps_that_only_a_detailed_trace_needs_change_no_result(self):
        for tile_m, buffers in (16, 1), (128, 2), (256, 4):
            shape = "m=512", "n=512", "k=600", "blocks=1", "check_limit=0", f"tile_m={tile_m}", f"buffers={buffers}"
            plain, detailed = (self.run_json("run", "matmul", *(f"--set={setting}" for setting in shape), trace)
                               for trace in ("--no-trace", "--trace-detail"))
            self.assertLess(plain.pop("host")["events"], detailed.pop("host")["events"])
            self.assertEqual(plain, detailed)

    def test_double_buffers_keep_the_cube_busy(self):
        def measure_utilisation(buffers):
            results = self.run_named_scenario("matmul", "ascend950pr", blocks=1, m=512, n=512, k=2048, check_limit=0,
                                              buffers=buffers)
            return results["cube_utilisation"]
        self.assertGreater(measure_utilisation(2), 0.85)
        self.assertLess(measure_utilisation(1), 0.7)

    def test_ping_pong_overlaps_with_a_deeper_workspace(self):
        for chip in "ascend950pr", "ascend910b":
            one, two = (self.run_named_scenario("ping_pong", chip, blocks=1, depth=depth, rounds=4) for depth in (1, 2))
            self.assertEqual(two["checked_elements"], 4 * 64 * 64)
            self.assertLess(two["ns_a_round"], one["ns_a_round"])
