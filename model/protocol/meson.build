sources += files(
  'dram.c',
  'dtype.c',
  'instr.c',
  'launch.c',
  'load.c',
  'mem.c',
  'nd.c',
  'order.c',
  'piece.c',
  'scratch.c',
  'snoop.c',
  'sync.c',
)
