"""npuwave replay and --dram-trace, end to end."""
import gzip
import os
import random

from support import CliTestCase

SAMPLE = "0x0 READ 0\n0x80 READ 100\n0x8000 READ 200\n0x1FFFFFE0 WRITE 300\n"


class Replay(CliTestCase):
    def write_trace(self, data, name="a.trace"):
        (self.directory / name).write_bytes(data.encode() if isinstance(data, str) else data)
        return name

    def run_for_results(self, data, *options):
        return self.run_json("replay", self.write_trace(data), "--no-trace", *options)["results"]

    def test_a_closed_bank_a_hit_and_a_conflict_take_the_datasheets_time(self):
        self.assertEqual(self.run_for_results(SAMPLE)["requests"], 4)
        self.assertAlmostEqual(self.run_for_results(SAMPLE)["mean_read_latency_ck"], (54 + 23 + 80) / 3)
        self.assertAlmostEqual(self.run_for_results(SAMPLE, "--chip", "hbm2")["mean_read_latency_ck"],
                               (31 + 17 + 45) / 3)

    def test_bandwidth_meets_the_bounds_that_timing_sets(self):
        rng = random.Random(1)
        for name, address, share in [
            ("a stream", lambda i: i * 32, 1),
            ("one bank group", lambda i: i * 128, 2 / 4),
            ("a burst an ACT", lambda i: rng.randrange(1 << 24) * 32, 4 * 2 / 24),
            ("one bank", lambda i: i << 15, 2 / 72),
        ]:
            with self.subTest(name):
                trace = "".join(f"LD {address(i)}\n" for i in range(8000))
                actual = self.run_for_results(trace, "--set", "dram.refresh=none")["bw_fraction"]
                if name == "one bank group":  # the two SIDs may overlap as the stream crosses between them
                    self.assertTrue(share <= actual <= 2 / 3, actual)
                else:
                    self.assertTrue(0.98 * share <= actual <= 1.01 * share and actual <= 1, actual)

    def test_a_stack_spreads_a_stream_over_its_channels(self):
        trace = "".join(f"LD {i * 32}\n" for i in range(100000))
        self.assertGreater(self.run_for_results(trace, "--chip", "hbm3_stack")["bw_fraction"], 0.85)

    def test_batching_responses_changes_no_result(self):
        rng = random.Random(2)
        trace = "".join(f"{rng.randrange(1 << 17):#x} {rng.choice(['READ', 'WRITE'])} {i}\n" for i in range(5000))
        self.assertEqual(self.run_for_results(trace), self.run_for_results(trace, "--set", "replayer.collect_after=0"))

    def test_text_format_variants_are_accepted(self):
        expected = self.run_for_results(SAMPLE)
        for data in [SAMPLE.replace("\n", "\r\n"), "\ufeff" + SAMPLE, SAMPLE.rstrip(), SAMPLE.lower(),
                     SAMPLE.replace(" ", "\t "), SAMPLE.replace("0x", ""), "# a\n\n" + SAMPLE.replace("\n", " # b\n\n"),
                     gzip.compress(SAMPLE.encode()), ("# a\n" * 20000 + SAMPLE).replace("\n", "\r")]:
            with self.subTest(data[:30]):
                self.assertEqual(self.run_for_results(data), expected)

    def test_both_formats_agree(self):
        self.assertEqual(self.run_for_results("LD 4096\nST 0x40\n"),
                         self.run_for_results("0x1000 READ 0\n40 WRITE 0\n"))

    def test_the_spellings_of_dramsim3_and_ramulator(self):
        for words, cycle in (("P_MEM_RD P_MEM_WR IFETCH BOFF P_FETCH", " 0"), ("R W r w P_LOCK_RD", ""),
                             ("READ WRITE  W ", "")):
            text = "".join(f"0x{index << 12:x} {word}{cycle}\n" for index, word in enumerate(words.split(" ")))
            self.assertEqual(self.run_for_results(text),
                             self.run_for_results("LD 0\nST 0x1000\nLD 0x2000\nST 0x3000\nLD 0x4000\n"), words)

    def test_a_malformed_line_is_reported_and_outputs_are_preserved(self):
        self.run_npuwave("replay", self.write_trace(SAMPLE), "--out", "out", "--dram-trace", "out/copy")
        before = {path.name: path.read_bytes() for path in (self.directory / "out").iterdir()}
        for line, cause in [("0x20000000 READ 0", "exceeds the chip's 512MiB"), ("0x0 FETCH 0", "'FETCH'"),
                            ("0x0 READ", "a cycle"), ("0x0 READ -1", "'-1'"), ("0x0 READ 1 2", "end of the line"),
                            ("LD 0x10000000000000000", "64-bit"), (f"LD {2**64}", "64-bit"), ("LD 12ab", "'12ab'"),
                            (f"0x0 READ {2**63}", "exceeds the maximum"), ("0x0\0READ 0", "0x00"),
                            ("0" * 70000, "too long")]:
            with self.subTest(line[:30]):
                self.write_trace("0x0 READ 0\r\n" * 9000 + line + "\n")
                self.assert_rejected(["replay", "a.trace", "--out", "out", "--dram-trace", "out/copy"], "a.trace:9001",
                                     cause)
        self.assertEqual({path.name: path.read_bytes() for path in (self.directory / "out").iterdir()}, before)

    def test_other_bad_input(self):
        self.assert_rejected(["replay", "absent"], "absent", "No such file")
        self.assert_rejected(["replay", self.write_trace("# nothing\n")], "no requests")
        self.assert_rejected(["replay", self.write_trace(gzip.compress(SAMPLE.encode())[:-12])], "a.trace",
                             "unexpected end")
        self.assert_rejected(["replay", self.write_trace(SAMPLE), "--chip", "ascend950pr"], "replayer", "hbm3")
        self.assert_rejected(["replay", "a.trace", "--chip", "hbm3_stack", "--set", "chanels=2"], "channels")
        self.assert_rejected(["replay", "a.trace", "--dram-trace", "./a.trace"], "overwrite")

    def test_a_long_idle_period_costs_no_events(self):
        summary = self.run_json("replay", self.write_trace(f"0x0 READ 0\n0x0 READ {6240 * 10**9 + 1000}\n"),
                                "--no-trace")
        self.assertEqual(summary["stats"]["dram.refreshes"], 10**9)
        self.assertLess(summary["host"]["events"], 100)

    def test_a_time_limit_stops_the_replay(self):
        summary = self.run_json("replay", self.write_trace("LD 0\n" * 9000), "--max-time", "1us", status=3)
        self.assertEqual(summary["status"], "limit")
        self.assertTrue(0.45 < summary["results"]["bw_fraction"] <= 0.5)

    def test_an_export_has_each_request_at_the_cycle_of_its_arrival(self):
        self.run_npuwave("replay", self.write_trace(SAMPLE), "--dram-trace", "copy.gz")
        self.assertEqual(gzip.decompress((self.directory / "copy.gz").read_bytes()),
                         b"0x00000000 READ 1\n0x00000080 READ 101\n0x00008000 READ 201\n0x1FFFFFE0 WRITE 301\n")
        self.run_npuwave("replay", "a.trace", "--dram-trace", "a.trace/below", status=4)

    def test_an_export_does_not_replace_a_fifo(self):
        os.mkfifo(self.directory / "pipe")
        self.assertIn("pipe",
                      self.run_npuwave("replay", self.write_trace(SAMPLE), "--dram-trace", "pipe", status=4).stderr)
        self.assertTrue((self.directory / "pipe").is_fifo())

    def test_a_scenarios_export_repeats_and_replays(self):
        stats = self.run_json("run", "vector_add", "--no-trace", "--dram-trace", "one")["stats"]
        self.run_npuwave("run", "vector_add", "--no-trace", "--dram-trace", "two", "--shuffle", 7)
        self.assertTrue((self.directory / "one").read_bytes() == (self.directory / "two").read_bytes())
        replayed = self.run_json("replay", "one", "--chip", "hbm3_stack", "--no-trace")["stats"]
        self.assertGreater(stats["dram.read_bytes"], 0)
        for name in ("dram.read_bytes", "dram.write_bytes"):
            self.assertEqual(replayed[name], stats[name])
