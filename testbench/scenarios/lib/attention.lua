-- O = softmax(Q K^T / sqrt(d) + mask) V, a tile of keys at a time, on cube and vector cores joined by flags.
--
-- A block takes a job: a tile of queries. Its cube core makes scores S = Q K^T and partial outputs P V, and each vector
-- core converts half of the scores into weights P, and sums its half of O. They share a workspace in GM, and the cube
-- core runs one tile of keys ahead.
--
-- A job has these fields:
--   rows, queries, query_pitch     its queries in GM; at most `max_rows`
--   first_key, key_count           the range of keys
--   load(dst, part, first, count)  loads those rows of `part`, "keys" or "values", to L1 with attention.load_rows
--   get_mask(first)                optional: returns any f32 matrix of TILE columns to add to the scores of a tile
--   output, output_pitch           the rows of O in GM
--   output_dtype, output_scale     their type, and an optional factor
--   log_sums                       optional: rows like O's, each filled with the log of its softmax denominator
local casts = require "lib.casts"
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local attention = {}
attention.__index = attention

local padded = matrix.padded
local TILE, CUBE_VECTOR_MODE = 128, 2
local SCORES, WEIGHTS, PARTIAL = 0, 1, 2 -- each is a cross-core flag, and a part of the workspace
local F16_TILE, F32_TILE, PITCH = 2 * TILE * TILE, 4 * TILE * TILE, 4 * TILE
attention.TILE, attention.WORKSPACE_BYTES_PER_BLOCK = TILE, 6 * F32_TILE

-- Returns the largest `max_rows` with masks that fits in UB, among the divisors of TILE.
function attention.fit_rows()
  local rows = TILE
  while rows > 16 and rows // 2 * (5 * PITCH + 32) > hw.ub_bytes do rows = rows // 2 end
  return rows
end

-- Options: `dtype`, f16 or bf16; `d` and `max_rows`, each at most TILE; `workspace`; `has_masks`; and `allocate`, which
-- replaces `alloc`. An output in f32 can have only half of `max_rows`.
function attention.new(options)
  local allocate, core_rows = options.allocate or alloc, (options.max_rows + 1) // 2
  local function new_slots(from, to, count, first_id, memory)
    return slots.new { from = from, to = to, count = count, first_id = first_id, memory = memory, allocate = allocate }
  end
  local function new_column(name) return allocate(UB, name, 4 * core_rows) end
  return setmetatable({
    dtype = options.dtype, d = options.d, workspace = options.workspace,
    queries = new_slots(MTE2, MTE1, 2, 2, { q = { L1, F16_TILE } }),
    staged = new_slots(MTE2, MTE1, 2, 0, { p = { L1, F16_TILE }, kv = { L1, F16_TILE } }),
    operands = new_slots(MTE1, M, 2, 0, { left = { L0A, F16_TILE }, right = { L0B, F16_TILE } }),
    product = allocate(L0C, "product", F32_TILE),
    inputs = new_slots(MTE2, V, 2, 0, { arrived = { UB, core_rows * PITCH } }),
    outputs = new_slots(V, MTE3, 2, 0, { leaving = { UB, core_rows * PITCH // 2 } }),
    output = allocate(UB, "output", core_rows * PITCH), row_max = new_column "peak", new_max = new_column "new_peak",
    total = new_column "total", sum = new_column "sum", decays = { [0] = new_column "decay0", new_column "decay1" },
    masks = new_slots(MTE2, V, options.has_masks and 1 or 0, 2, { mask = { UB, core_rows * PITCH } }),
  }, attention)
end

function attention.load_rows(dst, src, rows, columns, pitch)
  copy(dst, src, 2 * columns, { bursts = rows, src_stride = pitch, layout = "nz" })
end

function attention:get_workspace(core, part, tile)
  return self.workspace + (6 * core.block + 2 * part + tile % 2) * F32_TILE
end

-- Calls `first` one tile of keys ahead of `second`, each with the tile's index, first key and key count.
local function run_pipelined(job, first, second)
  local tile_count = (job.key_count + TILE - 1) // TILE
  local function run_stage(stage, tile)
    stage(tile, job.first_key + tile * TILE, math.min(TILE, job.key_count - tile * TILE))
  end
  for tile = 0, tile_count do
    if tile < tile_count then run_stage(first, tile) end
    if tile > 0 then run_stage(second, tile - 1) end
  end
end

local function multiply_tile(l0, self, dst, m, n, depth)
  mmad(self.product, l0.left, l0.right, m, n, depth, self.dtype,
    { unit_flag = true, a_stride = padded(2 * depth), b_stride = padded(2 * n), c_stride = PITCH })
  copy(dst, self.product, 4 * n, { bursts = m, src_stride = PITCH, dst_stride = PITCH, unit_flag = true })
end

local function attend_queries(query, self, core, job, in_l1, in_l0)
  local d, rows = self.d, job.rows
  run_pipelined(job, function(tile, first, keys)
    in_l1:fill(function(l1) job.load(l1.kv, "keys", first, keys) end)
    in_l1:use(function(l1) in_l0:fill(function(l0)
      copy(l0.left, query.q, 2 * d, { bursts = rows })
      copy(l0.right, l1.kv, 2 * d, { bursts = keys, transpose = true, dst_stride = padded(2 * keys) })
    end) end)
    in_l0:use(multiply_tile, self, self:get_workspace(core, SCORES, tile), rows, keys, d)
    set_cross_core(FIX, CUBE_VECTOR_MODE, SCORES)
  end, function(tile, first, keys)
    in_l1:fill(function(l1)
      job.load(l1.kv, "values", first, keys)
      wait_flag_dev(MTE2, WEIGHTS)
      attention.load_rows(l1.p, self:get_workspace(core, WEIGHTS, tile), rows, keys, PITCH)
    end)
    in_l1:use(function(l1) in_l0:fill(function(l0)
      copy(l0.left, l1.p, 2 * keys, { bursts = rows })
      copy(l0.right, l1.kv, 2 * d, { bursts = keys })
    end) end)
    in_l0:use(multiply_tile, self, self:get_workspace(core, PARTIAL, tile), rows, d, keys)
    set_cross_core(FIX, CUBE_VECTOR_MODE, PARTIAL)
  end)
end

function attention:run_cube_core(core, job_count, get_job)
  local in_q, in_l1, in_l0 = self.queries:open(), self.staged:open(), self.operands:open()
  for index = core.block, job_count - 1, core.blocks do
    local job = get_job(index, core)
    in_q:fill(function(query) attention.load_rows(query.q, job.queries, job.rows, self.d, job.query_pitch) end)
    in_q:use(attend_queries, self, core, job, in_l1, in_l0)
  end
  for _, ring in ipairs { in_q, in_l1, in_l0 } do ring:close() end
end

-- Converts scores to weights relative to the running maximum. If that has increased, earlier sums must be rescaled.
function attention:compute_weights(scores, tile, rows, keys)
  local row_options, by_row, decay = { rows = rows }, { rows = rows, per_row = true }, self.decays[tile % 2]
  local new_max, row_max, total, sum = self.new_max, self.row_max, self.total, self.sum
  vmuls(scores, scores, 1 / math.sqrt(self.d), keys, "f32", row_options); smem_bar()
  vreduce_max(new_max, scores, keys, "f32", row_options); smem_bar()
  if tile > 0 then
    vmax(new_max, new_max, row_max, rows, "f32"); smem_bar()
    vsub(decay, row_max, new_max, rows, "f32"); smem_bar()
    vexp(decay, decay, rows, "f32")
  end
  vcopy(row_max, new_max, rows, "f32")
  vsub(scores, scores, new_max, keys, "f32", by_row); smem_bar()
  vexp(scores, scores, keys, "f32", row_options); smem_bar()
  vreduce_sum(tile > 0 and sum or total, scores, keys, "f32", row_options); smem_bar()
  if tile > 0 then vfma(total, total, decay, sum, rows, "f32"); smem_bar() end
end

function attention:accumulate_output(partial, tile, rows)
  local output, d = self.output, self.d
  if tile == 0 then
    vcopy(output, partial, d, "f32", { rows = rows }); smem_bar()
  else
    vmul(output, output, self.decays[tile % 2], d, "f32", { rows = rows, per_row = true }); smem_bar()
    vadd(output, output, partial, d, "f32", { rows = rows }); smem_bar()
  end
end

-- `rings` has the open `inputs`, `outputs` and `masks`.
function attention:attend_rows(core, job, first_row, rows, rings)
  local d, output, total = self.d, self.output, self.total
  local function get_rows(part, tile) return self:get_workspace(core, part, tile) + first_row * PITCH end
  local function load_tile(dst, src, columns) copy(dst, src, 4 * columns, { bursts = rows, src_stride = PITCH }) end
  local function receive_tile(ub, part, tile, columns)
    wait_flag_dev(MTE2, part)
    load_tile(ub.arrived, get_rows(part, tile), columns)
  end
  local function store_tile(dst, src, columns, pitch, dtype, scale)
    rings.outputs:fill(function(ub) casts.narrow_rows(ub.leaving, src, rows, columns, dtype, scale) end)
    rings.outputs:use(function(ub)
      copy(dst, ub.leaving, matrix.bytes(dtype, columns), { bursts = rows, dst_stride = pitch })
    end)
  end

  run_pipelined(job, function(tile, first, keys)
    local mask = job.get_mask and job.get_mask(first)
    if mask then rings.masks:fill(function(ub) load_tile(ub.mask, mask:at(first_row, 0), keys) end) end
    rings.inputs:fill(receive_tile, SCORES, tile, keys)
    rings.inputs:use(function(ub)
      if mask then
        rings.masks:use(function(slot)
          vadd(ub.arrived, ub.arrived, slot.mask, keys, "f32", { rows = rows }); smem_bar()
        end)
      end
      vf(function() self:compute_weights(ub.arrived, tile, rows, keys) end)
      store_tile(get_rows(WEIGHTS, tile), ub.arrived, keys, PITCH, self.dtype)
    end)
    set_cross_core(MTE3, CUBE_VECTOR_MODE, WEIGHTS)
  end, function(tile)
    rings.inputs:fill(receive_tile, PARTIAL, tile, d)
    rings.inputs:use(function(ub) vf(function() self:accumulate_output(ub.arrived, tile, rows) end) end)
  end)
  local offset = first_row * job.output_pitch
  vrec(self.sum, total, rows, "f32"); smem_bar()
  vmul(output, output, self.sum, d, "f32", { rows = rows, per_row = true }); smem_bar()
  store_tile(job.output + offset, output, d, job.output_pitch, job.output_dtype, job.output_scale)
  if not job.log_sums then return end
  vlog(total, total, rows, "f32"); smem_bar()
  vadd(total, total, self.row_max, rows, "f32"); smem_bar()
  vbroadcast(output, total, d, "f32", { rows = rows }); smem_bar()
  store_tile(job.log_sums + offset, output, d, job.output_pitch, job.output_dtype)
end

-- A job of one query leaves the second vector core no row, but the cube core still waits for its flags.
local function forward_flags(job)
  run_pipelined(job, function()
    wait_flag_dev(MTE2, SCORES)
    set_cross_core(MTE2, CUBE_VECTOR_MODE, WEIGHTS)
  end, function() wait_flag_dev(MTE2, PARTIAL) end)
end

function attention:run_vector_core(core, job_count, get_job)
  local rings = { inputs = self.inputs:open(), outputs = self.outputs:open(), masks = self.masks:open() }
  for index = core.block, job_count - 1, core.blocks do
    local job = get_job(index, core)
    local half = (job.rows + 1) // 2
    local rows = core.sub == 0 and half or job.rows - half
    if rows == 0 then forward_flags(job) else self:attend_rows(core, job, core.sub * half, rows, rings) end
  end
  for _, ring in pairs(rings) do ring:close() end
end

-- Each core of a block calls `get_job(index, core)`. Returns the time in ns, and the cube and vector cores used.
function attention:run(job_count, get_job)
  local blocks = math.min(hw.blocks, job_count)
  return launch {
    blocks = blocks,
    aic = function(core) self:run_cube_core(core, job_count, get_job) end,
    aiv = function(core) self:run_vector_core(core, job_count, get_job) end,
  }, blocks, 2 * blocks
end

return attention
