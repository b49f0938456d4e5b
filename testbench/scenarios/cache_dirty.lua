-- A pitfall: a scalar store stays in the D-cache, so a DMA after it reads the old value from L2.
-- --set mended=true writes the line back first; --set dcache.write_policy=write_through also fixes it.
local mended = param("mended", false, "dcci between the store and the copy")

local x, tile = gm("x", 64), alloc(UB, "tile", 64)

launch { blocks = 1, subs = 1, aiv = function()
  st(x, "i32", 7)
  if mended then dcci(x) end
  copy(tile, x, 64)
  set_flag(MTE2, S, 0)
  wait_flag(MTE2, S, 0)
  report("seen", ld(tile, "i32"))
end }
