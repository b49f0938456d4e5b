"""The MLU against its published peaks and timings."""
from mlu_support import MluTestCase


class Published(MluTestCase):
    def measure_bandwidth(self, launch, call):
        """Returns the bandwidth in GB/s, from the first core's start to the last core's end."""
        return self.run_mlu(f"""
            local x, first, last, moved = gm("x", 32 << 20), math.huge, 0, 0
            launch {{ {launch}, core = function(c)
              first = math.min(first, now())
              for i = 0, 1 do
                local at = x + (c.index << 20) + (i << 19)
                {call}
              end
              sync()
              last, moved = now(), moved + (1 << 20)
            end }}
            report("rate", moved / (last - first))""", "clusters=8")["results"]["rate"]

    def test_memory_peaks(self):
        read, write = "memcpy_async(NRAM, at, 1 << 19)", "memcpy_async(at, NRAM, 1 << 19)"
        for call in (read, write, f"if c.index % 2 == 0 then {read} else {write} end"):
            with self.subTest(call):
                self.assertTrue(0.85 * 307.2 < self.measure_bandwidth("dim = 32", call) <= 307.2)
                self.assertTrue(0.9 * 128 < self.measure_bandwidth('type = "union1", dim = 4', call) <= 128)

    def test_arithmetic_rates(self):
        rates = self.run_mlu("""
            local function rate(name, work, call)
              local start = cycles()
              call(); sync()
              report(name, work / (cycles() - start))
            end
            launch { dim = 1, core = function()
              for _, dtype in ipairs { "i8", "i16", "f16", "f32" } do
                local shape = { width = 128, in_channels = 768, out_channels = 256 }
                rate(dtype, 128 * 768 * 256, function() conv(NRAM, NRAM + 131072, WRAM, shape, dtype) end)
              end
              for dtype, n in pairs { f16 = 131072, f32 = 65536 } do
                rate("add " .. dtype, n, function() vadd(NRAM, NRAM + 262144, NRAM + 524288, n, dtype) end)
              end
            end }""")["results"]
        for name, peak in {"i8": 4096, "i16": 2048, "f16": 1536, "f32": 384, "add f16": 64, "add f32": 32}.items():
            self.assertTrue(0.97 * peak < rates[name] <= peak, (name, rates[name]))

    def measure_matmul_ms(self, kernel, rows):
        run = self.run_named_scenario("mlu_matmul", f"kernel={kernel}", f"rows={rows}", "filled=1", chip="mlu370x8")
        return run["results"]["kernel_ms"]

    def test_matmul_timings(self):
        blocking, staged = self.measure_matmul_ms("blocking", 524288), self.measure_matmul_ms("staged", 524288)
        self.assert_near(blocking, 4.563, 0.15)
        self.assert_near(staged, 4.073, 0.15)
        self.assertLess(staged, blocking)
        self.assert_near(self.measure_matmul_ms("blocking", 128), 0.050, 0.15)

    def test_scalar_matmul_timings(self):
        """Each further row takes as long as the second."""
        for kernel, published in (("scalar_gdram", 2716.140), ("scalar_nram", 126.067)):
            one, two = self.measure_matmul_ms(kernel, 1), self.measure_matmul_ms(kernel, 2)
            self.assert_near(one + 127 * (two - one), published, 0.15)

    def test_a_launch(self):
        results = self.run_mlu("""
            local kernel = { dim = 8, core = function() vadd(NRAM, NRAM, NRAM, 64, "f32") end }
            local alone = launch(kernel)
            for _ = 1, 11 do submit(kernel) end
            report("alone", alone); report("further", (sync_queue() - 2 * alone) / 10)""")["results"]
        self.assertTrue(7000 < results["alone"] < 13000 and 3000 < results["further"] < 4000, results)

    def test_ldram_mapping_reduces_bank_conflicts(self):
        mapped = self.run_named_scenario("mlu_ldram")["results"]
        self.assertLess(mapped["ldram_rows_opened"], 0.5 * mapped["gdram_rows_opened"])
        self.assertLess(mapped["ldram_ns"], mapped["gdram_ns"])
        plain = self.run_named_scenario("mlu_ldram", "ldram_banks=false")["results"]
        self.assert_near(plain["ldram_rows_opened"], plain["gdram_rows_opened"], 0.1)
