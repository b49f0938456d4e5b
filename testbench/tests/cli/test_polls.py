"""Which reads of a Lua program are polls. A read that is none races with the store that it may see."""
import itertools
import random

from support import CliTestCase

SCENARIO = """
local flag, tile = gm("flag", 64), alloc(UB, "tile", 64)
local function load_flag() dcci(flag); return ld(flag, "i32") end
local function load_word(i) dcci(flag); return (ld(flag + 4 * i, "i32")) end
local function fetch_flag() copy(tile, flag, 32); pipe_barrier(ALL) end
local function is_set() if load_flag() == 1 then return true end; return false end
local function wait_until(condition) while not condition() do end end
launch { blocks = 2, subs = 1, aiv = function(c)
  if c.index == 0 then st(flag, "i32", 1); dcci(flag); return end
  busy(S, 20000)
  %s
end }
"""


class Polls(CliTestCase):
    def test_a_read_that_decides_a_loop_exit_is_a_poll(self):
        for body in [
            'repeat dcci(flag) until ld(flag, "i32") == 1',
            "while load_flag() ~= 1 do end",
            "for _ = 1, 2 do repeat until is_set() end",
            "wait_until(is_set)",
            "for _ = 1, 100 do if load_flag() > 0 then break end end",
            "while true do local value = load_flag(); if value & 1 == 1 then return end end",
            "local done = false; while not done do if load_flag() == 1 then done = true end end",
            "local state = {}; repeat state.seen = load_flag() == 1 until state.seen",
            "repeat local total = 0; for _ = 1, 2 do total = total + load_flag() end until total == 2",
            "local value = load_flag(); while value == 0 do value = load_flag() end",
            "::again:: if load_flag() == 0 then goto again end",
            "repeat local value = load_flag(); local function get() return value end until value == 1 and get",
            'repeat copy(tile, flag, 32); pipe_barrier(ALL) until ld(tile, "i32") == 1',
            'local words = array(tile, "i32"); repeat fetch_flag() until words[0] == 1',
            'local function load_tile() return ld(tile, "i32") end; repeat fetch_flag() until load_tile() == 1',
            'fetch_flag(); while ld(tile, "i32") ~= 1 do fetch_flag() end',
            "local function wait() if load_flag() == 0 then return wait() end end; wait()",
            "local function wait(tries) if is_set() then return end; wait(tries + 1) end; wait(0)",
            'local function wait(p) dcci(p); return ld(p, "i32") == 1 or wait(p) end; wait(flag)',
            "local wait; local function retry() wait() end; "
            "function wait() if not is_set() then retry() end end; wait()",
            'local function wait() fetch_flag(); if ld(tile, "i32") == 0 then wait() end end; wait()',
            'local i = 0; while i < 1 do dcci(flag); if ld(flag + 4 * i, "i32") == 1 then i = i + 1 end end',
            'for i = 0, 99 do dcci(flag); if ld(flag + i % 2 * 4, "i32") == 1 then break end end',
            'repeat local ok; for i = 0, 1 do ok = load_word(i) == 1; if ok then break end end until ok',
            'while ld(flag, "i32") == 0 do dcci(flag) end',
            'local i = 0; while i < 1 do dcci(flag); i = i + ld(flag + 4 * i, "i32") end',
            'local i = 0; while i < 1 do dcci(flag); i = ld(flag + 4 * i, "i32") + i end',
            "local function step(i) return i + load_word(i) end; local i = 0; while i < 1 do i = step(i) end",
            'local cache = { flush = dcci }; while ld(flag, "i32") == 0 do cache.flush(flag) end',
        ]:
            with self.subTest(body):
                self.assertEqual(self.run_scenario(SCENARIO % body)["findings"], [])

    def test_any_other_read_races(self):
        for body in [
            "load_flag()",
            "if is_set() then busy(S, 1) end",
            "local total = 0; for _ = 1, 3 do total = total + load_flag() end",
            "local i = 0; while i < 3 do i = i + 1; if is_set() then busy(S, 1) end end",
            "local state = { i = 0 }; repeat state.i = state.i + 1; state.value = load_flag() until state.i == 3",
            "local count = load_flag(); local i = 0; while i < count do i = i + 1 end",
            "for _ = 1, 2 do for _ = 1, load_flag() do busy(S, 1) end end",
            'for _ = 1, 2 do fetch_flag(); ld(tile, "i32") end',
            'repeat fetch_flag() until ld(flag + 32, "i32") == 0',
            'while atom("add", flag + 60, "i32", 1) < 2 do fetch_flag() end',
            'for i = 0, 9 do if ld(flag + 4 * i, "i32") == 1 then break end end',
            'for i = 0, 9 do if load_word(i) == 1 then break end end',
            'local words, i = array(flag, "i32"), 0; while words[i] ~= 1 do i = i + 1 end',
            'local i = 0; repeat i = ld(flag + 4 * i, "i32") until i == 0',
            'local p = flag; while true do local i = ld(p, "i32"); if i == 0 then break end; p = flag + 4 * i end',
            'local p = flag; repeat local value = ld(p, "i32"); p = p + 4 until value == 1',
            'for i = 0, 1 do copy(tile, flag + 32 * i, 32); pipe_barrier(ALL); '
            'if ld(tile, "i32") == 1 then break end end',
            'local function find(p) if ld(p, "i32") ~= 1 then find(p + 4) end end; find(flag)',
        ]:
            with self.subTest(body):
                summary = self.run_scenario(SCENARIO % body, status=1)
                self.assertIn("race", [finding["kind"] for finding in summary["findings"]])

    def test_a_poll_without_dcci_is_reported_even_if_it_ends(self):
        for body in [
            'repeat until ld(flag, "i32") == 1',
            'dcci(flag); while ld(flag, "i32") == 0 do busy(S, math.max(1, 2)) end',
            'wait_until(function() return ld(flag, "i32") == 1 end)',
        ]:
            with self.subTest(body):
                self.assert_finding(self.run_scenario(SCENARIO % body, status=1), "stale_read", [8, 10],
                                    "never invalidates")

    def test_a_poll_may_read_a_stale_line_unless_that_ends_its_loop(self):
        body = 'dcci(flag + 512); ld(flag + 512, "i32"); red("add", flag + 512, "i32", 1)\n' \
               'while ld(flag + 512, "i32") ~= %d do dcci(flag + 512) end'
        text = SCENARIO.replace('"flag", 64', '"flag", 1024')
        self.assertEqual(self.run_scenario(text % (body % 1))["findings"], [])
        self.assert_finding(self.run_scenario(text % (body % 0), status=1), "stale_read", [10, 11])


class Thresholds(CliTestCase):
    """Cores 0 and 1 each write a tile and add to a counter, which core 2 polls."""

    def assert_verdict(self, is_race, condition, tiles):
        text = f"""
            local x, counter, delayed = gm("x", 1024), gm("counter", 64), param("delayed", 0, "")
            local function load_counter() dcci(counter); return ld(counter, "i32") end
            launch {{ blocks = 2, aiv = function(c)
              if c.index == delayed then busy(S, 20000) end
              if c.index < 2 then
                copy(x + 512 * c.index, UB, 512); pipe_barrier(ALL); red("add", counter, "i32", 4)
              elseif c.index == 2 then
                local one = 1
                repeat until {condition}
                copy(UB, x, 512 * {tiles})
              end
            end }}"""
        for delayed in 0, 1, 2:
            with self.subTest(condition=condition, delayed=delayed):
                findings = self.run_scenario(text, f"delayed={delayed}", status=int(is_race))["findings"]
                self.assertEqual([finding["kind"] for finding in findings], ["race"] * is_race)

    def test_a_poll_that_one_of_two_producers_can_end_comes_after_neither(self):
        for condition in "load_counter() >= 4", "load_counter() ~= 0", "4 * one <= load_counter()":
            self.assert_verdict(True, condition, 1)

    def test_a_value_that_is_used_again_gives_the_order_of_all_that_it_counts(self):
        self.assert_verdict(False, "(function() local n = load_counter(); return n >= 4 and n >= 8 end)()", 2)

    def test_a_poll_for_both_producers_comes_after_both(self):
        for condition in "load_counter() > 4", "load_counter() == 8", "load_counter() >= (c.count - 2) * 4 * one":
            self.assert_verdict(False, condition, 2)


class CounterForms(CliTestCase):
    """Each form of add and of poll. Cores 0 and 1 each write a tile and add to a counter, which core 2 polls."""
    ADDS = ['red("add", counter, "i32", addend)', 'atom("add", counter, "i32", addend)',
            'vdup(tile, 0, 8, "i32"); pipe_barrier(ALL); st(tile, "i32", addend); pipe_barrier(ALL); '
            'copy(counter, tile, 32, { atomic = "add", dtype = "i32" })']
    POLLS = ['repeat dcci(counter) until ld(counter, "i32") >= threshold',
             'repeat until atom("add", counter, "i32", 0) >= threshold',
             'repeat copy(tile, counter, 32); pipe_barrier(ALL) until ld(tile, "i32") >= threshold']
    SCENARIO = """
        local x, counter, delayed = gm("x", 2048), gm("counter", 64), param("delayed", 0, "")
        local tile, data = alloc(UB, "tile", 32), alloc(UB, "data", 512)
        launch { blocks = 2, aiv = function(c)
          local addend, threshold = ({ %d, %d })[c.index + 1], %d
          if c.index == delayed then busy(S, 20000) end
          if c.index < 2 then
            %s
            copy(x + 512 * c.index, data, 512); pipe_barrier(ALL); %s
          elseif c.index == 2 then
            %s
            copy(data, x + 512 * %d, 512)
          else
            copy(x + 1024, data, 512); pipe_barrier(ALL); red("add", x + 1536, "i32", 1)
          end
        end }"""

    def assert_verdict(self, is_race, addends, threshold, tile, add=ADDS[0], poll=POLLS[0], prologue=""):
        text = self.SCENARIO % (*addends, threshold, prologue, add, poll, tile)
        for delayed in 0, 1, 2:
            with self.subTest(addends=addends, threshold=threshold, add=add, poll=poll, delayed=delayed):
                findings = self.run_scenario(text, f"delayed={delayed}", status=int(is_race))["findings"]
                self.assertEqual([finding["kind"] for finding in findings], ["race"] * is_race)

    def test_each_form_comes_after_only_the_adds_that_it_needs(self):
        forms = [(add, self.POLLS[0]) for add in self.ADDS[1:]] + [(self.ADDS[0], poll) for poll in self.POLLS[1:]]
        for add, poll in forms:
            self.assert_verdict(True, (1, 1), 1, 0, add, poll)
            self.assert_verdict(False, (1, 1), 2, 0, add, poll)

    def test_unequal_addends(self):
        self.assert_verdict(True, (1, 8), 8, 0)
        self.assert_verdict(False, (1, 8), 8, 1)

    def test_a_poll_comes_after_what_all_producers_came_after(self):
        self.assert_verdict(False, (1, 1), 1, 2, prologue='repeat dcci(x + 1536) until ld(x + 1536, "i32") ~= 0')

    def test_a_copied_value_that_is_read_again_gives_the_order_of_all_that_it_counts(self):
        poll = self.POLLS[2] + '; if ld(tile, "i32") < 2 then return end'
        self.assert_verdict(False, (1, 1), 1, 0, poll=poll)

    def test_random_counters_agree_with_an_oracle_over_all_subsets_of_adds(self):
        """Cores 0 to 2 each write a tile before each of their two adds. Core 3 polls, and reads one of the tiles."""
        rng = random.Random(1)
        for _ in range(24):
            addends = [[rng.choice([1, 1, 2, 5]) for _ in range(2)] for _ in range(3)]
            threshold = rng.randint(sum(map(sum, addends)) // 2, sum(map(sum, addends)))
            producer, step = rng.randrange(3), rng.randrange(2)
            is_race = any(counts[producer] <= step
                          and sum(sum(row[:count]) for row, count in zip(addends, counts)) >= threshold
                          for counts in itertools.product(range(3), repeat=3))
            text = f"""
                local x, counter = gm("x", 4096), gm("counter", 64)
                local tile, data = alloc(UB, "tile", 32), alloc(UB, "data", 512)
                local addends, threshold = {{ {", ".join(map(str, itertools.chain(*addends)))} }}, {threshold}
                local delays = {{ {", ".join(str(rng.choice([1, 2000, 9000])) for _ in range(8))} }}
                launch {{ blocks = 2, aiv = function(c)
                  for index = 2 * c.index, 2 * c.index + 1 do
                    local addend = addends[index + 1]
                    busy(S, delays[index + 1])
                    if addend then
                      copy(x + 512 * index, data, 512); pipe_barrier(ALL); {rng.choice(self.ADDS[::2])}
                    end
                  end
                  if c.index < 3 then return end
                  {rng.choice(self.POLLS)}
                  copy(data, x + 512 * {2 * producer + step}, 512)
                end }}"""
            with self.subTest(text):
                findings = self.run_scenario(text, status=int(is_race))["findings"]
                self.assertEqual([finding["kind"] for finding in findings], ["race"] * is_race)
