-- C = A x B, with C square, as the vendor tiles it. B is stored transposed, and C in 16 bits.
--
-- A core has one partition of C, and computes it a tile at a time, by columns. A and B come through L1 in panels,
-- each into its own half and one panel ahead of the cube.
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local side = param("side", 8192, "M and N; a multiple of 2048", { min = 2048 })
local dtype = param("dtype", "f16", "f16, or mxfp4 with a byte of scale for every 32 elements")
local share_m = param("share_m", 2048, "rows of C for each core", { min = 1 })
local share_n = param("share_n", 1024, "columns of C for each core", { min = 1 })
local tile_m = param("tile_m", 256, "rows of C in L0C", { min = 16 })
local step = param("step", 64, "of K in each mmad", { min = 64 })
local a_steps = param("a_steps", 4, "in a panel of A", { min = 1 })
local b_steps = param("b_steps", 4, "in a panel of B", { min = 1 })
local unit_flag = param("unit_flag", true, "let FIX follow the cube, rather than take turns with it")
local depth = param("k", side, "columns of A and of B; a multiple of 2048", { min = 2048 })

local TILE_N, SCALE_STEPS = 256, 8
local steps, step_bytes = depth // step, matrix.bytes(dtype, step)
local operands = slots.new {
  from = MTE1, to = M, count = 2, memory = { a = { L0A, tile_m * step_bytes }, b = { L0B, TILE_N * step_bytes } },
}
local sums, c = alloc(L0C, "sums", 4 * tile_m * TILE_N), matrix.new("C", side, side, "f16")

-- A stream is a matrix that is double-buffered in L1. `bytes` is the size of one step of one row.
local streams, l1_free = {}, { a = L1, b = L1 + hw.l1_bytes // 2 }
local function add_stream(name, operand, rows, bytes, panel_steps, is_scale)
  local size = rows * bytes * panel_steps
  streams[#streams + 1] = {
    operand = operand, rows = rows, bytes = bytes, steps = panel_steps, is_scale = is_scale, flag = 2 * #streams,
    base = gm(name, side * steps * bytes), panel = { [0] = l1_free[operand], l1_free[operand] + size },
  }
  l1_free[operand] = l1_free[operand] + 2 * size
end

add_stream("B", "b", TILE_N, step_bytes, b_steps)
add_stream("A", "a", tile_m, step_bytes, a_steps)
if dtype == "mxfp4" then -- the model's cube takes no scales, so they go only as far as L1
  add_stream("B_scales", "b", TILE_N, step // 32, SCALE_STEPS, true)
  add_stream("A_scales", "a", tile_m, step // 32, SCALE_STEPS, true)
end

local function load_panel(stream, origin, panel_index)
  local slot, width, pitch = panel_index % 2, stream.steps * stream.bytes, steps * stream.bytes
  if panel_index * width >= pitch then return end
  wait_flag(MTE1, MTE2, stream.flag + slot)
  copy(stream.panel[slot], stream.base + origin[stream.operand] * pitch + panel_index * width, width,
    { bursts = stream.rows, src_stride = pitch, layout = "nz" })
  set_flag(MTE2, MTE1, stream.flag + slot)
end

local function load_step(l0, step_index)
  for _, stream in ipairs(streams) do
    local slot, position, bytes = step_index // stream.steps % 2, step_index % stream.steps, stream.rows * stream.bytes
    if position == 0 then wait_flag(MTE2, MTE1, stream.flag + slot) end
    if not stream.is_scale then copy(l0[stream.operand], stream.panel[slot] + position * bytes, bytes) end
  end
  for _, stream in ipairs(streams) do
    if (step_index + 1) % stream.steps == 0 then set_flag(MTE1, MTE2, stream.flag + step_index // stream.steps % 2) end
  end
end

local function multiply_step(l0, step_index)
  mmad(sums, l0.a, l0.b, tile_m, TILE_N, step, dtype, { accumulate = step_index > 0, unit_flag = unit_flag })
end

local function compute_tile(in_l0, origin)
  for panel_index = 0, 1 do
    for _, stream in ipairs(streams) do load_panel(stream, origin, panel_index) end
  end
  for step_index = 0, steps - 1 do
    in_l0:fill(load_step, step_index)
    in_l0:use(multiply_step, step_index)
    for _, stream in ipairs(streams) do
      if (step_index + 1) % stream.steps == 0 then load_panel(stream, origin, step_index // stream.steps + 2) end
    end
  end
  if not unit_flag then set_flag(M, FIX, 0); wait_flag(M, FIX, 0) end
  copy(c:at(origin.a, origin.b), sums, 4 * TILE_N,
    { bursts = tile_m, dst_stride = c.pitch, cast = "f16", unit_flag = unit_flag })
  if not unit_flag then set_flag(FIX, M, 0); wait_flag(FIX, M, 0) end
end

local shares_m, shares_n = (side + share_m - 1) // share_m, (side + share_n - 1) // share_n
launch { blocks = shares_m * shares_n, aic = function(core)
  local top, left, in_l0 = core.index % shares_m * share_m, core.index // shares_m * share_n, operands:open()
  for flag = 0, 2 * #streams - 1 do set_flag(MTE1, MTE2, flag) end
  for column = left, math.min(left + share_n, side) - 1, TILE_N do
    for row = top, math.min(top + share_m, side) - 1, tile_m do compute_tile(in_l0, { a = row, b = column }) end
  end
  for flag = 0, 2 * #streams - 1 do wait_flag(MTE1, MTE2, flag) end
  in_l0:close()
end }
