-- An MLU's copies, barriers and kinds of memory.
local on_host, x, k = host_memory("on_host", 4096), gm("x", 1 << 16), gm("k", 64, { constant = true })
memcpy(x, on_host, 4096)
local function run_barriers()
  sync_cluster()
  sync_all()
end

launch { type = "union1", dim = hw.cores_per_cluster, memcore = run_barriers, core = function(c)
  memcpy(NRAM, x + 4096 * c.index, 4096)
  memcpy(LDRAM, NRAM, 512)
  ld(k, "i32")
  matmul(NRAM + 8192, NRAM, WRAM, 16, 64, 64, "i16")
  vadd(NRAM, NRAM + 8192, NRAM, 256, "i32")
  run_barriers()
  atom("add", x, "i32", 1)
end }
