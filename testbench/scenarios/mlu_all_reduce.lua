-- A ring all-reduce over the chips of an MLU server: each ends with the sum of all their vectors.
chip "mlu_server"
local n = param("n", 1 << 18, "elements in each chip's part of the vector", { min = 1 })
local TILE = 8192

local chips, part_bytes = hw.chips, 4 * n
local bytes = chips * part_bytes
local a, b = alloc(NRAM, "a", 4 * TILE), alloc(NRAM, "b", 4 * TILE)
local on_host, data, received, queues = {}, {}, {}, {}

local function get_input(chip, i) return (chip + 1) * (i % 1021) end

local function make_adder(to, from)
  return function(c)
    for first = c.index * TILE, n - 1, c.count * TILE do
      local count = math.min(TILE, n - first)
      memcpy(a, to + 4 * first, 4 * count)
      memcpy(b, from + 4 * first, 4 * count)
      vadd(a, a, b, count, "i32")
      memcpy(to + 4 * first, a, 4 * count)
    end
  end
end

local function sync_queues()
  local last = 0
  for _, chip_queue in pairs(queues) do last = math.max(last, sync_queue(chip_queue)) end
  return last
end

for chip = 0, chips - 1 do
  on_host[chip], queues[chip] = host_memory("host" .. chip, bytes), queue { chip = chip }
  data[chip], received[chip] = gm("data" .. chip, bytes, { chip = chip }), gm("inbox" .. chip, bytes, { chip = chip })
  fill(on_host[chip], chips * n, "i32", function(i) return get_input(chip, i) end)
  memcpy_async(data[chip], on_host[chip], bytes, { queue = queues[chip] })
end
local start_ns = sync_queues()

-- Each chip sends a part to the next, which adds it to its own in the reduce phase and stores it in the gather phase.
local arrived = {}
for step = 0, 2 * chips - 3 do
  local is_reducing, sent = step < chips - 1, {}
  for chip = 0, chips - 1 do
    local to, offset = (chip + 1) % chips, (chip - step) % chips * part_bytes
    sent[to] = memcpy_async((is_reducing and received or data)[to] + offset, data[chip] + offset, part_bytes,
      { queue = queues[chip], after = { arrived[chip] } })
  end
  for chip = 0, is_reducing and chips - 1 or -1 do
    local offset = (chip - 1 - step) % chips * part_bytes
    local add = make_adder(data[chip] + offset, received[chip] + offset)
    submit { dim = hw.cores, core = add, queue = queues[chip], after = { sent[chip] } }
  end
  arrived = sent
end
local ns = sync_queues() - start_ns

for chip = 0, chips - 1 do memcpy_async(on_host[chip], data[chip], bytes, { queue = queues[chip] }) end
sync_queues()
for chip = 0, chips - 1 do
  for i = chips * n - 1, 0, -(chips * n // 16384 | 1) do
    check(peek(on_host[chip] + 4 * i, "i32") == get_input(0, i) * chips * (chips + 1) // 2, "a chip lacks the sum")
  end
end
report("all_reduce_ns", ns)
report("gb_per_s_a_chip", ns > 0 and 2 * (chips - 1) * part_bytes / ns or 0)
