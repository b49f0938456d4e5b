-- Parameter tables for the class `dram`. Each function takes a table of values to replace.
local values = require "lib.values"
local get_plain, merged, published_in = values.get_plain, values.merged, values.published_in

local hbm = {}

local RAMULATOR = "Ramulator 2 HBM3_6400Mbps preset"
local RAMULATOR_HBM4 = "Ramulator 2 HBM4_8000Mbps preset, on HBM4_32Gb_8Hi"
local GEM5 = "gem5 HBM_6400_8H_1x64"
local DRAMSIM = "DRAMsim3 HBM2_8Gb_x128"
local MIXES = "bandwidth of mixed reads and writes in DRAMsim3 and Ramulator 2"

hbm.hbm3_clock = published("1.6GHz", RAMULATOR)
hbm.hbm4_clock = published("2GHz", RAMULATOR_HBM4)
hbm.hbm2_clock = published("1GHz", DRAMSIM)

-- Array timings are in ns and interface timings in cycles, so this table is valid at any clock.
local hbm3_device = merged(
  published_in(RAMULATOR, {
    sids = 2, groups = 4, banks = 4, rows = 16384, page_size = "1KiB", burst_size = 32,
    tBL = 2, tCCD_S = 2, tCCD_L = 4, tCCD_R = 3, tPPD = 2, tACT = 2,
    CL = "12.5ns", CWL = "6.25ns", tRCDRD = "19.375ns", tRCDWR = "9.375ns",
    tRP = "16.25ns", tRAS = "28.125ns", tRC = "45ns", tRTP = "5.625ns", tWR = "20.625ns",
    tWTR_S = "4.375ns", tWTR_L = "6.25ns", tRTW = "12.5ns",
    tRRD_S = "2.5ns", tRRD_L = "3.125ns", tFAW = "15ns",
    tREFI = "3.9us", tRFCab = "350ns", tRFCpb = "200ns",
  }),
  published_in(GEM5, { tRREFD = "8ns", tXP = "4ns" }),
  { tCKE = assumed("8ns", "as HBM2") })

local hbm4_device = merged(
  published_in(RAMULATOR_HBM4, {
    sids = 2, groups = 2, banks = 8, rows = 16384, page_size = "1KiB", burst_size = 32,
    tBL = 2, tCCD_S = 2, tCCD_L = 4, tCCD_R = 2, tPPD = 2, tACT = 2,
    CL = "10ns", CWL = "5ns", tRCDRD = "19.5ns", tRCDWR = "9.5ns",
    tRP = "16.5ns", tRAS = "28.5ns", tRC = "45ns", tRTP = "6ns", tWR = "21ns",
    tWTR_S = "4.5ns", tWTR_L = "6.5ns", tRTW = "12.5ns",
    tRRD_S = "2.5ns", tRRD_L = "3.5ns", tFAW = "15ns",
    tREFI = "3.9us", tRFCab = "450ns", tRFCpb = "280ns", tRREFD = "8ns",
  }),
  { tXP = assumed("4ns", "as HBM3"), tCKE = assumed("8ns", "as HBM2") })

local hbm2_device = merged(
  published_in(DRAMSIM, {
    sids = 1, groups = 4, banks = 4, rows = 32768, page_size = "2KiB", burst_size = 64,
    tBL = 2, tCCD_S = 1, tCCD_L = 2, tPPD = 1, tACT = 1,
    CL = "14ns", CWL = "4ns", tRCDRD = "14ns", tRCDWR = "14ns",
    tRP = "14ns", tRAS = "34ns", tRC = "48ns", tRTP = "5ns", tWR = "16ns",
    tWTR_S = "6ns", tWTR_L = "8ns", tRTW = "14ns",
    tRRD_S = "4ns", tRRD_L = "6ns", tFAW = "30ns",
    tREFI = "3.9us", tRFCab = "260ns", tXP = "8ns", tCKE = "8ns",
  }),
  { tRFCpb = published("96ns", "DRAMSys HBM2 memspec"), tRREFD = assumed("8ns", "as HBM3") })

-- The usual configuration of DRAM simulators: requests of one burst, and no delay outside the device.
local bare_controller = {
  page_policy = "open", refresh = "all_bank", power_down_after = 0, bank_hash = false,
  read_queue = published(128, "Ramulator 2's HBM3 test"), write_queue = published(32, DRAMSIM),
  write_batch = fitted(16, MIXES), overtake_limit = fitted(24, MIXES),
  controller_latency = 0, way_latency = 0,
}

-- A pseudo-channel of 512 MiB: 25.6 GB/s at hbm.hbm3_clock.
function hbm.hbm3(overrides)
  return merged(hbm3_device, bare_controller, { mapping = "group,column,bank,sid,row" }, overrides)
end

-- A pseudo-channel of 512 MiB: 32 GB/s at hbm.hbm4_clock.
function hbm.hbm4(overrides)
  return merged(hbm4_device, bare_controller, { mapping = "group,column,bank,sid,row" }, overrides)
end

-- A channel of 1 GiB: 32 GB/s at hbm.hbm2_clock.
function hbm.hbm2(overrides)
  return merged(hbm2_device, bare_controller, { mapping = published("column,bank,group,row", DRAMSIM) }, overrides)
end

local ascend_controller = {
  controller_latency = fitted("27ns", "an idle row miss of 65 ns at the controller"),
  way_latency = fitted("90ns", "an idle L2 miss of 350 ns"),
}

-- A pseudo-channel of 2 GiB that moves 16 B per cycle; the class's defaults are its controller. A 512 B
-- line spans two bank groups, the minimum ACT count with which it alone saturates the data bus, and a sector lies
-- in one.
function hbm.ascend950(overrides)
  return merged(hbm3_device, ascend_controller, {
    rows = assumed(65536, "128 GiB over 64 pseudo-channels"),
    mapping = fitted("column:2,group:1,column,group,bank,sid,row", "reads of 128 B reach the peak, so each is one ACT"),
  }, overrides)
end

-- A pseudo-channel of HBM2E, of 1 GiB, that moves 16 B per cycle. It uses the 950's controller.
function hbm.ascend910b(overrides)
  local rationale = "64 GiB in four stacks, each of 16 pseudo-channels"
  local geometry = {
    sids = assumed(2, rationale), rows = assumed(32768, rationale),
    page_size = assumed("1KiB", rationale), burst_size = assumed(32, rationale),
    tCCD_S = assumed(2, "as HBM3"), tCCD_L = assumed(4, "as HBM3"),
  }
  return merged(hbm2_device, ascend_controller, geometry, overrides)
end

-- Returns the channel `dram` with the device of `dram_type` behind its controller, and that device's clock.
function hbm.replace_device(dram, dram_type)
  local device = ({
    hbm2e = { table = hbm.ascend910b(), clock = assumed("1.6GHz", "3.2 Gb/s on 64 pins") },
    hbm3 = { table = hbm3_device, clock = hbm.hbm3_clock },
    hbm4 = { table = hbm4_device, clock = hbm.hbm4_clock },
  })[dram_type]
  if not device then error(("param 'dram_type': '%s' is not hbm2e, hbm3 or hbm4"):format(dram_type), 0) end
  local channel = merged(device.table, {
    controller_latency = dram.controller_latency, way_latency = dram.way_latency, mapping = dram.mapping,
  })
  for name in pairs(hbm.turnaround(0)) do -- a fitted turnaround is that of the controller and the PHY
    if tostring(dram[name]) == "fitted" then channel[name] = dram[name] end
  end
  return channel, device.clock
end

-- Returns the channel `dram` with enough rows for `channel_count` channels of pages of 1 KiB to hold `bytes`, and the
-- bytes that they then hold, which are fewer only if the row count is at its maximum.
function hbm.fit_capacity(dram, channel_count, bytes)
  local MAX_ROWS = 1 << 20
  if type(bytes) ~= "number" or not (dram.sids and dram.groups and dram.banks and dram.rows) then return dram, bytes end
  local bytes_per_row = channel_count * get_plain(dram.sids) * get_plain(dram.groups) * get_plain(dram.banks) * 1024
  local rows = get_plain(dram.rows)
  if rows * bytes_per_row >= bytes then return dram, bytes end
  while rows * bytes_per_row < bytes and rows < MAX_ROWS do rows = 2 * rows end
  return merged(dram, { rows = assumed(rows, "enough for the chip's memory") }), math.min(bytes, rows * bytes_per_row)
end

-- Sets every read/write turnaround of the data bus to `time`, which includes the controller's and the PHY's delays.
function hbm.turnaround(time)
  return { tRTW = time, tWTR_S = time, tWTR_L = time }
end

return hbm
