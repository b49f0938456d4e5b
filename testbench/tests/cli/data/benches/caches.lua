-- Each private cache hits, misses and evicts, and the CPU's is snooped.
local x, shared_buffer, tile = gm("x", 1 << 20), gm("both", 1 << 18, { shareable = true }), alloc(UB, "tile", 8192)

local function exercise_cache(base)
  dc_preload(base, 16)
  for _ = 1, 2 do
    for i = 0, 5 do st(base + (i << 15), "i32", ld(base + (i << 15), "i32") + 1) end
    for i = 0, 7 do st(base + 64 * i, "i32", i) end
  end
  dcci("out")
  for i = 0, 7 do st(base + 64 * i, "i32", ld(base + 64 * i, "i32") + 1) end
end

launch { cpu = function()
  for i = 0, 63 do ld(shared_buffer + (i << 12), "i32") end
  exercise_cache(shared_buffer)
end }
for _ = 1, 2 do
  launch { blocks = 1, subs = 1, aiv = function()
    copy(tile, shared_buffer, 512)
    exercise_cache(x)
    for _ = 1, 2 do
      pipe_barrier(ALL)
      nd_copy(tile, x + 4096, { sizes = { 12, 128 }, src_strides = { 8192, 4 } })
    end
  end }
end
