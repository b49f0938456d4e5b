/* Decodes an address in a DRAM channel into its row, bank and column. */
#pragma once

#include "mem/dram/timing.h"

constexpr int DRAM_MAX_SLICES = 12;

/* A decoded address is packed into one word: the column from bit 0, the bank and the row from these bits. */
constexpr int DRAM_BANK_SHIFT = 16;
constexpr int DRAM_ROW_SHIFT = 24;

struct dram_address_decoder {
    uint8_t burst_shift, slice_count;
    uint8_t bank_hash_mask; /* the bits of the bank index that are XORed with a hash of the row */
    /* For a burst's index in its line: the mask of its non-column bits, and the set of indices in which those are 0. */
    uint8_t non_column_bits;
    uint16_t first_row_bursts;
    struct dram_slice {
        uint64_t mask; /* in the packed address */
        uint8_t rotation;
    } slices[DRAM_MAX_SLICES];
};

struct dram_address {
    uint32_t row;
    uint16_t column;
    uint8_t bank;
};

/* `order` lists the fields from the lowest address bit up, as in "group:1,column,group,bank,sid,row".
 * A field with no width takes all of its remaining bits. */
[[nodiscard]] bool dram_init_decoder(struct dram_address_decoder *decoder, const struct dram_geometry *geometry,
                                     const char *order, bool hash, struct nw_error *error);

/* `burst` is the address in bursts. */
static inline struct dram_address dram_decode_address(const struct dram_address_decoder *decoder, uint64_t burst)
{
    uint64_t packed = 0;
    for (const struct dram_slice *slice = decoder->slices; slice < decoder->slices + decoder->slice_count; slice++)
        packed |= (burst << slice->rotation | burst >> (-slice->rotation & 63)) & slice->mask;
    uint32_t row = (uint32_t)(packed >> DRAM_ROW_SHIFT), row_hash = row * 0x9e3779b1U >> 26;
    return (struct dram_address){row, (uint16_t)packed,
                                 (uint8_t)(packed >> DRAM_BANK_SHIFT ^ (row_hash & decoder->bank_hash_mask))};
}

/* Returns the set of a line's bursts that are in the same row as burst `index`. */
static inline unsigned dram_get_same_row_bursts(const struct dram_address_decoder *decoder, unsigned index)
{
    return (unsigned)decoder->first_row_bursts << (index & decoder->non_column_bits);
}
