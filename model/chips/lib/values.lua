-- Tables of parameters.
local values = {}

-- Later tables take precedence. Any may be nil.
function values.merged(...)
  local result = {}
  for i = 1, select("#", ...) do
    for name, value in pairs(select(i, ...) or {}) do
      result[name] = value
    end
  end
  return result
end

function values.published_in(source, unmarked)
  local marked = {}
  for name, value in pairs(unmarked) do
    marked[name] = published(value, source)
  end
  return marked
end

-- Returns `value` without its mark, if it has one.
function values.get_plain(value)
  if type(value) == "table" then return value.value end
  return value
end

-- As param(), but returns a marked value: `default` itself, unless it has been replaced.
function values.declare_marked(name, default, help, limits)
  local value = param(name, default, help, limits)
  return value == values.get_plain(default) and default or overridden(value)
end

-- `samples` are those of testbench/silicon/measurements.csv that determine the value; see docs/accuracy.md.
function values.fitted_to(samples, value)
  return fitted(value, "published timings: " .. samples)
end

return values
