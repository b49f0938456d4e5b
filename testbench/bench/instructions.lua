-- Short vector instructions and flags, with no memory traffic.
local iterations = param("turns", 1000, "of the loop, on each core")

local tile = alloc(UB, "tile", 1024)
launch { blocks = hw.blocks, aiv = function()
  for _ = 1, iterations do
    vadd(tile, tile, tile, 256, "f32")
    set_flag(V, S, 0)
    wait_flag(V, S, 0)
  end
end }
