#include "model/core/dma/reshape.h"

#include <string.h>

#include "model/core/dma/tiles.h"

struct extent reshape_get_source_extent(const struct instr *copy, struct copy_region region)
{
    uint32_t size = dtype_get_bytes(copy->copy.dtype), source_size = dtype_get_bytes(copy->copy.source_dtype);
    if (copy->copy.form != COPY_BURSTS) {
        uint64_t rows = nw_div_ceil((uint64_t)region.bursts * region.bytes / size * source_size, MEM_BEAT);
        return (struct extent){tiles_get_local_address(copy, region) / MEM_BEAT * MEM_BEAT, MEM_BEAT, 0,
                               (uint32_t)rows};
    }
    if (copy_has_transpose(copy))
        region = (struct copy_region){region.offset / size, region.bytes / size, region.burst * source_size,
                                      region.bursts * source_size};
    else if (size != source_size)
        region = (struct copy_region){region.burst, region.bursts, region.offset / size * source_size,
                                      region.bytes / size * source_size};
    return region_get_extent(&copy->from[0], region);
}

struct progress_span reshape_get_source_span(const struct instr *copy, struct copy_region region)
{
    const struct copy_layout *layout = &copy->copy.layout;
    if (copy->copy.form != COPY_BURSTS)
        return layout->order == BURST_ROW && !layout->transposes
                   ? (struct progress_span){region.burst, region.burst + region.bursts}
                   : (struct progress_span){0, layout->rows};
    struct extent extent = reshape_get_source_extent(copy, region);
    bool is_in_address_order = !copy_has_transpose(copy) && copy->from[0].stride >= copy->from[0].bytes;
    return (struct progress_span){is_in_address_order ? extent.address : 0, (uint32_t)extent_get_end(extent)};
}

struct extent reshape_get_destination_extent(const struct instr *copy, struct copy_region region)
{
    uint32_t start =
        copy->copy.form == COPY_BURSTS ? (uint32_t)copy->to.address : tiles_get_local_address(copy, region);
    return (struct extent){start, (uint32_t)operand_get_end(&copy->to) - start, 0, 1};
}

/* Both accumulator types have their sign in the top bit. */
static void apply_relu(uint32_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        words[i] = words[i] >> 31 ? 0 : words[i];
}

static inline void transpose_fixed_size(uint8_t *output, const uint8_t *input, size_t rows, size_t columns, size_t size)
{
    for (size_t column = 0; column < columns; column++)
        for (size_t row = 0; row < rows; row++)
            memcpy(output + (column * rows + row) * size, input + (row * columns + column) * size, size);
}

static void transpose_elements(uint8_t *output, const uint8_t *input, size_t rows, size_t columns, size_t size)
{
    if (size == 1) /* a constant size makes each memcpy one move */
        transpose_fixed_size(output, input, rows, columns, 1);
    else if (size == 2)
        transpose_fixed_size(output, input, rows, columns, 2);
    else if (size == 4)
        transpose_fixed_size(output, input, rows, columns, 4);
    else
        transpose_fixed_size(output, input, rows, columns, size);
}

bool reshape_gather_region(const struct instr *copy, struct copy_region region, const struct nw_store *source,
                           uint8_t *output)
{
    if (copy->copy.form != COPY_BURSTS)
        return tiles_gather_region(copy, region, source, output);
    struct extent from = reshape_get_source_extent(copy, region);
    if (extent_is_unallocated(from, source))
        return false;
    uint32_t words[MAX_REGION_BYTES];
    uint8_t untransposed[MAX_REGION_BYTES];
    uint8_t *converted = copy_has_transpose(copy) ? untransposed : output,
            *raw_data = copy_has_conversion(copy) ? (uint8_t *)words : converted;
    for (size_t i = 0; i < from.bursts; i++)
        nw_store_read(source, from.address + i * from.stride, raw_data + i * from.bytes, from.bytes);

    size_t size = dtype_get_bytes(copy->copy.dtype), count = (size_t)region.bursts * region.bytes / size;
    if (copy->copy.relu)
        apply_relu(words, count);
    if (copy_has_conversion(copy))
        dtype_convert(copy->copy.dtype, converted, copy->copy.source_dtype, words, count);
    if (copy_has_transpose(copy))
        transpose_elements(output, untransposed, from.bursts, region.bursts, size);
    return true;
}

void reshape_scatter_region(const struct instr *copy, struct copy_region region, const uint8_t *input,
                            struct nw_store *destination)
{
    if (copy->copy.form != COPY_BURSTS) {
        tiles_scatter_region(copy, region, input, destination);
        return;
    }
    uint32_t size = dtype_get_bytes(copy->copy.dtype);
    struct extent to = region_get_extent(
        &copy->to, (struct copy_region){region.offset / size, region.bytes / size, region.burst * size, size});
    if (!input && extent_is_unallocated(to, destination))
        return;
    for (size_t i = 0; i < to.bursts; i++)
        nw_store_write(destination, to.address + i * to.stride, input ? input + i * size : nullptr, size);
}
