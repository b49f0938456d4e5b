-- A loop of under 24 machine instructions runs from the instruction buffer; split a longer one in two.
local rows = param("rows", 64, "rows of 64 elements", { min = 1, max = 128 })

local ROW = 256
local x, y = alloc(UB, "x", rows * ROW), alloc(UB, "y", 4 * rows * ROW)

-- Each call is three machine instructions: a load, the operation and a store.
local function run_first_half(from, to)
  vadds(to, from, 1, 64, "f32")
  vmuls(to + ROW, from, 2, 64, "f32")
  vmaxs(to + 2 * ROW, from, 3, 64, "f32")
  vmins(to + 3 * ROW, from, 4, 64, "f32")
end

local function run_second_half(from, to)
  vabs(to, from, 64, "f32")
  vrelu(to + ROW, from, 64, "f32")
  vsubs(to + 2 * ROW, from, 5, 64, "f32")
  vcopy(to + 3 * ROW, from, 64, "f32")
end

local function for_each_row(...)
  for row = 0, rows - 1 do
    for _, part in ipairs { ... } do part(x + row * ROW, y + 4 * row * ROW) end
  end
end

local function measure_cycles(name, body)
  vf(body) -- a warm-up, which fetches the code
  pipe_barrier(ALL)
  local start, buffered = cycles(), stat("vector.buffered")
  vf(body)
  pipe_barrier(ALL)
  report(name .. "_cycles", cycles() - start)
  report(name .. "_buffered", stat("vector.buffered") - buffered)
end

launch { blocks = 1, subs = 1, aiv = function()
  vdup(x, 0, rows * 64, "f32")
  pipe_barrier(ALL)
  measure_cycles("one_loop", function() for_each_row(run_first_half, run_second_half) end)
  measure_cycles("two_loops", function() for_each_row(run_first_half); for_each_row(run_second_half) end)
end }
