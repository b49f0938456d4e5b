-- z = x + y on square f16 matrices, whose rows are shared among the vector cores.
local slots = require "lib.slots"
local tiles = require "tiles"

local side = param("side", 8192, "rows, and columns", { min = 1 })
local cores = param("cores", 2 * hw.blocks, "vector cores: 1, or an even number", { min = 1 })
local tile = param("tile", 4096, "elements in a copy", { min = 16 })
local buffers = param("buffers", 1, "tiles of each matrix in UB", { min = 1, max = 4 })
local loading = { hint = param("hint", "first_victim", "L2 hint for x and y") }

local bytes, in_ub = 2 * side * side, { UB, 2 * tile }
local x, y, z = gm("x", bytes), gm("y", bytes), gm("z", bytes)
local terms = slots.new { from = MTE2, to = V, count = buffers, memory = { x = in_ub, y = in_ub } }
local sums = slots.new { from = V, to = MTE3, count = buffers, memory = { z = in_ub } }

local function load_terms(term, offset, n)
  copy(term.x, x + 2 * offset, 2 * n, loading)
  copy(term.y, y + 2 * offset, 2 * n, loading)
end

local function add_tile(sum, term, n) vadd(sum.z, term.x, term.y, n, "f16") end
local function store_sum(sum, offset, n) copy(z + 2 * offset, sum.z, 2 * n) end

launch { blocks = (cores + 1) // 2, subs = math.min(cores, 2), aiv = function(c)
  local inputs, outputs = terms:open(), sums:open()
  local top, bottom = tiles.share(side, c.index, c.count)
  local function add_terms(term, n) outputs:fill(add_tile, term, n) end
  for offset = top * side, bottom * side - 1, tile do
    local n = math.min(tile, bottom * side - offset)
    inputs:fill(load_terms, offset, n)
    inputs:use(add_terms, n)
    outputs:use(store_sum, offset, n)
  end
  inputs:close()
  outputs:close()
end }
