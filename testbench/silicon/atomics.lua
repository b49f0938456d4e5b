-- Every SIMT thread adds 1 to a counter. Threads are assigned to the counters round-robin.
local launch_grid = require "grid"

local grid = param("grid", 1, "blocks", { min = 1 })
local threads = param("threads", 256, "in a block", { min = 1 })
local counters = param("counters", 1, "how many there are", { min = 1 })
local in_ub = param("in_ub", false, "each block has its own counters in UB, rather than all sharing those in GM")
local returns = param("returns", false, "each thread uses the old value")
local dtype = param("dtype", "i32", "i32, or i64 in GM")
local merges = param("merges", false, "with in_ub, each block then adds its first counter to one in GM")

local in_gm = gm("counters", 8 * counters)
local base = in_ub and alloc(UB, "local_counters", 4 * counters) or in_gm

local count = simt({ dtype .. "*", dtype .. "*" }, function(counter, total)
  if merges then
    if_(threadIdx.x:eq(0), function() counter[0] = 0 end)
    syncthreads()
  end
  local old = atomicAdd(counters == 1 and counter or counter + (blockIdx.x * blockDim.x + threadIdx.x) % counters, 1)
  if returns then if_(old:lt(0), return_) end
  if merges then
    syncthreads()
    if_(threadIdx.x:eq(0), function() atomicAdd(total, counter[0]) end)
  end
end)

local options = { threads = threads, args = { base, in_gm } }
launch_grid(grid, function() fork(count, options) end)
if merges or not in_ub then
  check(peek(in_gm, dtype) == (grid * threads + counters - 1) // counters, "the first counter")
end
