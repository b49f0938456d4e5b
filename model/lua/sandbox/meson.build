sources += files(
  'arguments.c',
  'errors.c',
  'files.c',
  'globals.c',
  'guarded_calls.c',
  'iteration.c',
  'limits.c',
  'memory.c',
  'param.c',
  'random.c',
  'sandbox.c',
  'table_library.c',
)
