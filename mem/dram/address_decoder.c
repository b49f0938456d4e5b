#include "mem/dram/address_decoder.h"

#include <stdlib.h>
#include <string.h>

#include "model/protocol/mem.h"

enum field_id { COLUMN, BANK, GROUP, SID, ROW, FIELD_COUNT };
static const char *const field_names[] = {"column", "bank", "group", "sid", "row", nullptr};

/* The bits of the packed address that a field has not been assigned yet. */
struct field {
    unsigned next_bit, remaining_bits;
};

struct layout {
    struct field fields[FIELD_COUNT];
    unsigned next_address_bit; /* of the address in bursts */
    uint64_t column_bits;      /* of the address */
};

static bool add_slice(struct dram_address_decoder *decoder, struct layout *layout, char *text, struct nw_error *error)
{
    const char *name = strsep(&text, ":");
    uint64_t id;
    if (!nw_choice_parse(name, field_names, &id, error))
        return false;
    struct field *field = &layout->fields[id];
    uint64_t width = field->remaining_bits;
    if (text && !nw_value_parse(text, NW_COUNT, 0, &width, error))
        return false;
    if (width > field->remaining_bits)
        return nw_fail(error, "width %s of field '%s' exceeds its %u remaining bits", text, name,
                       field->remaining_bits);
    if (decoder->slice_count == DRAM_MAX_SLICES)
        return nw_fail(error, "slice count exceeds the maximum of %d", DRAM_MAX_SLICES);

    uint64_t ones = nw_bit(width) - 1;
    decoder->slices[decoder->slice_count++] =
        (struct dram_slice){ones << field->next_bit, (field->next_bit - layout->next_address_bit) % 64};
    if (id == COLUMN)
        layout->column_bits |= ones << layout->next_address_bit;
    layout->next_address_bit += width;
    field->next_bit += width;
    field->remaining_bits -= width;
    return true;
}

static bool add_slices(struct dram_address_decoder *decoder, struct layout *layout, const char *order,
                       struct nw_error *error)
{
    char *copy = nw_format("%s", order), *rest = copy;
    for (char *part; (part = strtok_r(rest, ", ", &rest)) && add_slice(decoder, layout, part, error);)
        continue;
    free(copy);
    for (enum field_id id = 0; id < FIELD_COUNT; id++)
        if (layout->fields[id].remaining_bits)
            nw_fail(error, "field '%s' has %u unmapped bits", field_names[id], layout->fields[id].remaining_bits);
    return !nw_has_error(error);
}

bool dram_init_decoder(struct dram_address_decoder *decoder, const struct dram_geometry *geometry, const char *order,
                       bool hash, struct nw_error *error)
{
    unsigned bank_bits = nw_find_lowest_bit(geometry->banks), group_bits = nw_find_lowest_bit(geometry->groups);
    struct layout layout = {
        .fields[COLUMN] = {0, nw_find_lowest_bit(geometry->page_size / geometry->burst_size)},
        .fields[BANK] = {DRAM_BANK_SHIFT, bank_bits},
        .fields[GROUP] = {DRAM_BANK_SHIFT + bank_bits, group_bits},
        .fields[SID] = {DRAM_BANK_SHIFT + bank_bits + group_bits, nw_find_lowest_bit(geometry->sids)},
        .fields[ROW] = {DRAM_ROW_SHIFT, nw_find_lowest_bit(geometry->rows)},
    };
    struct nw_error cause = {};
    if (!add_slices(decoder, &layout, order, &cause))
        return nw_fail(error, "mapping '%s': %s", order, cause.text);

    unsigned line_bursts = MEM_LINE / geometry->burst_size;
    decoder->burst_shift = (uint8_t)nw_find_lowest_bit(geometry->burst_size);
    decoder->bank_hash_mask = (uint8_t)(hash ? dram_get_bank_count(geometry) - 1 : 0);
    decoder->non_column_bits = (uint8_t)(~layout.column_bits & (line_bursts - 1));
    for (unsigned index = 0; index < line_bursts; index++)
        if (!(index & decoder->non_column_bits))
            decoder->first_row_bursts |= nw_bit(index);
    return true;
}
