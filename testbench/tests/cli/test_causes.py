"""Causality in a trace: the sets that release each wait, and each transaction's instruction and buffer."""
from collections import Counter, defaultdict

import nwt
from test_wave import WaveTestCase, parse_vcd

SET, WAIT, BARRIER = 1, 2, 3

# A barrier in which block1.aiv0 is late, each other mode, both ways within a block, and a mutex.
SYNCS = """
    launch { blocks = 2, aiv = function(c)
      busy(V, c.index == 2 and 900 or 100 + 50 * c.index)
      set_cross_core(V, 0, 0); wait_flag_dev(V, 0)
      busy(V, 200 - 100 * c.sub)
      set_cross_core(V, 1, 1); wait_flag_dev(V, 1)
      busy(V, 100 + 100 * c.sub)
      set_cross_core(V, 2, 2)
      if c.sub == 1 then set_cross_core(V, 3, 3) end
      wait_flag_dev(V, 4)
      wait_intra_block(V, 5); busy(V, 20); set_intra_block(V, 6)
      get_buf(V, 7); busy(V, 50); rls_buf(V, 7)
      get_buf(MTE3, 7); busy(MTE3, 50); rls_buf(MTE3, 7)
    end, aic = function()
      wait_flag_dev(MTE2, 2); wait_flag_dev(MTE2, 3)
      set_cross_core(MTE2, 2, 4); busy(MTE2, 300)
      set_intra_block(MTE2, 5); busy(MTE2, 20); set_intra_block(MTE2, 21)
      wait_intra_block(MTE2, 6); wait_intra_block(MTE2, 22)
    end }
"""

# The cube core performs 15 sets before the vector core consumes any.
COUNTER = """
    launch { blocks = 1, subs = 1, aic = function()
      for _ = 1, 15 do set_cross_core(MTE2, 2, 9); busy(MTE2, 10) end
    end, aiv = function()
      busy(V, 2000)
      for _ = 1, 14 do wait_flag_dev(V, 9); busy(V, 10) end
    end }
"""

CORES = ["block0.aiv0", "block0.aiv1", "block1.aiv0", "block1.aiv1"]


class CauseTestCase(WaveTestCase):
    def run_blocks(self, text, *options):
        self.run_npuwave("run", self.write_file("k.lua", text), "--set", "blocks=2", "--out", "out", *options)
        self.trace = nwt.read_trace(self.directory / "out/trace.nwt")
        self.instrs = {(instr.module, instr.number): instr for instr in self.trace.instrs}
        self.assertEqual(len(self.instrs), len(self.trace.instrs))

    def get_name(self, table, index):
        return self.trace.tables[table][index].text

    def get_core_name(self, instr):
        return self.get_name(nwt.MODULES, instr.module).rsplit(".", 1)[0]

    def find_consumed_sets(self, instr):
        """Returns the sets that `instr` consumed, including the other sets of their collections."""
        sets = [self.instrs[handover.set_pipe, handover.set_number] for handover in self.trace.handovers
                if (handover.taker_pipe, handover.taker_number) == (instr.module, instr.number)]
        return sets + [other for set_instr in sets for other in self.find_consumed_sets(set_instr)]


class Records(CauseTestCase):
    def test_each_wait_names_the_sets_that_released_it(self):
        self.run_blocks(SYNCS)
        releasers = defaultdict(list)
        for wait in [instr for instr in self.trace.instrs if instr.role == WAIT]:
            sets = self.find_consumed_sets(wait)
            for set_instr in sets:
                self.assertEqual((set_instr.role, set_instr.kind, set_instr.id % 16), (SET, wait.kind, wait.id % 16))
                self.assertLessEqual(set_instr.ended, sets[0].ended)
                self.assertLess(set_instr.ended, wait.ended)
            releasers[self.get_core_name(wait), wait.id] += map(self.get_core_name, sets)
        for core in CORES:
            block = core.split(".")[0]
            self.assertEqual(releasers[core, 0][0], "block1.aiv0")
            self.assertCountEqual(releasers[core, 0], CORES)
            self.assertEqual(releasers[core, 1], [f"{block}.aiv0", f"{block}.aiv1"])
            self.assertEqual(releasers[f"{block}.aic", 2], [f"{block}.aiv1", f"{block}.aiv0"])
            self.assertEqual(releasers[f"{block}.aic", 3], [f"{block}.aiv1"])
            self.assertEqual(releasers[core, 4] + releasers[core, 5], [f"{block}.aic"] * 2)
            self.assertEqual(releasers[f"{block}.aic", 6 + 16 * int(core[-1])], [core])
            self.assertEqual(releasers[core, 7], [core])

    def test_a_counter_is_consumed_in_fifo_order(self):
        self.run_blocks(COUNTER)
        sets, waits = ([instr for instr in self.trace.instrs if instr.role == role] for role in (SET, WAIT))
        self.assertEqual([self.find_consumed_sets(wait) for wait in waits], [[set_instr] for set_instr in sets[:14]])

    def test_a_full_barrier_records_when_each_pipe_drained(self):
        self.run_blocks("launch { blocks = 1, subs = 1, aiv = function() busy(MTE3, 500); busy(V, 90) end }")
        (end,) = [instr for instr in self.trace.instrs if instr.role == BARRIER]
        self.assertEqual({(handover.taker_pipe, handover.taker_number) for handover in self.trace.handovers},
                         {(end.module, end.number)})
        last = max(self.trace.handovers, key=lambda handover: handover.sent)
        self.assertEqual(self.get_name(nwt.MODULES, last.set_pipe), "block0.aiv0.mte3")
        self.assertEqual(self.instrs[last.set_pipe, last.set_number - 1].ended, last.sent)

    def test_a_transaction_names_its_instruction(self):
        self.run_blocks("""
            local x = gm("x", 1 << 20)
            launch { blocks = 2, aiv = function(c)
              for i = 1, 6 do
                prefetch(x + 65536 * i, 4096)
                copy(UB + 8192 * i, x + 8192 * i + 3, 100 * i, { bursts = i, src_stride = 1000 })
              end
              ld(x + 4096 * c.index, "u32")
            end }
        """)
        sent = Counter()
        for txn in [txn for txn in self.trace.txns if txn.instr]:
            instr = self.instrs[txn.pipe, txn.instr]
            self.assertEqual(txn.site, instr.site)
            self.assertTrue(instr.issued <= instr.started <= txn.began <= instr.ended)
            self.assertTrue(txn.address - instr.a_address in range(instr.a_extent) or not instr.a_space)
            sent[txn.pipe, txn.instr] += txn.bytes if txn.module == txn.pipe else 0
        for key, instr in self.instrs.items():
            self.assertTrue(sent[key] == instr.bytes or self.get_name(nwt.OPCODES, instr.op) == "dcci")
        fills = [txn for txn in self.trace.txns if txn.instr and txn.module != txn.pipe]
        self.assertEqual([self.get_name(nwt.OPCODES, self.instrs[txn.pipe, txn.instr].op) for txn in fills], ["ld"] * 4)

    def test_late_and_special_character_buffer_names_are_preserved(self):
        name = '=A1, "$end" é'
        self.run_blocks(f"""
            local function read(from, to)
              launch {{ blocks = 1, subs = 1, aiv = function() copy(to, from, 64) end }}
            end
            read(gm("x", 1000) + 936, alloc(UB, "tile", 64))
            read(gm([[{name}]], 64), UB + 64)
        """)
        self.assertEqual([(buffer.text, extent.text, extent.value) for buffer, extent in
                          zip(self.trace.tables[nwt.BUFFERS], self.trace.tables[nwt.EXTENTS])],
                         [("x", "GM", 1000), ("tile", "UB", 64), (name, "GM", 64)])
        self.assertEqual({(row["buffer"], row["offset"], row["pipe"], row["instr"]) for row in self.export_table()},
                         {("x", "936", "block0.aiv0.mte2", "1"), ("'" + name, "0", "block0.aiv0.mte2", "3"),
                          ("", "", "", "")})
        waves = self.export_waves()
        self.assertEqual([text.split(" @")[0] for _, text in waves["block0.aiv0.mte2.instr"] if text],
                         ["copy x->tile 64B", f"copy {name}->UB 64B"])
        self.assert_gtkwave_agrees(waves)


class Exports(CauseTestCase):
    def test_flows_link_every_kind_of_set_to_its_wait(self):
        self.run_blocks(SYNCS)
        expected = set()
        for core in CORES:
            cube, first = core[:-1].replace("aiv", "aic"), core[:-1] + "0"
            expected |= {("cross_core_0", "block1.aiv0", core), ("cross_core_0", core, core),
                         ("cross_core_1", first, core), ("cross_core_1", core, core),
                         ("cross_core_2", core, cube), ("cross_core_3", core[:-1] + "1", cube),
                         ("cross_core_4", cube, core), (f"intra_block_{5 + 16 * int(core[-1])}", cube, core),
                         ("intra_block_6", core, cube), ("buffer_7", core, core)}
        self.assertCountEqual(self.export_flows(), expected)
        self.assertCountEqual(self.export_flows("--only", "block0"),
                              [flow for flow in expected if "block1" not in str(flow)])

    def test_a_window_keeps_the_flows_of_its_sets(self):
        self.run_blocks(COUNTER)
        eleventh = [instr for instr in self.trace.instrs if instr.role == SET][10]
        self.assertEqual(len(self.export_flows("--from", f"{eleventh.ended}ps")), 4)

    def test_a_counter_is_four_bits_in_a_waveform(self):
        self.run_blocks(COUNTER)
        text = self.export_trace("w.vcd", "--save-file", "w.gtkw").decode()
        self.assertRegex(text, r"\$var wire 4 \S+ cross_core_9 \[3:0\] \$end")
        self.assertIn("chip.block0.aiv0.flags.cross_core_9[3:0]\n", (self.directory / "w.gtkw").read_text())
        waves = parse_vcd(text)
        counts = waves["block0.aiv0.flags.cross_core_9"]
        self.assertEqual([count for _, count in counts], [*range(15), *range(15, 0, -1)])
        self.assert_gtkwave_agrees(waves)
        for index in (7, 15, 29):
            start = counts[index][0] + 1
            self.assertEqual(self.export_waves("--from", f"{start}ps")["block0.aiv0.flags.cross_core_9"],
                             [(start, counts[index][1]), *counts[index + 1:]])

    def test_a_mutex_signal_is_high_while_held(self):
        self.run_blocks(SYNCS)
        held = self.export_waves()["block0.aiv0.flags.buffer_7"]
        self.assertEqual([value for _, value in held], [0, 1, 0])
        self.assertGreater(held[2][0] - held[1][0], 100 / 1.65 * 1000)

    def test_the_order_of_modules_changes_no_byte(self):
        traces = []
        for shuffle in ((), ("--shuffle", 3), ("--shuffle", 8)):
            self.run_blocks(SYNCS, *shuffle)
            traces.append(((self.directory / "out/trace.nwt").read_bytes(), self.export_trace("w.json"),
                           self.export_trace("w.vcd")))
        self.assertEqual(traces[1:], traces[:-1])
