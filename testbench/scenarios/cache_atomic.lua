-- A pitfall: an atomic bypasses the D-cache, so a later load returns the stale value from there.
-- --set mended=true invalidates the line first.
local mended = param("mended", false, "dcci between the atomic and the load")

local counter = gm("counter", 64)

launch { blocks = 1, subs = 1, aiv = function()
  report("before", ld(counter, "i32"))
  red("add", counter, "i32", 5)
  if mended then dcci("atomic") end
  report("after", ld(counter, "i32"))
end }
