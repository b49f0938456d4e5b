-- LPDDR5 as a parameter table for the class `dram`.
local values = require "lib.values"
local merged, published_in = values.merged, values.published_in

local lpddr = {}

local GEM5 = "gem5 LPDDR5_6400_1x16_BG_BL32"

lpddr.clock = published("800MHz", GEM5)

-- A channel of 16 bits and 1 GiB: 12.8 GB/s at lpddr.clock. Two bursts from different groups interleave on
-- the real bus; here they follow one another, at the same rate.
lpddr.channel = merged(
  published_in(GEM5, {
    sids = 1, groups = 4, banks = 4, rows = 32768, page_size = "2KiB", burst_size = 64,
    tBL = 4, tCCD_S = 4, tCCD_L = 8, tPPD = 2, tACT = 2,
    CL = "21.25ns", CWL = "21.25ns", tRCDRD = "18ns", tRCDWR = "18ns",
    tRP = "18ns", tRAS = "42ns", tRC = "60ns", tRTP = "4.59ns", tWR = "34ns",
    tWTR_S = "6.25ns", tWTR_L = "12ns", tRTW = 5,
    tRRD_S = "5ns", tRRD_L = "5ns", tFAW = "20ns",
    tREFI = "3.9us", tRFCab = "210ns", tXP = "7ns",
  }),
  { tRFCpb = assumed("120ns"), tRREFD = assumed("5ns", "as tRRD"), tCKE = assumed("7.5ns") })

return lpddr
