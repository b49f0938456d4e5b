/* The transformations that a copy applies to its data: relu, then cast, then transpose. */
#pragma once

#include "model/protocol/instr.h"
#include "model/protocol/scratchpad_request.h"

constexpr uint32_t MAX_REGION_BYTES = 4096;

/* A rectangle of one operand of a copy: `bytes` from `offset`, in each of `bursts` from `burst`. */
struct copy_region {
    uint32_t burst, bursts, offset, bytes;
};

/* A single burst is its own transpose, unless it is spread over several. */
static inline bool copy_has_transpose(const struct instr *copy)
{
    return copy->copy.transpose && copy->copy.form == COPY_BURSTS && (copy->from[0].bursts > 1 || copy->to.bursts > 1);
}

static inline bool copy_has_conversion(const struct instr *copy)
{
    return copy->copy.relu || copy->copy.quantizes || copy->copy.source_dtype != copy->copy.dtype;
}

static inline struct extent region_get_extent(const struct operand *operand, struct copy_region region)
{
    return (struct extent){(uint32_t)(operand->address + region.burst * operand->stride + region.offset), region.bytes,
                           (uint32_t)operand->stride, region.bursts};
}

/* The extent of the source that produces `region` of the destination. Of a tiled source it has only the first address
 * and the size, which decide the time in the banks. */
struct extent reshape_get_source_extent(const struct instr *copy, struct copy_region region);
/* The same in the units of a unit flag's progress: addresses, or the rows of a fractal source. This and later regions
 * read nothing below `start`. */
struct progress_span {
    uint32_t start, end;
};
struct progress_span reshape_get_source_span(const struct instr *copy, struct copy_region region);
/* The extent that a load from GM writes for `region` of its source; it extends to the end of the destination. */
struct extent reshape_get_destination_extent(const struct instr *copy, struct copy_region region);
/* Writes that region, packed, to `output`. Returns false, with nothing written, if it is known to be zeros. */
[[nodiscard]] bool reshape_gather_region(const struct instr *copy, struct copy_region region,
                                         const struct nw_store *source, uint8_t *output);
/* Writes `region` of one source burst to its position in the destination. A null `input` means zeros. */
void reshape_scatter_region(const struct instr *copy, struct copy_region region, const uint8_t *input,
                            struct nw_store *destination);
