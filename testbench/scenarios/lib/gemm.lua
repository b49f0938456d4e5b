-- C = A x B on the cube cores. A core keeps a tile of C in L0C while k goes by: in panels through L1, and in steps
-- through L0A and L0B.
--
--   local ns, blocks = gemm.new(2):run(c, a, b, { tile_n = 128 })
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local gemm = {}
gemm.__index = gemm

-- Approximate f16 multiply-adds of a cube core per element loaded. It only guides the choice of tiles.
local MACS_PER_LOAD = 80
local FRACTAL_BYTES, MAX_SIDE = 512, 4095

local function ceil_div(a, b) return (a + b - 1) // b end

-- A partial fractal of 16 rows or columns occupies a whole one.
local function round_to_fractals(side) return ceil_div(side, 16) * 16 end

-- Reports an unsupported `dtype` as bad input; `mmad` would report it as an error in the program.
function gemm.check_type(dtype)
  for _, supported in ipairs(hw.matrix_types) do
    if supported == dtype then return end
  end
  local types = #hw.matrix_types > 0 and table.concat(hw.matrix_types, ", ") or "nothing"
  error(("this chip cannot multiply '%s'; it multiplies %s"):format(dtype, types), 2)
end

-- Allocates all of L1 and L0, as `buffers` panels and steps, for any number of products.
function gemm.new(buffers)
  local function split_bytes(bytes) return bytes // buffers // FRACTAL_BYTES * FRACTAL_BYTES end
  local l1, l0a, l0b = split_bytes(hw.l1_bytes), split_bytes(hw.l0a_bytes), split_bytes(hw.l0b_bytes)
  return setmetatable({
    l1_bytes = l1, l0a_bytes = l0a, l0b_bytes = l0b, sums = alloc(L0C, "sums", hw.l0c_bytes),
    panels = slots.new { from = MTE2, to = MTE1, count = buffers, memory = { panel = { L1, l1 } } },
    steps = slots.new { from = MTE1, to = M, count = buffers, memory = { left = { L0A, l0a }, right = { L0B, l0b } } },
  }, gemm)
end

-- A product, with the sizes of its tiles, panels and steps.
local plan = {}
plan.__index = plan

function plan:bytes(elements) return matrix.bytes(self.dtype, elements) end

function plan:count_tiles(rows) return ceil_div(rows, self.tile_m) * self.tiles_n end

function plan:set_tiles(tile_m, tile_n)
  self.tile_m, self.tile_n = tile_m, tile_n + tile_n % 2 -- mxfp4 comes in pairs
  self.b_pitch, self.c_pitch = matrix.padded(self:bytes(self.tile_n)), matrix.padded(4 * self.tile_n)
  self.sum_bytes = 4 * round_to_fractals(self.tile_m) * round_to_fractals(self.tile_n)
  self.tiles_n = ceil_div(self.c.columns, self.tile_n)
  self.tiles = self.segments and 0 or self.groups * self:count_tiles(self.m)
  for _, segment in ipairs(self.segments or {}) do self.tiles = self.tiles + self:count_tiles(segment.rows) end
end

-- Large tiles minimise loads, and small ones use more cores. A size of 0 is chosen automatically.
function plan:choose_tiles(tile_m, tile_n)
  local best, min_cost
  for _, columns in ipairs(tile_n > 0 and { tile_n } or self.b.pack and { 256, 128, 64 } or { 256, 128 }) do
    for _, rows in ipairs(tile_m > 0 and { tile_m } or { 256, 128, 64, 32, 16 }) do
      self:set_tiles(rows, tile_n > 0 and tile_n or math.min(columns, self.c.columns))
      local cost = ceil_div(self.tiles, hw.blocks) * math.max(rows * self.tile_n / MACS_PER_LOAD, rows + self.tile_n)
      cost = self.sum_bytes <= hw.l0c_bytes and cost or math.huge
      if not best or cost < min_cost then best, min_cost = { rows, self.tile_n }, cost end
    end
  end
  self:set_tiles(best[1], best[2])
end

function plan:choose_depths(limits)
  local granule = 256 // matrix.bits(self.dtype) -- 32 B of k
  local a_bytes = 32 * round_to_fractals(self.tile_m) -- of a granule
  local b_bytes = math.max(granule * self.b_pitch, 32 * round_to_fractals(self.tile_n))
  self.step = granule * math.min(limits.l0a_bytes // a_bytes, limits.l0b_bytes // b_bytes, MAX_SIDE // granule)
  if self.step == 0 or self.sum_bytes > hw.l0c_bytes then
    error(("a tile of %d by %d does not fit in L0"):format(self.tile_m, self.tile_n), 3)
  end
  local step_bytes = self.tile_m * self:bytes(self.step) + self.step * self.b_pitch
  self.panel = self.step * math.max(1, math.min(4, limits.l1_bytes // step_bytes))
  self.step_pitch, self.panel_pitch = self:bytes(self.step), self:bytes(self.panel) -- of A
  self.b_offset = self.tile_m * self.panel_pitch
end

-- Returns the group of a tile, that group's first row and row count, and the tile's index in it.
function plan:find_group(tile_index)
  for _, segment in ipairs(self.segments or {}) do
    if tile_index < self:count_tiles(segment.rows) then return segment.group, segment.row, segment.rows, tile_index end
    tile_index = tile_index - self:count_tiles(segment.rows)
  end
  local group = tile_index // self:count_tiles(self.m)
  return group, group * self.m, self.m, tile_index % self:count_tiles(self.m)
end

-- Tiles are numbered column by column in bands of four rows, so that the cores share their panels in L2.
function plan:get_tile(tile_index)
  local group, group_row, m, index = self:find_group(tile_index)
  local first = index // (4 * self.tiles_n) * 4
  local height, in_band = math.min(4, ceil_div(m, self.tile_m) - first), index - first * self.tiles_n
  local row, column = (first + in_band % height) * self.tile_m, in_band // height * self.tile_n
  local rows, columns = math.min(self.tile_m, m - row), math.min(self.tile_n, self.c.columns - column)
  local tile = { row = group_row + row, rows = rows, column = column, columns = columns }
  tile.b_row, tile.b_bytes = group * self.k, self:bytes(columns)
  tile.b_pitch = self.b.pack and matrix.padded(tile.b_bytes) or self.b_pitch
  return tile
end

local function load_panel(l1, job, tile, first, depth)
  copy(l1.panel, job.a:at(tile.row, first), job:bytes(depth),
    { bursts = tile.rows, src_stride = job.a.pitch, dst_stride = job.panel_pitch, layout = "nz" })
  local to, from = l1.panel + job.b_offset, job.b:at(tile.b_row + first, tile.column)
  if job.b.pack then return copy(to, from, depth * tile.b_pitch) end
  copy(to, from, tile.b_bytes, { bursts = depth, src_stride = job.b.pitch, dst_stride = tile.b_pitch, layout = "nz" })
end

local function load_step(l0, job, tile, l1, offset, depth)
  copy(l0.left, l1.panel + job:bytes(offset), job:bytes(depth),
    { bursts = tile.rows, src_stride = job.panel_pitch, dst_stride = job.step_pitch })
  copy(l0.right, l1.panel + job.b_offset + offset * tile.b_pitch, tile.b_bytes,
    { bursts = depth, src_stride = tile.b_pitch, dst_stride = tile.b_pitch })
end

local function multiply_step(l0, job, tile, sum, depth, accumulate)
  if accumulate and (tile.rows // 16) * (tile.columns // 16) < 10 then pipe_barrier(M) end -- M orders only larger tiles
  mmad(sum, l0.left, l0.right, tile.rows, tile.columns, depth, job.dtype, {
    accumulate = accumulate, unit_flag = job.unit_flag,
    a_stride = job.step_pitch, b_stride = tile.b_pitch, c_stride = job.c_pitch,
  })
end

local function multiply_tile(l0c, job, tile, in_l1, in_l0)
  for first = 0, job.k - 1, job.panel do
    in_l1:fill(load_panel, job, tile, first, math.min(job.panel, job.k - first))
    in_l1:use(function(l1)
      for step_k = first, math.min(first + job.panel, job.k) - 1, job.step do
        local depth = math.min(job.step, job.k - step_k)
        in_l0:fill(load_step, job, tile, l1, step_k - first, depth)
        in_l0:use(multiply_step, job, tile, job.sums + l0c.number * job.sum_bytes, depth, step_k > 0)
      end
    end)
  end
end

local function store_tile(l0c, job, tile)
  copy(job.c:at(tile.row, tile.column), job.sums + l0c.number * job.sum_bytes, 4 * tile.columns, {
    bursts = tile.rows, src_stride = job.c_pitch, dst_stride = job.c.pitch, unit_flag = job.unit_flag,
    dtype = matrix.accumulator(job.dtype), cast = job.c.dtype,
  })
end

-- Options: `tile_m` and `tile_n` (0 chooses), `unit_flag`, and `groups`: separate products, stacked in the rows of all
-- three matrices. If their heights differ, `segments` lists each one's `group`, first `row` and `rows` in A and C.
-- If B has a method `pack(width)`, it must store B as contiguous strips of `width` columns, rows padded to 32 B.
-- Returns the time in ns, and the number of blocks used.
function gemm:run(c, a, b, options)
  local groups = options.groups or 1
  local job = setmetatable({
    a = a, b = b, c = c, groups = groups, m = a.rows // groups, k = a.columns, dtype = a.dtype,
    segments = options.segments, sums = self.sums, unit_flag = options.unit_flag ~= false,
  }, plan)
  job:choose_tiles(options.tile_m or 0, options.tile_n or 0)
  job:choose_depths(self)
  if b.pack then b:pack(job.tile_n) end
  local sums = slots.new { from = M, to = FIX, count = 2 * job.sum_bytes <= hw.l0c_bytes and 2 or 1, memory = {} }

  local blocks = math.min(hw.blocks, job.tiles)
  return launch { blocks = blocks, aic = function(core)
    local in_l1, in_l0, in_l0c = self.panels:open(), self.steps:open(), sums:open()
    for tile_index = core.index, job.tiles - 1, core.count do
      local tile = job:get_tile(tile_index)
      if job.unit_flag then
        local l0c = sums[tile_index // core.count % sums.count]
        multiply_tile(l0c, job, tile, in_l1, in_l0)
        store_tile(l0c, job, tile)
      else
        in_l0c:fill(multiply_tile, job, tile, in_l1, in_l0)
        in_l0c:use(store_tile, job, tile)
      end
    end
    in_l1:close()
    in_l0:close()
    in_l0c:close()
  end }, blocks
end

return gemm
