-- The VF prefetcher sees only queued functions, so it hides no latency if the scalar pipe waits for each.
local functions = param("functions", 64, "different vector functions, run in turn", { min = 1, max = 4096 })
local steps = param("steps", 16, "additions in each, of 12 B of code", { min = 1, max = 256 })

local x, y = alloc(UB, "x", 1024), alloc(UB, "y", 1024)

local function add_constants()
  for _ = 1, steps do vadds(y, x, 1, 256, "f32") end
end

local function measure_cycles(name, first, after_each)
  local start, waited = cycles(), stat("vector.fetch_cycles")
  for instance = first, first + functions - 1 do
    vf(add_constants, { unroll = true, instance = instance })
    after_each()
  end
  pipe_barrier(ALL)
  report(name .. "_cycles", (cycles() - start) / functions)
  report(name .. "_fetch_cycles", (stat("vector.fetch_cycles") - waited) / functions)
end

launch { blocks = 1, subs = 1, aiv = function()
  vdup(x, 0, 256, "f32")
  pipe_barrier(ALL)
  measure_cycles("awaited", 0, function() pipe_barrier(ALL) end)
  measure_cycles("queued", functions, function() end)
end }
