-- An MLU chip: clusters, a read-only L2 and DRAM channels, around a crossbar for requests and one for responses.
local core = require "lib.core"
local lpddr = require "lib.lpddr"
local mlu_cluster = require "lib.mlu_cluster"
local merged = require("lib.values").merged

local mlu_chip = {}

local GUIDE = "Cambricon mlu-ops, BANG C development guide"
local KiB, MiB, GiB = 1 << 10, 1 << 20, 1 << 30

-- As in model/protocol/layout.h.
local FIRST_CODE, FIRST_BUFFER, FIRST_LDRAM, LDRAM_SPACING = 896 * MiB, GiB, 1 << 39, 256 * MiB
local ROW, BANKS, CHANNEL = 2 * KiB, 16, GiB

-- A chip's nodes of the fabric. Its channels come first.
mlu_chip.NODES, mlu_chip.HOST_NODE = 128, 4095
local L2, L2_MISSES, COPIERS, CLUSTERS = 64, 65, 66, 67

local QUEUE = { depth = assumed(64, "so that one busy channel seldom holds up a cluster") }
local CONTROLLER = {
  mapping = assumed("column,group,bank,row"), bank_hash = assumed(false, "so that LDRAM can keep to a bank"),
  merges_writes = published(true, GUIDE),
  way_latency = fitted("95ns", "a scalar matmul in GDRAM, at 648 ns a multiply-add"),
}

-- Returns a switch: a pair of crossbars, and the ports attached to them so far.
function mlu_chip.new_switch(parent, latency)
  return { level = parent, latency = latency, req = { ins = {}, outs = {} }, rsp = { ins = {}, outs = {} } }
end

-- `ports` has `asks` (request output) and `hears` (response input), or `serves` (request input) and `answers`
-- (response output), or all. Nodes `first` to `last` are routed to it; an earlier attachment takes precedence.
function mlu_chip.attach(switch, first, last, ports, link)
  for plane, pair in pairs { req = { ports.asks, ports.serves }, rsp = { ports.answers, ports.hears } } do
    if pair[1] then table.insert(switch[plane].ins, { port = pair[1], link = link or QUEUE }) end
    if pair[2] then table.insert(switch[plane].outs, { port = pair[2], first = first, last = last }) end
  end
end

function mlu_chip.close_switch(switch)
  for _, plane in ipairs { "req", "rsp" } do
    local routes = {}
    for i, out in ipairs(switch[plane].outs) do routes[i] = ("%d %d %d"):format(out.first, out.last, i - 1) end
    local params = { routes = table.concat(routes, "; "), latency = switch.latency }
    local crossbar = switch.level:add("crossbar", plane, params)
    for i, input in ipairs(switch[plane].ins) do connect(input.port, crossbar["in"][i - 1], input.link) end
    for i, out in ipairs(switch[plane].outs) do connect(crossbar.out[i - 1], out.port, QUEUE) end
  end
end

local function format_window(...)
  return table.concat({ ... }, " ")
end

-- Each core's LDRAM is confined to one bank in each of a few channels, so that no other core's LDRAM closes its rows.
local function compute_ldram_layout(spec)
  local cores = spec.clusters * (spec.cores + 1)
  local groups = math.min((cores + BANKS - 1) // BANKS, spec.channels)
  local width = spec.channels // groups
  local layer = (spec.ldram + width * ROW - 1) // (width * ROW) * BANKS * ROW
  local layers = (cores + groups * BANKS - 1) // (groups * BANKS)
  local core_bytes = (spec.ldram + spec.channels * ROW - 1) // (spec.channels * ROW) * ROW
  local reserved = (math.max(layers * layer, cores * core_bytes) + 2 * MiB - 1) & -2 * MiB
  return { groups = groups, width = width, layer = layer, core_bytes = core_bytes, reserved = reserved }
end

-- The window of the chip's core `index`, whose LDRAM starts at `base`. It is at the end of its channels.
local function format_ldram_window(spec, node, index, base)
  local layout, bytes = compute_ldram_layout(spec), (spec.ldram + 511) & -512
  local first, slot = CHANNEL - layout.reserved, index // layout.groups
  if not spec.ldram_banks then
    return format_window(base, bytes, node, spec.channels, 512, first + index * layout.core_bytes)
  end
  return format_window(base, bytes, node + index % layout.groups * layout.width, layout.width, 512,
    first + slot // BANKS * layout.layer + slot % BANKS * ROW, ROW, BANKS * ROW)
end

-- Returns the launcher's memory sizes. The first GiB of a chip's DRAM holds page tables and code.
function mlu_chip.plan(spec)
  local gdram = spec.channels * (CHANNEL - compute_ldram_layout(spec).reserved) - FIRST_BUFFER - 64 * MiB
  if gdram < 128 * MiB then error("less than 128 MiB of DRAM remains for GDRAM; lower ldram_size", 0) end
  return {
    gdram_bytes = gdram, constant_bytes = spec.l2 and 64 * MiB or 0, ldram_bytes = spec.ldram,
    host_bytes = assumed(64 * GiB),
  }
end

function mlu_chip.host_window(spec, plan)
  return format_window(FIRST_BUFFER + spec.chips * plan.gdram_bytes, plan.host_bytes.value, mlu_chip.HOST_NODE, 1, 512)
end

local function format_read_only_window(spec, node, base, bytes, through_l2)
  return format_window(base, bytes, through_l2 and node + L2 or node, through_l2 and 1 or spec.channels, 512)
end

local function format_buffer_windows(spec, plan, chip, through_l2)
  local base, node, constants = FIRST_BUFFER + chip * plan.gdram_bytes, chip * mlu_chip.NODES, plan.constant_bytes
  local windows = format_window(base + constants, plan.gdram_bytes - constants, node, spec.channels, 512)
  if constants == 0 then return windows end
  return windows .. "; " .. format_read_only_window(spec, node, base, constants, through_l2)
end

-- The address map of a chip's channels; with `through_l2`, its cores' map, which routes code and constants to L2.
local function format_chip_windows(spec, plan, chip, first_core, through_l2)
  local node = chip * mlu_chip.NODES
  local windows = {
    format_buffer_windows(spec, plan, chip, through_l2),
    format_window(0, FIRST_CODE, node, spec.channels, 512),
    format_read_only_window(spec, node, FIRST_CODE, FIRST_BUFFER - FIRST_CODE, through_l2),
  }
  for index = 0, spec.clusters * (spec.cores + 1) - 1 do
    windows[#windows + 1] = format_ldram_window(spec, node, index, FIRST_LDRAM + (first_core + index) * LDRAM_SPACING)
  end
  return table.concat(windows, "; ")
end

-- Connects a scope's masters to the crossbars. Reads and writes share `uplink_width` bytes per cycle, if it is set.
local function add_port(parent, switch, node, windows, uplink_width)
  local biu = parent:add("biu", "biu", { width = 256 })
  local smmu = parent:add("smmu", "mmu", { node = node, windows = windows })
  connect(biu.req, smmu.req_in, core.COMMANDS)
  connect(biu.walk_out, smmu.walk_in)
  local ports = { asks = smmu.req, hears = biu.rsp }
  if uplink_width then
    local channel = parent:add("uplink", "uplink", { width = uplink_width })
    connect(smmu.req, channel["in"][0], core.COMMANDS)
    connect(channel.out[1], biu.rsp, QUEUE)
    ports = { asks = channel.out[0], hears = channel["in"][1] }
  end
  mlu_chip.attach(switch, node, node, ports)
  return { level = parent, biu = biu, masters = 0 }
end

local function add_channel(parent, switch, node, windows, clock)
  local aa, ha = parent:add("aa", "aa", { windows = windows }), parent:add("ha", "ha")
  local dram = parent:add("dram", "dram", merged(lpddr.channel, CONTROLLER), clock)
  connect(aa.req, ha.req_in, core.COMMANDS)
  connect(ha.req, dram.req, core.COMMANDS)
  mlu_chip.attach(switch, node, node, { serves = aa.req_in, answers = dram.rsp })
end

local function add_l2(parent, switch, node, size, windows, miss_windows)
  local aa, l2 = parent:add("aa", "aa", { windows = windows }), parent:add("l2", "l2", { size = size })
  connect(aa.req, l2.req_in, core.COMMANDS)
  mlu_chip.attach(switch, node + L2, node + L2, { serves = aa.req_in, answers = l2.rsp })
  local proxy = parent:add("proxy", "proxy")
  connect(l2.mem_req[0], proxy.req_in, core.COMMANDS)
  connect(proxy.rsp, l2.mem_rsp[0], core.ANSWERS)
  core.add_master(add_port(parent, switch, node + L2_MISSES, miss_windows), proxy.req, proxy.rsp_in)
end

local function add_clusters(parent, switch, chip, windows, host, spec)
  local clusters, barrier = {}, nil
  if spec.sram then
    barrier = { module = parent:add("barrier", "barrier", { cores_per_cluster = spec.cores + 1 }), ports = 0 }
  end
  for index = 0, spec.clusters - 1 do
    local cluster_scope = spec.sram and parent:scope("cluster" .. index) or parent
    local node = chip * mlu_chip.NODES + CLUSTERS + index
    local cluster = add_port(cluster_scope, switch, node, windows, spec.cluster_width)
    cluster.chip, cluster.number, cluster.barrier = chip, chip * 16 + index, barrier
    cluster.sram = spec.sram and mlu_cluster.add_sram(cluster_scope, spec.sram) or nil
    clusters[index] = cluster
  end
  for index = 0, spec.clusters - 1 do
    clusters[index].neighbours = {}
    for other = 0, spec.clusters - 1 do
      if other ~= index then
        table.insert(clusters[index].neighbours, { memory = clusters[other].sram, distance = index ~ other })
      end
    end
    mlu_cluster.build(clusters[index], host, spec)
  end
end

-- Returns the chip's switch, which is still open for attaching off-chip links.
function mlu_chip.build(parent, chip, host, spec, plan)
  local node, switch = chip * mlu_chip.NODES, mlu_chip.new_switch(parent:scope("noc"), assumed(12))
  local behind_l2 = format_chip_windows(spec, plan, chip, host.cores, false)
  local windows = format_chip_windows(spec, plan, chip, host.cores, spec.l2) .. "; " .. mlu_chip.host_window(spec, plan)
  for other = 0, spec.chips - 1 do
    if other ~= chip then windows = windows .. "; " .. format_buffer_windows(spec, plan, other, spec.l2) end
  end
  for index = 0, spec.channels - 1 do
    add_channel(parent:scope("channel" .. index), switch, node + index, behind_l2, spec.dram_clock)
  end
  if spec.l2 then add_l2(parent:scope("l2"), switch, node, spec.l2, windows, behind_l2) end
  add_clusters(parent, switch, chip, windows, host, spec)
  local copiers = add_port(parent:scope("dma"), switch, node + COPIERS, windows)
  copiers.chip, copiers.number = chip, chip * 16
  mlu_cluster.add_copiers(copiers, host)
  return switch
end

return mlu_chip
