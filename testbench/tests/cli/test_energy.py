"""Energy: terms of statistics, static power, DRAM's currents, and where the totals appear."""
from support import CliTestCase

TRAFFIC_CHIP = """
    local top = scope("top", clock("main", "1GHz"))
    for index = 0, 1 do
      local source = top:add("traffic", "source" .. index, { count = 100 })
      local memory = top:add("sram", "memory" .. index, { size = "4MiB" })
      connect(source.req, memory.req)
      connect(memory.rsp, source.rsp)
    end
    top:add("energy_term", "access", { modules = "sram", statistic = "*.memory0.accesses", energy = "2.5pJ" })
    top:add("energy_term", "leakage", { modules = "*.memory*", power = "3mW", power_per_mib = "0.5mW" })
"""
TRAFFIC_RUN = ["run", "k.lua", "--chip=./chip.lua", "--no-trace"]
SMALL_RUN = ["vector_add", "--set=blocks=2", "--set=n=16384"]

# Each has DRAMsim3's `total_energy` in pJ, with one channel of HBM2_8Gb_x128.ini, until the last response.
TRACES = {
    "sequential reads": ([(64 * i, "READ", 0) for i in range(6000)], 6011478),
    "sequential writes": ([(64 * i, "WRITE", 0) for i in range(6000)], 7522782),
    "scattered mix":
        ([(i * 2654435761 % (1 << 24) * 64, "READ" if i % 3 else "WRITE", 0) for i in range(3000)], 7131972),
    "bursts between idle periods": ([(64 * i, "READ", i // 100 * 50000) for i in range(1000)], 29762406),
}


def format_trace(requests):
    return "".join(f"{address:#x} {operation} {cycle}\n" for address, operation, cycle in requests)


class Energy(CliTestCase):
    def setUp(self):
        super().setUp()
        self.write_file("chip.lua", TRAFFIC_CHIP)
        self.write_file("k.lua", "simulate()")

    def replay_trace(self, name, *settings):
        trace = self.write_file("k.trace", format_trace(TRACES[name][0]))
        return self.run_json("replay", trace, "--chip=hbm2", "--no-trace", *(f"--set={text}" for text in settings))

    def test_a_term_is_its_statistic_and_its_static_power(self):
        summary = self.run_json(*TRAFFIC_RUN)
        expected_pj = 100 * 2.5 + 2 * (3 + 4 * 0.5) * summary["time_ns"]
        self.assertEqual(list(summary["energy_j"]), ["total", "sram", "traffic"])
        for key in "total", "sram":
            self.assertAlmostEqual(summary["energy_j"][key] * 1e12, expected_pj, places=6)

    def test_a_wrong_term_is_bad_input(self):
        for setting, cause in [("access.modules=srma", "'srma', which selects no module"),
                               ("access.modules=top.*0", "the classes sram and traffic"),
                               ("access.statistic=sram.acesses", "no statistic 'acesses'"),
                               ("access.statistic=l2.read_hits", "selects no module"),
                               ("access.statistic=accesses", "CLASS.NAME"), ("access.energy=3", "with its unit"),
                               ("leakage.energy=1pJ", "statistic is empty"),
                               ("leakage.modules=energy_term", "no parameter 'size'")]:
            self.assert_rejected([*TRAFFIC_RUN, f"--set=top.{setting}"], cause)
        self.assert_rejected(["netlist", "hbm2", "--set=power.dram.IDD4R=1mA"], "at least IDD3N, which is 55mA")

    def test_dram_agrees_with_dramsim3(self):
        for name, (_, expected_pj) in TRACES.items():
            with self.subTest(name):
                self.assertAlmostEqual(self.replay_trace(name)["energy_j"]["dram"] * 1e12 / expected_pj, 1, delta=0.02)

    def test_dram_power_down_and_per_bank_refresh(self):
        name, only_refresh = "bursts between idle periods", [f"power.dram.IDD{key}=0" for key in
                                                             ("0", "2N", "2P", "3N", "4R", "4W")]
        all_bank, per_bank = (self.replay_trace(name, f"dram.refresh={mode}", *only_refresh)["energy_j"]["dram"]
                              for mode in ("all_bank", "per_bank"))
        self.assertAlmostEqual(per_bank / all_bank, 1, delta=0.02)
        high, low = (self.replay_trace(name, "dram.power_down_after=64ns", f"power.dram.IDD2P={current}")
                     for current in ("28mA", "18mA"))
        self.assertGreater(high["stats"]["dram.power_down_cycles"], 0.5 * high["time_ns"])
        saved_pj = (high["energy_j"]["dram"] - low["energy_j"]["dram"]) * 1e12
        self.assertAlmostEqual(saved_pj / (1.2 * 10 * high["stats"]["dram.power_down_cycles"]), 1, delta=0.05)

    def test_every_class_of_a_shipped_chip_has_energy(self):
        for arguments in (SMALL_RUN, [*SMALL_RUN, "--chip=ascend910b"],
                          ["mlu_all_reduce", "--set=n=8192", "--set=clusters=1"]):
            joules = self.run_json("run", *arguments, "--no-trace")["energy_j"]
            self.assertAlmostEqual(joules.pop("total") / sum(joules.values()), 1)
            self.assertEqual([name for name, value in joules.items() if value <= 0], [])

    def test_the_fast_mode_gives_similar_energy(self):
        detailed, fast = (self.run_json("run", "matmul", "--set=blocks=2", "--set=m=256", "--set=n=512", "--set=k=512",
                                        "--set=check_limit=0", "--no-trace", *options)["energy_j"]
                          for options in ([], ["--fast"]))
        for key in "total", "dram", "l2", "ring":
            self.assertAlmostEqual(fast[key] / detailed[key], 1, delta=0.12)

    def test_sweeps_and_reports_show_it(self):
        self.run_npuwave("sweep", *SMALL_RUN, "--vary=power.vector.energy=1pJ:3pJ:2pJ", "--minimize=time_ns",
                         "--minimize=energy_j.total", "--out=sweep")
        low, high = self.read_rows("sweep/results.csv")
        self.assertEqual((low["pareto"], high["pareto"]), ("true", "false"))
        self.assertAlmostEqual((float(high["energy_j.vector"]) - float(low["energy_j.vector"])) * 1e12,
                               2 * int(low["vector.elements"]), places=2)
        self.assertRegex(self.run_npuwave("run", *SMALL_RUN, "--out=run").stdout, r"energy +[\d.]+ uJ at [\d.]+ W")
        for directory, text in ("sweep", "energy_j.total (µJ)"), ("run", "<h2>Energy</h2>"):
            self.run_npuwave("report", directory)
            self.assertIn(text, (self.directory / directory / "report.html").read_text())
