-- Copies from the host to a chip, and on to another.
local on_host, x, y = host_memory("on_host", 4096), gm("x", 4096), gm("y", 4096, { chip = 1 })
memcpy(x, on_host, 4096)
memcpy(y, x, 4096)
