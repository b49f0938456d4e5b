sources += files(
  'address_decoder.c',
  'candidates.c',
  'controller.c',
  'dram.c',
  'dram_flow.c',
  'refresh.c',
  'scheduler.c',
  'timing.c',
)
