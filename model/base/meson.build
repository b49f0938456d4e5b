sources += files(
  'alloc.c',
  'error.c',
  'hash_table.c',
  'json.c',
  'output_file.c',
  'param.c',
  'text_table.c',
  'value.c',
)
