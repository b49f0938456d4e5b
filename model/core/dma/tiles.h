/* The bytes of copies that have a `layout`: those of every form but COPY_BURSTS. reshape.c calls these. */
#pragma once

#include "model/core/dma/reshape.h"

/* The address on chip of the first byte of `region`, which is of the iterated operand. */
uint32_t tiles_get_local_address(const struct instr *copy, struct copy_region region);
/* As reshape_gather_region and reshape_scatter_region. */
[[nodiscard]] bool tiles_gather_region(const struct instr *copy, struct copy_region region,
                                       const struct nw_store *source, uint8_t *output);
void tiles_scatter_region(const struct instr *copy, struct copy_region region, const uint8_t *input,
                          struct nw_store *destination);
