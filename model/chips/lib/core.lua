-- The components from which every kind of core is built.
local merged = require("lib.values").merged

local core = {}

core.QUEUE = { depth = assumed(32, "as the 910B's MTE1 and M queues") }
core.COMMANDS = { depth = 16 }
core.ANSWERS = { depth = 32 }
local CACHE_LINK = { depth = 4 }

-- Adds a scalar pipe and its flags to the scope `parent`; they reach memory through `block`. `host` has the launcher.
function core.new(parent, block, host, scalar_params, flags_params)
  local new_core = { level = parent, block = block, pipes = 0 }
  new_core.scalar = parent:add("scalar", "scalar", scalar_params)
  new_core.flags = parent:add("flags", "flags", flags_params)
  connect(host.launcher.start[host.cores], new_core.scalar.start)
  connect(new_core.scalar.done, host.launcher.done[host.cores])
  host.cores = host.cores + 1
  connect(new_core.scalar.sync, new_core.flags["in"][0])
  connect(new_core.flags.out[0], new_core.scalar.grant)
  return new_core
end

local function connect_pipe(owner, pipe)
  connect(owner.scalar.issue[owner.pipes], pipe.queue, core.QUEUE)
  owner.pipes = owner.pipes + 1
  connect(pipe.sync, owner.flags["in"][owner.pipes])
  connect(owner.flags.out[owner.pipes], pipe.grant)
  return pipe
end

function core.add_pipe(owner, class, name, params)
  return connect_pipe(owner, owner.level:add(class, name, params))
end

-- Connects `req` and `rsp` to the next master index of the block's bus interface.
function core.add_master(block, req, rsp)
  connect(req, block.biu.req_in[block.masters], core.COMMANDS)
  connect(block.biu.rsp_out[block.masters], rsp, core.ANSWERS)
  block.masters = block.masters + 1
end

-- A private cache, named after its class, between a pair of ports and the bus interface.
function core.add_cache(owner, class, req, rsp, params)
  local cache = owner.level:add(class, class, params)
  connect(req, cache.req_in, CACHE_LINK)
  connect(cache.rsp, rsp, CACHE_LINK)
  core.add_master(owner.block, cache.mem_req, cache.mem_rsp)
  return cache
end

function core.add_data_cache(owner, class, params)
  return core.add_cache(owner, class, owner.scalar.data_req, owner.scalar.data_rsp, params)
end

core.GM = { space = "GM", sub = 0 }

-- As add_memory, but `params` already name the space, so that many memories can share the table.
function core.wire_memory(parent, params, sub)
  local scratchpad = parent:add("scratchpad", params.space:lower(), params)
  return { pad = scratchpad, space = params.space, sub = sub or 0, load = 0, store = 0, piece = 0, direct = 0,
           scalar = 0 }
end

-- Returns a memory, whose `pad` is its scratchpad. `sub` is its index among the block's memories of that space.
function core.add_memory(parent, space, params, sub)
  return core.wire_memory(parent, merged(params, { space = space }), sub)
end

-- Connects `port` to the memory's next input of `kind`: "load", "store", "piece", "direct" or "scalar".
-- Returns its output port.
function core.pass(port, memory, kind)
  local index = memory[kind]
  memory[kind] = index + 1
  connect(port, memory.pad[kind .. "_in"][index], core.COMMANDS)
  return memory.pad[kind .. "_out"][index]
end

local function connect_route(owner, dma, route, index)
  if route.from == core.GM and route.to == core.GM then
    core.add_master(owner.block, dma.req[index], dma.rsp[index])
  elseif route.from == core.GM then
    local rob = owner.level:add("rob", index == 0 and "rob" or "rob_" .. route.to.space:lower())
    core.add_master(owner.block, dma.req[index], rob["in"])
    connect(core.pass(rob.out, route.to, "load"), dma.rsp[index], core.COMMANDS)
  elseif route.to == core.GM then
    core.add_master(owner.block, core.pass(dma.req[index], route.from, "store"), dma.rsp[index])
  else
    local read = core.pass(dma.move[index], route.from, "piece")
    connect(core.pass(read, route.to, "piece"), dma.moved[index], core.COMMANDS)
  end
end

-- The two halves of add_dma, so that many pipes can share their parameters.
function core.dma_params(params, routes, source)
  local rows = {}
  for i, route in ipairs(routes) do
    local sub = route.sub or route.to.sub
    rows[i] = table.concat({ route.from.space, route.to.space, sub, route.rate, route.transposed or 0 }, " ")
  end
  local text = table.concat(rows, "; ")
  return merged(params, { routes = source and published(text, source) or text })
end

function core.wire_dma(owner, name, params, routes)
  local dma = core.add_pipe(owner, "mte", name, params)
  local counts = { [true] = 0, [false] = 0 }
  for _, route in ipairs(routes) do
    local with_gm = route.from == core.GM or route.to == core.GM
    connect_route(owner, dma, route, counts[with_gm])
    counts[with_gm] = counts[with_gm] + 1
  end
  return dma
end

-- Adds a DMA pipe. Each route has the memories `from` and `to`, a `rate` in bytes written per cycle, and a
-- `transposed` rate if it can transpose; its own `sub` replaces that of `to`. `source` cites the published rates.
function core.add_dma(owner, name, params, routes, source)
  return core.wire_dma(owner, name, core.dma_params(params, routes, source), routes)
end

-- Lets `dma` fill `memory` with constants, or read quantisation parameters from it. `index` counts its such memories.
function core.add_local_memory(dma, index, memory)
  connect(core.pass(dma["local"][index], memory, "piece"), dma.local_done[index], core.COMMANDS)
end

-- Adds a matrix module on the memories `a`, `b` and `c`, and optionally `bias`, `a_scales` and `b_scales`.
-- Its queue is unconnected.
function core.add_matrix_unit(parent, params, memories)
  local matrix = parent:add("matrix", "matrix",
    merged(params, { a = memories.a.space, b = memories.b.space, c = memories.c.space }))
  for operand, memory in pairs(memories) do
    connect(core.pass(matrix[operand .. "_out"], memory, "piece"), matrix[operand .. "_in"])
  end
  return matrix
end

-- The same as a pipe. It shares unit flags with the DMA pipe `drain`, if given.
function core.add_matrix(owner, params, memories, drain)
  local matrix = connect_pipe(owner, core.add_matrix_unit(owner.level, params, memories))
  if drain then
    connect(matrix.unit_out, drain.unit_in)
    connect(drain.unit_out, matrix.unit_in)
  end
  return matrix
end

return core
