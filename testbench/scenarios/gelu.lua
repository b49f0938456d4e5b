-- GELU in f32, in registers or as eight memory-based calls, with checked values.
local n = param("n", 1 << 20, "elements in all", { min = 1 })
local tile = param("tile", 8192, "elements in a tile", { min = 1 })
local in_registers = param("in_registers", true, "intermediate values stay in registers, if the chip has them")

local CUBIC, SCALE, LANES = 0.044715, -1.595769, 64

local function get_input(i) return (i * 7919 % 1009 - 504) / 64 end

local x, y = gm("x", 4 * n), gm("y", 4 * n)
fill(x, n, "f32", get_input)
local inputs = { [0] = alloc(UB, "x0", 4 * tile), alloc(UB, "x1", 4 * tile) }
local outputs = { [0] = alloc(UB, "y0", 4 * tile), alloc(UB, "y1", 4 * tile) }

-- y = x / (1 + exp(SCALE * (x + CUBIC * x^3)))
local function compute_in_registers(output, input, count)
  vf(function()
    local a, b, active = reg.vector("f32"), reg.vector("f32"), reg.mask("f32")
    for first = 0, count - 1, LANES do
      reg.update_mask(active, count - first)
      reg.load(a, input + 4 * first)
      reg.mul(b, a, a, active)
      reg.mul(b, b, a, active)
      reg.muls(b, b, CUBIC, active)
      reg.add(b, a, b, active)
      reg.muls(b, b, SCALE, active)
      reg.exp(b, b, active)
      reg.adds(b, b, 1, active)
      reg.div(b, a, b, active)
      reg.store(output + 4 * first, b, active)
    end
  end)
end

local function compute_in_memory(output, input, count)
  vmul(output, input, input, count, "f32"); smem_bar()
  vmul(output, output, input, count, "f32"); smem_bar()
  vmuls(output, output, CUBIC, count, "f32"); smem_bar()
  vadd(output, input, output, count, "f32"); smem_bar()
  vmuls(output, output, SCALE, count, "f32"); smem_bar()
  vexp(output, output, count, "f32"); smem_bar()
  vadds(output, output, 1, count, "f32"); smem_bar()
  vdiv(output, input, output, count, "f32")
end

local uses_registers = in_registers and hw.vector_register_bytes > 0
local compute_tile = uses_registers and compute_in_registers or compute_in_memory

local ns = launch { blocks = hw.blocks, aiv = function(c)
  for slot = 0, 1 do set_flag(V, MTE2, slot); set_flag(MTE3, V, slot) end
  local slot = 0
  for first = c.index * tile, n - 1, c.count * tile do
    local count = math.min(tile, n - first)
    wait_flag(V, MTE2, slot)
    copy(inputs[slot], x + 4 * first, 4 * count)
    set_flag(MTE2, V, slot)

    wait_flag(MTE2, V, slot); wait_flag(MTE3, V, slot)
    compute_tile(outputs[slot], inputs[slot], count)
    set_flag(V, MTE2, slot); set_flag(V, MTE3, slot)

    wait_flag(V, MTE3, slot)
    copy(y + 4 * first, outputs[slot], 4 * count)
    set_flag(MTE3, V, slot)
    slot = 1 - slot
  end
  for last = 0, 1 do wait_flag(V, MTE2, last); wait_flag(MTE3, V, last) end
end }

for i = n - 1, 0, -(n // 16384 | 1) do
  local input = get_input(i)
  local expected = input / (1 + math.exp(SCALE * (input + CUBIC * input ^ 3)))
  check(math.abs(peek(y + 4 * i, "f32") - expected) <= 1e-5 * (1 + math.abs(expected)), "y[" .. i .. "] is wrong")
end
report("vector_cycles_per_register", stat("vector.busy_cycles") / (n / LANES))
report("intermediates", uses_registers and "registers" or "UB")
report("gb_per_s", 8 * n / ns)
