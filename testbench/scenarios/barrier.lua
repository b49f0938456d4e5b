-- A barrier among vector cores through FFTS, against one made of an atomic add and a loop that polls.
local cores = param("cores", 64, "vector cores that meet", { min = 1 })
local rounds = param("rounds", 16, "barriers timed, after one that lines the cores up", { min = 1 })

local subs = cores % hw.subs == 0 and hw.subs or 1
assert(cores // subs <= hw.blocks, ("%d cores need %d blocks at once, but the chip has %d"):format(
  cores, cores // subs, hw.blocks))
local arrivals = gm("arrivals", 64)

local function wait_ffts_barrier()
  set_cross_core(V, 0, 0)
  wait_flag_dev(S, 0)
end

local function wait_polled_barrier(round)
  red("add", arrivals, "i32", 1)
  repeat dcci(arrivals) until ld(arrivals, "i32") >= round * cores
end

local function measure_barrier(wait_barrier)
  local total = 0
  launch { blocks = cores // subs, subs = subs, aiv = function()
    wait_barrier(1)
    local start = cycles()
    for round = 2, rounds + 1 do wait_barrier(round) end
    total = total + (cycles() - start)
  end }
  return total / (cores * rounds)
end

local ffts, polled = measure_barrier(wait_ffts_barrier), measure_barrier(wait_polled_barrier)
check(peek(arrivals, "i32") == cores * (rounds + 1), "an arrival was lost")
report("ffts_cycles", ffts)
report("polled_cycles", polled)
report("ffts_ns", ffts / hw.clock_ghz)
report("polled_ns", polled / hw.clock_ghz)
report("ratio", polled / ffts)
