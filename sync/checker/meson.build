sources += files(
  'checker.c',
  'conflicts.c',
  'double_sets.c',
  'forks.c',
  'history.c',
  'host.c',
  'lines.c',
  'livelock.c',
  'reports.c',
  'signals.c',
  'simt_cache.c',
  'vector_clock.c',
)
