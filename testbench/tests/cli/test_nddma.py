"""N-dimensional copies, against a plain loop over their elements."""
import itertools
import random
import struct

from support import CliTestCase


def format_lua_list(numbers):
    return "{" + ", ".join(map(str, numbers)) + "}"


def generate_copy(rng, source):
    """Returns the options of a random copy from `source`, and the expected contents of a zeroed UB."""
    dtype, code = rng.choice([("u8", "B"), ("i16", "h"), ("f32", "f"), ("i64", "q")])
    width, count = struct.calcsize(code), rng.randint(1, 5)
    sizes = [rng.randint(1, 3) for _ in range(count - 1)] + [rng.randint(1, 70)]
    before, after = ([rng.choice([0, 0, 0, 1, 2]) for _ in sizes] for _ in range(2))
    padded = [sum(parts) for parts in zip(sizes, before, after)]
    src = [rng.choice([0, width, width, 3 * width, 131]) for _ in sizes]
    dst, step = [0] * count, width
    for axis in rng.choice([range(count - 1, -1, -1), rng.sample(range(count), count)]):
        dst[axis] = step * rng.choice([1, 1, 1, 2])
        step = dst[axis] * padded[axis]
    if step > 1 << 15:
        return generate_copy(rng, source)
    nearest, ub = rng.random() < 0.3, bytearray(step)
    for index in itertools.product(*map(range, padded)):
        inside = [min(max(i - skipped, 0), size - 1) for i, skipped, size in zip(index, before, sizes)]
        is_data = nearest or all(i - skipped == j for i, skipped, j in zip(index, before, inside))
        start, to = sum(i * s for i, s in zip(inside, src)), sum(i * s for i, s in zip(index, dst))
        ub[to:to + width] = source[start:start + width] if is_data else struct.pack(code, 77)
    lists = {"sizes": sizes, "pad_before": before, "pad_after": after, "src_strides": src, "dst_strides": dst}
    options = ", ".join(f"{name} = {format_lua_list(numbers)}" for name, numbers in lists.items())
    return f"{{ dtype = '{dtype}', pad = {repr('nearest' if nearest else 77)}, {options} }}", bytes(ub)


class Copies(CliTestCase):
    def test_random_shapes_on_both_cores_of_a_block(self):
        rng = random.Random(1)
        source = rng.randbytes(1 << 14)
        (self.directory / "x.bin").write_bytes(source)
        copies = [generate_copy(rng, source[61:]) for _ in range(60)]
        for number, (_, ub) in enumerate(copies):
            (self.directory / f"{number}.bin").write_bytes(ub)
        text = f"""
            local shapes = {format_lua_list(options for options, _ in copies)}
            local x, y = gm("x", 1 << 14), gm("y", #shapes << 15)
            fill_from(x, "x.bin")
            launch {{ blocks = #shapes // 2, aiv = function(c)
              copy(UB, y + (c.index << 15), 1 << 15)
              pipe_barrier(MTE2)
              nd_copy(UB, x + 61, shapes[c.index + 1])
              set_flag(MTE2, MTE3, 0); wait_flag(MTE2, MTE3, 0)
              copy(y + (c.index << 15), UB, 1 << 15)
            end }}
            for index, count in ipairs({format_lua_list(len(ub) for _, ub in copies)}) do
              check_against(y + (index - 1 << 15), index - 1 .. ".bin", "u8", 0, {{ count = count }})
            end
        """
        for settings in (), ("ndcache.size=256", "ndcache.ways=1"), ("nddma.lookahead=0",):
            self.assertEqual(self.run_scenario(text, *settings)["findings"], [])

    def test_cycles_with_a_warm_cache(self):
        summary = self.run_scenario("""
            local x = gm("x", 4096)
            local function time(shape)
              local start = cycles()
              nd_copy(UB, x, shape)
              pipe_barrier(ALL)
              return cycles() - start
            end
            launch { blocks = 1, subs = 1, aiv = function()
              time { sizes = { 1024 } }
              report("a_line", (time { sizes = { 1024 } } - time { sizes = { 512 } }) / 16)
            end }
        """)
        self.assertEqual(summary["results"]["a_line"], 2)  # its preload and its read
        self.assertEqual([summary["stats"][name] for name in ("ndcache.preloads", "nddma.pieces")], [32, 80])

    def test_the_checker_tracks_the_gaps_of_every_dimension(self):
        text = """
            local x, at = gm("x", 4096), param("at", 0, "")
            launch { blocks = 1, subs = 1, aiv = function()
              nd_copy(UB, x, { sizes = { 2, 2, 2, 2 }, dst_strides = { 1000, 100, 20, 4 } })
              ld(UB + at, "i32")
            end }
        """
        for gap in 8, 40, 128, 1108:
            self.assertEqual(self.run_scenario(text, f"at={gap}")["findings"], [])
        self.assert_finding(self.run_scenario(text, "at=1124", status=1), "race", [3, 4], "bytes 1124 to 1127 of UB")

    def test_a_line_that_the_other_core_fetched_is_stale_too(self):
        text = """
            local x, mended = gm("x", 128), param("mended", false, "")
            launch { blocks = 1, aiv = function(c)
              if c.sub == 0 then
                for _ = 1, 200 do nd_copy(UB, x + 64, { sizes = { 16 } }) end
                return
              end
              busy(S, 2000); st(x, "i32", 5); dcci(x)
              if mended then dci_nddma() end
              busy(S, 2000); nd_copy(UB, x, { sizes = { 1 } }); pipe_barrier(ALL)
              report("seen", ld(UB, "i32"))
            end }
        """
        stale, fixed = self.run_scenario(text, status=1), self.run_scenario(text, "mended=true")
        self.assert_finding(stale, "stale_read", [7, 9], "block0.ndcache", "dci_nddma()")
        self.assertEqual((stale["results"]["seen"], fixed["results"]["seen"], fixed["findings"]), (0, 5, []))

    def test_a_new_task_starts_with_an_empty_cache(self):
        self.run_scenario("""
            local x = gm("x", 128)
            for value = 1, 2 do
              fill(x, 1, "i32", value)
              launch { blocks = 1, aiv = function()
                nd_copy(UB, x, { sizes = { 1 } }); pipe_barrier(ALL)
                check(ld(UB, "i32") == value, "stale")
              end }
            end
        """)

    def test_polling_through_the_cache_is_a_livelock(self):
        summary = self.run_scenario("""
            local x = gm("x", 128)
            launch { blocks = 1, subs = 1, aiv = function()
              repeat nd_copy(UB, x, { sizes = { 1 } }); pipe_barrier(ALL) until ld(UB, "i32") == 1
            end }
        """, "launcher.livelock_repeats=50", status=3)
        self.assert_finding(summary, "livelock", [3])

    def test_bad_shapes(self):
        text = 'local x = gm("x", 256)\nlaunch { blocks = 1, %s = function() nd_copy(%s) end }'
        for options, cause in [("nil", "the number of sizes"), ("{ sizes = { 1, 1, 1, 1, 1, 1 } }", "1 to 5"),
                               ("{ sizes = { 0 } }", "sizes must"), ("{ sizes = { 2 }, pad = 'edge' }", "nearest"),
                               ("{ sizes = { 2, 2 }, src_strides = { 4 } }", "each of the 2 sizes")]:
            self.assert_rejected(["run", self.write_file("k.lua", text % ("aiv", "UB, x, " + options))], "k.lua:2",
                                 cause)
        for core, arguments, kind in [("aiv", "UB, x, { sizes = { 65 } }", "out_of_bounds"),
                                      ("aiv", "UB + 4, x, { sizes = { 1 } }", "misaligned"),
                                      ("aiv", "UB, x, { sizes = { 4 }, dst_strides = { 1 } }", "illegal"),
                                      ("aiv", "x, UB, { sizes = { 1 } }", "illegal"),
                                      ("aic", "UB, x, { sizes = { 1 } }", "illegal")]:
            self.assert_finding(self.run_scenario(text % (core, arguments), status=1), kind, [2])

    def test_the_printed_dma_traffic_includes_nd_copies(self):
        self.write_file("k.lua", """
            local x = gm("x", 512)
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 100); nd_copy(UB + 128, x, { sizes = { 50 } })
            end }
        """)
        self.assertRegex(self.run_npuwave("run", "k.lua", "--no-trace", "--set=blocks=1").stdout, r"DMA +300 B read")
