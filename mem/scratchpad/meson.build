sources += files(
  'bank_lanes.c',
  'banks.c',
  'scratchpad.c',
)
