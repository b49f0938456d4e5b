-- A core with one buffer loads a tile and then works on it. Prefetching the next tile meanwhile hides DRAM's latency.
local tile = param("tile", 4096, "bytes in a tile", { min = 1, max = 128 << 10 })
local tiles = param("tiles", 64, "tiles to work on", { min = 1 })
local work = param("work", 1000, "cycles of vector work on a tile", { min = 1 })

local destination = alloc(UB, "landing", tile)

local function measure_tile_ns(name, prefetches)
  local x, ns = gm(name, tiles * tile), 0
  launch { blocks = 1, subs = 1, aiv = function()
    local start = now()
    for index = 0, tiles - 1 do
      copy(destination, x + index * tile, tile)
      set_flag(MTE2, V, 0)
      if prefetches and index + 1 < tiles then prefetch(x + (index + 1) * tile, tile) end
      wait_flag(MTE2, V, 0)
      busy(V, work)
      set_flag(V, MTE2, 0)
      wait_flag(V, MTE2, 0)
    end
    pipe_barrier(ALL)
    ns = now() - start
  end }
  return ns / tiles
end

local plain, prefetched = measure_tile_ns("plain", false), measure_tile_ns("prefetched", true)
report("plain_ns_a_tile", plain)
report("prefetched_ns_a_tile", prefetched)
report("speed_up", plain / prefetched)
