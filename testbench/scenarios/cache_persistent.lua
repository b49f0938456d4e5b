-- A pitfall: persistent lines are never evicted, so weights that are no longer needed keep the next data out of L2.
-- --set mended=true drops them after their last use. It runs faster with a small L2: --set l2_size=4MiB.
local mended = param("mended", false, "read the weights with the hint drop when they are done with")

local tile_bytes = 64 << 10
local weight_bytes, input_bytes = hw.l2_bytes // 8 * 3, hw.l2_bytes // 4 * 3
local weights, input, tile = gm("weights", weight_bytes), gm("input", input_bytes), alloc(UB, "tile", tile_bytes)

local function read_buffer(buffer, bytes, hint)
  return launch { blocks = hw.blocks, aiv = function(c)
    for offset = c.index * tile_bytes, bytes - 1, c.count * tile_bytes do
      copy(tile, buffer + offset, math.min(tile_bytes, bytes - offset), { hint = hint })
    end
  end }
end

read_buffer(weights, weight_bytes, "persistent")
read_buffer(weights, weight_bytes, mended and "drop" or "persistent")
read_buffer(input, input_bytes, "first_victim")
local before = stat("l2.read_hits")
report("reread_ns", read_buffer(input, input_bytes, "first_victim"))
report("hit_rate", (stat("l2.read_hits") - before) / (input_bytes / 128))
