-- A ring of buffers that one pipe fills and another uses, with the flags that synchronise the two.
--
--   local tiles = slots.new { from = MTE2, to = V, count = 2, memory = { x = { UB, 4096 } } }
--   launch { blocks = 1, aiv = function()
--     local ring = tiles:open()
--     ring:fill(function(slot) copy(slot.x, input, 4096) end)
--     ring:use(function(slot) vexp(slot.x, slot.x, 1024, "f32") end)
--     ring:close()
--   end }
local slots, ring = {}, {}
slots.__index, ring.__index = slots, ring

-- `memory` has the space and size of each buffer of a slot. A slot's flags, both ways, have the id `first_id` (0 by
-- default) plus its `number`. `allocate` replaces `alloc`.
function slots.new(options)
  local result = { from = options.from, to = options.to, count = options.count, first_id = options.first_id or 0 }
  for index = 0, options.count - 1 do
    result[index] = { number = index }
    for name, buffer in pairs(options.memory) do
      result[index][name] = (options.allocate or alloc)(buffer[1], name .. index, buffer[2])
    end
  end
  return setmetatable(result, slots)
end

-- Returns a ring for one program. Every slot starts free.
function slots:open()
  for id = 0, self.count - 1 do set_flag(self.to, self.from, self.first_id + id) end
  return setmetatable({ slots = self, filled = 0, used = 0 }, ring)
end

local function use_slot(pool, sequence, pipe, peer_pipe, work, ...)
  local index = sequence % pool.count
  wait_flag(peer_pipe, pipe, pool.first_id + index)
  work(pool[index], ...)
  set_flag(pipe, peer_pipe, pool.first_id + index)
  return sequence + 1
end

-- Each calls `work(slot, ...)` on its next slot, once the other pipe has released it.
function ring:fill(work, ...)
  self.filled = use_slot(self.slots, self.filled, self.slots.from, self.slots.to, work, ...)
end

function ring:use(work, ...)
  self.used = use_slot(self.slots, self.used, self.slots.to, self.slots.from, work, ...)
end

-- Consumes the flags that are still set.
function ring:close()
  for id = 0, self.slots.count - 1 do wait_flag(self.slots.to, self.slots.from, self.slots.first_id + id) end
end

return slots
