-- Three generators compete for one home through their SMMUs, and a fourth has two SRAMs.
local top = scope("top", clock("main", "1GHz"))
local WINDOWS = "0 128GiB 0 1 512B"
local down, up = top:add("crossbar", "down"), top:add("crossbar", "up", { routes = "0 0 0; 1 1 1; 2 2 2" })
for i = 0, 2 do
  local level = top:scope("source" .. i)
  local source = level:add("traffic", "traffic", {
    count = 100, pattern = i == 0 and "stride" or "random", read_share = 50, base = i << 20, span = "128KiB",
    qos = i, size = 128,
  })
  local biu = level:add("biu", "biu")
  local smmu = level:add("smmu", "smmu", {
    node = i, windows = WINDOWS, page_size = "4KiB", force_home = false, tlb_entries = 16,
  })
  connect(source.req, biu.req_in[0])
  connect(biu.rsp_out[0], source.rsp)
  connect(biu.req, smmu.req_in)
  connect(biu.walk_out, smmu.walk_in)
  connect(smmu.req, down["in"][i])
  connect(up.out[i], biu.rsp)
end
local aa = top:add("aa", "aa", { windows = WINDOWS, caps = "255 1" })
local ha, l2 = top:add("ha", "ha", { queue = 4, service_time = 16 }), top:add("l2", "l2", { size = "16KiB" })
local memory = top:add("sram", "memory", { size = "128GiB" })
connect(down.out[0], aa.req_in)
connect(aa.req, ha.req_in)
connect(ha.req, l2.req_in)
connect(l2.mem_req[0], memory.req)
connect(memory.rsp, l2.mem_rsp[0])
connect(l2.rsp, up["in"][0])

local alone = top:add("traffic", "alone", { count = 1000 })
local gate = top:add("aa", "gate", { windows = WINDOWS, caps = "255 1" })
local split, join = top:add("crossbar", "split"), top:add("crossbar", "join", { routes = "0 0 0" })
connect(alone.req, gate.req_in)
connect(gate.req, split["in"][0])
for i = 0, 1 do
  local bank = top:add("sram", "bank" .. i)
  connect(split.out[i], bank.req)
  connect(bank.rsp, join["in"][i])
end
connect(join.out[0], alone.rsp)
