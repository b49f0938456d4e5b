-- A wrong kernel: each core reads its neighbour's result with no barrier. --set mended=true adds one.
local mended = param("mended", false, "meet between the two steps")

local blocks, bytes = 4, 512
local size = blocks * bytes
local x, halo, y, tile = gm("x", size), gm("halo", size), gm("y", size), alloc(UB, "tile", bytes)
fill(x, size // 4, "i32", function(i) return 4 * i // bytes end)

local function copy_through_ub(to, from)
  copy(tile, from, bytes)
  pipe_barrier(ALL)
  copy(to, tile, bytes)
  pipe_barrier(ALL)
end

launch { blocks = blocks, subs = 1, aiv = function(c)
  copy_through_ub(halo + c.index * bytes, x + c.index * bytes)
  if mended then
    set_cross_core(MTE3, 0, 0); wait_flag_dev(MTE2, 0)
  end
  copy_through_ub(y + c.index * bytes, halo + (c.index + 1) % blocks * bytes)
end }

for i = 0, blocks - 1 do check(peek(y + i * bytes, "i32") == (i + 1) % blocks, "y is not x rotated") end
