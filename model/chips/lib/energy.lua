-- The energy coefficients of the shipped chips, as instances in the scope `power`. No vendor publishes them: all but
-- HBM2's currents are assumed, as orders of magnitude for a process of 5 to 7 nm.
local values = require "lib.values"

local energy = {}

local function assume_all(reason, unmarked)
  local marked = {}
  for name, value in pairs(unmarked) do marked[name] = assumed(value, reason) end
  return marked
end

local function scale_from_hbm2(voltage, rated_clock, read_current, write_current)
  return assume_all("HBM2's charge for each bit, and half of its other currents for a pseudo-channel", {
    VDD = voltage, rated_clock = rated_clock, IDD4R = read_current, IDD4W = write_current,
    IDD0 = "32.5mA", IDD2P = "14mA", IDD2N = "20mA", IDD3N = "27.5mA", IDD5B = "125mA",
  })
end

-- The currents of one channel or pseudo-channel.
local DEVICES = {
  hbm2 = values.published_in("DRAMsim3 HBM2_8Gb_x128", {
    VDD = "1.2V", rated_clock = "1GHz", IDD4R = "390mA", IDD4W = "500mA",
    IDD0 = "65mA", IDD2P = "28mA", IDD2N = "40mA", IDD3N = "55mA", IDD5B = "250mA",
  }),
  hbm2e = scale_from_hbm2("1.2V", "1.6GHz", "295.5mA", "383.5mA"),
  hbm3 = scale_from_hbm2("1.1V", "1.6GHz", "295.5mA", "383.5mA"),
  hbm4 = scale_from_hbm2("1.05V", "2GHz", "362.5mA", "472.5mA"),
  lpddr5 = assume_all("about 3 pJ for each bit, on one supply", {
    VDD = "1.05V", rated_clock = "800MHz", IDD4R = "310mA", IDD4W = "280mA",
    IDD0 = "50mA", IDD2P = "3mA", IDD2N = "20mA", IDD3N = "25mA", IDD5B = "160mA",
  }),
}

-- A row has the charged class, a statistic, and the energy of one unit of it; then any static power of a module, and of
-- each MiB of its size. The row's key is the name of its instance.
local SHARED_TERMS = {
  aa = { "aa", "aa.commands", "5pJ", "10mW" },
  biu_in = { "biu", "biu.bytes_in", "0.3pJ", "30mW" },
  biu_out = { "biu", "biu.bytes_out", "0.3pJ" },
  dram_read_interface = { "dram", "dram.read_bytes", "12pJ", "60mW" }, -- the controller, the PHY and the wires
  dram_write_interface = { "dram", "dram.write_bytes", "12pJ" },
  flags = { "flags", "flags.sets", "2pJ", "1mW" },
  ha = { "ha", "ha.commands", "15pJ", "30mW" },
  icache = { "icache", "icache.hits", "10pJ", per_mib = "100mW" },
  l2_read = { "l2", "l2.read_hits", "200pJ", "30mW", per_mib = "80mW" },
  l2_miss = { "l2", "l2.read_misses", "200pJ" },
  l2_write = { "l2", "l2.write_sectors", "220pJ" },
  l2_write_back = { "l2", "l2.write_back_bytes", "1.6pJ" },
  launcher = { "launcher", "launcher.blocks", "2nJ", "500mW" },
  matrix_mac = { "matrix", "matrix.macs", "0.3pJ", "300mW" },
  matrix_cycle = { "matrix", "matrix.array_cycles", "800pJ" }, -- the array's clock and its operand reads
  mte = { "mte", "mte.instructions", "20pJ", "5mW" },
  rob = { "rob", "mte.read_bytes", "0.1pJ", "2mW" },
  scalar = { "scalar", "scalar.instructions", "30pJ", "20mW" },
  scratchpad_load = { "scratchpad", "mte.read_bytes", "0.5pJ", per_mib = "100mW" },
  scratchpad_store = { "scratchpad", "mte.write_bytes", "0.5pJ" },
  scratchpad_move = { "scratchpad", "mte.moved_bytes", "0.8pJ" },
  scratchpad_vector = { "scratchpad", "vector.elements", "4pJ" }, -- two reads and a write
  smmu = { "smmu", "smmu.hits", "8pJ", "10mW" },
  vector = { "vector", "vector.elements", "1.5pJ", "80mW" },
}

local ASCEND_TERMS = {
  cache = { "cache", "cache.hits", "15pJ", per_mib = "100mW" },
  dcache = { "dcache", "dcache.hits", "10pJ", per_mib = "100mW" },
  ffts = { "ffts", "ffts.sets", "20pJ", "20mW" },
  l2_fill = { "l2", "dram.read_bytes", "1.7pJ" },
  ndcache = { "ndcache", "ndcache.hits", "20pJ", per_mib = "100mW" },
  nddma = { "nddma", "nddma.pieces", "10pJ", "5mW" },
  ring = { "ring", "ring.bytes", "0.5pJ", "40mW" }, -- at each stop that the data passes
  simt = { "simt", "simt.thread_instructions", "3pJ", "30mW" },
  simt_cache = { "simt_cache", "simt_cache.requests", "60pJ", "2mW" },
  vf_cache = { "vf_cache", "vf_cache.hits", "10pJ", per_mib = "100mW" },
}

local MLU_TERMS = {
  barrier = { "barrier", "barrier.cluster_barriers", "50pJ", "5mW" },
  compute = { "compute", "compute.instructions", "10pJ", "10mW" },
  crossbar = { "crossbar", "crossbar.messages", "400pJ", "500mW" },
  mlu_link = { "mlu_link", "mlu_link.bytes", "40pJ", "1W" },
  pcie = { "pcie", "pcie.bytes", "60pJ", "1W" },
  proxy = { "proxy", power = "2mW" },
  sram = { "sram", "sram.bytes", "100pJ" }, -- the host's DRAM
  uplink = { "uplink", "uplink.bytes", "0.5pJ", "20mW" },
}

local function assume_if_set(value) return value and assumed(value) end

-- The terms are optional, because a chip's params can remove a class.
local function add_terms(any_clock, terms)
  for name, row in pairs(values.merged(SHARED_TERMS, terms)) do
    add("energy_term", "power." .. name, {
      modules = row[1], statistic = row[2], optional = true, energy = assume_if_set(row[3]),
      power = assume_if_set(row[4] or row.power), power_per_mib = assume_if_set(row.per_mib),
    }, any_clock)
  end
end

-- Every instance needs a clock, but `any_clock` affects no energy. `device` is a key of DEVICES.
function energy.add_dram(any_clock, device)
  add("dram_energy", "power.dram", DEVICES[device], any_clock)
end

function energy.add_ascend(any_clock, device)
  energy.add_dram(any_clock, device)
  add_terms(any_clock, ASCEND_TERMS)
end

function energy.add_mlu(any_clock)
  energy.add_dram(any_clock, "lpddr5")
  add_terms(any_clock, MLU_TERMS)
end

return energy
