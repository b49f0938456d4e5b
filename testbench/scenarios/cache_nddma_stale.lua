-- A pitfall: the cache of nd_copy is not coherent, so a second read of a tile misses what was written in between.
-- --set mended=true invalidates it first.
local mended = param("mended", false, "dci_nddma before the second read")

local side = 16
local bytes = 4 * side * side
local x, tile = gm("x", bytes), alloc(UB, "tile", bytes)
fill(x, side * side, "f32", function(i) return i end)

local transposed = { sizes = { side, side }, src_strides = { 4, 4 * side } }

launch { blocks = 1, subs = 1, aiv = function()
  nd_copy(tile, x, transposed)
  set_flag(MTE2, MTE3, 0)
  wait_flag(MTE2, MTE3, 0)
  copy(x, tile, bytes)
  set_flag(MTE3, MTE2, 0)
  wait_flag(MTE3, MTE2, 0)
  if mended then dci_nddma() end
  nd_copy(tile, x, transposed)
  pipe_barrier(ALL)
  report("second_element", ld(tile + 4, "f32")) -- 1 again, after two transposes
end }
