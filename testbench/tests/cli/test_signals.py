"""The signals that modules declare, the path of one transaction, and limited recordings."""
import re
from collections import defaultdict

import nwt
from test_wave import KERNEL, VERSION_1, WaveTestCase, to_picoseconds


def get_values(changes):
    return [value for _, value in changes]


def get_step_classes(signal_names):
    return re.findall(r"followed\.step\d+_(\w+)", " ".join(signal_names))


class SignalTestCase(WaveTestCase):
    def record(self, scenario, *settings, options=(), status=0):
        """Runs `scenario`, a name or a text, in detail. Sets `stats`, `trace` and `records`, by "class.signal"."""
        path = self.write_file("k.lua", scenario) if " " in scenario else scenario
        summary = self.run_json("run", path, "--trace-detail", "--out", "out", *options,
                                *(f"--set={setting}" for setting in settings), status=status)
        self.stats, self.trace = summary["stats"], nwt.read_trace(self.directory / "out/trace.nwt")
        tables, self.records = self.trace.tables, defaultdict(list)
        value_names = defaultdict(list)
        for entry in tables[nwt.SIGNAL_VALUES]:
            value_names[entry.value].append(entry.text)
        for row in self.trace.signals:
            row.text = value_names[row.signal][row.value] if row.signal in value_names else None
            hertz = tables[nwt.CLOCKS][tables[nwt.MODULES][row.module].value].value
            row.cycles = round((row.until - row.since) * hertz / nwt.PS_PER_SECOND)
            class_name, name = (tables[table][row.signal].text for table in (nwt.SIGNAL_CLASSES, nwt.SIGNALS))
            self.records[f"{class_name}.{name}"].append(row)
        return summary

    def select_records(self, signal, texts):
        return [row for row in self.records[signal] if not texts or row.text in texts.split()]

    def assert_total(self, total, *stats):
        self.assertEqual(total, sum(self.stats[name] for name in stats), stats)
        self.assertGreater(total, 0, stats)

    def assert_count(self, signal, texts, *stats):
        """Asserts that `signal` took one of the values in `texts`, or any value, as often as the sum of `stats`."""
        self.assert_total(len(self.select_records(signal, texts)), *stats)

    def assert_cycles(self, signal, texts, *stats):
        self.assert_total(sum(row.cycles for row in self.select_records(signal, texts)), *stats)


class Statistics(SignalTestCase):
    def test_the_memory_system(self):
        self.record("""
            local x = gm("x", 1 << 18)
            launch { blocks = 1, aiv = function(c)
              local half = x + c.sub * 131072
              copy(half, UB, 65536); pipe_barrier(ALL)
              copy(UB, half + 49152, 32768); copy(UB + 65536, half + 100000, 200)
            end }""", "blocks=1", "homes=2", "page_size=4KiB", "l2.size=16KiB", "ha.directory_entries=32",
                    "ring.itag_after=1")
        self.assert_count("smmu.tlb", "hit", "smmu.hits")
        self.assert_count("smmu.tlb", "miss", "smmu.walks", "smmu.merged")
        self.assert_count("smmu.walk_level", "", "smmu.walk_reads")
        self.assert_total(sum(row.value == 3 for row in self.records["smmu.walk_level"]), "smmu.walks")
        self.assertEqual(sum(row.value * (row.until - row.since) for row in self.records["smmu.active_walks"]),
                         sum(row.until - row.since for row in self.records["smmu.walk_level"]))
        self.assert_count("ring.{PORT}_itag", "", "ring.itags")
        self.assert_count("aa.window", "", "aa.commands")
        self.assert_count("ha.directory", "hit", "ha.directory_hits")
        self.assert_count("ha.directory", "miss evict", "ha.directory_misses")
        self.assert_count("ha.directory", "evict", "ha.directory_evictions")
        self.assert_count("l2.bank", "", "ha.commands")
        self.assert_count("l2.victim", "", "l2.evictions")
        reads = {(txn.home - 1, txn.mem) for txn in self.trace.txns if txn.op == 0 and txn.flags & 16}
        self.assert_total(sum(row.value.bit_count() for row in self.records["l2.sector_hit_mask"]
                              if (row.module, row.since) in reads), "l2.read_hits")
        self.assertEqual(len(self.records["rob.occupancy"]), len(reads))
        self.assert_count("dram.bank{N}.state", "activating", "dram.activations")
        self.assert_count("dram.bank{N}.open_row", "", "dram.activations")
        self.assert_count("dram.bank{N}.state", "refreshing", "dram.refreshes")
        self.assert_count("dram.power_state", "power_down", "dram.power_downs")
        self.assert_cycles("dram.data_bus", "", "dram.data_cycles")
        for name in ("dram.bank{N}.state", "dram.data_bus", "dram.power_state"):
            rows = sorted((row.module, row.element, row.since, row.until) for row in self.records[name])
            for first, second in zip(rows, rows[1:]):
                self.assertTrue(first[:2] != second[:2] or first[3] <= second[2], (name, first, second))

    def test_statistics_during_a_dma_do_not_depend_on_recording(self):
        scenario = self.write_file("k.lua", """
            local x = gm("x", 1 << 20)
            launch { blocks = 4, aiv = function(c)
              copy(UB, x + c.index * 131072, 131072)
              for sample = 1, c.index == 0 and 8 or 0 do
                busy(S, 1000); now()
                for _, name in ipairs { "read_bytes", "data_cycles", "activations" } do
                  report(name .. sample, stat("dram." .. name))
                end
              end
            end }""")
        plain, detailed = (self.run_json("run", scenario, "--set=blocks=4", "--set=homes=2", option)["results"]
                           for option in ("--no-trace", "--trace-detail"))
        self.assertEqual(plain, detailed)
        self.assertLess(plain["read_bytes4"], plain["read_bytes5"])

    def test_snoops_and_private_caches(self):
        self.record("cpu_sharing", "blocks=1", "homes=2")
        self.assert_count("ha.snoop", "", "ha.snoops")
        self.assert_count("cache.access", "write_back", "cache.write_backs")
        self.assert_count("cache.access", "miss", "cache.misses")
        self.assert_count("cache.access", "hit", "cache.hits")
        self.assert_count("icache.access", "hit miss", "icache.hits", "icache.misses")

    def test_bank_conflicts(self):
        self.record("bank_conflicts", "blocks=1", "homes=2")
        conflicts = self.select_records("scratchpad.conflict", "read_read write_write read_write dma")
        self.assertGreater(len(conflicts), 0)
        self.assertEqual(sum(row.cycles for row in conflicts), sum(row.conflict_cycles for row in self.trace.instrs))

    def test_copies_that_share_banks(self):
        self.record("""
            local x = gm("x", 65536)
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x, 40, { bursts = 64, src_stride = 512 })
              for _ = 1, 8 do vadd(UB + 65536, UB + 65536, UB + 65536, 40960, "f32") end
            end }""", "blocks=1", "homes=2", "scratchpad.rmw_latency=1")
        self.assert_cycles("scratchpad.read_modify_write", "", "scratchpad.rmw_writes")
        self.assert_cycles("scratchpad.conflict", "copy_waits", "scratchpad.dma_wait_cycles")

    def test_warps(self):
        self.record("simt_reduce", "n=4096", "blocks=1", "homes=2")
        self.assert_count("simt_cache.access", "miss", "simt_cache.misses")
        masks = sorted(self.records["simt.warp{N}_active_mask"], key=lambda row: (row.module, row.element, row.since))
        self.assert_total(sum(first.until == second.since and 0 < second.value == first.value & second.value
                              for first, second in zip(masks, masks[1:])), "simt.divergent_branches")

    def test_the_mlu(self):
        self.record("mlu_reduce", "n=8192")
        releases = [row for name in ("cluster", "job") for row in self.records[f"barrier.{name}{{N}}_arrivals"]
                    if row.value == max(other.value for other in self.records[f"barrier.{name}{{N}}_arrivals"])]
        self.assert_total(len(releases), "barrier.cluster_barriers", "barrier.job_barriers")
        self.assert_count("crossbar.out{N}_grant", "", "crossbar.messages")
        sizes = {txn.id << 21 | txn.module: txn.bytes for txn in self.trace.txns}
        carried = sum(sizes[row.value] for row in self.records["uplink.data_bus"])
        self.assertAlmostEqual(carried / self.stats["uplink.bytes"], 1, delta=0.02)  # payloads are whole beats


class Values(SignalTestCase):
    BARRIER = """
        launch { blocks = 4, aic = function(c)
          busy(S, 1 + 500 * c.index)
          if c.index < %d then set_cross_core(M, 0, 5) end
          wait_flag_dev(M, 5)
        end }"""

    def test_ffts_counts_its_arrivals(self):
        self.record(self.BARRIER % 4, "blocks=4", "homes=2")
        waves = self.export_waves("--only", "host.ffts")
        self.assertEqual(get_values(waves["host.ffts.arrivals_5"]), [0, 1, 2, 3, 4, 0])
        self.assertEqual(self.stats["ffts.sets"], 4)
        self.assertEqual(get_values(waves["host.ffts.sender"]),
                         ["", *(f"block{index}.aic.flags" for index in range(4))])
        self.assertEqual(get_values(waves["host.ffts.mode"]), [None, 0])

    def test_a_held_value_lasts_to_the_end_of_a_deadlock(self):
        self.record(self.BARRIER % 3, "blocks=4", "homes=2", status=3)
        self.assertEqual(get_values(self.export_waves("--only", "host.ffts")["host.ffts.arrivals_5"]), [0, 1, 2, 3])

    def test_an_output_is_blocked_while_a_packet_waits(self):
        self.record("same_address", "reads=8", "blocks=4", "homes=2", "smmu.qos=3")
        self.assertEqual({row.value for row in self.records["ring.qos"]}, {3})
        self.assert_count("ring.qos", "", "ring.packets")
        blocked = defaultdict(list)
        for row in self.records["ring.{PORT}_blocked"]:
            blocked[row.module].append(row)
        waits = [(self.trace.tables[5][hop.link].value, hop) for hop in self.trace.hops if hop.taken > hop.arrived]
        waits = [(module, hop) for module, hop in waits if self.trace.tables[3][module].text == "ring"]
        self.assertGreater(len(waits), 0)
        for module, hop in waits:
            self.assertTrue(any(row.since <= hop.arrived < row.until for row in blocked[module]), hop)
        self.assertFalse(any(row.unfinished for rows in blocked.values() for row in rows))


class Following(SignalTestCase):
    def follow_txn(self, row):
        """Returns the waveform, and the signals in the path group of the save file."""
        waves = self.export_waves("--follow", f"{row['module']}#{row['id']}", "--from", f"{row['start_ns']}ns",
                                  "--to", f"{float(row['end_ns']) + 1:.3f}ns")
        group = (self.directory / "w.gtkw").read_text().split("-path of")[1]
        return waves, re.findall(r"^\+\{.*\} chip\.([\w.]+)", group, re.M)

    def test_a_path_has_no_gap_and_reaches_its_own_bank(self):
        self.run_kernel("--trace-detail", "--set", "homes=4", "--set", "l2.size=8KiB", text="""
            local x = gm("x", 1 << 17)
            launch { blocks = 1, subs = 1, aiv = function()
              copy(UB, x + 32, 8192); pipe_barrier(ALL); copy(x + 65536, UB, 65536)
            end }""")
        rows = self.export_table()
        reads = [row for row in rows if row["module"].endswith("mte2")]
        write_back = next(row for row in rows if "write_back" in row["flags"])
        for row in (reads[0], reads[9], write_back):  # L2 fetches for the first, which is not aligned
            waves, names = self.follow_txn(row)
            steps = [waves[name] for name in names if name.startswith("followed.step")]
            spans = [(next(time for time, value in step if value), step[-1][0]) for step in steps]
            self.assertEqual([start for start, _ in spans] + [to_picoseconds(row["end_ns"])],
                             [to_picoseconds(row["start_ns"])] + [end for _, end in spans])
            self.assertEqual({name.split(".")[0] for name in names if name.startswith("home")},
                             {row["home"].split(".")[0]})
            banks = [name.removesuffix(".state") for name in names if name.endswith(".state")]
            self.assertIn(len(banks), (1, 2))  # a line alternates between two bank groups
            for bank in banks:
                self.assertIn("open", get_values(waves[bank + ".state"]))
                self.assertIn(f"{row['module']}#{row['id']}", get_values(waves[bank.rsplit(".", 1)[0] + ".data_bus"]))

    def test_a_scalar_access_is_followed_through_its_cache(self):
        self.run_kernel("--trace-detail", "--set", "homes=4", text="""
            local x = gm("x", 8192)
            launch { blocks = 1, subs = 1, aiv = function()
              ld(x + 20, "i32"); red("add", x + 4096, "i32", 1); ld(x + 24, "i32")
            end }""")
        rows = self.export_table()
        miss, atomic, hit = [row for row in rows if row["module"].endswith("scalar")][:3]
        for row, forwarded in zip((miss, atomic), (row for row in rows if row["module"].endswith("dcache"))):
            _, names = self.follow_txn(row)
            self.assertEqual({name.split(".")[0] for name in names if name.endswith(".state")},
                             {forwarded["home"].split(".")[0]})
        self.assertEqual(get_step_classes(self.follow_txn(hit)[1]), ["scalar", "dcache"])

    def test_the_path_of_a_code_prefetch_excludes_the_response_to_its_pipe(self):
        self.run_kernel("--trace-detail")
        _, names = self.follow_txn(self.export_table("--only", "block0.aiv0.vf_cache")[0])
        self.assertEqual(get_step_classes(names)[:3], ["vf_cache", "biu", "smmu"])

    def test_the_default_save_file_opens_the_home_of_its_path(self):
        self.run_kernel("--vcd")
        saved = (self.directory / "out/wave.gtkw").read_text()
        sender, number = re.search(r"-path of (.*)#(\d+)", saved).groups()
        home = next(row["home"] for row in self.export_table("--only", sender) if row["id"] == number)
        self.assertEqual(re.findall(r"@800200\n-(home\d+)", saved), [home.split(".")[0]])

    def test_explain_names_the_slowest_transactions(self):
        self.run_kernel()
        slowest = self.run_json("explain", "out")["slowest_transactions"]
        totals = {f"{row['module']}#{row['id']}": float(row["total_ns"])
                  for row in self.export_table("--only", "*.mte?")}
        self.assertEqual([totals[entry["id"]] for entry in slowest], sorted(totals.values(), reverse=True)[:5])
        self.assertIn(slowest[0]["id"], self.run_npuwave("explain", "out").stdout)
        process = self.run_npuwave("wave", "out", "-o", "w.vcd.gz", "--follow", slowest[0]["id"])
        self.assertIn("--trace-detail", process.stderr)
        self.assertIn("followed.stage", (self.directory / "w.gtkw").read_text())

    def test_version_1_can_be_followed(self):
        waves = self.export_waves("--follow", "block0.aiv0.mte2#2", run=VERSION_1)
        self.assertTrue(any(re.fullmatch(r"followed.step\d+_dram", name) for name in waves))

    def test_bad_transactions_are_rejected(self):
        wave = ["wave", VERSION_1, "-o", "w.vcd", "--follow"]
        for name in ("17", "block0.aiv0.mte2", "block0.aiv0.mte2#", "block0.aiv0.mte2#-1", "block0.aiv0.mte2#1x"):
            self.assert_rejected([*wave, name], "SENDER#ID")
        self.assert_rejected([*wave, "block0.aiv0.mt2#1"], "block0.aiv0.mte2")
        self.assert_rejected([*wave, "block0.aiv0.mte2#99"], "highest id is 8")
        self.assert_rejected([*wave, "block0.aiv0.mte2#1", "--to", "1ns"], "outside the window")
        self.assert_rejected(["wave", VERSION_1, "-o", "w.csv", "--follow", "block0.aiv0.mte2#1"], ".vcd")
        self.assertEqual(list(self.directory.iterdir()), [])


class LimitedRecordings(WaveTestCase):
    def test_a_limited_recording_exports_as_that_part_of_a_whole_one(self):
        summary = self.run_kernel("--trace-detail")
        (self.directory / "out").rename(self.directory / "whole")
        row = self.export_table("--only", "*.mte2", run="whole")[5]
        window = {"from": f"{float(row['start_ns']) + 100:.3f}ns", "to": f"{float(row['end_ns']) + 50:.3f}ns"}
        for limits in (window, {"only": row["home"].split(".")[0]}, {**window, "only": "block0.aiv0"}):
            limited = self.run_kernel("--trace-detail", *(f"--trace-{name}={value}" for name, value in limits.items()))
            self.assertEqual(limited["stats"], summary["stats"])
            options = [f"--{name}={value}" for name, value in limits.items()]
            self.assertEqual(self.export_waves(), self.export_waves(*options, run="whole"))
            self.assertEqual(self.export_table(), self.export_table(*options, run="whole"))
            self.assertLess((self.directory / "out/trace.nwt").stat().st_size,
                            (self.directory / "whole/trace.nwt").stat().st_size * 0.8)
        self.assert_rejected(["explain", "out"], "only part", "--trace-only")
        self.assert_rejected(["wave", "out", "-o", "w.vcd", "--to", "1ns"], "starts at")

    def test_a_window_after_the_end_is_empty(self):
        self.run_kernel("--vcd", "--trace-from", "1ms")
        self.assertEqual(get_values(self.export_waves()["outstanding"]), [0])

    def test_bad_limits_are_rejected(self):
        run = ["run", self.write_file("k.lua", KERNEL), "--set", "blocks=1"]
        self.assert_rejected([*run, "--trace-only", "blok0"], "blok0", "block0")
        self.assert_rejected([*run, "--trace-from", "2us", "--trace-to", "1us"], "later than --trace-from")
        self.assert_rejected([*run, "--trace-to", "0"], "--trace-to")
        self.assert_rejected([*run, "--trace-from", "1us", "--no-trace"], "conflicts")
        self.assertEqual([path.name for path in self.directory.iterdir()], ["k.lua"])
