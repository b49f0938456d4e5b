sources += files(
  'class_print.c',
  'columns.c',
  'description.c',
  'netlist_graph.c',
  'netlist_print.c',
  'netlist_values.c',
  'operation_print.c',
  'output_directory.c',
  'spreadsheet.c',
  'summary.c',
  'unvalidated.c',
)
