-- Every vector core reads the same bytes from L2, and then its own. A home serialises accesses to one 512 B range.
local bytes = param("bytes", 512, "bytes in a read", { min = 1, max = 64 << 10 })
local reads = param("reads", 64, "reads by each core", { min = 1 })

local pitch = (bytes + 511) // 512 * 512
local size = 2 * hw.blocks * pitch
local x, destination = gm("x", size), alloc(UB, "landing", bytes)
warm(x, size)

local function measure_reads(stride)
  local sum, count = 0, 0
  launch { blocks = hw.blocks, aiv = function(c)
    for _ = 1, reads do
      local start = now()
      copy(destination, x + c.index * stride, bytes)
      pipe_barrier(ALL)
      local ns = now() - start
      sum, count = sum + ns, count + 1
    end
  end }
  return sum / count
end

local same, spread = measure_reads(0), measure_reads(pitch)
report("same_ns", same)
report("spread_ns", spread)
report("slowdown", same / spread)
