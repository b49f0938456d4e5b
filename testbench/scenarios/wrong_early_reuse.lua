-- A wrong kernel whose result is correct only because of timing: it refills a buffer that may not be stored yet.
-- --set mended=true adds the flag that releases the buffer.
local mended = param("mended", false, "wait until the last tile has left")

local bytes, tiles = 1024, 4
local x, y, tile = gm("x", tiles * bytes), gm("y", tiles * bytes), alloc(UB, "tile", bytes)
local x_values = fill_random(x, tiles * bytes // 4, "i32", 1, 1 << 30)

launch { blocks = 1, subs = 1, aiv = function()
  for offset = 0, (tiles - 1) * bytes, bytes do
    copy(tile, x + offset, bytes)
    set_flag(MTE2, MTE3, 0); wait_flag(MTE2, MTE3, 0)
    copy(y + offset, tile, bytes)
    if mended then
      set_flag(MTE3, MTE2, 0); wait_flag(MTE3, MTE2, 0)
    else
      busy(MTE2, 2000)
    end
  end
end }

check_values(y, tiles * bytes // 4, "i32", x_values)
