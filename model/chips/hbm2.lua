-- One HBM2 channel at 2 Gb/s, for replaying DRAM traces: 1 GiB, 32 GB/s.
local hbm, build = require "lib.hbm", require "lib.replay"

build(hbm.hbm2_clock, hbm.hbm2(), 1, 64, "hbm2")
