-- Weights are read, a stream larger than L2 passes, and the weights are read again: which hints keep them in L2?
local weight_bytes = param("weight_bytes", 16 << 20, "size of the weights", { min = 1 })
local stream_bytes = param("stream_bytes", 192 << 20, "size of the stream", { min = 1 })

local TILE = 64 << 10
local weights, stream = gm("weights", weight_bytes), gm("stream", stream_bytes)
local destination = alloc(UB, "landing", TILE)

-- Returns the whole chip's time in ns, and the sector hit rate.
local function read_buffer(buffer, bytes, hint)
  local hits, misses = stat("l2.read_hits"), stat("l2.read_misses")
  local ns = launch { blocks = hw.blocks, aiv = function(c)
    for offset = c.index * TILE, bytes - 1, c.count * TILE do
      copy(destination, buffer + offset, math.min(TILE, bytes - offset), { hint = hint })
    end
  end }
  hits, misses = stat("l2.read_hits") - hits, stat("l2.read_misses") - misses
  return ns, hits / (hits + misses)
end

local function measure_hints(name, weights_hint, stream_hint)
  read_buffer(weights, weight_bytes, weights_hint)
  read_buffer(stream, stream_bytes, stream_hint)
  local ns, hit_rate = read_buffer(weights, weight_bytes, "drop") -- their last use, so it frees their lines
  report(name .. "_hit_rate", hit_rate)
  report(name .. "_ns", ns)
end

measure_hints("no_alloc_stream", "first_victim", "no_alloc")
measure_hints("default", "first_victim", "first_victim")
measure_hints("last_victim", "last_victim", "first_victim")
measure_hints("persistent", "persistent", "first_victim")
