sources += files(
  'in_flight.c',
  'sram.c',
)
subdir('cache')
subdir('dram')
subdir('home')
subdir('scratchpad')
