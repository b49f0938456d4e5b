sources += files(
  'instances.c',
  'links.c',
  'netlist_file.c',
  'values.c',
)
