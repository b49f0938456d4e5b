sources += files(
  'arrows.c',
  'block.c',
  'csv.c',
  'export.c',
  'perfetto.c',
  'queue.c',
  'reader.c',
  'save_file.c',
  'scan.c',
  'dram_export.c',
  'dram_trace.c',
  'hops.c',
  'replayer.c',
  'spool.c',
  'vcd.c',
  'view.c',
  'waves.c',
  'writer.c',
)

subdir('explain')
