-- A pitfall: each core stores its own word of one line, and each write-back carries the whole line.
-- --set mended=true gives each core a line.
local mended = param("mended", false, "put the words 64 B apart")

local cores, pitch = 8, mended and 64 or 4
local totals = gm("totals", cores * 64)

launch { blocks = cores // 2, aiv = function(c)
  st(totals + c.index * pitch, "i32", 1)
  dcci(totals + c.index * pitch)
end }

local stored_count = 0
for core = 0, cores - 1 do stored_count = stored_count + peek(totals + core * pitch, "i32") end
report("stores_lost", cores - stored_count)
