"""Shared fixtures for the Cambricon MLU tests."""
from support import CliTestCase


class MluTestCase(CliTestCase):
    def run_mlu(self, text, *settings, chip="mlu370", status=0):
        """Like `run_scenario`. An mlu370 has two clusters unless `settings` overrides that."""
        if chip == "mlu370" and not any(setting.startswith("clusters=") for setting in settings):
            settings += ("clusters=2",)
        return self.run_named_scenario(self.write_file("k.lua", text), *settings, chip=chip, status=status)

    def run_named_scenario(self, name, *settings, chip=None, status=0):
        options = [f"--set={setting}" for setting in settings] + ([f"--chip={chip}"] if chip else [])
        return self.run_json("run", name, "--no-trace", *options, status=status)

    def assert_near(self, value, expected, tolerance):
        self.assertAlmostEqual(value / expected, 1, delta=tolerance, msg=f"expected {expected}, got {value}")
