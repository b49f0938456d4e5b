-- A square f16 matrix goes through UB from rows to the cube's fractal layout: columns of 32 B blocks.
local slots = require "lib.slots"

local side = param("side", 8192, "rows, and columns; a multiple of 1024", { min = 1024 })
local padding = param("padding", 0, "blocks between columns in UB, to part their banks", { min = 0, max = 8 })

local BLOCK, TILE_ROWS, ROW_BYTES, STRIPS = 32, 144, 256, 8
local BLOCKS, pitch, column_bytes = ROW_BYTES // BLOCK, 2 * side, (TILE_ROWS + padding) * BLOCK
local x, z = gm("x", side * pitch), gm("z", side * pitch)
local by_rows = slots.new { from = MTE2, to = V, count = 2, memory = { rows = { UB, TILE_ROWS * ROW_BYTES } } }
local by_columns = slots.new { from = V, to = MTE3, count = 2, memory = { columns = { UB, BLOCKS * column_bytes } } }

local function load_rows(slot, row, offset, rows)
  copy(slot.rows, x + row * pitch + offset, ROW_BYTES, { bursts = rows, src_stride = pitch })
end

local function scatter_blocks(to, from, rows)
  vcopy(to.columns, from.rows, ROW_BYTES // 2, "f16",
    { rows = rows, dst_stride = BLOCK, dst_block_stride = column_bytes })
end

local function store_columns(slot, row, offset, rows)
  copy(z + offset * side + row * BLOCK, slot.columns, rows * BLOCK,
    { bursts = BLOCKS, src_stride = column_bytes, dst_stride = side * BLOCK })
end

-- A core has one of eight strips of columns, in a band of whole tiles. The first bands take the remaining tiles.
launch { blocks = hw.blocks, aiv = function(c)
  local band, bands, tiles = c.index // STRIPS, c.count // STRIPS, (side + TILE_ROWS - 1) // TILE_ROWS
  local function get_top_row(index)
    return math.min(side, (tiles // bands * index + math.min(index, tiles % bands)) * TILE_ROWS)
  end
  local left, bottom = c.index % STRIPS * pitch // STRIPS, get_top_row(band + 1)
  local inputs, outputs = by_rows:open(), by_columns:open()
  local function convert_tile(slot, rows) outputs:fill(scatter_blocks, slot, rows) end
  for row = get_top_row(band), bottom - 1, TILE_ROWS do
    local rows = math.min(TILE_ROWS, bottom - row)
    for offset = left, left + pitch // STRIPS - 1, ROW_BYTES do
      inputs:fill(load_rows, row, offset, rows)
      inputs:use(convert_tile, rows)
      outputs:use(store_columns, row, offset, rows)
    end
  end
  inputs:close()
  outputs:close()
end }
