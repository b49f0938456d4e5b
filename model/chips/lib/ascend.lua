-- Builds an Ascend chip from a table of its generation's parameters: see ascend950.lua.
local ascend_block = require "lib.ascend_block"
local core = require "lib.core"
local energy = require "lib.energy"
local fabric = require "lib.fabric"
local hbm = require "lib.hbm"
local home = require "lib.home"
local values = require "lib.values"
local declare_marked, fitted_to, merged = values.declare_marked, values.fitted_to, values.merged

local ascend = {}

local IDLE_HIT = "a share of an idle L2 hit of 100 ns"
local L2_SET_BYTES = 16 * 512
-- These were measured on a 950PR only.
local LAUNCH = {
  start_latency = fitted_to("grid, hybrid_grid", "480ns"),
  dispatch_interval = fitted_to("grid, hybrid_grid", "29ns"),
  core_turnaround = fitted_to("transpose, hybrid_transpose, grid", "650ns"),
  cube_start_latency = fitted_to("the short matmuls", "2900ns"),
}
local PAGE_TABLES = { holds_page_tables = assumed(true, "short tasks show no walk to DRAM") }

-- Adds the bus interface and SMMU through which a block's cores reach a stop of the fabric.
local function add_block(parent, stop, map, page_size, width)
  local biu = parent:add("biu", "biu", { width = width, latency = fitted(14, IDLE_HIT) })
  local smmu = parent:add("smmu", "smmu", {
    node = stop.node, windows = map.windows, page_size = page_size, latency = fitted(16, IDLE_HIT),
    queue = assumed(256, "the outstanding reads of both vector cores"),
  })
  connect(biu.req, smmu.req_in, core.COMMANDS)
  connect(smmu.req, stop.req, core.COMMANDS)
  connect(stop.rsp, biu.rsp, { depth = 8 })
  connect(biu.walk_out, smmu.walk_in)
  return { biu = biu, masters = 0 }
end

-- Returns the CPU's cache.
local function add_cpu(parent, block, host)
  return core.add_data_cache(core.new(parent, block, host, { kind = "cpu", clean_at_end = false }), "cache")
end

-- Returns the parameters of a DRAM channel, and declares its clock and the energy model.
local function declare_dram(chip)
  local chip_type = chip.dram_type or assumed("hbm3")
  local dram_type = param("dram_type", chip_type, "hbm2e, hbm3 or hbm4; it brings its own default dram_clock")
  local dram, frequency = chip.dram, chip.dram_clock
  if dram_type ~= chip_type.value then dram, frequency = hbm.replace_device(dram, dram_type) end
  local dram_clock = clock("dram", declare_marked("dram_clock", frequency, "frequency of the DRAM channels"))
  energy.add_ascend(dram_clock, dram_type)
  return dram, dram_clock
end

-- Returns `chip` with the values of its params.
local function declare_params(chip)
  local function declare_memory(name, space)
    local size = declare_marked(name, chip.memories[space].size, "bytes in each " .. space,
      { min = 16 << 10, max = 16 << 20 })
    return merged(chip.memories[space], { size = size })
  end
  return merged(chip, {
    blocks = param("blocks", chip.blocks, "blocks of a cube core and two vector cores", { min = 1, max = 256 }),
    dies = param("dies", assumed(2), "dies, over which blocks and homes alternate", { min = 1, max = 8 }),
    homes = param("homes", assumed(32), "homes, each with a slice of L2 and DRAM channels", { min = 1, max = 256 }),
    channels = param("channels", chip.channels, "DRAM pseudo-channels for each home", { min = 1, max = 32 }),
    l2_size = param("l2_size", chip.l2_size, "bytes of L2 in the whole chip", { min = 256 << 10 }),
    page_size = param("page_size", assumed(2 << 20, "huge pages"), "bytes in a page", { min = 4096, max = 1 << 30 }),
    bus_width = declare_marked("bus_width", chip.bus_width, "bytes a core cycle, each way, of a block's bus interface",
      { min = 1, max = 65536 }),
    memories = merged(chip.memories, { UB = declare_memory("ub_size", "UB"), L1 = declare_memory("l1_size", "L1") }),
  })
end

-- Returns the bytes of L2 in a home. If the homes cannot share whole sets equally, the remainder is unused.
local function compute_slice_size(chip)
  local size = chip.l2_size // chip.homes
  if size < L2_SET_BYTES then
    error(("l2_size is %d, but %d homes need at least %d bytes"):format(chip.l2_size, chip.homes,
      chip.homes * L2_SET_BYTES), 0)
  end
  return chip.l2_size % L2_SET_BYTES == 0 and size - size % L2_SET_BYTES or size
end

function ascend.build(defaults)
  local chip = declare_params(defaults)
  local blocks, page_size = chip.blocks, chip.page_size
  local core_clock = clock("core", declare_marked("core_clock", chip.core_clock, "frequency of the cores"))
  local fabric_clock = clock("fabric", declare_marked("fabric_clock",
    assumed("2.1GHz", "an L2 read of 15 cycles takes about 7 ns"), "frequency of the rings, the homes and L2"))
  local dram, dram_clock = declare_dram(chip)
  local memory_bytes
  dram, memory_bytes = hbm.fit_capacity(dram, chip.homes * chip.channels, chip.memory)

  local rings = fabric.build {
    clock = fabric_clock, blocks = blocks, homes = chip.homes, dies = chip.dies, memory = memory_bytes,
  }
  local top = scope("host", core_clock)
  local launch = require("lib.values").merged(LAUNCH, { instruction_set = chip.instruction_set })
  local host = { launcher = top:add("launcher", "launcher", launch), cores = 0 }
  host.ffts = top:add("ffts", "ffts", chip.ffts)
  for index = 0, blocks - 1 do
    local parent = scope("block" .. index, core_clock)
    local block = add_block(parent, rings.cores[index], rings.map, page_size, chip.bus_width)
    block.number = index
    ascend_block.build(parent, block, host, chip)
  end

  local homes = {}
  for index = 0, chip.homes - 1 do
    local stop = rings.homes[index]
    homes[index] = home.build(scope("home" .. index, fabric_clock), {
      l2_size = compute_slice_size(chip),
      aa = { windows = rings.map.windows, latency = fitted(12, IDLE_HIT) },
      dram = dram,
      dram_clock = dram_clock,
      channels = chip.channels,
      ha = chip.ha,
      l2 = merged(PAGE_TABLES, chip.l2),
    })
    connect(stop.req, homes[index].req, { depth = 8 })
    connect(homes[index].rsp, stop.rsp, core.ANSWERS)
  end
  local cpu = scope("cpu", core_clock)
  home.connect_snoops(homes, add_cpu(cpu, add_block(cpu, rings.cpu, rings.map, page_size, chip.bus_width), host))
end

return ascend
