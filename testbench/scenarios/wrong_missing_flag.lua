-- A wrong kernel: the vector pipe does not wait for its input to arrive. --set mended=true adds the flag.
local mended = param("mended", false, "wait for the copy")

local n = 1024
local x, y, tile = gm("x", 4 * n), gm("y", 4 * n), alloc(UB, "tile", 4 * n)
fill(x, n, "f32", 21)

launch { blocks = 1, subs = 1, aiv = function()
  copy(tile, x, 4 * n)
  if mended then
    set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
  end
  vadd(tile, tile, tile, n, "f32")
  set_flag(V, MTE3, 0); wait_flag(V, MTE3, 0)
  copy(y, tile, 4 * n)
end }

check(peek(y, "f32") == 42, "y[0] is not twice x[0]")
