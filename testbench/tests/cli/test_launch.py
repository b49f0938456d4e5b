"""The cost of a launch, and the line that names what no published timing covers."""
from support import CliTestCase


class Launch(CliTestCase):
    def run_scenario(self, text, *options):
        self.write_file("k.lua", text)
        return self.run_json("run", "k.lua", "--no-trace", "--set=chip.blocks=2", *options)

    def measure_added_ns(self, text, parameter):
        times = [self.run_scenario(text, f"--set=launcher.{parameter}={ns}ns")["time_ns"] for ns in (1000, 3000)]
        return times[1] - times[0]

    def test_each_wave_after_the_first_waits_for_the_core_turnaround(self):
        for block_count, later_wave_count in (2, 0), (6, 2):
            text = f"launch {{ blocks = {block_count}, aiv = function() busy(V, 100) end }}"
            self.assertAlmostEqual(self.measure_added_ns(text, "core_turnaround"), 2000 * later_wave_count, delta=5)

    def test_only_tasks_with_cube_cores_have_the_cube_start_latency(self):
        for core_kind, added_ns in ("aic", 2000), ("aiv", 0):
            text = f"launch {{ blocks = 1, {core_kind} = function() end }}"
            self.assertAlmostEqual(self.measure_added_ns(text, "cube_start_latency"), added_ns, delta=5)

    def test_a_page_walk_reads_dram_only_if_l2_does_not_hold_the_tables(self):
        text = 'local x = gm("x", 128); launch { blocks = 1, subs = 1, aiv = function() copy(UB, x, 128) end }'
        held, cold = (self.run_scenario(text, f"--set=l2.holds_page_tables={value}")["stats"]
                      for value in ("true", "false"))
        self.assertEqual([held["smmu.walk_reads"], held["dram.reads"], cold["dram.reads"]], [3, 1, 4])

    def test_the_summary_names_what_is_unvalidated(self):
        for body, chip, expected in [
            ("copy(UB, x, 128)", "ascend950pr", None),
            ("copy(UB, x, 128)", "ascend950dt", "this chip"),
            ("copy(UB, x, 128)", "ascend910b", "short tasks on the 910B"),
            ('ld(x, "i32"); prefetch(x, 128)', "ascend950pr", "scalar accesses to GM, prefetch"),
            ("busy(V, 100000)", "ascend950pr", "vector-bound code"),
        ]:
            self.write_file("k.lua", f'local x = gm("x", 128); launch {{ blocks = 1, aiv = function() {body} end }}')
            output = self.run_npuwave("run", "k.lua", "--no-trace", "--set=chip.blocks=1", f"--chip={chip}").stdout
            lines = [line.split(maxsplit=1)[1] for line in output.splitlines() if line.startswith("  unvalidated")]
            self.assertEqual(lines, [f"{expected} (no published timing; see docs/accuracy.md)"] if expected else [])
