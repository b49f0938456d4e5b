"""The annotations for editors name what the program defines."""
import re

from support import ROOT, CliTestCase

LUA_BUILTINS = set("""_G _VERSION assert error getmetatable ipairs math next pairs pcall print rawequal rawget rawlen
    rawset require select setmetatable string table tonumber tostring type utf8 xpcall""".split())
REPORT = 'report("done", true)'  # avoids a warning on stderr


def read_annotations(kind):
    return "".join(path.read_text() for path in (ROOT / "testbench/annotations" / kind).glob("*.lua"))


def build_key_printer(table):
    return f"for name in pairs({table}) do print(name) end "


class Annotations(CliTestCase):
    def collect_printed_names(self, command, text, *options):
        return set(self.run_npuwave(command, self.write_file("k.lua", text), *options).stderr.split())

    def test_globals(self):
        for kind, command, extra in ("netlist", "netlist", 'require "hbm3"'), ("scenario", "run", REPORT):
            with self.subTest(f"testbench/annotations/{kind}"):
                defined = self.collect_printed_names(command, build_key_printer("_G") + extra)
                annotated = re.findall(r"^(?:function )?(\w+)(?: = nil$|\()", read_annotations(kind), re.M)
                self.assertCountEqual(annotated, defined - LUA_BUILTINS)

    def test_hardware_and_core_fields(self):
        def find_fields(name):
            bodies = re.findall(rf"^---@class {name}\n((?:---@field .*\n)*)", read_annotations("scenario"), re.M)
            return set(re.findall(r"@field (\w+)", "".join(bodies)))

        hardware_fields, core_fields = set(), set()
        for chip, task in ("ascend950pr", "blocks = 1, aic"), ("mlu370", "dim = 1, core"):
            hardware_fields |= self.collect_printed_names("run", build_key_printer("hw") + REPORT, "--chip", chip)
            core_fields |= self.collect_printed_names("run",
                                                      f"launch {{ {task} = function(c) {build_key_printer('c')} end }}",
                                                      "--chip", chip)
        self.assertEqual(find_fields("Hardware"), hardware_fields)
        self.assertEqual(find_fields("Core"), core_fields)
