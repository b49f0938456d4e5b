-- A vector function that is unrolled beyond the VF I-cache misses on every call; as a loop it does not.
local steps = param("steps", 768, "additions in the function; unrolled, 512 fill the cache", { min = 1, max = 16384 })

local CALLS = 8
local x, y = alloc(UB, "x", 256), alloc(UB, "y", 256 * 16)

local function add_vectors()
  for step = 1, steps do
    vadd(y + step % 16 * 256, x, x, 64, "f32")
  end
end

local function measure_cycles(name, options)
  local start, misses
  for call = 0, CALLS do
    vf(add_vectors, options)
    if call == 0 then
      pipe_barrier(ALL)
      start, misses = cycles(), stat("vf_cache.misses")
    end
  end
  pipe_barrier(ALL)
  report(name .. "_cycles", (cycles() - start) / CALLS)
  report(name .. "_misses", (stat("vf_cache.misses") - misses) / CALLS)
end

launch { blocks = 1, subs = 1, aiv = function()
  vdup(x, 0, 64, "f32")
  pipe_barrier(ALL)
  measure_cycles("unrolled", { unroll = true })
  measure_cycles("loop")
end }
