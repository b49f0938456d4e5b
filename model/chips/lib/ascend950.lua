-- The parameters that the Ascend 950PR and 950DT share: all except those of DRAM.
local ascend = require "lib.ascend"
local values = require "lib.values"
local fitted_to, published_in = values.fitted_to, values.published_in

local CONFIG = "CANN platform configuration Ascend950PR_9589"
local DOCS = "Ascend C programming guide, NPU architecture 3510"
local RATES = "Ascend C API reference, theoretical performance"
local CACHES = "descriptions of the Ascend 950's caches"
local UNPIPELINED = "the pipe times of the vendor's matmuls of one base block at a time"
local AS_SIMD = "as in the vector pipe"
local BUS = 512 -- one command per cycle, so that the bus interface limits the rate
local STORE_RATE = 80 -- 131 GB/s, the limit of one core in the vendor's profiler

local chip = {
  instruction_set = "ascend950",
  blocks = published(32, CONFIG),
  core_clock = published("1.65GHz", CONFIG),
  l2_size = published(128 << 20, CONFIG),
  bus_width = published(100, CONFIG),
  memory = 128 << 30,
  dram_type = assumed("hbm3", "the nearest public standard"),
  vector = { registers = published(true, "the vendor's Reg API"),
             window = fitted(176, "the vendor's GELU in registers") },
  ha = {
    bypass_time = fitted_to("copy", "505ns"), bypass_batch = fitted_to("copy", 8),
    queue = assumed(256, "enough for every core's reads of one line"),
  },
  dcache = { aic = "32KiB", aiv = "32KiB" },
  ndcache = published_in(CACHES .. "; the vendor's guide says 32 KiB", { size = "8KiB" }),
  vf_cache = published_in(CACHES, { size = "8KiB", line = 128, ways = 2 }),
  simt = values.merged(published_in(DOCS, {
    schedulers = 4, threads = 2048, register_file = "128KiB", thread_registers = 127,
    reserved_bytes = "8KiB", least_cache = "32KiB", most_cache = "128KiB",
  }), {
    stack_entries = published(126, "descriptions of the Ascend 950's SIMT mode"),
    width = assumed(256, AS_SIMD), special_rate = assumed(16, AS_SIMD), integer_width = assumed(256),
    fork_cycles = fitted_to("hybrid_grid", 120), end_cycles = assumed(12, AS_SIMD),
    latency = assumed(6), special_latency = assumed(16), barrier_latency = assumed(30),
  }),
  simt_cache = values.merged(published_in(CACHES .. "; the vendor's guide says write_through",
    { ways = 2, write_policy = "write_back" }), {
    hit_latency = assumed(17), miss_buffer = fitted_to("grid, hybrid_grid", 160),
    write_buffer = fitted_to("transpose, hybrid_transpose", 50),
  }),
  ffts = { latency = published(1, "descriptions of the Ascend 950's FFTS") },
  intra_block_flags = true,

  memories = {
    UB = values.merged(published_in(DOCS, { size = 256 << 10 }),
      { warp_words = fitted_to("transpose, hybrid_transpose", 16),
        scalar_cycles = fitted(4, "the vendor's scalar add loop: 30 cycles an element"),
        warp_atomic_cycles = fitted_to("atomics", 48) }),
    L1 = values.merged(published_in(DOCS, { size = 512 << 10, banks_per_group = 2, bank_layout = "stacked" }),
      { groups = assumed(8, "each half is as wide as the way to L0A") }),
    L0A = published_in(DOCS, { size = "64KiB" }),
    L0B = published_in(DOCS, { size = "64KiB" }),
    L0C = published_in(DOCS, { size = "256KiB" }),
    BT = published_in(DOCS, { size = "4KiB" }),
    FB = published_in(DOCS, { size = "4KiB" }),
    L0A_MX = published_in(DOCS, { size = "4KiB" }),
    L0B_MX = published_in(DOCS, { size = "4KiB" }),
  },
  matrix = values.merged(published_in(RATES, {
    tile_m = 16, tile_n = 16, tile_k = 32, f16_rate = 4096, bf16_rate = 4096, f32_rate = 256, hf32_rate = 2048,
    i8_rate = 8192, fp8_rate = 8192, hif8_rate = 8192, mxfp4_rate = 16384,
  }), { latency = fitted(92, UNPIPELINED) }),

  dma = {
    aic = {
      MTE1 = { latency = fitted(7, UNPIPELINED) },
      MTE2 = { outstanding = fitted_to("copy", 148) },
    },
    aiv = { MTE2 = { outstanding = fitted_to("copy", 128), window = fitted_to("copy", 17) } },
  },
  -- The memories that a cube core's pipes fill with constants, or read quantisation parameters from.
  local_memories = { MTE2 = { "L1" }, FIX = { "FB" } },
  -- Source, destination, and bytes written per cycle.
  copies = {
    source = RATES .. "; GM to L0 and the transposes to and from GM are assumed",
    aic = {
      MTE2 = { { "GM", "L1", BUS, transposed = 128 }, { "GM", "L0A", BUS }, { "GM", "L0B", BUS } },
      MTE1 = {
        { "L1", "L0A", 256, transposed = 256 }, { "L1", "L0B", 256, transposed = 128 }, { "L1", "UB", 128 },
        { "L1", "BT", 32 }, { "L1", "L0A_MX", 32 }, { "L1", "L0B_MX", 32 },
      },
      FIX = {
        { "L0C", "GM", STORE_RATE, transposed = STORE_RATE }, { "L0C", "L1", 128, transposed = 128 },
        { "L0C", "UB", 128, transposed = 128 }, { "L1", "FB", 32 },
      },
    },
    aiv = {
      MTE2 = { { "GM", "UB", BUS } },
      MTE3 = { { "UB", "GM", STORE_RATE }, { "UB", "L1", 128 } },
    },
  },
}

return {
  -- Options: `dram`, the parameters of a pseudo-channel; `dram_clock`; `channels`, for each home.
  build = function(options) ascend.build(values.merged(chip, options)) end,
}
