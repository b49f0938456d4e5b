-- z = x + y on f16 vectors in SIMT mode. A pair of elements is added as one f32, which has the same size and rate.
local launch_grid = require "grid"

local n = param("n", 1 << 24, "elements", { min = 2 })
local paired = param("paired", false, "each access takes two elements")

local x, y, z = gm("x", 2 * n), gm("y", 2 * n), gm("z", 2 * n)
local pointer = paired and "f32*" or "f16*"

local kernel = simt({ pointer, pointer, pointer }, function(a, b, sum)
  for_(blockIdx.x * blockDim.x + threadIdx.x, (paired and n // 2 or n) - 1, gridDim.x * blockDim.x, function(index)
    sum[index] = a[index] + b[index]
  end)
end)

launch_grid(2 * hw.blocks, function() fork(kernel, { threads = 1024, args = { x, y, z } }) end)
