-- Every core copies tiles between its own range of GM and its scratchpad, with no waits. It also runs on an MLU.
local mib = param("mib", 144, "MiB to move, over all passes", { min = 0 })
local passes = param("passes", 1, "over the same bytes", { min = 1 })
local cached = param("cached", false, "start with the bytes in L2")
local write_every = param("write_every", 0, "every so many tiles, one is written; 0 for none", { min = 0 })
local row = param("row", 2048, "bytes in each of a tile's 32 rows", { min = 1, max = 2048 })
local gap = param("gap", 0, "bytes between rows", { min = 0 })
local blocks = param("cores", 0, "blocks at work; 0 for all", { min = 0 })
local idle = param("idle", 0, "cycles that each core waits first", { min = 0 })
local mlu = param("mlu", false, "the chip is an MLU")

local ROWS = 32
local stride = row + gap
local tiles = (mib << 20) // passes // (ROWS * row)
local x = gm("x", math.max(tiles, 1) * ROWS * stride)
if cached then warm(x, tiles * ROWS * stride) end

local function copy_tiles(c)
  local memory, move = mlu and NRAM or UB, mlu and memcpy_async or copy
  local tiles_per_core = tiles // c.count
  if idle > 0 then busy(S, idle) end
  for iteration = 0, passes * tiles_per_core - 1 do
    local address = x + (c.index * tiles_per_core + iteration % tiles_per_core) * ROWS * stride
    if write_every > 0 and iteration % write_every == 0 then
      move(address, memory + ROWS * 2048, row, { bursts = ROWS, dst_stride = stride })
    else
      move(memory, address, row, { bursts = ROWS, src_stride = stride })
    end
  end
end

if mlu then
  launch { type = "block", dim = hw.cores, core = copy_tiles }
else
  launch { blocks = blocks > 0 and blocks or hw.blocks, aiv = copy_tiles }
end
