-- The cost of a part of a step: the usage of each operator, the time and the energy.
local bottleneck = require "lib.bottleneck"

local profile = {}
profile.__index = profile

function profile.new()
  return setmetatable({ ns = 0, joules = {}, operator_names = {}, usages = {} }, profile)
end

local function add_numbers(totals, numbers)
  for key, value in pairs(numbers) do totals[key] = (totals[key] or 0) + value end
end

function profile:add_usage(name, usage)
  if not self.usages[name] then
    self.operator_names[#self.operator_names + 1], self.usages[name] = name, {}
  end
  add_numbers(self.usages[name], usage)
  self.ns = self.ns + usage.ns
end

function profile:add_profile(other)
  for _, name in ipairs(other.operator_names) do self:add_usage(name, other.usages[name]) end
  add_numbers(self.joules, other.joules)
end

-- Returns the profile of `method(step, run, ...)`; see lib.llm.step.
function profile.measure(method, step, ...)
  local result, before = profile.new(), energy()
  method(step, function(name, ...) result:add_usage(name, bottleneck.measure(...)) end, ...)
  for class, joules in pairs(energy()) do result.joules[class] = joules - before[class] end
  return result
end

return profile
