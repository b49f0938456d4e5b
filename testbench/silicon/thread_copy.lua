-- SIMT threads copy a square f32 matrix from GM to GM, or transpose it with strided stores.
local launch_grid = require "grid"

local side = param("side", 1024, "rows, and columns", { min = 1 })
local threads = param("threads", 2048, "in a block", { min = 1 })
local transposes = param("transposes", false, "store by columns")

local x, y = gm("x", 4 * side * side), gm("y", 4 * side * side)

local kernel = simt({ "f32*", "f32*", "i32" }, function(from, to, width)
  for_(blockIdx.x * blockDim.x + threadIdx.x, side * side - 1, gridDim.x * blockDim.x, function(index)
    local position = index
    if transposes then
      local row = index // width
      position = (index - row * width) * width + row
    end
    to[position] = from[index]
  end)
end)

launch_grid(2 * hw.blocks, function() fork(kernel, { threads = threads, args = { x, y, side } }) end)
