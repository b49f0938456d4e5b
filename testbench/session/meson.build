sources += files(
  'checksum.c',
  'chip.c',
  'class_registry.c',
  'data_paths.c',
  'netlist_cache.c',
  'plugins.c',
  'replay.c',
  'run_files.c',
  'session.c',
  'sources.c',
  'summary_builder.c',
  'warnings.c',
)
