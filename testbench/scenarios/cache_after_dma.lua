-- A pitfall: a DMA writes to L2 and does not update the D-cache, so a later load returns the stale value.
-- --set mended=true invalidates the line first.
local mended = param("mended", false, "dcci between the copy and the load")

local x, tile = gm("x", 64), alloc(UB, "tile", 64)

launch { blocks = 1, subs = 1, aiv = function()
  st(tile, "i32", ld(x, "i32") + 7)
  copy(x, tile, 64)
  set_flag(MTE3, S, 0)
  wait_flag(MTE3, S, 0)
  if mended then dcci(x) end
  report("seen", ld(x, "i32"))
end }
