-- The rings of a chip: a plane for requests and a plane for responses.
--
-- Each die has four core rings and four home rings. Stop s of core ring r is bridged to stop r of
-- home ring s. With two dies, each home stop is linked to its peer on the other die. With more, each core
-- ring has a die link to each home ring of the other dies. Bridges and those links lead from cores to
-- homes in the request plane and back in the response plane, so no route re-enters a kind of ring.
local merged = require("lib.values").merged

local fabric = {}

local RINGS = 4
local HOP = { depth = assumed(8, "4 KiB of full packets") }
local DIE_LINK = { depth = assumed(32, "16 KiB of full packets") }
local STOP = {
  hop_latency = published(1, "descriptions of the Ascend 950's path from GM to UB"),
  lanes = assumed(4, "the fewest 32 B lanes that carry a block's 100 B a core cycle with room to spare"),
  die_lanes = assumed(2, "half of all traffic crosses between the dies"),
  die_latency = fitted(40, "a share of an idle L2 hit of 100 ns"),
}

-- Consecutive members alternate dies, then rings; the stop is skewed so that they also use different bridges.
local function get_position(member, die_count)
  local ring, round = member // die_count % RINGS, member // (die_count * RINGS)
  return round < RINGS and (round + ring) % RINGS or round
end

local function connect_ring(stops)
  for index = 0, #stops do
    local next_stop = stops[(index + 1) % (#stops + 1)]
    connect(stops[index].cw_out, next_stop.cw_in, HOP)
    connect(next_stop.ccw_out, stops[index].ccw_in, HOP)
  end
end

-- Returns the members of a ring, by position.
local function list_ring_members(die, die_count, ring, member_count)
  local by_position = {}
  for member = die + ring * die_count, member_count - 1, die_count * RINGS do
    by_position[get_position(member, die_count)] = member
  end
  return by_position
end

-- Adds the rings of one kind to a plane. Returns their stops by die, ring and position, and each member's stop.
local function add_rings(plane, kind, member_count, first_node, get_params)
  local member_stops, stops, die_count = {}, {}, #plane + 1
  local min_stop_count = RINGS * math.max(1, die_count - 1)
  if kind == "home" then -- so that every stop has a peer
    min_stop_count = math.max(min_stop_count, (member_count - 1) // (die_count * RINGS) + 1)
  end
  for die = 0, die_count - 1 do
    stops[die] = {}
    for ring = 0, RINGS - 1 do
      local parent, ring_stops = plane[die]:scope(kind .. ring), {}
      local by_position = list_ring_members(die, die_count, ring, member_count)
      repeat
        local index = ring_stops[0] and #ring_stops + 1 or 0
        local member = by_position[index]
        ring_stops[index] = parent:add("ring", "stop" .. index, get_params(member and first_node + member))
        if member then member_stops[member] = ring_stops[index] end
      until index >= min_stop_count - 1 and not by_position[index + 1]
      connect_ring(ring_stops)
      stops[die][ring] = ring_stops
    end
  end
  return stops, member_stops
end

-- `connect_stops(core_side, home_side, port, link)` connects two stops in the direction of the plane.
local function add_plane(dies, name, options, connect_stops)
  local stop_params = merged(STOP, options.ring)
  local function get_params(node)
    stop_params.node = node
    return stop_params
  end
  local plane, die_count = {}, #dies + 1
  for die = 0, #dies do plane[die] = dies[die]:scope(name) end
  local core_stops, cores = add_rings(plane, "core", options.blocks, options.homes, get_params)
  local home_stops, homes = add_rings(plane, "home", options.homes, 0, get_params)
  for die = 0, #dies do
    for ring = 0, RINGS - 1 do
      for index = 0, RINGS - 1 do
        connect_stops(core_stops[die][index][ring], home_stops[die][ring][index], "bridge", HOP)
      end
      if die_count == 2 then
        for index = 0, #home_stops[die][ring] do
          connect(home_stops[die][ring][index].die_out, home_stops[1 - die][ring][index].die_in, DIE_LINK)
        end
      else
        for index = 0, RINGS * (die_count - 1) - 1 do
          local distance, home_ring = index // RINGS, index % RINGS
          local home_stop = home_stops[(die + 1 + distance) % die_count][home_ring][distance * RINGS + ring]
          connect_stops(core_stops[die][ring][index], home_stop, "die", DIE_LINK)
        end
      end
    end
  end
  local cpu = plane[0]:add("ring", "cpu", get_params(options.homes + options.blocks))
  connect_stops(cpu, core_stops[0][0][0], "die", DIE_LINK)
  return { cores = cores, homes = homes, cpu = cpu }
end

local function connect_to_homes(core_side, home_side, port, link)
  connect(core_side[port .. "_out"], home_side[port .. "_in"], link)
end

local function connect_to_cores(core_side, home_side, port, link)
  connect_to_homes(home_side, core_side, port, link)
end

-- Options: `clock`, `blocks`, `homes` and `dies` (2); `memory`, the bytes of all homes (128 GiB); `granule`, of
-- their interleave (512 B); `ring`, parameters for every stop.
--
-- Returns `cores[n]` and `cpu`, whose `req` receives requests and whose `rsp` sends responses; `homes[n]`, whose
-- `req` sends requests and whose `rsp` receives responses; a `node` in each; and `map`, the parameters that
-- every smmu and aa must share.
function fabric.build(options)
  local dies = {}
  for die = 0, (options.dies or 2) - 1 do dies[die] = scope("die" .. die, options.clock) end
  local req = add_plane(dies, "req", options, connect_to_homes)
  local rsp = add_plane(dies, "rsp", options, connect_to_cores)
  local result = {
    cores = {},
    homes = {},
    cpu = { node = options.homes + options.blocks, req = req.cpu.inject, rsp = rsp.cpu.eject },
    map = { windows = ("0 %s 0 %d %s"):format(options.memory or "128GiB", options.homes, options.granule or 512) },
  }
  for block = 0, options.blocks - 1 do
    result.cores[block] = { node = options.homes + block, req = req.cores[block].inject, rsp = rsp.cores[block].eject }
  end
  for home = 0, options.homes - 1 do
    result.homes[home] = { node = home, req = req.homes[home].eject, rsp = rsp.homes[home].inject }
  end
  return result
end

return fabric
