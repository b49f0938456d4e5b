-- A SIMT kernel that does nothing, so that its time is that of the launch.
local launch_grid = require "grid"

local grid = param("grid", 64, "blocks of 2048 threads", { min = 1 })
local forks = param("forks", 1, "of the kernel, in each block", { min = 1 })

local kernel = simt(function() end)
launch_grid(grid, function()
  for _ = 1, forks do fork(kernel, { threads = 2048 }) end
end)
