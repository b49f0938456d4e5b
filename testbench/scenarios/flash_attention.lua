-- O = softmax(Q K^T / sqrt(d)) V in f16, a tile of keys at a time, on cube and vector cores joined by flags.
local attention = require "lib.attention"
local matrix = require "lib.matrix"

local heads = param("heads", 8, "attention heads", { min = 1 })
local length = param("length", 512, "tokens", { min = 1 })
local d = param("d", 128, "elements in a head", { min = 1, max = 128 })
local check_limit = param("check_limit", 1 << 20, "elements of Q above which all stays zero, for timing only")

local TILE = attention.TILE
local tiles, scale = (length + TILE - 1) // TILE, 1 / math.sqrt(d)

local function new_tensor(name) return matrix.new(name, heads * length, d, "f16") end
local q, k, v, o = new_tensor "Q", new_tensor "K", new_tensor "V", new_tensor "O"
local workspace = gm("workspace", math.min(hw.blocks, heads * tiles) * attention.WORKSPACE_BYTES_PER_BLOCK)
local checked = q.rows * d <= check_limit
for _, input in ipairs(checked and { q, k, v } or {}) do input:randomise() end

local function load_rows(dst, part, first, count)
  attention.load_rows(dst, (part == "keys" and k or v):at(first, 0), count, d, k.pitch)
end

local kernel = attention.new { dtype = "f16", d = d, max_rows = TILE, workspace = workspace }
local ns = kernel:run(heads * tiles, function(index)
  local head_row, row = index // tiles * length, index % tiles * TILE
  return {
    rows = math.min(TILE, length - row), queries = q:at(head_row + row, 0), query_pitch = q.pitch,
    first_key = head_row, key_count = length, load = load_rows,
    output = o:at(head_row + row, 0), output_pitch = o.pitch, output_dtype = "f16",
  }
end)

local function compute_expected(row, element)
  local first, weighted, weights = row // length * length, 0, 0
  for key = first, first + length - 1 do
    local score = 0
    for i = 0, d - 1 do score = score + q.values[row][i] * k.values[key][i] end
    local weight = math.exp(score * scale)
    weighted, weights = weighted + weight * v.values[key][element], weights + weight
  end
  return weighted / weights
end

report("tera_ops", 4.0 * heads * length * length * d / ns / 1000)
report("cube_utilisation", stat("matrix.array_cycles") / (hw.blocks * ns * hw.clock_ghz))
report("checked_elements", checked and o:verify(compute_expected, (1 << 22) // (length * d) + 1, 0.005) or 0)
