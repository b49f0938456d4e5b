-- The plugin memory_tester.c, connected to an SRAM.
local top = scope("top", clock("main", "1GHz"))
local tester, memory = top:add("memory_tester", "tester"), top:add("sram", "memory")

connect(tester.req, memory.req)
connect(memory.rsp, tester.rsp)
