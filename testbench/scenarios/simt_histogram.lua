-- A SIMT histogram of bytes. Each block counts in shared memory and then adds to GM; or all count straight in GM.
local n = param("n", 1 << 18, "bytes", { min = 1 })
local bins = param("bins", 256, "different values among them", { min = 1, max = 256 })
local private = param("private", true, "give each block a histogram of its own in shared memory")

local histogram = simt({ "u8*", "i32*" }, function(data, counts)
  local function count_values(target)
    for_(blockIdx.x * blockDim.x + threadIdx.x, n - 1, gridDim.x * blockDim.x, function(i)
      atomicAdd(target + data[i], 1)
    end)
  end

  if private then -- a plain Lua value, so Lua decides while the kernel is recorded
    local block_counts, bin = shared("own", bins, "i32"), threadIdx.x
    if_(bin:lt(bins), function() block_counts[bin] = 0 end)
    syncthreads()
    count_values(block_counts)
    syncthreads()
    if_(bin:lt(bins), function() atomicAdd(counts + bin, block_counts[bin]) end)
  else
    count_values(counts)
  end
end)

local data, counts, expected = gm("data", n), gm("counts", 4 * bins), {}
fill(data, n, "u8", function()
  local value = math.random(bins) - 1
  expected[value] = (expected[value] or 0) + 1
  return value
end)

local ns = launch { blocks = hw.blocks, aiv = function()
  fork(histogram, { threads = 1024, args = { data, counts } })
end }

for bin = 0, bins - 1 do
  check(peek(counts + 4 * bin, "i32") == (expected[bin] or 0), "bin " .. bin .. " has the wrong count")
end
report("bytes_per_ns", n / ns)
