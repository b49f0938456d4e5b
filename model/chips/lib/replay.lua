-- Builds a chip for `npuwave replay`: a replayer and `channels` DRAM channels with the parameters `dram`.
-- `device` names their currents in lib.energy.
local energy = require "lib.energy"

return function(frequency, dram, channels, request_size, device)
  local dram_clock = clock("dram", frequency)
  local memory = scope("memory", dram_clock)
  local replayer = memory:add("replayer", "replayer", { request_size = request_size, collect_after = 128 })
  for index = 0, channels - 1 do
    local channel = memory:add("dram", "channel" .. index, dram)
    connect(replayer.req[index], channel.req, { depth = 32 })
    connect(channel.rsp, replayer.rsp[index], { depth = 512 })
  end
  if device then energy.add_dram(dram_clock, device) end
end
