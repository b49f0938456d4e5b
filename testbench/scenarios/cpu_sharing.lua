-- The CPU writes a buffer, a vector core doubles it, and the CPU reads it back. Snoops keep shareable data coherent.
local n = param("n", 1024, "elements", { min = 1, max = 32 << 10 })
local shareable = param("shareable", true, "whether the home agents track the buffer; without that, values go stale")

local x, tile = gm("x", 4 * n, { shareable = shareable }), alloc(UB, "held", 4 * n)

launch { cpu = function()
  for i = 0, n - 1 do st(x + 4 * i, "f32", i + 1) end
end }

launch { blocks = 1, subs = 1, aiv = function()
  copy(tile, x, 4 * n)
  set_flag(MTE2, V, 0)
  wait_flag(MTE2, V, 0)
  vadd(tile, tile, tile, n, "f32")
  set_flag(V, MTE3, 0)
  wait_flag(V, MTE3, 0)
  copy(x, tile, 4 * n)
end }

local stale = 0
launch { cpu = function()
  for i = 0, n - 1 do
    if ld(x + 4 * i, "f32") ~= 2 * (i + 1) then stale = stale + 1 end
  end
end }

report("stale_elements", stale)
report("snoops", stat("ha.snoops"))
report("cpu_lines_taken", stat("cpu.cache.invalidations"))
check(stale == 0, "the CPU read stale values: make x shareable")
