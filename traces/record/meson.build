sources += files(
  'filter.c',
  'hops.c',
  'signal_log.c',
  'spool.c',
  'writer.c',
)
