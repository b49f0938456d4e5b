"""The commands netlist, list and describe."""
import random
import re

from support import ROOT, CliTestCase

EXAMPLE = re.search(r"```lua\n(.*?)```", (ROOT / "docs/netlists.md").read_text(), re.DOTALL)[1]


class Netlist(CliTestCase):
    def run_simulation(self, *args):
        summary = self.run_json("run", "vector_add", "--no-trace", *args)
        return {name: value for name, value in summary.items() if name not in ("host", "settings")}

    def test_flat_gives_the_same_results_in_any_order(self):
        for chip in ("ascend950pr", "ascend950dt"):
            settings = ["--set", "chip.blocks=4", "--set", "l2.read_latency=77"]
            flat = self.run_npuwave("netlist", chip, *settings, "--flat").stdout
            self.write_file("flat.lua", flat)
            expected = self.run_simulation("--chip", chip, *settings)
            self.assertEqual(self.run_simulation("--chip", "flat.lua"), expected)

            lines = flat.splitlines()
            adds, links = ([line for line in lines if line.startswith(call)] for call in ("add(", "connect("))
            self.assertGreater(len(adds), 100)
            head = lines[:lines.index(adds[0])]
            random.Random(1).shuffle(adds)
            random.Random(2).shuffle(links)
            self.write_file("shuffled.lua", "\n".join(head + adds + links))
            self.assertEqual(self.run_simulation("--chip", "shuffled.lua", "--shuffle", 3), expected)

    def test_a_bom_and_crlf_are_accepted(self):
        self.write_file("chip.lua", EXAMPLE)
        expected = self.run_npuwave("describe", "chip.lua").stdout, self.run_npuwave("netlist", "chip.lua",
                                                                                     "--flat").stdout
        (self.directory / "chip.lua").write_text("\ufeff" + EXAMPLE, newline="\r\n")
        self.assertEqual((self.run_npuwave("describe", "chip.lua").stdout,
                          self.run_npuwave("netlist", "chip.lua", "--flat").stdout),
                         expected)

    def test_each_output_format_shows_the_documented_example(self):
        check = ["netlist", self.write_file("chip.lua", EXAMPLE), "--set", "pairs=3"]
        self.assertIn("6 instances, 6 links", self.run_npuwave(*check).stdout)
        graph = self.run_npuwave(*check, "--dot", "--unfold").stdout
        self.assertEqual((graph.count(" -> "), graph.count("subgraph")), (6, 4))
        values = self.run_npuwave(*check, "--params").stdout
        self.assertRegex(values, r"1GHz +published +the data sheet")
        self.assertRegex(values, r"latency +10ns.* assumed +.*a guess")
        self.assert_rejected([*check, "--flat", "--dot"], "only one")
        self.assert_rejected([*check, "--set", "pair=1"], "did you mean 'pairs'")

    def test_errors_name_their_file_and_line(self):
        for valid, invalid, line, cause in [
            ('"sram"', '"sarm"', 8, "did you mean 'sram'"),
            ("memory.req,", "memory.rq,", 9, "did you mean 'req'"),
            ("count =", "cuont =", 7, "did you mean 'count'"),
            ("memory.req,", "source.rsp,", 9, "protocol mismatch"),
            ("connect(memory.rsp, source.rsp)", "", 8, "top.pair0.memory.rsp is not connected"),
            ("source.rsp)", "source.rsp) connect(source.req, memory.req)", 10, "bound twice: here and at chip.lua:9"),
            ("count = 100", "load = 101", 7, "outside the range"),
            ('"10ns"', '"10KiB"', 8, "'10KiB' is not cycles"),
            ("count = 100", "size = 100", 7, "power of two"),
        ]:
            self.write_file("chip.lua", EXAMPLE.replace(valid, invalid))
            for command in (["netlist", "chip.lua"], ["run", "vector_add", "--chip", "chip.lua"]):
                self.assert_rejected(command, f"chip.lua:{line}:", cause)
        self.assertFalse((self.directory / "npuwave-out").exists())
        self.assert_rejected(["netlist", "absent.lua"], "absent.lua")
        self.assert_rejected(["netlist", "ascend950p"], "did you mean 'ascend950pr'")

    def test_a_name_of_the_wrong_kind_is_diagnosed(self):
        self.assert_rejected(["netlist", "vector_add"], "'vector_add' is a scenario, not a chip")
        self.assert_rejected(["run", "mlu370"], "'mlu370' is a chip, not a scenario")
        self.assert_rejected(["netlist", self.write_file("c.lua", 'add("throttle", "t", {}, clock("c", "1GHz"))')],
                             "--plugin")

    def test_the_library_merge_skips_nil_tables(self):
        self.write_file("chip.lua",
                        EXAMPLE + 'assert(require("lib.values").merged(nil, { a = 1 }, nil, { a = 2 }).a == 2)')
        self.run_npuwave("netlist", "chip.lua")

    def test_an_error_names_a_shipped_file_as_findings_do(self):
        self.write_file("few.lua", 'require("lib.mlu").build { cluster_width = -1 }')
        for command, location in [
            (["netlist", "few.lua"], r"model/chips/lib/mlu_chip\.lua:\d+: .*\(reached from few\.lua:1\)"),
            (["describe", "few.lua"], r".*\n  as a chip: model/chips/lib/mlu_chip\.lua:\d+: "),
            (["netlist", "ascend950pr", "--set", "l2.size=1000000"], r"model/chips/lib/home\.lua:\d+: "),
            (["run", "vector_add", "--set", "l2.size=1000000"], r"model/chips/lib/home\.lua:\d+: "),
            (["run", "vector_add", "--set", "n=many"], r"testbench/scenarios/vector_add\.lua:\d+: "),
        ]:
            self.assertRegex(self.run_npuwave(*command, status=2).stderr, f"^npuwave: {location}")


class Describe(CliTestCase):
    def test_every_listed_name_has_a_description(self):
        rows = [line.split(None, 1) for line in self.run_npuwave("list").stdout.splitlines() if line.startswith("  ")]
        self.assertLessEqual({"ascend950pr", "vector_add", "sram"}, {row[0] for row in rows})
        for name, *description in rows:
            self.assertTrue(description, name)
            self.assertIn(description[0], self.run_npuwave("describe", name).stdout)

    def test_a_class_has_ports_parameters_and_statistics(self):
        text = self.run_npuwave("describe", "sram").stdout
        for row in (r"req +in +mem_req", r"latency +4cy +0cy to 1000000cy", r"bytes +B +Data moved"):
            self.assertRegex(text, row)

    def test_a_scenario_is_described_without_running(self):
        self.write_file("s.lua", """
            -- Never ends.
            param("n", 7, "a number")
            launch { blocks = 1, aiv = function() while true do busy(V, 1) end end }
        """)
        self.assertRegex(self.run_npuwave("describe", "s.lua").stdout, r"(?s)a scenario.*Never ends.* n +7 .*a number")

    def test_an_unknown_name_is_rejected(self):
        self.assert_rejected(["describe", "sarm"], "did you mean 'sram'")

    def test_only_a_similar_name_is_suggested(self):
        self.assert_rejected(["netlist", self.write_file("chip.lua", 'gm("x", 1)')], "'gm' is not defined\n")
        self.assert_rejected(["netlist", "edge"], "did you mean 'mlu_edge'")
        self.assert_rejected(["run", "vec"], "did you mean 'vector_")
        self.assert_rejected(["describe", self.write_file("bad.lua", "local a\nlaunch {")], "bad.lua:2")
