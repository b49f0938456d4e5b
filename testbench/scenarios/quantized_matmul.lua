-- A quantised linear layer, Y = (X x W^T + bias) * scale, in the cube's fractal layouts. X and W are i8, each output
-- channel has an i32 bias and a scale, and Fixpipe dequantises to f16.
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local m = param("m", 512, "rows of X and Y: tokens", { min = 1 })
local n = param("n", 1024, "rows of W and columns of Y: output channels", { min = 1, max = 8192 })
local k = param("k", 1024, "columns of X and W: input channels", { min = 1 })
local relu = param("relu", false, "negative results become 0")
local check_limit = param("check_limit", 4 << 20, "elements of X and W above which they stay zero, for timing only")

local TILE_M, TILE_N, STEP, PANEL = 128, 256, 128, 512
local function round_up(value, multiple) return (value + multiple - 1) // multiple * multiple end

local x, w, y = matrix.new("X", m, k, "i8"), matrix.new("W", n, k, "i8"), matrix.new("Y", m, n, "f16")
local channels = round_up(n, 16)
local bias, scales = gm("bias", 4 * channels), gm("scales", 8 * channels)
local function get_bias(channel) return 37 * (channel % 11) - 150 end
local function get_scale(channel) return (8 + channel % 7) / 64 end
local is_checked = (m + n) * k <= check_limit
if is_checked then
  x:randomise()
  w:randomise()
  fill(bias, n, "i32", get_bias)
  -- The low half of a quantisation parameter is its scale.
  fill(scales, 2 * n, "f32", function(index) return index % 2 == 0 and get_scale(index // 2) or 0 end)
end

local l1_bias, l1_scales = alloc(L1, "l1_bias", 4 * channels), alloc(L1, "l1_scales", 8 * channels)
local sums = alloc(L0C, "sums", 4 * TILE_M * TILE_N)
local panels = slots.new {
  from = MTE2, to = MTE1, count = 2, memory = { x = { L1, TILE_M * PANEL }, w = { L1, TILE_N * PANEL } },
}
local steps = slots.new {
  from = MTE1, to = M, count = 2, memory = { a = { L0A, TILE_M * STEP }, b = { L0B, TILE_N * STEP } },
}
local biases = slots.new { from = MTE1, to = M, count = 1, first_id = 2, memory = { bias = { BT, 4 * TILE_N } } }

local function load_panel(l1, tile, first, depth)
  nd_to_nz(l1.x, x:at(tile.row, first), tile.rows, depth, "i8", { src_stride = x.pitch })
  nd_to_nz(l1.w, w:at(tile.column, first), tile.columns, depth, "i8", { src_stride = w.pitch })
end

-- load_3d writes the layout that this chip expects of A. The NZ layout of W is the ZN layout of its transpose.
local function load_step(l0, l1, tile, offset, depth)
  local rows = round_up(tile.rows, 16)
  local shape = { width = rows, channels = round_up(depth, 32), rows = rows, columns = depth }
  load_3d(l0.a, l1.x + offset * rows, shape, "i8")
  load_2d(l0.b, l1.w + offset * round_up(tile.columns, 16), tile.columns, depth, "i8")
end

local function load_bias(slot, tile) copy(slot.bias, l1_bias + 4 * tile.column, 4 * round_up(tile.columns, 16)) end

-- `bias_slot` is nil after the first step. An A of one row would be read as a plain vector, so it has at least two.
local function multiply_step(bias_slot, l0, tile, first, depth)
  if not bias_slot and (tile.rows // 16) * (tile.columns // 16) < 10 then pipe_barrier(M) end
  mmad(sums, l0.a, l0.b, math.max(tile.rows, 2), tile.columns, depth, "i8", {
    fractal = true, bias = bias_slot and bias_slot.bias, accumulate = not bias_slot,
    unit_flag = first + depth < k and "keep" or "toggle",
  })
end

local function compute_tile(tile, in_l1, in_l0, in_bt)
  in_bt:fill(load_bias, tile)
  for panel_first = 0, k - 1, PANEL do
    in_l1:fill(load_panel, tile, panel_first, math.min(PANEL, k - panel_first))
    in_l1:use(function(l1)
      for first = panel_first, math.min(panel_first + PANEL, k) - 1, STEP do
        local depth = math.min(STEP, k - first)
        in_l0:fill(load_step, l1, tile, first - panel_first, depth)
        in_l0:use(function(l0)
          if first > 0 then return multiply_step(nil, l0, tile, first, depth) end
          in_bt:use(multiply_step, l0, tile, first, depth)
        end)
      end
    end)
  end
  fixpipe(y:at(tile.row, tile.column), sums, tile.rows, tile.columns, "i32",
    { dst_stride = y.pitch, cast = "f16", parameters = l1_scales + 8 * tile.column, relu = relu, unit_flag = "toggle" })
end

local tiles_m, tiles_n = round_up(m, TILE_M) // TILE_M, round_up(n, TILE_N) // TILE_N
local ns = launch { blocks = math.min(hw.blocks, tiles_m * tiles_n), aic = function(core)
  copy(l1_bias, bias, 4 * channels)
  copy(l1_scales, scales, 8 * channels)
  for _, pipe in ipairs { MTE1, FIX } do set_flag(MTE2, pipe, 2); wait_flag(MTE2, pipe, 2) end
  local in_l1, in_l0, in_bt = panels:open(), steps:open(), biases:open()
  for index = core.index, tiles_m * tiles_n - 1, core.count do
    local row, column = index % tiles_m * TILE_M, index // tiles_m * TILE_N
    local rows, columns = math.min(TILE_M, m - row), math.min(TILE_N, n - column)
    compute_tile({ row = row, column = column, rows = rows, columns = columns }, in_l1, in_l0, in_bt)
  end
  in_l1:close()
  in_l0:close()
  in_bt:close()
end }

-- Adding 1.5 * 2^52 units rounds a double to the nearest unit.
local function round_to_f16(value)
  local offset = 1.5 * 2.0 ^ (math.max(math.floor(math.log(math.abs(value) + 2 ^ -30, 2)), -14) - 10 + 52)
  return value + offset - offset
end

local function compute_expected(row, column)
  local sum, inputs, weights = get_bias(column), x.values[row], w.values[column]
  for index = 0, k - 1 do sum = sum + inputs[index] * weights[index] end
  return round_to_f16((relu and math.max(sum, 0) or sum) * get_scale(column))
end

report("tera_ops", 2.0 * m * n * k / ns / 1000)
report("checked_elements", is_checked and y:verify(compute_expected, (1 << 20) // k + 1) or 0)
