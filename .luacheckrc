-- The standard globals that the sandbox keeps, and those that it adds for netlists and for scenarios.
local function read_annotated_globals(kind)
  local names = {}
  local text = io.popen([[until [ -f .luacheckrc ] || [ "$PWD" = / ]; do cd ..; done
    cat testbench/annotations/]] .. kind .. "/*.lua")
  for line in text:lines() do
    names[#names + 1] = line:match("^([%w_]+) = nil$") or line:match("^function ([%w_]+)")
  end
  text:close()
  return { read_globals = names }
end

stds.netlist, stds.scenario = read_annotated_globals("netlist"), read_annotated_globals("scenario")

std = "lua54+scenario"
not_globals = { "io", "os", "debug", "load", "loadfile", "dofile" }
max_line_length = 120
exclude_files = { "build*" }

files["model/chips"] = { std = "lua54+netlist" }
files["testbench/examples/*_chip.lua"] = { std = "lua54+netlist" }
files["testbench/annotations"] = { std = "lua54", allow_defined_top = true, unused = false, ignore = { "131" } }
files[".luacheckrc"] = { std = "+luacheckrc", globals = { "io" } }
files["testbench/tests"] = { std = "lua54+netlist+scenario" }
