-- Softmax over the rows of an f32 matrix, a tile of rows at a time, with checked values.
local matrix = require "lib.matrix"

local rows = param("rows", 4096, "rows in all", { min = 1 })
local columns = param("columns", 256, "elements in a row", { min = 1 })
local tile_rows = param("tile_rows", 32, "the most rows in a tile; fewer if UB is too small", { min = 1 })
local fused = param("fused", true, "a tile's instructions are one vector function")

local function get_input(i) return (i * 7919 % 1009) / 64 end

-- UB holds two tiles, and a maximum and a total for each row of one, which padding may lengthen.
local row_bytes, pitch, free_bytes = 4 * columns, matrix.padded(4 * columns), hw.ub_bytes - 64
tile_rows = math.min(tile_rows, free_bytes // (2 * pitch + 8))
assert(tile_rows > 0, ("columns must be at most %d, since UB holds two whole rows"):format((free_bytes - 8) // 64 * 8))
local tiles = { [0] = alloc(UB, "ping", tile_rows * pitch), alloc(UB, "pong", tile_rows * pitch) }
local row_max, total = alloc(UB, "peak", 4 * tile_rows), alloc(UB, "total", 4 * tile_rows)

local x, y = gm("x", rows * row_bytes), gm("y", rows * row_bytes)
fill(x, rows * columns, "f32", get_input)

-- The barriers are for chips whose vector pipe does not order its own instructions.
local function compute_softmax(tile, count)
  local row_options, by_row = { rows = count }, { rows = count, per_row = true }
  vreduce_max(row_max, tile, columns, "f32", row_options); smem_bar()
  vsub(tile, tile, row_max, columns, "f32", by_row); smem_bar()
  vexp(tile, tile, columns, "f32", row_options); smem_bar()
  vreduce_sum(total, tile, columns, "f32", row_options); smem_bar()
  vrec(total, total, count, "f32"); smem_bar()
  vmul(tile, tile, total, columns, "f32", by_row); smem_bar()
end

local ns = launch { blocks = hw.blocks, aiv = function(c)
  local slot = 0
  set_flag(MTE3, MTE2, 0); set_flag(MTE3, MTE2, 1)
  for first = c.index * tile_rows, rows - 1, c.count * tile_rows do
    local tile, count = tiles[slot], math.min(tile_rows, rows - first)
    wait_flag(MTE3, MTE2, slot)
    copy(tile, x + first * row_bytes, row_bytes, { bursts = count })
    set_flag(MTE2, V, slot); wait_flag(MTE2, V, slot)
    if fused then vf(function() compute_softmax(tile, count) end) else compute_softmax(tile, count) end
    set_flag(V, MTE3, slot); wait_flag(V, MTE3, slot)
    copy(y + first * row_bytes, tile, row_bytes, { bursts = count })
    set_flag(MTE3, MTE2, slot)
    slot = 1 - slot
  end
  wait_flag(MTE3, MTE2, 0); wait_flag(MTE3, MTE2, 1)
end }

for row = rows - 1, 0, -(rows // 64 | 1) do
  local first, sum = row * columns, 0
  for i = first, first + columns - 1 do sum = sum + math.exp(get_input(i)) end
  for i = first, first + columns - 1 do
    check(math.abs(peek(y + 4 * i, "f32") * sum / math.exp(get_input(i)) - 1) < 1e-5, "row " .. row .. " of y is wrong")
  end
end
report("gb_per_s", 2 * rows * row_bytes / ns)
