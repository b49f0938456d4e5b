"""The MLU's netlists and scenarios, and the tools on their runs."""
import gzip
import json
import re

from mlu_support import MluTestCase
from support import ROOT


class Systems(MluTestCase):
    def test_every_level_runs_the_same_kernels(self):
        for chip in ("mlu370", "mlu370x8", "mlu_server", "mlu_edge", "mlu_core"):
            with self.subTest(chip):
                self.run_named_scenario("mlu_vector_add", "n=100001", "tile=1000", chip=chip)
                self.run_named_scenario("mlu_matmul", "rows=640", "tasks=2", "filled=2", chip=chip)

    def test_shipped_scenarios_check_their_values(self):
        self.run_named_scenario("mlu_vector_add", "n=5000", "tile=64", "overlap=false")
        for kernel in ("blocking", "double", "staged"):
            run = self.run_named_scenario("mlu_matmul", f"kernel={kernel}", "rows=3072", "tasks=8", "filled=24",
                                          "clusters=2")
            self.assertGreater(run["results"]["checked_elements"], 10000)
        for settings in ((), ("clusters=3", "cores=2"), ("clusters=16", "cores=6", "channels=5")):
            self.assertEqual(self.run_named_scenario("mlu_reduce", "n=100000", "tile=512", *settings)["results"]["sum"],
                             50000)
        self.run_named_scenario("mlu_all_reduce", "n=3000", "cards=3", "clusters=1")

    def test_the_example_in_the_manual(self):
        example = re.search(r"```lua\n(.*?)```", (ROOT / "docs/mlu.md").read_text(), re.DOTALL)[1]
        self.assertEqual(self.run_named_scenario(self.write_file("k.lua", example))["findings"], [])

    def test_double_buffering_is_faster(self):
        settings = ("rows=8192", "tasks=4", "filled=1", "clusters=1")
        blocking, double = (self.run_named_scenario("mlu_matmul", f"kernel={kernel}", *settings)["results"]["kernel_ms"]
                            for kernel in ("blocking", "double"))
        self.assertLess(double, 0.85 * blocking)

    def test_link_rates(self):
        text = """
            local bytes = 4 << 20
            local buffers = { host = host_memory("host", bytes) }
            for chip = 0, 2 do buffers[chip] = gm("on" .. chip, bytes, { chip = chip }) end
            local from = "host"
            fill(buffers.host + bytes - 4, 1, "i32", 77)
            for _, to in ipairs { 0, 1, 2, "host" } do
              fill(buffers[to] + bytes - 4, 1, "i32", 0)
              report(from .. " " .. to, bytes / (memcpy(buffers[to], buffers[from], bytes) - 8000))
              from = to
            end
            check(peek(buffers.host + bytes - 4, "i32") == 77, "data mismatch after the round trip")"""
        for bridged, between_cards in (("true", 50), ("false", 31.5)):
            rates = self.run_mlu(text, "clusters=1", f"bridged={bridged}", chip="mlu_server")["results"]
            for route, peak in {"host 0": 31.5, "0 1": 50, "1 2": between_cards, "2 host": 31.5}.items():
                self.assertTrue(0.85 * peak < rates[route] < peak, (route, rates[route]))

    def test_the_order_of_modules_changes_nothing(self):
        for scenario in (["mlu_reduce", "--set=n=50000", "--set=tile=512"], ["mlu_all_reduce", "--set=n=2000"]):
            plain, shuffled = (self.run_json("run", *scenario, "--no-trace", *extra) for extra in ([], ["--shuffle=3"]))
            self.assertEqual({**plain, "host": 0}, {**shuffled, "host": 0})


class Tools(MluTestCase):
    def run_matmul(self, kernel):
        self.run_npuwave("run", "mlu_matmul", f"--set=kernel={kernel}", "--set=rows=4096", "--set=tasks=4",
                         "--set=filled=1", "--set=clusters=1", "--out", kernel)
        return kernel

    def test_wave(self):
        run = self.run_matmul("staged")
        for name in ("w.vcd.gz", "w.json", "w.csv"):
            self.run_npuwave("wave", run, "-o", name)
        wave = gzip.decompress((self.directory / "w.vcd.gz").read_bytes()).decode()
        for name in ("memcore", "cluster_barrier", "sync_cluster", "conv", "memcpy_async"):
            self.assertIn(name, wave)
        events = json.loads((self.directory / "w.json").read_text())["traceEvents"]
        lanes = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
        self.assertLessEqual({"SCALAR", "IO", "MOVE", "COMPUTE"}, lanes)
        self.assertGreater(len(self.read_rows("w.csv")), 12000)

    def test_sweep(self):
        self.run_npuwave("sweep", "mlu_reduce", "--set=n=262144", "--vary=clusters=1,2", "--vary=uplink.width=32,128",
                         "--out=s")
        rates = [float(row["gb_per_s"]) for row in self.read_rows("s/results.csv")]
        self.assertTrue(rates[0] < rates[1] < rates[3] and rates[0] < rates[2] < rates[3], rates)

    def test_explain_and_report(self):
        self.run_npuwave("run", "mlu_vector_add", "--set=n=262144", "--out=add")
        for run, advice in ((self.run_matmul("blocking"), "memcpy_async"), (self.run_matmul("staged"), "COMPUTE"),
                            ("add", "The host's copies")):
            with self.subTest(run):
                explained = self.run_json("explain", run)
                causes = explained["critical_path"]["by_cause"]
                self.assert_near(sum(cause["ns"] for cause in causes), explained["time_ns"], 1e-6)
                self.assertIn(advice, json.dumps(explained["advice"]))
                self.assertNotRegex(self.run_npuwave("explain", run).stdout,
                                    r"flag|prefetch|pipe_0|\bGM\b|in L2|no progress")
        self.assertEqual(self.run_json("explain", "staged")["needless_syncs"], [])
        self.run_npuwave("report", "staged")
        self.assertIn("memcore", (self.directory / "staged/report.html").read_text())
