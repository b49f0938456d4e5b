sources += files(
  'decode.c',
  'scalar.c',
)
