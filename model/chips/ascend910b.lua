-- Huawei Ascend 910B1: 24 blocks, 192 MiB of L2, and 1.4 TB/s from 64 GiB of HBM.
--
-- Its rings and homes are not public, so it uses the 950's.
local ascend = require "lib.ascend"
local hbm = require "lib.hbm"
local values = require "lib.values"
local fitted_to, merged, published_in = values.fitted_to, values.merged, values.published_in

local CONFIG = "CANN platform configuration Ascend910B1"
local DOCS = "Ascend C programming guide, NPU architecture 2201"
local RATES = "Ascend C API reference, theoretical performance"
local SYNC = "Ascend C API reference, synchronisation"
local ADD_TIMINGS = "the vendor's timings of an add at eight placements in UB"
local UNPIPELINED = "the pipe times of the vendor's matmuls of one base block at a time"
local SECTOR_BY_SECTOR = fitted_to("copy", false)
local LOAD_RATE, STORE_RATE = 110, 86

ascend.build {
  instruction_set = "ascend910b",
  blocks = published(24, CONFIG),
  core_clock = published("1.85GHz", CONFIG),
  l2_size = published(192 << 20, CONFIG),
  bus_width = fitted_to("copy", 128),
  memory = 64 << 30,
  dram_type = assumed("hbm2e"),
  dram = hbm.ascend910b(merged(hbm.turnaround(fitted_to("add, fractals", "50ns")), {
    way_latency = fitted_to("add", "36ns"), tFAW = fitted_to("copy", "23ns"),
  })),
  dram_clock = fitted_to("copy", "1.42GHz"),
  channels = 2,
  l2 = { fills_lines = published(true, "Ascend C programming guide, cache coherence: lines of 512 B, no sectors") },
  ha = { bypass_time = fitted_to("copy", "370ns") },
  dcache = { aic = "16KiB", aiv = "32KiB" },
  ffts = { last_mode = published(2, SYNC), latency = assumed(1, "as the 950") },
  scalar = published_in(SYNC, { cross_core_waits_on_s = true }),
  flags = published_in(SYNC, { buffers = 0 }),
  intra_block_flags = false,

  memories = {
    UB = merged(published_in(DOCS, {
      size = 192 << 10, groups = 16, banks_per_group = 3, bank_layout = "stacked", group_reads = 1,
    }), { compute_ports = fitted(3, ADD_TIMINGS), reordered = fitted(1, ADD_TIMINGS),
          scalar_cycles = fitted(5, "the vendor's scalar add loop: 34 cycles an element") }),
    L1 = published_in(DOCS, { size = 512 << 10 }),
    L0A = published_in(DOCS, { size = "64KiB" }),
    L0B = published_in(DOCS, { size = "64KiB" }),
    L0C = published_in(DOCS, { size = "128KiB" }),
    BT = published_in(DOCS, { size = "1KiB" }),
    FB = published_in(DOCS, { size = "2KiB" }),
  },
  vector = published_in(RATES, { in_order = false }),
  matrix = merged(published_in(RATES, {
    tile_m = 16, tile_n = 16, tile_k = 32, f16_rate = 4096, bf16_rate = 4096, f32_rate = 1024, hf32_rate = 2048,
    i8_rate = 8192, i4_rate = 16384,
  }), { latency = fitted(61, UNPIPELINED) }),

  dma = {
    aic = {
      MTE1 = { latency = fitted(27, UNPIPELINED) },
      MTE2 = { outstanding = fitted_to("copy", 75), long_unaligned = SECTOR_BY_SECTOR },
    },
    aiv = {
      MTE2 = { outstanding = fitted_to("copy", 70), window = fitted_to("copy", 24), long_unaligned = SECTOR_BY_SECTOR },
    },
  },
  -- The memories that a cube core's pipes fill with constants, or read quantisation parameters from.
  local_memories = { MTE1 = { "L0A", "L0B" }, MTE2 = { "L1" }, FIX = { "FB" } },
  -- Source, destination, and bytes written per cycle.
  copies = {
    source = RATES .. "; " .. CONFIG,
    aic = {
      MTE2 = { { "GM", "L1", LOAD_RATE }, { "GM", "L0A", LOAD_RATE }, { "GM", "L0B", LOAD_RATE } },
      MTE1 = { { "L1", "L0A", 256, transposed = 256 }, { "L1", "L0B", 128, transposed = 128 }, { "L1", "BT", 32 } },
      MTE3 = { { "L1", "GM", STORE_RATE } },
      FIX = { { "L0C", "GM", STORE_RATE }, { "L0C", "L1", 128 }, { "L1", "FB", 32 } },
    },
    aiv = {
      MTE2 = { { "GM", "UB", LOAD_RATE } },
      MTE3 = { { "UB", "GM", STORE_RATE } },
    },
  },
}
