/* The values of one chunk: reads its sources from the scratchpad, runs the kernel, and writes the result. */
#pragma once

#include "model/core/vector/vector_chunk.h"

void vector_map_chunk(const struct vector_chunk *chunk, struct nw_store *store);
void vector_reduce_chunk(const struct vector_chunk *chunk, struct nw_store *store);
