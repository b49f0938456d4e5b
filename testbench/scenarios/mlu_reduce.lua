-- The sum of a vector by one Union job: within each core, then each cluster, then across clusters through SRAM.
chip "mlu370"
local n = param("n", 1 << 20, "elements", { min = 1 })
local tile = param("tile", 16384, "elements in a tile", { min = 1 })
local clusters = param("union", 0, "clusters in the job; 0 for as many as fit", { min = 0 })
if clusters == 0 then
  clusters = 1
  while 2 * clusters <= hw.clusters do clusters = 2 * clusters end
end
assert(clusters <= hw.clusters, ("union must be at most %d, the clusters of the chip"):format(hw.clusters))

local x, total = gm("x", 4 * n), gm("total", 4)
local values, sum = alloc(NRAM, "values", 4 * tile), alloc(NRAM, "sum", 4)
local by_core, by_cluster = alloc(SRAM, "by_core", 4 * hw.cores_per_cluster), alloc(SRAM, "by_cluster", 4 * clusters)
local cluster_sum = alloc(SRAM, "cluster_sum", 4)

local expected = 0
fill(x, n, "i32", function(i) return i % 1000 - 499 end)
for i = 0, n - 1 do expected = expected + i % 1000 - 499 end

local function sum_array(address, count)
  local terms, result = array(address, "i32"), 0
  for i = 0, count - 1 do result = result + terms[i] end
  return result
end

local ns = launch {
  type = "union" .. clusters, dim = clusters * hw.cores_per_cluster,
  core = function(c)
    local core_sum = 0
    for first = c.index * tile, n - 1, c.count * tile do
      local count = math.min(tile, n - first)
      memcpy(values, x + 4 * first, 4 * count)
      vreduce_sum(sum, values, count, "i32")
      sync_compute()
      core_sum = core_sum + ld(sum, "i32")
    end
    st(by_core + 4 * c.core, "i32", core_sum)
    sync_cluster()
  end,
  memcore = function(c)
    sync_cluster()
    st(cluster_sum, "i32", sum_array(by_core, c.cores))
    memcpy_async(by_cluster + 4 * c.cluster, cluster_sum, 4, { cluster = 0 })
    sync_all_mpu()
    if c.cluster == 0 then st(total, "i32", sum_array(by_cluster, c.clusters)) end
  end,
}

check(peek(total, "i32") == expected, ("the sum is %d, not %d"):format(peek(total, "i32"), expected))
report("sum", peek(total, "i32"))
report("gb_per_s", 4 * n / ns)
