"""Between cores, each SIMT thread has its own order: a fence or a poll covers another thread only through a barrier."""
import itertools

from simt_support import SimtTestCase

# Block 0 writes y[64..127] and then the flag y[1024]; block 1 waits for the flag and reads them.
HANDSHAKE = """
    local function delay(block) if_(blockIdx.x:eq(block), function() for_(1, 1500, function() s[t] = t end) end) end
    local function signal() %s end
    local function poll() while_(function() return %s:eq(0) end, function() dcci_entire() end) end
    local function on(thread, body) if_(t:eq(thread), body) end
    local function fence() membar("core") end
    delay(%d)
    if_(blockIdx.x:eq(0), function() %s end,
        function() %s end)"""
SIGNALS = [("atomicAdd(y + 1024, 1)", "atomicAdd(y + 1024, 0)"), ("y[1024] = 1; membar('core')", "y[1024]")]
WRITE, READ = "y[64 + t] = 7", "y[256 + t] = y[64 + t]"
PRODUCER = f"{WRITE}; syncthreads(); on(0, function() fence(); signal() end)"
CONSUMER = f"on(0, poll); syncthreads(); {READ}"


class BetweenCores(SimtTestCase):
    def assert_verdict(self, kind, producer, consumer, signals=SIGNALS):
        for signal, poll in signals:
            for delayed_block in 0, 1:
                with self.subTest(producer=producer, consumer=consumer, signal=signal, delayed_block=delayed_block):
                    summary = self.run_kernel(HANDSHAKE % (signal, poll, delayed_block, producer, consumer),
                                              fork="threads = 64", blocks=2, status=int(bool(kind)))
                    self.assertEqual({finding["kind"] for finding in summary["findings"]}, {kind} - {None})

    def test_a_release_covers_other_threads_through_a_barrier(self):
        self.assert_verdict(None, PRODUCER, CONSUMER)
        self.assert_verdict(None, f"{WRITE}; fence(); syncthreads(); on(0, signal)", CONSUMER)
        self.assert_verdict("race", f"{WRITE}; on(0, function() fence(); signal() end)", CONSUMER)
        self.assert_verdict("race", f"{WRITE}; fence(); on(63, signal)", CONSUMER)

    def test_an_acquire_covers_other_threads_through_a_barrier(self):
        self.assert_verdict(None, PRODUCER, f"poll(); {READ}")
        self.assert_verdict("race", PRODUCER, f"on(0, poll); {READ}")
        self.assert_verdict("race", PRODUCER, f"{READ}; poll()")

    def test_a_thread_releases_its_own_accesses_without_a_barrier(self):
        producer = f"{WRITE}; fence(); on(40, signal)"
        self.assert_verdict(None, producer, "on(3, function() poll(); y[256] = y[64 + 40] end)")
        self.assert_verdict("race", producer, "on(3, function() poll(); y[256] = y[64 + 41] end)")

    def test_a_flag_within_the_block_passes_order_on(self):
        producer = ("on(0, function() y[64] = 7; membar('block'); atomicExch(s + 100, 1) end); on(32, function() "
                    "while_(function() return atomicAdd(s + 100, 0):eq(0) end, function() end); fence(); signal() end)")
        self.assert_verdict(None, producer, "on(0, function() poll(); y[256] = y[64] end)")

    def test_the_reader_of_a_flag_may_reset_it(self):
        self.assert_verdict(None, PRODUCER, "on(0, function() poll(); y[1024] = 0 end)")

    def test_a_poll_without_an_invalidation_is_reported_even_if_it_ends(self):
        consumer = "while_(function() return y[1024]:eq(0) end, function() end)"
        summary = self.run_kernel(HANDSHAKE % (*SIGNALS[1], 1, PRODUCER, consumer), fork="threads = 64", blocks=2,
                                  status=1)
        self.assert_finding(summary, "stale_read", [4, 10], "dcci_entire()")

    def test_a_search_is_no_poll(self):
        for search in ["for_(0, 9, function(i) if_(y[64 + i]:eq(7), function() break_() end) end)",
                       "local my = variables { 0 }; while_(function() return y[64 + my[1]]:ne(0) end, "
                       "function() my[1] = my[1] + 1 end)",
                       "local my = variables { 1 }; while_(function() return my[1]:eq(1) end, "
                       "function() my[1] = y[64 + my[1]] end)"]:
            self.assert_verdict("race", WRITE, search, SIGNALS[:1])


class Thresholds(SimtTestCase):
    """Blocks 0 and 1 each write 64 elements and add to the counter y[1024]. Block 2 polls it, and reads block 0's."""
    KERNEL = """
        if_(blockIdx.x:eq(%d), function() for_(1, 1500, function() s[t] = t end) end)
        local function add() membar("core"); atomicAdd(y + 1024, 1) end
        if_(blockIdx.x:lt(2), function() y[64 * blockIdx.x + t] = 7; %s end, function()
          if_(t:eq(0), function() while_(function() return %s:lt(%d) end, function() dcci_entire() end) end)
          syncthreads(); y[256 + t] = y[t]
        end)"""

    def test_a_poll_comes_after_only_the_adds_that_it_needs(self):
        for producer, read, add_count in [("syncthreads(); if_(t:eq(0), add)", "y[1024]", 1),
                                          ("syncthreads(); if_(t:eq(0), add)", "atomicAdd(y + 1024, 0)", 1),
                                          ("syncthreads(); add()", "y[1024]", 64)]:
            for threshold, delayed_block in itertools.product((add_count, add_count + 1), range(3)):
                with self.subTest(producer=producer, read=read, threshold=threshold, delayed_block=delayed_block):
                    is_race = threshold == add_count
                    summary = self.run_kernel(self.KERNEL % (delayed_block, producer, read, threshold), "blocks=3",
                                              fork="threads = 64", blocks=3, status=int(is_race))
                    self.assertEqual([finding["kind"] for finding in summary["findings"]], ["race"] * is_race)

    def test_a_barrier_in_a_loop_has_no_finding(self):
        summary = self.run_kernel("""
            for_(1, 6, function(round)
              y[512 * round + 64 * blockIdx.x + t] = round; syncthreads()
              if_(t:eq(0), function()
                membar("core"); atomicAdd(y, 1)
                while_(function() return atomicAdd(y, 0):lt(round * 4) end, function() end); dcci_entire()
              end)
              syncthreads(); s[t] = y[512 * round + 64 * ((blockIdx.x + 1) % 4) + t]
            end)""", "blocks=4", fork="threads = 64", blocks=4)
        self.assertEqual(summary["findings"], [])
