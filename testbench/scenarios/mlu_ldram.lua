-- Every MLU Core reads its own data in short runs, from GDRAM and from LDRAM, which has fewer row conflicts.
chip "mlu370"
local bytes = param("bytes", "256KiB", "for each core", { min = 1 })
local run = param("run", 4096, "bytes in a copy", { min = 1 })

local global, private = gm("global", hw.cores * bytes), alloc(LDRAM, "private", bytes)
local buffer = alloc(NRAM, "buffer", run)

local function measure_reads(name, get_base)
  local before = stat("dram.activations")
  local ns = launch { dim = hw.cores, core = function(c)
    for offset = 0, bytes - 1, run do memcpy(buffer, get_base(c) + offset, math.min(run, bytes - offset)) end
  end }
  report(name .. "_rows_opened", stat("dram.activations") - before)
  report(name .. "_ns", ns)
end

measure_reads("gdram", function(c) return global + c.index * bytes end)
measure_reads("ldram", function() return private end)
