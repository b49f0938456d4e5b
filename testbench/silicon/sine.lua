-- One block of SIMT threads interpolates sines in a table of half a period, which is as large as the DCache.
local launch_grid = require "grid"

local n = param("n", 65536, "angles, which rise by two entries of the table", { min = 1 })

local ENTRIES, PI = 8192, math.pi
local x, sines, y = gm("x", 4 * n), gm("sines", 4 * ENTRIES), gm("y", 4 * n)
fill(x, n, "f32", function(index) return 2 * PI * index / ENTRIES end)

local kernel = simt({ "f32*", "f32*", "f32*" }, function(angles, samples, results)
  for_(threadIdx.x, n - 1, blockDim.x, function(index)
    local angle = angles[index]
    local magnitude = angle:abs()
    local phase = magnitude - (magnitude / (2 * PI)):floor() * (2 * PI)
    local is_first_half = phase:lt(PI)
    local position = where(is_first_half, phase, 2 * PI - phase) * ENTRIES / PI
    local entry = cast(position, "i32"):min(ENTRIES - 1)
    local low, high = samples[entry], samples[where((entry + 1):lt(ENTRIES), entry + 1, 0)]
    local sine = low + (position - cast(entry, "f32")) * (high - low)
    local positive = where(is_first_half, sine, -sine)
    results[index] = where(angle:lt(0), -positive, positive)
  end)
end)

launch_grid(1, function() fork(kernel, { threads = 1024, ub_sz = 216 << 10, args = { x, sines, y } }) end)
