-- y[i] = x[index[i]] in SIMT mode, for random indexes. The threads stride over whatever the grid does not cover.
local launch_grid = require "grid"

local grid = param("grid", 64, "blocks of threads", { min = 1 })
local n = param("n", 2097152, "elements gathered", { min = 1 })
local choices = param("choices", 2100000, "elements of x", { min = 1 })

local x, index, y = gm("x", 4 * choices), gm("index", 4 * n), gm("y", 4 * n)
fill(index, n, "u32", function() return math.random(0, choices - 1) end)

local gather = simt({ "f32*", "u32*", "f32*" }, function(from, indexes, to)
  for_(blockIdx.x * blockDim.x + threadIdx.x, n - 1, gridDim.x * blockDim.x, function(i)
    local chosen = indexes[i]
    to[i] = from[where(chosen:lt(choices), chosen, 0)]
  end)
end)

local options = { threads = math.min(2048, (n + grid - 1) // grid), args = { x, index, y } }
launch_grid(grid, function() fork(gather, options) end)
