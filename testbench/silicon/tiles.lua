-- Helpers shared by the read-only kernels.
local tiles, reader = {}, {}
reader.__index = reader

-- Returns the start and the exclusive end of part `index` of `count`.
function tiles.share(size, index, count)
  return size * index // count, size * (index + 1) // count
end

function tiles.reader()
  local to = param("to", "ub", "ub, on the vector cores; or l1, on the cube cores and in the fractal layout")
  if to ~= "ub" and to ~= "l1" then error(("to is '%s', not ub or l1"):format(to), 2) end
  return setmetatable({ to_l1 = to == "l1" }, reader)
end

-- Makes an f16 matrix, and returns a function that copies a rectangle of it on chip.
function reader:of(rows, columns, tile_rows, tile_columns, hint)
  local x, destination = gm("x", 2 * rows * columns), self.to_l1 and L1 or UB
  local options = { src_stride = 2 * columns, layout = self.to_l1 and "nz" or nil, hint = hint }
  return function(left, right, top, bottom)
    for row = top, bottom - 1, tile_rows do
      for column = left, right - 1, tile_columns do
        options.bursts = math.min(tile_rows, bottom - row)
        copy(destination, x + 2 * (row * columns + column), 2 * math.min(tile_columns, right - column), options)
      end
    end
  end
end

function reader:launch(program)
  launch { blocks = hw.blocks, [self.to_l1 and "aic" or "aiv"] = program }
end

return tiles
