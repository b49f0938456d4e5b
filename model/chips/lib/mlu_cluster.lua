-- An MLU cluster: MLU Cores, a Memory Core and their SRAM. Also the engines that do the host's copies.
local core = require "lib.core"
local values = require "lib.values"
local merged, published_in = values.merged, values.published_in

local mlu_cluster = {}

local GUIDE = "Cambricon mlu-ops, BANG C development guide"
local RATES = "Cambricon mlu-ops, the peaks in its test executor"
local MATMUL = "the matmul timings of an MLU370-X8"

-- Source, destination, and bytes per cycle. GM means both GDRAM and LDRAM.
local IO_RATE, MOVE_RATE, REMOTE_RATE = 64, 128, 64
local COPIES = {
  IO = {
    { "GM", "NRAM", IO_RATE }, { "NRAM", "GM", IO_RATE }, { "GM", "WRAM", IO_RATE }, { "WRAM", "GM", IO_RATE },
    { "GM", "SRAM", IO_RATE }, { "SRAM", "GM", IO_RATE }, { "GM", "GM", IO_RATE },
  },
  MOVE = {
    { "SRAM", "NRAM", MOVE_RATE }, { "NRAM", "SRAM", MOVE_RATE },
    { "SRAM", "WRAM", MOVE_RATE }, { "WRAM", "SRAM", MOVE_RATE },
    { "NRAM", "WRAM", MOVE_RATE }, { "WRAM", "NRAM", MOVE_RATE },
    { "NRAM", "NRAM", MOVE_RATE }, { "SRAM", "SRAM", MOVE_RATE },
  },
}

local SERIAL = published_in(GUIDE, { in_order = true, early_start = false, fuse = false })
local DMA = { IO = merged(SERIAL, { outstanding = fitted(80, MATMUL) }), MOVE = SERIAL }
local VECTOR = merged(
  published_in(RATES, { repeat_bytes = 128 }),
  { pipe = "COMPUTE", start_cycles = 8, drain_cycles = 8 })
local MATRIX = merged(
  published_in(RATES, { i8_rate = 4096, i16_rate = 2048, f16_rate = 1536, f32_rate = 384 }),
  { pipe = "COMPUTE", tile_n = published(64, "the lanes of WRAM in mlu-ops"), tile_m = 1, bf16_rate = 0 })
local BANKS = { groups = assumed(16, "enough for the published vector rate"), banks_per_group = 4, compute_ports = 4 }
local SCALAR_LOADS = { latency = fitted(11, "a scalar matmul in NRAM, at 30 ns a multiply-add") }

local function add_core(parent, cluster, host, kind, sub)
  return core.new(parent, cluster, host, {
    kind = kind, chip = cluster.chip, block = cluster.number, sub = sub, clean_at_end = false,
  }, { buffers = 0 })
end

local function add_dma(owner, pipe, memories, neighbours)
  local routes = {}
  for _, row in ipairs(COPIES[pipe]) do
    local from, to = memories[row[1]], memories[row[2]]
    if from and to then routes[#routes + 1] = { from = from, to = to, rate = row[3] } end
  end
  for _, sram in ipairs(pipe == "MOVE" and neighbours or {}) do
    routes[#routes + 1] = { from = memories.SRAM, to = sram.memory, sub = sram.distance, rate = REMOTE_RATE }
  end
  core.add_dma(owner, pipe:lower(), merged(DMA[pipe], { pipe = pipe }), routes)
end

-- Adds the units that both kinds of core have. The scalar pipe has no data cache.
local function add_common_units(owner, memories, neighbours, barrier)
  for pipe in pairs(COPIES) do add_dma(owner, pipe, memories, neighbours) end
  core.add_master(owner.block, owner.scalar.data_req, owner.scalar.data_rsp)
  core.add_cache(owner, "icache", owner.scalar.code_req, owner.scalar.code_rsp, { size = "32KiB" })
  local port = 0
  for space, memory in pairs(memories) do
    if space == "NRAM" or space == "SRAM" then
      connect(core.pass(owner.scalar.local_req[port], memory, "direct"), owner.scalar.local_rsp[port])
      port = port + 1
    end
  end
  if barrier then
    connect(owner.flags.barrier_out, barrier.module["in"][barrier.ports])
    connect(barrier.module.out[barrier.ports], owner.flags.barrier_in)
    barrier.ports = barrier.ports + 1
  end
end

local function add_compute(owner, nram, wram)
  local compute = core.add_pipe(owner, "compute", "compute")
  local vector = owner.level:add("vector", "vector", VECTOR)
  connect(vector.access, nram.pad.compute_in)
  connect(nram.pad.compute_out, vector.accessed)
  local matrix = core.add_matrix_unit(owner.level, MATRIX, { a = nram, b = wram, c = nram })
  for name, unit in pairs { vector = vector, matrix = matrix } do
    connect(compute[name .. "_start"], unit.queue)
    connect(unit.sync, compute[name .. "_done"])
  end
end

function mlu_cluster.add_sram(parent, size)
  local width = assumed(512, "MOVE on every core at once")
  return core.add_memory(parent, "SRAM", merged(BANKS, { size = size, width = width }))
end

-- `cluster` has its `level`, `chip`, `number` and bus interface. Unless it is a single core, it also has `sram`, the
-- `barrier`, and `neighbours`: each other SRAM that a job can hold, with the XOR of the two clusters' numbers.
function mlu_cluster.build(cluster, host, sizes)
  for sub = 0, sizes.cores - 1 do
    local new_core = add_core(cluster.level:scope("core" .. sub), cluster, host, "core", sub)
    local nram = core.add_memory(new_core.level, "NRAM", merged(BANKS, SCALAR_LOADS, { size = sizes.nram }), sub)
    local wram = core.add_memory(new_core.level, "WRAM", merged(BANKS, { size = sizes.wram }), sub)
    local memories = { GM = core.GM, NRAM = nram, WRAM = wram, SRAM = cluster.sram }
    add_common_units(new_core, memories, cluster.neighbours, cluster.barrier)
    add_compute(new_core, nram, wram)
  end
  if cluster.sram then
    local new_core = add_core(cluster.level:scope("memcore"), cluster, host, "memcore", 0)
    add_common_units(new_core, { GM = core.GM, SRAM = cluster.sram }, cluster.neighbours, cluster.barrier)
  end
end

-- Adds two copy engines, so that a copy in and a copy out can overlap. `port` is like a cluster with no SRAM.
function mlu_cluster.add_copiers(port, host)
  for sub = 0, 1 do
    local new_core = add_core(port.level:scope("copier" .. sub), port, host, "copier", sub)
    local params = merged(SERIAL, { pipe = "IO", outstanding = assumed(256, "enough to fill a link") })
    core.add_dma(new_core, "io", params, { { from = core.GM, to = core.GM, rate = 128 } })
  end
end

return mlu_cluster
