"""The man page and the shell's completion."""
import re

from support import CliTestCase


class Shell(CliTestCase):
    def get_completions(self, *arguments):
        return self.run_npuwave("--complete", *arguments).stdout.split()

    def test_completion_and_man_page_have_every_command_and_option(self):
        commands = re.findall(r"^  (\w+)", self.run_npuwave("--help").stdout, re.M)
        self.assertEqual(self.get_completions(""), commands)
        page = self.run_npuwave("--man").stdout.replace("\\-", "-")
        for command in commands:
            options = re.findall(r"^ +(?:-\w, )?(--[\w-]+)", self.run_npuwave(command, "--help").stdout, re.M)
            self.assertEqual(self.get_completions(command, "-"), options)
            entry, = re.findall(rf"\\fBnpuwave {command} .*?\n\.(?:TP|SH)", page, re.S)
            self.assertLessEqual(set(options) - {"--help"}, set(re.findall(r"--[\w-]+", entry)))

    def test_classes_are_listed_in_order(self):
        names = re.findall(r"^  (\w+)", self.run_npuwave("list").stdout.split("Module classes")[1], re.M)
        self.assertGreater(len(names), 30)
        self.assertEqual(names, sorted(names))

    def test_value_completions(self):
        for arguments, expected in [
            (["run", "vector_a"], ["vector_add"]),
            (["run", "--json", "vector_a"], ["vector_add"]),
            (["run", "--chip", "ascend91"], ["ascend910b"]),
            (["run", "--chip", "=", "ascend91"], ["ascend910b"]),
            (["netlist", "hbm3_"], ["hbm3_stack"]),
            (["describe", "sra"], ["sram"]),
            (["sweep", "x", "--vary", "sram.l"], ["sram.latency="]),
            (["run", "--set", "n", "=", "v"], []),
            (["run", "--set", "n", "="], []),
            (["run", "--out", "v"], []),
            (["wave", "-o", ""], []),
            (["nothing", ""], []),
            ([], []),
        ]:
            self.assertEqual(self.get_completions(*arguments), expected, arguments)
        self.assertIn("hbm2", self.get_completions("run", "--chip", "="))
