-- Huawei Ascend 950DT: the cores and L2 of the 950PR, with about 4 TB/s of HBM.
require("lib.ascend950").build {
  dram = require("lib.hbm").ascend950 { rows = assumed(32768, "128 GiB over 128 pseudo-channels") },
  dram_clock = fitted("2.1GHz", "about 4 TB/s sustained"),
  channels = 4,
}
