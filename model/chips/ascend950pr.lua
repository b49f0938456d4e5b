-- Huawei Ascend 950PR: 32 blocks on two dies, 128 MiB of L2, and 1.6 TB/s from 128 GiB of HBM.
local hbm = require "lib.hbm"
local values = require "lib.values"
local fitted_to = values.fitted_to

require("lib.ascend950").build {
  dram = hbm.ascend950(values.merged(hbm.turnaround(fitted_to("add, fractals, gelu", "33ns")), {
    way_latency = fitted_to("add, thread_add, transpose", "88ns"),
  })),
  dram_clock = fitted("1.63GHz", "1.6 TB/s sustained"),
  channels = 2,
}
