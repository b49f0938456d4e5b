"""SIMT mode: what a kernel computes."""
import itertools

from simt_support import SimtTestCase


class Values(SimtTestCase):
    def test_indexes(self):
        body = "y[threadIdx.id - 1] = ((threadIdx.z * 10 + threadIdx.y) * 10 + t) * 100 + threadIdx.lane + blockDim.z"
        self.assertEqual(self.compute_values(body, 60, fork="threads = { 5, 4, 3 }"),
                         [(i // 20 * 100 + i // 5 % 4 * 10 + i % 5) * 100 + i % 32 + 3 for i in range(60)])

    def test_blocks_beyond_the_cores_may_share_a_line(self):
        self.assertEqual(self.compute_values("y[blockIdx.x] = 100 * gridDim.x + blockIdx.x", 21, fork="threads = 1",
                                             blocks=21),
                         [2100 + block for block in range(21)])

    def test_a_load_merges_with_stores_that_are_still_cached(self):
        self.assertEqual(self.compute_values("if_((t % 2):eq(0), function() x[t] = -1 end); y[t] = x[t]"),
                         [t if t % 2 else -1 for t in range(32)])

    def test_cache_evictions_preserve_every_byte(self):
        """Each thread has its own words, in lines that all share, and changes them by bytes and by atomics."""
        body = """
            local bytes = pointer(Y, "u8")
            for_(0, 59, function(iteration)
              local word = (iteration * 7 + t // 3) % 12 * 128 + t
              bytes[4 * word + iteration % 3] = bytes[4 * word + (iteration + 1) % 3] + iteration
              if_((iteration % 5):eq(t % 5), function() atomicAdd(y + word, 0x01000001) end)
            end)"""
        words = [bytearray(4) for _ in range(12 * 128)]
        for t, iteration in itertools.product(range(128), range(60)):
            word = words[(iteration * 7 + t // 3) % 12 * 128 + t]
            word[iteration % 3] = (word[(iteration + 1) % 3] + iteration) % 256
            word[:] = (int.from_bytes(word, "little") + 0x01000001 * (iteration % 5 == t % 5)).to_bytes(4, "little")
        for settings in [], ["write_policy=write_through"], ["miss_buffer=1", "write_buffer=1", "ways=1"]:
            self.run_kernel(body, "simt.most_cache=2KiB", *(f"simt_cache.{setting}" for setting in settings),
                            fork="threads = 128", after='save(Y, 6144, "y.bin")')
            self.assertEqual((self.directory / "npuwave-out/k/y.bin").read_bytes(), b"".join(words), settings)

    def test_shuffles_and_votes(self):
        for expression, expected in {
            "shfl(t, 3)": lambda t: 3, "shfl(t, 9, 8)": lambda t: t // 8 * 8 + 1,
            "shfl_up(t, 2)": lambda t: t - 2 * (t >= 2), "shfl_down(t, 2, 16)": lambda t: t + 2 * (t % 16 < 14),
            "shfl_xor(t, 5)": lambda t: t ^ 5, "ballot((t % 8):eq(0))": lambda t: 0x01010101,
            "ballot(t:ge(3)):popcount()": lambda t: 29, "warp_sum(t)": lambda t: 496,
            "warp_max(t ~ 7) - warp_min(t + 2)": lambda t: 29,
            "where(warp_any(t:eq(31)), 1, 0) + where(warp_all(t:lt(31)), 2, 0)": lambda t: 1,
        }.items():
            self.assertEqual(self.compute_values(f"y[t] = {expression}"), list(map(expected, range(32))), expression)

    def test_only_active_lanes_participate(self):
        body = "if_(t:lt(5), function() y[t], y[5 + t], y[10 + t] = activemask(), warp_sum(t), shfl_down(t, 1) end)"
        self.assertEqual(self.compute_values(body, 15), [31] * 5 + [10] * 5 + [1, 2, 3, 4, 0x5a5a5a5a])

    def test_atomics(self):
        for call, result in {"Add(p, t)": 499, "Sub(p, t)": -493, "Max(p, t)": 31, "Min(p, t - 4)": -4,
                             "And(p, t | 2)": 2, "Or(p, 1 << t % 8)": 255, "Xor(p, t + 1)": 35, "Exch(p, 9)": 9,
                             "CAS(p, 3, 8)": 8, "CAS(p, 4, 8)": 3}.items():
            for memory in "s", "y + 5":
                body = f"""
                    local p = {memory}
                    if_(t:eq(0), function() p[0] = 3 end); syncthreads()
                    atomic{call}; syncthreads()
                    if_(t:eq(0), function() y[0] = p[0] end)"""
                self.assertEqual(self.compute_values(body, 1), [result], (call, memory))

    def test_an_atomic_returns_a_unique_value_to_each_thread(self):
        for counter in "s", "y + 1000":
            self.assertEqual(sorted(self.compute_values(f"y[t] = atomicAdd({counter}, 1)", 96, fork="threads = 96")),
                             list(range(96)))

    def test_types(self):
        for expression, expected in {
            'cast(t + 2049, "f16")': 2048, 'cast(t + 257, "bf16")': 256, 'cast(t + 300, "u8")': 44,
            'cast(t - 2.75, "i32")': -2, "(t + 2147483647) + 1": -2**31, "(t + 1) * (1 << 40) >> 38": 4,
            'cast(t - 1, "u32") >> 28': 15, "(t - 7) // 2": -4, "(t - 7) % 3": 2, "(t + 7) / 2.0": 3.5,
            "(t + 2.0) ^ 10": 1024, "(t + 0.0):exp() + (t + 4.0):rsqrt() + (t - 0.5):floor()": 0.5, "~t": -1,
        }.items():
            body = f'pointer(Y, "f32")[t] = {expression}'
            self.assertEqual(self.compute_values(body, 1, "f32"), [expected], expression)

    def test_reading_a_variable_copies_it(self):
        body = """
            local my = variables { a = t, b = 1 }
            for_(1, 3, function() my.a, my.b = my.b, my.a + my.b end)
            y[t] = 1000 * my.a + my.b"""
        self.assertEqual(self.compute_values(body), [1000 * (t + 2) + 2 * t + 3 for t in range(32)])

    def test_a_loop_terminates_at_the_limit_of_its_type(self):
        for limits in "math.maxinteger - 2, math.maxinteger, 1", "math.mininteger + 5, math.mininteger, -2", \
                      "math.mininteger, math.maxinteger, math.maxinteger":
            first, rest = limits.split(",", 1)
            body = f"""
                local my = variables {{ iterations = 0 }}
                for_(cast(t * 0, "i64") + ({first}), {rest}, function() my.iterations = my.iterations + 1 end)
                y[t] = my.iterations"""
            self.assertEqual(self.compute_values(body, 1), [3], limits)

    def test_register_count_is_the_maximum_of_live_values(self):
        def count_registers(body):
            return self.run_kernel(body)["results"]["registers"]

        self.assertEqual(count_registers("local v = t; for _ = 1, 50 do v = v + 1 end; atomicAdd(y, 1)"), 1)
        many = 'local v = {}; for i = 1, 20 do v[i] = cast(t, "%s") + i end; for i = 1, 20 do y[t] = v[i] end'
        self.assertEqual(count_registers(many % "i32"), 21)
        self.assertEqual(count_registers(many.replace("t, ", "x[t], ") % "i64"), 41)
        nest = "local function f(n) for_(1, 1, function() if n > 1 then f(n - 1) else y[t] = 1 end end) end; f(%d)"
        self.assertEqual([count_registers(nest % depth) for depth in (4, 5)], [1, 2])
