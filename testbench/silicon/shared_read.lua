-- Every core copies the whole of one f16 matrix, bypassing L2, a band of rows at a time, in tiles of 64 columns.
local tiles = require "tiles"

local reader = tiles.reader()
local rows = param("rows", 8192, "of the matrix, which has a band for each core", { min = 1 })
local columns = param("columns", 512, "of the matrix", { min = 1 })
local staggered = param("staggered", false, "each core starts at its own band, rather than all at the first")
local fraction = param("fraction", 1.0, "of the bands that each core reads", { min = 0.0, max = 1.0 })

local read_rectangle = reader:of(rows, columns, rows, 64, "no_alloc")
reader:launch(function(c)
  local start = staggered and c.index or 0
  for band = start, start + math.ceil(fraction * c.count) - 1 do
    read_rectangle(0, columns, tiles.share(rows, band % c.count, c.count))
  end
end)
