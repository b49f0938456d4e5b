-- An 8-high HBM3 stack at 6.4 Gb/s, for replaying DRAM traces: 16 GiB, 819.2 GB/s.
local hbm, build = require "lib.hbm", require "lib.replay"

local channels = param("channels", published(32, "gem5 HBM_6400_8H_1x64"), "Pseudo-channels of 512 MiB",
  { min = 1, max = 1024 })
build(hbm.hbm3_clock, hbm.hbm3(), channels, 32, "hbm3")
