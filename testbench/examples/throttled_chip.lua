-- A traffic generator that reaches its memory through the plugin throttle.c.
local top = scope("top", clock("main", "1GHz"))
local source, limit, memory = top:add("traffic", "source"), top:add("throttle", "limit"), top:add("sram", "memory")

connect(source.req, limit.req)
connect(limit.passed, memory.req)
connect(memory.rsp, source.rsp)
