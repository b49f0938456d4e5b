-- A pitfall: dci invalidates every line without write-back, so it loses the data on the program's stack.
-- --set mended=true invalidates only the other lines.
local mended = param("mended", false, 'dcci("out") in place of dci()')

local spilled = alloc(STACK, "spilled", 4)

launch { blocks = 1, subs = 1, aiv = function()
  st(spilled, "i32", 7)
  if mended then dcci("out") else dci() end
  report("seen", ld(spilled, "i32"))
end }
