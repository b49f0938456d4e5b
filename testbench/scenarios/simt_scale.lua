-- y = alpha * x with a SIMT thread for each element, in a grid of more blocks than the chip has cores.
local n = param("n", 1 << 18, "elements", { min = 1 })
local threads = param("threads", 1024, "threads in a block", { min = 1 })

local scale = simt({ "f32*", "f32*", "f32", "i32" }, function(from, to, alpha, count)
  local i = blockIdx.x * blockDim.x + threadIdx.x
  if_(i:lt(count), function()
    to[i] = from[i] * alpha
  end)
end)

local x, y = gm("x", 4 * n), gm("y", 4 * n)
local x_values = fill_random(x, n, "f32", -1.0, 1.0)

local per_block = hw.subs * threads -- each vector core of a block forks its own threads
local ns = launch { blocks = (n + per_block - 1) // per_block, aiv = function()
  fork(scale, { threads = threads, args = { x, y, 2, n } })
end }

for i = n - 1, 0, -(n // 65536 | 1) do
  check(peek(y + 4 * i, "f32") == 2 * x_values[i], "y[" .. i .. "] is not 2 * x")
end
report("gb_per_s", 8 * n / ns)
