-- A SIMT sum: in each thread, across each warp by shuffles, across each block in shared memory, and then by atomics.
local WARP = 32
local n = param("n", 1 << 18, "elements", { min = 1 })
local warps = param("warps", 32, "warps in a block", { min = 1, max = WARP })

-- Lane 0 gets the sum.
local function reduce_warp(value)
  for _, distance in ipairs { 16, 8, 4, 2, 1 } do
    value = value + shfl_down(value, distance)
  end
  return value
end

local reduce = simt({ "i32*", "i32*" }, function(x, total)
  local sums = shared("sums", WARP, "i32")
  local locals = variables { sum = 0 }
  for_(blockIdx.x * blockDim.x + threadIdx.x, n - 1, gridDim.x * blockDim.x, function(i)
    locals.sum = locals.sum + x[i]
  end)

  local lane, warp, warp_sum = threadIdx.lane, threadIdx.warp, reduce_warp(locals.sum)
  if_(lane:eq(0), function() sums[warp] = warp_sum end)
  syncthreads()

  if_(warp:eq(0), function()
    local block_sum = reduce_warp(where(lane:lt(warps), sums[lane], 0))
    if_(lane:eq(0), function() atomicAdd(total, block_sum) end)
  end)
end)

local x, total, expected = gm("x", 4 * n), gm("total", 4), 0
fill(x, n, "i32", function(i)
  expected = expected + i % 7 - 2
  return i % 7 - 2
end)

local ns = launch { blocks = hw.blocks, aiv = function()
  fork(reduce, { threads = warps * WARP, args = { x, total } })
end }

check(peek(total, "i32") == expected, "the total is " .. peek(total, "i32") .. ", not " .. expected)
report("gb_per_s", 4 * n / ns)
