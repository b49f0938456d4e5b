sources += files(
  'catalogue.c',
  'checksum.c',
  'chip.c',
  'class_print.c',
  'columns.c',
  'description.c',
  'folder.c',
  'netlist_print.c',
  'netlist_values.c',
  'outputs.c',
  'plugins.c',
  'replay.c',
  'session.c',
  'shelf.c',
  'shipped.c',
  'sources.c',
  'spreadsheet.c',
  'summary.c',
  'summary_print.c',
  'warnings.c',
)

subdir('cli')
subdir('sweep')
subdir('scenario')
