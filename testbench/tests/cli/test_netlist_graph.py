"""netlist --dot, rendered by Graphviz."""
import json
import re
import subprocess

from support import TIMEOUT_SECONDS, CliTestCase


class NetlistGraph(CliTestCase):
    def render_graph(self, *args):
        """Returns the nodes' names and the tooltips of the edges that dot has routed."""
        graph = self.run_npuwave("netlist", *args).stdout
        process = subprocess.run(["dot", "-Tjson0"], input=graph, capture_output=True, text=True,
                                 timeout=TIMEOUT_SECONDS)
        self.assertEqual((process.returncode, process.stderr), (0, ""))
        layout = json.loads(process.stdout)
        return ([entry["name"] for entry in layout["objects"] if "pos" in entry],
                [edge["tooltip"] for edge in layout["edges"] if "pos" in edge])

    def count_instances_and_links(self, *args):
        overview = self.run_npuwave("netlist", *args).stdout
        return tuple(map(int, re.search(r"(\d+) instances, (\d+) links", overview).groups()))

    def test_a_folded_chip_is_small_and_has_every_link(self):
        for chip in "ascend950pr", "ascend950dt", "ascend910b", "mlu370", "hbm3_stack":
            nodes, tooltips = self.render_graph(chip, "--dot")
            self.assertLess(len(nodes), 64, chip)
            self.assertEqual(sum(map(int, re.findall(r"(\d+) x ", " ".join(tooltips)))),
                             self.count_instances_and_links(chip)[1], chip)

    def test_only_repeats_are_folded(self):
        nodes, _ = self.render_graph("ascend950pr", "--dot")
        self.assertLessEqual({"block*.aiv*.mte2 mte", "block*.aiv*.mte3 mte", "block*.aic.l1 scratchpad",
                              "home*.dram* dram"}, set(nodes))

    def test_an_unfolded_chip_has_every_instance_and_link(self):
        chip = ["ascend950pr", "--set=blocks=1"]
        self.assertEqual(tuple(map(len, self.render_graph(*chip, "--dot", "--unfold"))),
                         self.count_instances_and_links(*chip))
