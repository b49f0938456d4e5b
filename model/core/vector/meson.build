sources += files(
  'vector.c',
  'vector_chunk.c',
  'vector_code.c',
  'vector_integers.c',
  'vector_kernels.c',
  'vector_ops.c',
  'vector_permute.c',
  'vector_reals.c',
  'vector_values.c',
)
