-- A home: an address agent, a home agent, a slice of L2 and its DRAM channels.
local values = require "lib.values"
local fitted_to, merged = values.fitted_to, values.merged

local home = {}

local ARCHITECTURE = "descriptions of the Ascend 950's path from GM to UB"
local SNOOP = { latency = assumed(20, "as far as a request travels on the rings"), depth = 8 }

-- Options: `l2_size`, of this slice; `aa` and `dram`, parameters for those classes; `dram_clock`; `channels`;
-- and optionally `ha` and `l2`, more parameters for those.
--
-- Returns the ports `req`, which receives requests, and `rsp`, which sends responses; and the home agent, `ha`.
function home.build(parent, options)
  local aa = parent:add("aa", "aa", options.aa)
  local ha = parent:add("ha", "ha", merged({
    service_time = assumed(4, "a sector a cycle; no time is published"),
    ranges = assumed(256, "enough for no_alloc reads of 128 B at the rate of DRAM"),
    atomic_time = assumed(64, "atomics cost 50 to 200 cycles"),
    thread_atomic_time = fitted_to("atomics", "174ns"),
    thread_reduce_time = fitted_to("atomics", "43ns"),
    thread_range_time = fitted_to("atomics", "72ns"),
    thread_repeat_time = fitted_to("atomics", "33ns"),
  }, options.ha))
  local l2 = parent:add("l2", "l2", merged({
    size = options.l2_size,
    read_latency = published(15, ARCHITECTURE),
    write_latency = published(6, ARCHITECTURE),
  }, options.l2))
  connect(aa.req, ha.req_in, { depth = 16 })
  connect(ha.req, l2.req_in, { depth = 16 })
  for channel = 0, options.channels - 1 do
    local dram = parent:add("dram", "dram" .. channel, options.dram, options.dram_clock)
    connect(l2.mem_req[channel], dram.req, { depth = 16 })
    connect(dram.rsp, l2.mem_rsp[channel], { depth = 16 })
  end
  return { req = aa.req_in, rsp = l2.rsp, ha = ha }
end

-- Makes `cache` coherent with `homes`, which is indexed from 0.
function home.connect_snoops(homes, cache)
  for index = 0, #homes do
    connect(homes[index].ha.snoop, cache.snoop[index], SNOOP)
    connect(cache.snoop_rsp[index], homes[index].ha.snoop_rsp, SNOOP)
  end
end

return home
