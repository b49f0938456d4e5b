lowering_sources = files('annotations.c', 'instrument.c', 'ir.c', 'kernels.c', 'loop_indices.c', 'main.c', 'polls.c')
