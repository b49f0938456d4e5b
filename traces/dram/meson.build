sources += files(
  'dram_export.c',
  'dram_trace.c',
  'replayer.c',
)
