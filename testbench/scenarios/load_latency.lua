-- Latency against load: one core times single reads while the other blocks stream at a constant rate.
local offered = param("load", 800, "GB/s that the other blocks ask for", { min = 0 })
local write_share = param("write_share", 0, "percent of that load that is writes", { min = 0, max = 100 })
local cached = param("cached", false, "serve everything from L2")
local reads = param("reads", 100, "reads to take the mean over", { min = 1, max = 4000 })

local TILE, STRIDE, SETTLE_NS = 4096, 33 * 512, 5000
local span = cached and 16 << 20 or 4 << 30
local x, y, probed = gm("x", span), gm("y", span), gm("probed", (reads + 1) * STRIDE)
local destination, source = alloc(UB, "landing", TILE), alloc(UB, "source", TILE)
local bypass = { hint = not cached and "no_alloc" or nil } -- otherwise L2 would absorb the writes
if cached then
  warm(x, span)
  warm(y, span)
  warm(probed, (reads + 1) * STRIDE)
end

local measured = false

local function generate_load(index, streams)
  local interval = TILE * streams / offered * hw.clock_ghz
  local tiles, start = span // TILE // streams, cycles() + interval * index / streams
  local sent = 0
  while not measured do
    local wait_cycles = math.floor(start + sent * interval) - cycles()
    if wait_cycles > 0 then
      busy(S, math.min(wait_cycles, 1000))
    else
      local offset = (sent % tiles * streams + index) * TILE
      if sent > 0 and sent % tiles == 0 then pipe_barrier(MTE3) end -- the addresses repeat from here
      if math.random(100) <= write_share then
        copy(y + offset, source, TILE, bypass)
      else
        copy(destination, x + offset, TILE, bypass)
      end
      sent = sent + 1
    end
  end
end

local function get_bytes_moved()
  return stat("biu.bytes_in") + stat("biu.bytes_out")
end

local function read_line(index)
  copy(destination, probed + index * STRIDE, 128)
  pipe_barrier(ALL)
end

local function measure_latency()
  read_line(0) -- a warm-up, which walks the page table
  busy(S, math.floor(SETTLE_NS * hw.clock_ghz))
  local start, before = now(), get_bytes_moved()
  for index = 1, reads do read_line(index) end
  report("latency_ns", (now() - start) / reads)
  report("gb_per_s", (get_bytes_moved() - before) / (now() - start))
  measured = true
end

launch { blocks = hw.blocks, subs = 1, aiv = function(c)
  if c.index == 0 then
    measure_latency()
  elseif offered > 0 then
    generate_load(c.index - 1, c.count - 1)
  end
end }
