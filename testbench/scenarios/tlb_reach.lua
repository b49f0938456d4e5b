-- TLB reach: one core reads the same few lines from L2, spread over more or fewer pages.
local footprint = param("footprint", 4 << 30, "bytes that the reads are spread over", { min = 1 << 20, max = 64 << 30 })

local READS, LINE = 2048, 512
local x, destination = gm("x", footprint), alloc(UB, "landing", 128)
local line_stride = footprint // READS // LINE

local function read_lines()
  for index = 0, READS - 1 do
    copy(destination, x + (index * line_stride + index % line_stride) * LINE, 128)
    pipe_barrier(ALL)
  end
end

launch { blocks = 1, subs = 1, aiv = function()
  read_lines() -- a warm-up, which fills L2 and the TLB
  local start, walks = now(), stat("smmu.walks")
  read_lines()
  report("read_ns", (now() - start) / READS)
  report("walks_per_read", (stat("smmu.walks") - walks) / READS)
end }
