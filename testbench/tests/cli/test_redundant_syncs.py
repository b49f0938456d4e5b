"""`explain` finds the flags and barriers that order nothing, and no others."""
import random

from explain_support import THREE_SLOTS, ExplainTestCase, get_line_numbers


class Syncs(ExplainTestCase):
    def get_redundant_lines(self, run):
        return get_line_numbers(sync["where"] for sync in run["needless_syncs"])

    def test_a_barrier_that_is_needed_serialises(self):
        flags = ("set_flag(MTE2, V, slot)", "wait_flag(MTE2, V, slot)", "set_flag(V, MTE3, slot)",
                 "wait_flag(V, MTE3, slot)")
        text = THREE_SLOTS
        for flag in flags:
            text = text.replace(flag, "")
        run = self.run_kernel(text)
        self.assertEqual(run["advice"][0]["kind"], "barrier")
        self.assertFalse({11, 15} & set(self.get_redundant_lines(run)))

    def test_a_flag_that_orders_nothing(self):
        run = self.run_kernel("""
            local x, a, b = gm("x", 1 << 17), alloc(UB, "a", 1 << 16), alloc(UB, "b", 1 << 16)
            launch { blocks = 1, subs = 1, aiv = function()
              copy(a, x, 1 << 16); set_flag(MTE2, V, 0)
              copy(b, x + (1 << 16), 1 << 16); set_flag(MTE2, V, 1)
              wait_flag(MTE2, V, 0)
              wait_flag(MTE2, V, 1)
              vexp(a, a, 1 << 14, "f32")
            end }""")
        self.assertEqual(self.get_redundant_lines(run), [6])
        self.assertIn("needless_sync", [advice["kind"] for advice in run["advice"]])

    def test_a_barrier_that_only_prevents_flag_overflow_is_needed(self):
        run = self.run_kernel("""
            local x, a = gm("x", 1 << 17), alloc(UB, "a", 1 << 17)
            launch { blocks = 1, subs = 1, aiv = function()
              for at = 0, 7 << 14, 1 << 14 do
                copy(a + at, x + at, 32)
                set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
                vexp(a + at, a + at, 4096, "f32")
                pipe_barrier(ALL)
              end
            end }""")
        self.assertEqual(self.get_redundant_lines(run), [])

    def test_a_barrier_before_a_signal_to_another_core_is_needed(self):
        run = self.run_kernel("""
            local x = gm("x", 1024)
            launch { blocks = 1, aiv = function(c)
              copy(x + 512 * c.sub, UB, 512)
              pipe_barrier(ALL)
              set_cross_core(V, 1, 0); wait_flag_dev(MTE2, 0)
              copy(UB + 512, x + 512 * (1 - c.sub), 512)
            end }""")
        self.assertEqual(self.get_redundant_lines(run), [])

    def generate_loop_body(self, rng):
        """Returns the lines of a loop that its barriers alone make race-free, with random flags inserted."""
        lines = []
        for step in range(10):
            a, b = (f"UB + {rng.randrange(4)} * 1024" for _ in range(2))
            address = f"x + ({rng.choice(['0', '1', 'i + 2'])}) * 1024"
            lines.append(rng.choice([f"copy({a}, {address}, 1024)", f"copy({address}, {a}, 1024)",
                                     f"vexp({a}, {b}, 256, 'f32')", f"ld({a}, 'i32')"]))
            for number in range(rng.randrange(3)):
                flag = "({}, {}, {})".format(*rng.sample(["MTE2", "V", "MTE3", "S"], 2), (2 * step + number) % 8)
                lines.append(f"set_flag{flag}; wait_flag{flag}")
            lines.append("pipe_barrier(ALL)")
        return lines

    def test_random_kernels_stay_race_free_without_their_redundant_syncs(self):
        head = ['local x = gm("x", 1 << 20)', "launch { blocks = 1, subs = 1, aiv = function() for i = 0, 119 do"]
        removed = kept = 0
        for seed in range(12):
            lines = head + self.generate_loop_body(random.Random(seed)) + ["end end }"]
            redundant = self.get_redundant_lines(self.run_kernel("\n".join(lines), "--set=blocks=1"))
            remaining = [line for number, line in enumerate(lines, 1) if number not in redundant]
            self.assertEqual(self.run_scenario("\n".join(remaining))["findings"], [], seed)
            removed, kept = removed + len(redundant), kept + remaining.count("pipe_barrier(ALL)")
        self.assertGreater(min(removed, kept), 20)
