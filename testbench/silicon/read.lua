-- Each core copies its own rows of an f16 matrix on chip, tile after tile, and never waits.
local tiles = require "tiles"

local reader = tiles.reader()
local rows = param("rows", 12288, "of the matrix", { min = 1 })
local columns = param("columns", 12288, "of the matrix", { min = 1 })
local tile_rows = param("tile_rows", 64, "rows in a copy", { min = 1 })
local tile_columns = param("tile_columns", 1024, "columns in a copy", { min = 1 })
local strips = param("strips", 1, "of columns; each has all its passes before the next", { min = 1 })
local passes = param("passes", 1, "times that each strip is read", { min = 1 })

local read_rectangle = reader:of(rows, columns, tile_rows, tile_columns)
reader:launch(function(c)
  for strip = 0, strips - 1 do
    local left, right = tiles.share(columns, strip, strips)
    for _ = 1, passes do read_rectangle(left, right, tiles.share(rows, c.index, c.count)) end
  end
end)
