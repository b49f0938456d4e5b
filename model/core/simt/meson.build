sources += files(
  'access_ranges.c',
  'accesses.c',
  'alu.c',
  'assemble.c',
  'branches.c',
  'costs.c',
  'races.c',
  'schedule.c',
  'simt.c',
  'thread_names.c',
)
