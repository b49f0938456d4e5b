-- One HBM3 pseudo-channel at 6.4 Gb/s, for replaying DRAM traces: 512 MiB, 25.6 GB/s.
local hbm, build = require "lib.hbm", require "lib.replay"

build(hbm.hbm3_clock, hbm.hbm3(), 1, 32, "hbm3")
