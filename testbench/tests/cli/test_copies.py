"""Shipped chips and scenarios that a user has copied and edited."""
import shutil

from support import ROOT, CliTestCase


class Copies(CliTestCase):
    def copy_tree(self, source, name):
        shutil.copytree(ROOT / source, self.directory / name)

    def prepend_print(self, name):
        path = self.directory / name
        path.write_text(f'print("my {name}")\n{path.read_text()}')

    def test_a_copy_of_the_chips_uses_its_own_lib(self):
        self.copy_tree("model/chips", "chips")
        self.prepend_print("chips/lib/mlu_cluster.lua")
        self.write_file("overlay.lua", 'require "chips.mlu_edge"')
        for chip in ("chips/mlu_edge.lua", self.directory / "chips/mlu_edge.lua", "overlay.lua"):
            self.assertEqual(self.run_npuwave("netlist", chip).stderr, "my chips/lib/mlu_cluster.lua\n")

    def test_a_copy_of_the_scenarios_uses_its_own_lib(self):
        self.copy_tree("testbench/scenarios", "mine")
        self.prepend_print("mine/lib/slots.lua")
        self.write_file("mine/k.lua", 'require "lib.gemm"; report("ran", true)')
        self.assertEqual(self.run_npuwave("run", "mine/k.lua", "--set=blocks=1").stderr, "my mine/lib/slots.lua\n")

    def test_a_local_copy_ignored_by_a_shipped_file_causes_a_warning(self):
        self.write_file("lib/mlu_cluster.lua", 'error("not loaded")')
        shutil.copy(ROOT / "model/chips/mlu_edge.lua", self.directory)
        stderr = self.run_npuwave("netlist", "mlu_edge.lua").stderr
        self.assertIn("loads the shipped lib/mlu_cluster.lua, not lib/mlu_cluster.lua", stderr)

    def test_each_command_warns_once(self):
        self.write_file("lib/slots.lua", "")
        self.write_file("lib/mlu_cluster.lua", "")
        shutil.copy(ROOT / "model/chips/mlu_edge.lua", self.directory)
        self.write_file("k.lua", 'require "lib.gemm"; chip "mlu_edge.lua"; report("n", param("n", 1))')
        sensitivity = ["sweep", "--sensitivity", "--only=launcher.*", "--restart"]
        for command in ["run"], ["sweep", "--vary=n=1:4:1"], sensitivity:
            stderr = self.run_npuwave(*command, "k.lua").stderr
            self.assertEqual([stderr.count(f"not lib/{name}.lua") for name in ("slots", "mlu_cluster")], [1, 1], stderr)

    def test_a_user_file_may_have_a_shipped_name(self):
        self.write_file("lib/values.lua", "return {}")
        self.write_file("chip.lua", 'require "lib.values"; require "mlu_edge"')
        self.assertEqual(self.run_npuwave("netlist", "chip.lua").stderr, "")

    def test_a_file_may_wrap_the_shipped_one_of_its_name(self):
        self.write_file("lib/mlu.lua", 'return require "lib.mlu"')
        shutil.copy(ROOT / "model/chips/mlu_edge.lua", self.directory)
        self.assertEqual(self.run_npuwave("netlist", "mlu_edge.lua").stderr, "")

    def test_parent_directories_are_not_searched(self):
        self.write_file("above.lua", "")
        self.write_file("work/lib/part.lua", 'require "above"')
        self.assert_rejected(["netlist", self.write_file("work/chip.lua", 'require "lib.part"')],
                             "there is no above.lua")
