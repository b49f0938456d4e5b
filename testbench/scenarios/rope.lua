-- Rotary position embedding of f32 vectors, which rotates each two adjacent elements, with checked values.
local tiles = require "lib.tiles"

local tokens = param("tokens", 4096, "vectors in all, one for each position", { min = 1 })
local width = param("width", 128, "elements in a vector; a multiple of 16", { min = 16 })
local tile_tokens = param("tile_tokens", 16, "the most vectors in a tile; fewer if UB is too small", { min = 1 })
assert(width % 16 == 0, "width must be a multiple of 16")
local EVEN_ELEMENTS, ODD_ELEMENTS = 1, 2 -- patterns of vgather_pattern

local pairs_per_token = width // 2
local function get_input(i) return (i * 7919 % 1009 - 504) / 128 end
local function get_angle(pair)
  return pair // pairs_per_token * 10000 ^ (-(pair % pairs_per_token) / pairs_per_token)
end

tile_tokens = tiles.fit_rows(tile_tokens, 28 * width, 0)
local tile_bytes = 4 * tile_tokens * width
local vectors = tiles.allocate_slots("tile", tile_bytes)
local cosines, sines = tiles.allocate_slots("cosines", tile_bytes // 2), tiles.allocate_slots("sines", tile_bytes // 2)
local even, odd = alloc(UB, "even", tile_bytes // 2), alloc(UB, "odd", tile_bytes // 2)
local rotated, offsets = alloc(UB, "rotated", tile_bytes), alloc(UB, "offsets", tile_bytes)

local x, y = gm("x", 4 * tokens * width), gm("y", 4 * tokens * width)
local cos_table, sin_table = gm("cos_table", 2 * tokens * width), gm("sin_table", 2 * tokens * width)
local interleaving = gm("interleaving", tile_bytes)
fill(x, tokens * width, "f32", get_input)
fill(cos_table, tokens * pairs_per_token, "f32", function(pair) return math.cos(get_angle(pair)) end)
fill(sin_table, tokens * pairs_per_token, "f32", function(pair) return math.sin(get_angle(pair)) end)
-- `rotated` holds the new even elements, and in its second half the new odd ones.
fill(interleaving, tile_tokens * width, "u32", function(i) return i // 2 * 4 + i % 2 * tile_bytes // 2 end)

-- The barriers are for chips whose vector pipe does not order its own instructions.
local function rotate_tile(slot, count)
  local tile, n, new_odd = vectors[slot], count * pairs_per_token, rotated + tile_bytes // 2
  vgather_pattern(even, tile, EVEN_ELEMENTS, 2 * n, "f32")
  vgather_pattern(odd, tile, ODD_ELEMENTS, 2 * n, "f32"); smem_bar()
  vmul(rotated, even, cosines[slot], n, "f32")
  vmul(new_odd, odd, cosines[slot], n, "f32"); smem_bar()
  vmul(odd, odd, sines[slot], n, "f32")
  vmul_add_dst(new_odd, even, sines[slot], n, "f32"); smem_bar()
  vsub(rotated, rotated, odd, n, "f32"); smem_bar()
  vgather(tile, rotated, offsets, 2 * n, "f32"); smem_bar()
end

local ns = launch { blocks = hw.blocks, aiv = function(core)
  copy(offsets, interleaving, tile_bytes)
  tiles.run_pipeline(core, tokens, tile_tokens, {
    load = function(slot, first, count)
      copy(vectors[slot], x + 4 * first * width, 4 * count * width)
      copy(cosines[slot], cos_table + 2 * first * width, 2 * count * width)
      copy(sines[slot], sin_table + 2 * first * width, 2 * count * width)
    end,
    compute = function(slot, _, count) vf(function() rotate_tile(slot, count) end) end,
    store = function(slot, first, count) copy(y + 4 * first * width, vectors[slot], 4 * count * width) end,
  })
end }

for token = tokens - 1, 0, -(tokens // 64 | 1) do
  for pair = token * pairs_per_token, (token + 1) * pairs_per_token - 1 do
    local a, b, angle = get_input(2 * pair), get_input(2 * pair + 1), get_angle(pair)
    local even_error = peek(y + 8 * pair, "f32") - (a * math.cos(angle) - b * math.sin(angle))
    local odd_error = peek(y + 8 * pair + 4, "f32") - (a * math.sin(angle) + b * math.cos(angle))
    check(math.abs(even_error) + math.abs(odd_error) < 1e-5, "token " .. token .. " of y is wrong")
  end
end
report("gb_per_s", 12 * tokens * width / ns)
