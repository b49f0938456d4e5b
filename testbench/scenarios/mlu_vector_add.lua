-- z = x + y on an MLU: the host copies in, Block tasks add tile by tile through NRAM, and it copies out.
chip "mlu370"
local n = param("n", 1 << 20, "elements in all", { min = 1 })
local tile = param("tile", 8192, "elements in a tile", { min = 1 })
local overlap = param("overlap", true, "copy asynchronously, beside the arithmetic")

local bytes = 4 * n
local host_x, host_y, host_z = host_memory("host_x", bytes), host_memory("host_y", bytes), host_memory("host_z", bytes)
local x, y, z = gm("x", bytes), gm("y", bytes), gm("z", bytes)
local x_values = fill_random(host_x, n, "f32", -100, 100)
fill(host_y, n, "f32", 0.5)

local a, b = {}, {}
for slot = 0, 1 do
  a[slot], b[slot] = alloc(NRAM, "a" .. slot, 4 * tile), alloc(NRAM, "b" .. slot, 4 * tile)
end

local function add_blocking(c)
  for first = c.index * tile, n - 1, c.count * tile do
    local count = math.min(tile, n - first)
    memcpy(a[0], x + 4 * first, 4 * count)
    memcpy(b[0], y + 4 * first, 4 * count)
    vadd(a[0], a[0], b[0], count, "f32")
    memcpy(z + 4 * first, a[0], 4 * count)
  end
end

-- Step i stores tile i - 2 and loads tile i into the same slot, in that order on IO, while it adds tile i - 1.
local function add_overlapped(c)
  local function get_tile(i)
    local first = (c.index + i * c.count) * tile
    return 4 * first, i >= 0 and math.min(tile, n - first) or 0
  end
  for i = 0, (n - 1) // (c.count * tile) + 2 do
    local slot = i % 2
    local offset, count = get_tile(i - 2)
    if count > 0 then memcpy_async(z + offset, a[slot], 4 * count) end
    offset, count = get_tile(i)
    if count > 0 then
      memcpy_async(a[slot], x + offset, 4 * count)
      memcpy_async(b[slot], y + offset, 4 * count)
    end
    count = select(2, get_tile(i - 1))
    if count > 0 then vadd(a[1 - slot], a[1 - slot], b[1 - slot], count, "f32") end
    sync()
  end
end

local in_ns = memcpy(x, host_x, bytes) + memcpy(y, host_y, bytes)
local ns = launch { type = "block", dim = hw.cores, core = overlap and add_overlapped or add_blocking }
local out_ns = memcpy(host_z, z, bytes)

for i = n - 1, 0, -(n // 65536 | 1) do
  check(peek(host_z + 4 * i, "f32") == x_values[i] + 0.5, "z[" .. i .. "] is not x + y")
end
report("kernel_ns", ns)
report("kernel_gb_per_s", 3 * bytes / ns)
report("host_gb_per_s", 3 * bytes / (in_ns + out_ns))
