-- A pitfall: both vector cores share the cache of nd_copy, so one's dci_nddma invalidates the other's table.
-- --set mended=true has the second core invalidate once, as its input does not change.
local mended = param("mended", false, "one dci_nddma, before the loop")
local rounds = param("rounds", 32, "copies by each core", { min = 1 })

local bytes = 2048
local lookup, input, tile = gm("lookup", bytes), gm("input", 128), alloc(UB, "tile", bytes)
warm(lookup, bytes)
warm(input, 128)

local function reread_table()
  local start = now()
  for _ = 1, rounds do
    nd_copy(tile, lookup, { sizes = { bytes // 4 } })
    pipe_barrier(ALL)
  end
  report("ns_a_copy", (now() - start) / rounds)
end

local function read_input()
  for round = 1, rounds do
    if round == 1 or not mended then dci_nddma() end
    nd_copy(tile, input, { sizes = { 32 } })
    pipe_barrier(ALL)
  end
end

launch { blocks = 1, aiv = function(c)
  if c.sub == 0 then reread_table() else read_input() end
end }
report("lines_fetched", stat("l2.read_hits"))
