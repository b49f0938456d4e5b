-- GELU of a square f32 matrix, in double-buffered tiles of two half rows.
local slots = require "lib.slots"

local side = param("side", 8192, "rows, and columns; a multiple of 128", { min = 128 })
local in_registers = param("in_registers", true, "one vector function, rather than eight memory-based calls")
local extended = param("extended", false, "five elementwise operations follow")
local loops = param("loops", 1, "with 2, those five have a loop of their own", { min = 1, max = 2 })
local lanes = param("lanes", 64, "elements in an instruction", { min = 8, max = 64 })

local TILE, CUBIC, SCALE = 8192, 0.044715, -1.595769
local x, y = gm("x", 4 * side * side), gm("y", 4 * side * side)
local in_ub = { values = { UB, 4 * TILE } }
local input_slots = slots.new { from = MTE2, to = V, count = 2, memory = in_ub }
local output_slots = slots.new { from = V, to = MTE3, count = 2, memory = { results = in_ub.values } }

local function apply_gelu(a, b, active)
  reg.mul(b, a, a, active); reg.mul(b, b, a, active); reg.muls(b, b, CUBIC, active); reg.add(b, a, b, active)
  reg.muls(b, b, SCALE, active); reg.exp(b, b, active); reg.adds(b, b, 1, active); reg.div(b, a, b, active)
end

local function apply_extension(a, b, active)
  reg.adds(b, a, 1, active); reg.mul(b, b, b, active); reg.muls(b, b, -0.5, active); reg.adds(b, b, 2, active)
  reg.exp(b, b, active)
end

local function apply_both(a, b, active)
  apply_gelu(a, b, active)
  apply_extension(b, b, active)
end

local function map_registers(output, input, apply)
  local a, b, active = reg.vector("f32"), reg.vector("f32"), reg.mask("f32")
  for first = 0, TILE - 1, lanes do
    reg.update_mask(active, lanes)
    reg.load(a, input + 4 * first)
    apply(a, b, active)
    reg.store(output + 4 * first, b, active)
  end
end

local function compute_in_registers(output, input)
  vf(function()
    map_registers(output, input, extended and loops == 1 and apply_both or apply_gelu)
    if extended and loops == 2 then
      reg.barrier("store_load")
      map_registers(output, output, apply_extension)
    end
  end)
end

local function compute_in_memory(output, input)
  for _, call in ipairs {
    { vmul, input, input }, { vmul, output, input }, { vmuls, output, CUBIC }, { vadd, input, output },
    { vmuls, output, SCALE }, { vexp, output }, { vadds, output, 1 }, { vdiv, input, output },
  } do
    if call[3] then call[1](output, call[2], call[3], TILE, "f32") else call[1](output, call[2], TILE, "f32") end
    pipe_barrier(V)
  end
end

local compute_tile = in_registers and compute_in_registers or compute_in_memory
local row_bytes, tile_rows = 2 * side, 2 * TILE // side
local function load_tile(slot, offset)
  copy(slot.values, x + offset, row_bytes, { bursts = tile_rows, src_stride = 4 * side })
end
local function store_tile(slot, offset)
  copy(y + offset, slot.results, row_bytes, { bursts = tile_rows, dst_stride = 4 * side })
end
local function fill_output(output, input) compute_tile(output.results, input.values) end

launch { blocks = hw.blocks, aiv = function(c)
  local inputs, outputs, band_count = input_slots:open(), output_slots:open(), c.count // 2
  local function use_input(input) outputs:fill(fill_output, input) end
  local top = c.index % band_count * side // band_count
  for row = top, top + side // band_count - 1, tile_rows do
    local offset = 4 * side * row + c.index // band_count * row_bytes
    inputs:fill(load_tile, offset)
    inputs:use(use_input)
    outputs:use(store_tile, offset)
  end
  inputs:close()
  outputs:close()
end }
