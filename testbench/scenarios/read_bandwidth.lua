-- The rate at which vector cores, one in each block, stream from GM to UB. Vary mte.outstanding to see Little's law.
local cores = param("cores", 1, "cores that read", { min = 1 })
local tiles = param("tiles", 32, "tiles of 64 KiB for each core", { min = 1 })
local cached = param("cached", false, "serve everything from L2")

local TILE = 64 << 10
local x, destination = gm("x", cores * tiles * TILE), alloc(UB, "landing", TILE)
if cached then warm(x, cores * tiles * TILE) end

local start, finish = math.huge, 0
launch { blocks = cores, subs = 1, aiv = function(c)
  start = math.min(start, now())
  for tile = 0, tiles - 1 do copy(destination, x + (tile * cores + c.index) * TILE, TILE) end
  pipe_barrier(ALL)
  finish = now()
end }
report("gb_per_s", cores * tiles * TILE / (finish - start))
