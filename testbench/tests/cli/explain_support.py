"""Shared fixtures for the tests of `explain`."""
from support import CliTestCase

# Each kernel has one bottleneck. If it declares the param, --set mended=true removes the bottleneck.
STREAM = """
    local mended, TILE, TILES = param("mended", false, "from L2"), 32 << 10, 12
    local x, tile = gm("x", 64 * TILES * TILE), alloc(UB, "tile", TILE)
    if mended then warm(x, 64 * TILES * TILE) end
    launch { blocks = 32, aiv = function(c)
      for i = 0, TILES - 1 do copy(tile, x + (i * 64 + c.index) * TILE, TILE) end
    end }
"""
ONE_READER = """
    local x, tile = gm("x", 1 << 20), alloc(UB, "tile", 1 << 16)
    launch { blocks = 1, subs = 1, aiv = function()
      for i = 0, 15 do copy(tile, x + (i << 16), 1 << 16) end
    end }
"""
THREE_SLOTS = """
    local mended, TILE, TILES = param("mended", false, "no barriers"), 1 << 14, 48
    local x, y, slots = gm("x", TILES * TILE), gm("y", TILES * TILE), alloc(UB, "slots", 3 * TILE)
    warm(x, TILES * TILE)
    launch { blocks = 1, subs = 1, aiv = function()
      for slot = 0, 2 do set_flag(MTE3, MTE2, slot) end
      for i = 0, TILES - 1 do
        local slot, tile = i % 3, slots + i % 3 * TILE
        wait_flag(MTE3, MTE2, slot)
        copy(tile, x + i * TILE, TILE)
        set_flag(MTE2, V, slot)
        if not mended then pipe_barrier(ALL) end
        wait_flag(MTE2, V, slot)
        vexp(tile, tile, TILE // 4, "f32")
        set_flag(V, MTE3, slot)
        if not mended then pipe_barrier(ALL) end
        wait_flag(V, MTE3, slot)
        copy(y + i * TILE, tile, TILE)
        set_flag(MTE3, MTE2, slot)
      end
      for slot = 0, 2 do wait_flag(MTE3, MTE2, slot) end
    end }
"""


def to_picoseconds(ns):
    return round(1000 * ns)


def get_line_numbers(locations):
    return sorted(int(location.split(":")[-1]) for location in locations)


class ExplainTestCase(CliTestCase):
    def assert_totals_match(self, run):
        path, total_ps = run["critical_path"], to_picoseconds(run["time_ns"])
        for entries in path.values():
            self.assertEqual(sum(to_picoseconds(entry["ns"]) for entry in entries), total_ps)
            for entry in entries:
                for parts in filter(None, (entry.get("stages_ns"), entry.get("causes_ns"))):
                    self.assertEqual(sum(map(to_picoseconds, parts.values())), to_picoseconds(entry["ns"]))
        for pipe in run["pipes"]:
            self.assertAlmostEqual(pipe["busy"] + pipe["waiting"] + pipe["idle"], 1, delta=2e-4)
            self.assertGreaterEqual(pipe["idle"], 0)
        return run

    def run_and_explain(self, *command, out="out", status=0):
        summary = self.run_json(*command, "--out", out, status=status)
        run = self.run_json("explain", out)
        self.assertEqual((run["time_ns"], run["status"]), (summary["time_ns"], summary["status"]))
        self.assertTrue(self.run_npuwave("explain", out).stdout)
        return self.assert_totals_match(run)

    def run_kernel(self, text, *options, **extra):
        return self.run_and_explain("run", self.write_file("k.lua", text), *options, **extra)

    def get_cause_time(self, run, cause):
        return sum(entry["ns"] for entry in run["critical_path"]["by_cause"] if entry["cause"] == cause)
