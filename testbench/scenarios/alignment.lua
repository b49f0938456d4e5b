-- One core reads rows from L2 at several offsets from a 512 B line. An unaligned row needs more commands.
local row = param("row", 512, "bytes in a row", { min = 1, max = 4096 })
local rows = param("rows", 32, "rows in a copy", { min = 1 })
local copies = param("copies", 32, "copies timed at each offset", { min = 1 })

local pitch = (row + 1023) // 512 * 512
local x, destination = gm("x", copies * rows * pitch), alloc(UB, "landing", rows * ((row + 31) // 32 * 32))
warm(x, copies * rows * pitch)

for _, offset in ipairs { 0, 256, 128, 32 } do
  local commands = stat("mte.commands")
  launch { blocks = 1, subs = 1, aiv = function()
    local start = now()
    for i = 0, copies - 1 do
      copy(destination, x + i * rows * pitch + offset, row, { bursts = rows, src_stride = pitch })
    end
    pipe_barrier(ALL)
    report("offset" .. offset .. "_gb_per_s", copies * rows * row / (now() - start))
  end }
  report("offset" .. offset .. "_commands_a_row", (stat("mte.commands") - commands) / (copies * rows))
end
