sources += files(
  'arrows.c',
  'csv.c',
  'export.c',
  'follow.c',
  'module_signals.c',
  'path_signals.c',
  'perfetto.c',
  'save_file.c',
  'sink.c',
  'vcd.c',
  'view.c',
  'waves.c',
)
