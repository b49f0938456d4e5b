-- DMA to and from memory, in two tasks.
local x, y, tile = gm("x", 8 << 20), gm("y", 1 << 20), alloc(UB, "tile", 32768)
warm(y, 8192)
for _ = 1, 2 do
  launch { blocks = 2, aiv = function(c)
    for i = 0, 3 do copy(tile + 4096 * i, x + (i << 21) + 4096 * c.index, 4096) end
    pipe_barrier(ALL)
    for i = 0, 1 do copy(y + 16384 * c.index + 8192 * i, tile, 1000, { bursts = 4, dst_stride = 1024 }) end
    pipe_barrier(ALL)
    for _ = 1, 4 do ld(x, "i32") end
    copy(tile, x + 40, 1000, { bursts = 2, src_stride = 1096 })
    copy(tile, x, 4096) -- a race, unless the pipe is in order
    for i = 2, 5 do copy(tile + 4096 * i, x, 512, { hint = "no_alloc" }) end
    pipe_barrier(ALL)
    ld(tile, "i32")
    for _ = 1, 3 do atom("add", y + (1 << 19), "i32", 1) end
  end }
end
launch { blocks = 1, aic = function() end }
