-- An Ascend block: a cube core and two vector cores, with their flags connected to each other and to FFTS.
local core = require "lib.core"
local merged = require("lib.values").merged

local ascend_block = {}

local CACHES = "Ascend C programming guide, cache coherence"
local FFTS = "descriptions of the Ascend 950's cross-core synchronisation"
local FFTS_BASE = { aic = published(0x21B000008, FFTS), aiv = published(0x21B010008, FFTS) }
local ICACHE = {
  aic = { size = published("32KiB", CACHES), line = published(128, CACHES) },
  aiv = { size = published("16KiB", CACHES), line = published(128, CACHES) },
}

local DMA = {
  MTE1 = { decode_cycles = assumed(8), latency = assumed(2) },
  MTE2 = {},
  MTE3 = {},
  FIX = { convert_rate = published(64, "Ascend C API reference, theoretical performance of 8-bit output") },
}
local L0 = {
  groups = assumed(16, "wide enough for the cube and a copy at once"), banks_per_group = assumed(4),
  latency = assumed(2),
}

-- Every block has the same parameter tables, so they are cached by chip and name.
local params_cache = {}

local function memoize_params(chip, name, create_params, ...)
  params_cache[chip] = params_cache[chip] or {}
  params_cache[chip][name] = params_cache[chip][name] or create_params(chip, ...)
  return params_cache[chip][name]
end

local function make_memory_params(chip, space)
  return merged(space ~= "UB" and space ~= "L1" and L0, chip.memories[space], { space = space })
end

local function add_memory(parent, chip, space, sub)
  return core.wire_memory(parent, memoize_params(chip, space, make_memory_params, space), sub)
end

local function make_dma_params(chip, kind, pipe, routes)
  return core.dma_params(merged(DMA[pipe], { pipe = pipe }, chip.dma[kind][pipe]), routes, chip.copies.source)
end

local function make_dcache_params(chip, kind)
  return { size = published(chip.dcache[kind], CACHES), line = published(64, CACHES) }
end

local function add_core(parent, block, host, chip, kind, sub)
  local scalar = { kind = kind, block = block.number, sub = sub, ffts_base = FFTS_BASE[kind] }
  local new_core = core.new(parent, block, host, chip.scalar and merged(scalar, chip.scalar) or scalar, chip.flags)
  connect(new_core.flags.ffts_out, host.ffts["in"][host.cores - 1])
  connect(host.ffts.out[host.cores - 1], new_core.flags.ffts_in)
  core.add_data_cache(new_core, "dcache", memoize_params(chip, kind, make_dcache_params, kind))
  core.add_cache(new_core, "icache", new_core.scalar.code_req, new_core.scalar.code_rsp, ICACHE[kind])
  return new_core
end

local function add_nddma(parent, block, cache)
  local nddma = parent:add("nddma", "nddma")
  core.add_cache({ level = parent, block = block }, "ndcache", nddma.cache_req, nddma.cache_rsp, cache)
  return nddma
end

local function connect_nddma(nddma, mte2, ub)
  connect(mte2.nd_start, nddma.start[ub.sub])
  connect(nddma.done[ub.sub], mte2.nd_done)
  connect(core.pass(nddma.write[ub.sub], ub, "direct"), nddma.written[ub.sub], core.ANSWERS)
end

-- Adds a core's DMA pipes from `chip.copies[kind]`, and returns them by name. A memory's name there maps to a
-- list in `memories`, since a cube core reaches the UB of each vector core.
local function add_dmas(owner, chip, kind, sub, memories)
  local dmas = {}
  for pipe, rows in pairs(chip.copies[kind]) do
    local routes = {}
    for _, row in ipairs(rows) do
      for _, to in ipairs(memories[row[2]]) do
        routes[#routes + 1] = { from = memories[row[1]][1], to = to, rate = row[3], transposed = row.transposed }
      end
    end
    local params = memoize_params(chip, kind .. sub .. pipe, make_dma_params, kind, pipe, routes)
    dmas[pipe] = core.wire_dma(owner, pipe:lower(), params, routes)
  end
  return dmas
end

local function add_simt(aiv, chip, vector, ub)
  local simt = aiv.level:add("simt", "simt", chip.simt)
  local cache = aiv.level:add("simt_cache", "simt_cache", chip.simt_cache)
  connect(vector.simt_start, simt.start)
  connect(simt.done, vector.simt_done)
  connect(simt.shared_req, ub.lanes_in, core.COMMANDS)
  connect(ub.lanes_out, simt.shared_rsp, core.COMMANDS)
  connect(simt.global_req, cache.req_in, core.COMMANDS)
  connect(cache.rsp, simt.global_rsp, core.ANSWERS)
  core.add_master(aiv.block, cache.mem_req, cache.mem_rsp)
end

local function add_vector_units(aiv, chip, ub, l1, nddma)
  local dmas = add_dmas(aiv, chip, "aiv", ub.sub, { GM = { core.GM }, UB = { ub }, L1 = { l1 } })
  connect(core.pass(aiv.scalar.local_req[0], ub, "scalar"), aiv.scalar.local_rsp[0])
  if nddma then connect_nddma(nddma, dmas.MTE2, ub) end
  local vector = core.add_pipe(aiv, "vector", "vector", chip.vector)
  connect(vector.access, ub.pad.compute_in)
  connect(ub.pad.compute_out, vector.accessed)
  if chip.vf_cache then core.add_cache(aiv, "vf_cache", vector.code_req, vector.code_rsp, chip.vf_cache) end
  if chip.simt then add_simt(aiv, chip, vector, ub.pad) end
end

local function add_cube_units(aic, chip, ubs, l1)
  local memories = { GM = { core.GM }, UB = ubs, L1 = { l1 } }
  for _, space in ipairs { "L0A", "L0B", "L0C", "BT", "FB", "L0A_MX", "L0B_MX" } do
    memories[space] = { chip.memories[space] and add_memory(aic.level, chip, space) }
  end
  local dmas = add_dmas(aic, chip, "aic", 0, memories)
  for pipe, spaces in pairs(chip.local_memories or {}) do
    for index, space in ipairs(dmas[pipe] and spaces or {}) do
      if memories[space][1] then core.add_local_memory(dmas[pipe], index - 1, memories[space][1]) end
    end
  end
  core.add_matrix(aic, chip.matrix, {
    a = memories.L0A[1], b = memories.L0B[1], c = memories.L0C[1],
    bias = memories.BT[1], a_scales = memories.L0A_MX[1], b_scales = memories.L0B_MX[1],
  }, dmas.FIX)
end

-- `block` has its `number` and its bus interface.
function ascend_block.build(parent, block, host, chip)
  local aic = add_core(parent:scope("aic"), block, host, chip, "aic", 0)
  local l1, ubs = add_memory(aic.level, chip, "L1"), {}
  local nddma = chip.ndcache and add_nddma(parent, block, chip.ndcache)
  for sub = 0, 1 do
    local aiv = add_core(parent:scope("aiv" .. sub), block, host, chip, "aiv", sub)
    ubs[sub + 1] = add_memory(aiv.level, chip, "UB", sub)
    add_vector_units(aiv, chip, ubs[sub + 1], l1, nddma)
    if chip.intra_block_flags then
      connect(aic.flags.partner_out[sub], aiv.flags.partner_in[0])
      connect(aiv.flags.partner_out[0], aic.flags.partner_in[sub])
    end
  end
  add_cube_units(aic, chip, ubs, l1)
end

return ascend_block
