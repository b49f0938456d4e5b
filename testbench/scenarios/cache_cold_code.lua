-- A pitfall: with no preload at kick-start, the scalar pipe waits for each line of code sequentially.
-- --set mended=true preloads them together. This program fits one line, so that only moves the wait;
-- --set launcher.site_bytes=128 gives each call site a line of its own, as in a long kernel.
local mended = param("mended", false, "preload the program at kick-start")

local bytes = 1024
local x, tile = gm("x", bytes), alloc(UB, "tile", bytes)
warm(x, bytes)

local task_ns = launch { blocks = 1, subs = 1, preload = mended, aiv = function()
  local start = now()
  copy(tile, x, bytes)
  set_flag(MTE2, V, 0)
  wait_flag(MTE2, V, 0)
  vadd(tile, tile, tile, bytes // 4, "f32")
  set_flag(V, MTE3, 0)
  wait_flag(V, MTE3, 0)
  copy(x, tile, bytes)
  report("issue_ns", now() - start)
end }
report("task_ns", task_ns)
report("misses", stat("icache.misses"))
