sources += files(
  'cache.c',
  'coherence.c',
  'cyclic_replacement.c',
  'lines.c',
  'simt_cache.c',
  'simt_updates.c',
  'transactions.c',
)
