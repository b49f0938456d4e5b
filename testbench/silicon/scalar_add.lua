-- One core's scalar pipe adds two f16 matrices of 8192 x 8192. The tiles are alike, so a few give the whole time.
local tile_count = param("tiles", 8, "of 4096 elements, that are simulated", { min = 2 })

local TILE, TOTAL_TILES = 4096, 8192 * 8192 // 4096
local ARITHMETIC_CYCLES = 8 -- conversions, the add, addresses and the branch, which Lua does not issue
local x, y, z = gm("x", 2 * TILE * tile_count), gm("y", 2 * TILE * tile_count), gm("z", 2 * TILE * tile_count)
local a, b, sum = alloc(UB, "x_tile", 2 * TILE), alloc(UB, "y_tile", 2 * TILE), alloc(UB, "z_tile", 2 * TILE)

launch { blocks = 1, subs = 1, aiv = function()
  local start
  for tile = 0, tile_count - 1 do
    if tile == 1 then start = now() end
    copy(a, x + 2 * TILE * tile, 2 * TILE)
    copy(b, y + 2 * TILE * tile, 2 * TILE)
    pipe_barrier(ALL)
    for offset = 0, 2 * TILE - 1, 2 do
      st(sum + offset, "f16", ld(a + offset, "f16") + ld(b + offset, "f16"))
      busy(S, ARITHMETIC_CYCLES)
    end
    copy(z + 2 * TILE * tile, sum, 2 * TILE)
  end
  report("us", (now() - start) / (tile_count - 1) * TOTAL_TILES / 1000)
end }
