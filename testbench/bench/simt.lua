-- Arithmetic alone in every thread of the chip: FMAs, integer hashing and a select, in a loop.
local iterations = param("turns", 200, "of the loop")

local alu_kernel = simt({ "f32*" }, function(out)
  local i = blockIdx.x * blockDim.x + threadIdx.x
  local locals = variables { x = cast(i, "f32"), y = 1.0, hash = i }
  for_(1, iterations, function(iteration)
    for _ = 1, 2 do
      locals.x = fma(locals.x, 0.5, locals.y)
      locals.y = (locals.y * 0.25 + locals.x):min(100.0)
      locals.hash = (locals.hash ~ locals.hash >> 7) * 40503 + iteration
    end
    locals.y = where(locals.hash:lt(0), locals.y, locals.x)
  end)
  out[i] = locals.y
end)

local THREADS = 1024
local out = gm("out", 4 * THREADS * hw.blocks * hw.subs)
launch { blocks = hw.blocks, aiv = function() fork(alu_kernel, { threads = THREADS, args = { out } }) end }
