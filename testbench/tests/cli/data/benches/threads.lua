-- A SIMT kernel that diverges, synchronizes at a barrier, and uses shared and global memory.
local kernel = simt({ "f32*", "i32*" }, function(x, counts)
  local i, own = threadIdx.x, shared("own", 4, "i32")
  if_(i:lt(40), function()
    if_((i % 2):eq(0), function() x[i * 4096] = x[i * 4096]:exp() * 2 + 1 end)
  end)
  atomicAdd(own + i % 4, 1)
  syncthreads()
  x[8 + i] = x[i % 8 * 8192 + 1] + x[i % 8 * 8192 + 2]
  if_(i:lt(4), function()
    atomicAdd(counts, own[i])
    own[i] = atomicAdd(counts + 1 + 32 * (i % 2), 1)
  end)
end)

local x, counts = gm("x", 1 << 20), gm("counts", 256)
launch { blocks = 1, subs = 1, aiv = function() fork(kernel, { threads = 128, args = { x, counts } }) end }
