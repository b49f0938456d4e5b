sources += files(
  'matrix.c',
  'product.c',
  'product_kernels.c',
)
