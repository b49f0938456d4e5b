-- RMS normalisation of the rows of an f16 matrix, computed in f32, with checked values.
local tiles = require "lib.tiles"

local rows = param("rows", 2048, "rows in all", { min = 1 })
local columns = param("columns", 1024, "elements in a row; a multiple of 16", { min = 16 })
local tile_rows = param("tile_rows", 8, "the most rows in a tile; fewer if UB is too small", { min = 1 })
assert(columns % 16 == 0, "columns must be a multiple of 16")
local EPSILON = 1e-6

local function get_input(i) return (i * 7919 % 1009 - 504) / 128 end
local function get_weight(column) return 0.5 + column % 37 / 32 end

tile_rows = tiles.fit_rows(tile_rows, 12 * columns + 4, 4 * columns + 32)
local halves = tiles.allocate_slots("tile", 2 * tile_rows * columns)
local values, squares = alloc(UB, "values", 4 * tile_rows * columns), alloc(UB, "squares", 4 * tile_rows * columns)
local gains, scales = alloc(UB, "gains", 4 * columns), alloc(UB, "scales", 4 * tile_rows)

local x, weights, y = gm("x", 2 * rows * columns), gm("weights", 4 * columns), gm("y", 2 * rows * columns)
fill(x, rows * columns, "f16", get_input)
fill(weights, columns, "f32", get_weight)

-- The barriers are for chips whose vector pipe does not order its own instructions.
local function normalise_tile(tile, count)
  local n = count * columns
  vcast(values, tile, n, "f32", "f16"); smem_bar()
  vmul(squares, values, values, n, "f32"); smem_bar()
  vreduce_sum(scales, squares, columns, "f32", { rows = count }); smem_bar()
  vmuls(scales, scales, 1 / columns, count, "f32"); smem_bar()
  vadds(scales, scales, EPSILON, count, "f32"); smem_bar()
  vrsqrt(scales, scales, count, "f32"); smem_bar()
  vmul(values, values, scales, columns, "f32", { rows = count, per_row = true }); smem_bar()
  vmul(values, values, gains, columns, "f32", { rows = count, b_stride = 0 }); smem_bar()
  vcast(tile, values, n, "f16", "f32"); smem_bar()
end

local ns = launch { blocks = hw.blocks, aiv = function(core)
  copy(gains, weights, 4 * columns)
  tiles.run_pipeline(core, rows, tile_rows, {
    load = function(slot, first, count) copy(halves[slot], x + 2 * first * columns, 2 * count * columns) end,
    compute = function(slot, _, count) vf(function() normalise_tile(halves[slot], count) end) end,
    store = function(slot, first, count) copy(y + 2 * first * columns, halves[slot], 2 * count * columns) end,
  })
end }

for row = rows - 1, 0, -(rows // 32 | 1) do
  local first, sum = row * columns, 0
  for i = first, first + columns - 1 do sum = sum + get_input(i) ^ 2 end
  local scale = 1 / math.sqrt(sum / columns + EPSILON)
  local function get_expected(column) return get_input(first + column) * get_weight(column) * scale end
  check_values(y + 2 * first, columns, "f16", get_expected, 1e-3)
end
report("gb_per_s", 4 * rows * columns / ns)
