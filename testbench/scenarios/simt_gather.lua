-- y[i] = x[index[i]] in SIMT mode. The longer the consecutive runs in the index, the fewer lines a warp requests.
local n = param("n", 1 << 17, "elements to gather", { min = 1 })
local size = param("size", 1 << 20, "elements in the table", { min = 1 })
local run = param("run", 1, "consecutive elements at each random place; 32 is fully coalesced", { min = 1 })
local threads = param("threads", 1024, "threads in a block", { min = 1 })
local grid = param("grid", 0, "blocks of threads; 0 is one for each vector core", { min = 0, max = 65535 })

local gather = simt({ "f32*", "i32*", "f32*" }, function(x, index, y)
  for_(blockIdx.x * blockDim.x + threadIdx.x, n - 1, gridDim.x * blockDim.x, function(i)
    y[i] = x[index[i]]
  end)
end)

local function get_index(i)
  return (i // run * 2654435761 % (1 << 32) * run + i % run) % size
end

local x, index, y = gm("x", 4 * size), gm("index", 4 * n), gm("y", 4 * n)
local x_values = fill_random(x, size, "f32", -1.0, 1.0)
fill(index, n, "i32", get_index)

local blocks = grid > 0 and grid or hw.blocks * hw.subs
local ns = launch { blocks = (blocks + hw.subs - 1) // hw.subs, aiv = function(c)
  if c.index < blocks then fork(gather, { threads = threads, grid = blocks, args = { x, index, y } }) end
end }

for i = n - 1, 0, -(n // 65536 | 1) do
  check(peek(y + 4 * i, "f32") == x_values[get_index(i)], "y[" .. i .. "] is not x[index]")
end
report("elements_per_ns", n / ns)
