-- z = x + y in f32 on every vector core, tile by tile through UB, with checked values.
local n = param("n", 1 << 20, "elements in all", { min = 1 })
local tile = param("tile", 4096, "elements in a tile", { min = 1 })
local buffers = param("buffers", 2, "tiles in UB at once; 2 overlaps copies with arithmetic", { min = 1, max = 8 })

local x, y, z = gm("x", 4 * n), gm("y", 4 * n), gm("z", 4 * n)
local x_values = fill_random(x, n, "f32", -100, 100)
fill(y, n, "f32", 0.5)

local a, b = {}, {}
for slot = 0, buffers - 1 do
  a[slot], b[slot] = alloc(UB, "a" .. slot, 4 * tile), alloc(UB, "b" .. slot, 4 * tile)
end

local function add_tiles(c)
  for slot = 0, buffers - 1 do set_flag(MTE3, MTE2, slot) end
  local slot = 0
  for first = c.index * tile, n - 1, c.count * tile do
    local count = math.min(tile, n - first)
    wait_flag(MTE3, MTE2, slot)
    copy(a[slot], x + 4 * first, 4 * count)
    copy(b[slot], y + 4 * first, 4 * count)
    set_flag(MTE2, V, slot)

    wait_flag(MTE2, V, slot)
    vadd(a[slot], a[slot], b[slot], count, "f32")
    set_flag(V, MTE3, slot)

    wait_flag(V, MTE3, slot)
    copy(z + 4 * first, a[slot], 4 * count)
    set_flag(MTE3, MTE2, slot)
    slot = (slot + 1) % buffers
  end
  for last = 0, buffers - 1 do wait_flag(MTE3, MTE2, last) end
end

local ns = launch { blocks = hw.blocks, aiv = add_tiles }

local checked = 0
for i = n - 1, 0, -(n // 65536 | 1) do
  check(peek(z + 4 * i, "f32") == x_values[i] + 0.5, "z[" .. i .. "] is not x + y")
  checked = checked + 1
end
report("gb_per_s", 12 * n / ns)
report("checked_elements", checked)
