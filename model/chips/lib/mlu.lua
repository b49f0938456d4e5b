-- An MLU system: a host, and below it cards, chips, clusters and cores. Any level but the last may be omitted.
local energy = require "lib.energy"
local lpddr = require "lib.lpddr"
local mlu_chip = require "lib.mlu_chip"
local merged = require("lib.values").merged

local mlu = {}

local BUILD = "Cambricon mlu-ops, its build script"
local GUIDE = "Cambricon mlu-ops, BANG C development guide"
local RATES = "Cambricon mlu-ops, the peaks in its test executor"
local DEVICE_QUERY = "a read-out of MLU370-X4 cards"
local LAUNCHES = "small kernels on an MLU370-X4: 7 to 13 us alone, and 3 to 4 us for each further one"
local NODES, ALL_NODES = mlu_chip.NODES, { 0, mlu_chip.HOST_NODE }
local IN_FLIGHT = { depth = 512 }

local PCIE = {
  width = published(32, "PCIe 4.0 x16"), overhead = assumed(48, "two packets of 256 B"), latency = assumed("400ns"),
}
local ON_CARD = merged(PCIE, { latency = assumed("50ns", "from a card's switch to one of its chips") })
local MLU_LINK = {
  width = published(50, "200 GB/s for the two chips of an MLU370-X8, read as both directions together"),
  overhead = assumed(16), latency = assumed("300ns"),
}

-- The MLU370-X4.
local DEFAULTS = {
  clusters = published(8, DEVICE_QUERY), cores = published(4, GUIDE), channels = published(24, "384 bits of LPDDR5"),
  nram = published(768 << 10, BUILD), wram = published(1 << 20, BUILD), sram = published(4 << 20, BUILD),
  l2 = published(2 << 20, DEVICE_QUERY), cluster_width = published(128, RATES),
  submit_latency = fitted("5us", LAUNCHES),
}

-- Connects two switches. Nodes `first` to `last` are downstream, and nodes `above[1]` to `above[2]` upstream.
local function add_link(parent, class, params, link_clock, upper, lower, first, last, above)
  local up, down = parent:add(class, "up", params, link_clock), parent:add(class, "down", params, link_clock)
  local function get_ports(from, to)
    return { asks = from.out[0], answers = from.out[1], serves = to["in"][0], hears = to["in"][1] }
  end
  mlu_chip.attach(upper, first, last, get_ports(up, down), IN_FLIGHT)
  mlu_chip.attach(lower, above[1], above[2], get_ports(down, up), IN_FLIGHT)
end

local function add_host_memory(parent, switch, spec, plan)
  local aa = parent:add("aa", "aa", { windows = mlu_chip.host_window(spec, plan) })
  local ddr = parent:add("sram", "ddr", { size = plan.host_bytes, width = assumed(200), latency = assumed("90ns") })
  connect(aa.req, ddr.req, { depth = 16 })
  mlu_chip.attach(switch, mlu_chip.HOST_NODE, mlu_chip.HOST_NODE, { serves = aa.req_in, answers = ddr.rsp }, IN_FLIGHT)
end

local function declare_params(settings)
  local function declare_size(name, default, help, minimum)
    return default and param(name, default, help, { min = minimum or 1024, max = 256 << 20 })
  end
  return {
    clusters = settings.sram and param("clusters", settings.clusters, "clusters in a chip", { min = 1, max = 16 }) or 1,
    cores = settings.sram and param("cores", settings.cores, "MLU Cores in a cluster", { min = 1, max = 6 }) or 1,
    channels = param("channels", settings.channels, "DRAM channels of 1 GiB in a chip", { min = 2, max = 48 }),
    nram = declare_size("nram_size", settings.nram, "bytes of NRAM in a core"),
    wram = declare_size("wram_size", settings.wram, "bytes of WRAM in a core"),
    sram = declare_size("sram_size", settings.sram, "bytes of SRAM in a cluster"),
    l2 = declare_size("l2_size", settings.l2, "bytes of L2 in a chip", 8192),
    ldram = declare_size("ldram_size", assumed(8 << 20), "bytes of LDRAM for a core"),
    ldram_banks = param("ldram_banks", assumed(true), "a core's LDRAM has banks of its own; else it lies as GDRAM"),
    cluster_width = settings.cluster_width,
    dram_clock = clock("dram", lpddr.clock),
  }
end

-- Builds `count` chips, numbered from `first`, in `parent`, and returns their switches.
local function add_chips(parent, first, count, host, spec, plan)
  local switches = {}
  for index = 0, count - 1 do
    local chip_scope = count > 1 and parent:scope("chip" .. index) or parent
    switches[first + index] = mlu_chip.build(chip_scope, first + index, host, spec, plan)
    switches[first + index].chip_level = chip_scope
  end
  return switches
end

-- Options replace DEFAULTS. With `sram = false` there are no clusters, only a core, and with `l2 = false` no L2.
-- `cards` cards of `chips` chips each are on PCIe; with no `cards`, one chip shares the host's bus. With `bridged`,
-- MLU-Link also connects the chips of different cards.
function mlu.build(options)
  local settings = merged(DEFAULTS, options)
  local spec, cards, per_card = declare_params(settings), settings.cards, settings.chips or 1
  spec.chips = (cards or 1) * per_card
  local plan = mlu_chip.plan(spec)
  if spec.chips > 16 or spec.chips * plan.gdram_bytes > 440 << 30 then
    error("a system may have at most 16 chips, and 440 GiB of GDRAM", 0)
  end
  local core_clock = clock("core", published("1GHz", GUIDE))
  energy.add_mlu(core_clock)
  local top = scope("host", core_clock)
  local host = { cores = 0, launcher = top:add("launcher", "launcher", merged(plan, {
    instruction_set = "mlu",
    submit_latency = settings.submit_latency,
    start_latency = fitted("2us", LAUNCHES), end_latency = fitted("1us", LAUNCHES),
  })) }

  if not cards then
    local switch = mlu_chip.build(scope("mlu", core_clock), 0, host, spec, plan)
    add_host_memory(top:scope("memory"), switch, spec, plan)
    return mlu_chip.close_switch(switch)
  end

  local pcie_clock = clock("pcie", published("984.6MHz", "16 GT/s, less the 128b/130b code"))
  local root = mlu_chip.new_switch(top:scope("root"), assumed(50))
  local open_switches = { root }
  local function add_switch(parent, name)
    table.insert(open_switches, mlu_chip.new_switch(parent:scope(name), assumed(20)))
    return open_switches[#open_switches]
  end
  add_host_memory(top:scope("memory"), root, spec, plan)
  local bridge = settings.bridged and cards > 1 and add_switch(top, "bridge")
  for card = 0, cards - 1 do
    local parent, first = scope(cards > 1 and "card" .. card or "mlu", core_clock), card * per_card
    local nodes = { first * NODES, (first + per_card) * NODES - 1 }
    local chips = add_chips(parent, first, per_card, host, spec, plan)
    local links = bridge or per_card > 1 and add_switch(parent, "links")
    local pcie_endpoint = per_card > 1 and add_switch(parent, "switch") or chips[first]
    for index, chip in pairs(chips) do
      local low, high = index * NODES, (index + 1) * NODES - 1
      if links then
        local peers = bridge and { 0, spec.chips * NODES - 1 } or nodes
        add_link(chip.chip_level:scope("link"), "mlu_link", MLU_LINK, core_clock, links, chip, low, high, peers)
      end
      if chip ~= pcie_endpoint then
        add_link(chip.chip_level:scope("pcie"), "pcie", ON_CARD, pcie_clock, pcie_endpoint, chip, low, high, ALL_NODES)
      end
      table.insert(open_switches, chip)
    end
    add_link(parent:scope("pcie"), "pcie", PCIE, pcie_clock, root, pcie_endpoint, nodes[1], nodes[2], ALL_NODES)
  end
  for _, switch in ipairs(open_switches) do mlu_chip.close_switch(switch) end
end

return mlu
