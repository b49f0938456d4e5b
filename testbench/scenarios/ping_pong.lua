-- Cube and vector cores alternate on tiles, synchronised by cross-core flags: Y = relu(A x B), checked.
--
-- A block's cube core stores each product in a workspace in GM, and each of its vector cores finishes half of it.
local matrix = require "lib.matrix"
local slots = require "lib.slots"

local rounds = param("rounds", 16, "tiles for each block", { min = 1 })
local depth = param("depth", 2, "tiles in the workspace; with 1, the two sides cannot overlap", { min = 1, max = 8 })
local blocks = math.min(param("active_blocks", 4, "blocks that take part", { min = 1 }), hw.blocks)

local SIDE, K = 64, 64
local TILE, A_TILE, B_BYTES = 4 * SIDE * SIDE, 2 * SIDE * K, 2 * K * SIDE
local HALF = TILE // 2
local FULL, FREE = 0, 1 -- flags; each counts tiles
local CUBE_VECTOR_MODE = 2 -- the FFTS mode

local a, b = matrix.new("A", blocks * rounds * SIDE, K, "f16"), matrix.new("B", K, SIDE, "f16")
local y = matrix.new("Y", a.rows, SIDE, "f32")
local workspace = gm("workspace", blocks * depth * TILE)
a:randomise()
b:randomise()
for _, tensor in ipairs { a, b, y } do warm(tensor.base, tensor.rows * tensor.pitch) end

local staged = slots.new { from = MTE2, to = MTE1, count = 2, memory = { staged_a = { L1, A_TILE } } }
local operands = slots.new { from = MTE1, to = M, count = 2, memory = { left = { L0A, A_TILE } } }
local right, product = alloc(L0B, "right", B_BYTES), alloc(L0C, "product", TILE)
local halves = { [0] = alloc(UB, "half0", HALF), alloc(UB, "half1", HALF) }

local function sync_pipes(from, to)
  set_flag(from, to, 0)
  wait_flag(from, to, 0)
end

local function get_first_row(c, round) return (c.block * rounds + round) * SIDE end
local function get_workspace(c, round) return workspace + (c.block * depth + round % depth) * TILE end

local function run_cube_core(c)
  local in_l1, in_l0 = staged:open(), operands:open()
  copy(right, b.base, B_BYTES)
  sync_pipes(MTE2, M)
  for round = 0, rounds - 1 do
    in_l1:fill(function(l1) copy(l1.staged_a, a:at(get_first_row(c, round), 0), A_TILE) end)
    in_l1:use(function(l1) in_l0:fill(function(l0) copy(l0.left, l1.staged_a, A_TILE) end) end)
    in_l0:use(function(l0) mmad(product, l0.left, right, SIDE, SIDE, K, "f16", { unit_flag = true }) end)

    if round >= depth then wait_flag_dev(FIX, FREE) end
    copy(get_workspace(c, round), product, TILE, { unit_flag = true })
    set_cross_core(FIX, CUBE_VECTOR_MODE, FULL)
  end
  in_l1:close()
  in_l0:close()
end

local function run_vector_core(c)
  for round = 0, rounds - 1 do
    local half = halves[round % 2]
    if round >= 2 then wait_flag(MTE3, MTE2, round % 2) end
    wait_flag_dev(MTE2, FULL)
    copy(half, get_workspace(c, round) + c.sub * HALF, HALF)
    if round + depth < rounds then set_cross_core(MTE2, CUBE_VECTOR_MODE, FREE) end

    sync_pipes(MTE2, V)
    vrelu(half, half, HALF // 4, "f32")
    sync_pipes(V, MTE3)
    copy(y:at(get_first_row(c, round), 0) + c.sub * HALF, half, HALF)
    if round + 2 < rounds then set_flag(MTE3, MTE2, round % 2) end
  end
end

local ns = launch { blocks = blocks, aic = run_cube_core, aiv = run_vector_core }

report("ns_a_round", ns / rounds)
report("checked_elements", y:verify(function(i, j) return math.max(matrix.dot(a, b, i, j), 0) end, 1 << 14))
