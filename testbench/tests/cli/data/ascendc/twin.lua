-- The same instructions as twin.asc.
local core_count, tile_bytes, tile_count = param("core_count", 4, "vector cores"), 32768, 8
local bytes = core_count * tile_count * tile_bytes + 32 -- as aclrtMalloc pads it
local x, y = gm("x", bytes), gm("y", bytes)

launch { blocks = core_count // 2, aiv = function(c)
  for i = 0, tile_count - 1 do
    local offset = (c.index * tile_count + i) * tile_bytes
    copy(UB, x + offset, tile_bytes)
    set_flag(MTE2, V, 0); wait_flag(MTE2, V, 0)
    vadd(UB, UB, UB, tile_bytes // 4, "f32")
    set_flag(V, MTE3, 0); wait_flag(V, MTE3, 0)
    copy(y + offset, UB, tile_bytes)
    set_flag(MTE3, MTE2, 0); wait_flag(MTE3, MTE2, 0)
  end
end }
