-- The time of one read from GM to UB on an idle chip: from DRAM, and then from L2.
local bytes = param("bytes", 128, "bytes in a read", { min = 1, max = 64 << 10 })
local reads = param("reads", 64, "reads to take each mean over", { min = 1 })

-- An odd number of lines apart, so that the reads visit every home.
local stride = ((bytes + 511) // 512 | 1) * 512
local x, destination = gm("x", (reads + 1) * stride), alloc(UB, "landing", bytes)

local function measure_read(index)
  local start = now()
  copy(destination, x + index * stride, bytes)
  set_flag(MTE2, S, 0)
  wait_flag(MTE2, S, 0)
  return now() - start
end

launch { blocks = 1, subs = 1, aiv = function()
  report("first_ns", measure_read(0)) -- it also walks the page table
  local extra, hits = {}, 0
  for index = 1, reads do extra[index] = measure_read(index) end
  for index = 1, reads do
    local hit = measure_read(index)
    extra[index], hits = extra[index] - hit, hits + hit
  end
  -- The median of the latency that DRAM adds: a mean would vary with the phase of the reads relative to refresh.
  table.sort(extra)
  report("miss_ns", hits / reads + extra[(reads + 1) // 2])
  report("hit_ns", hits / reads)
end }
