-- A wrong kernel: a core with no work returns before a barrier that counts every core, so the others hang.
-- --set mended=true makes it join the barrier.
local mended = param("mended", false, "idle cores join the barrier")

local rows = 7

launch { blocks = 4, aiv = function(c)
  if c.index < rows then
    busy(V, 500)
  elseif not mended then
    return
  end
  set_cross_core(V, 0, 3)
  wait_flag_dev(MTE2, 3)
end }
