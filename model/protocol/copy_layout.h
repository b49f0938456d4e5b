/* How a copy rearranges its data. A copy iterates over the bursts of its operand in GM, or else of its destination;
 * the other side is on chip, where any element can be addressed. */
#pragma once

#include <stdint.h>

constexpr uint32_t FRACTAL_ROWS = 16;
constexpr uint32_t FRACTAL_BYTES = 512;
constexpr uint32_t FRACTAL_ROW_BYTES = FRACTAL_BYTES / FRACTAL_ROWS;
constexpr uint32_t ACCUMULATOR_ROW_BYTES = 64; /* a fractal of L0C has 16 columns of 4 B */
constexpr uint32_t ACCUMULATOR_FRACTAL_BYTES = FRACTAL_ROWS * ACCUMULATOR_ROW_BYTES;
constexpr uint32_t MX_GROUP_ELEMENTS = 32;  /* that share a scale */
constexpr uint32_t MX_ADDRESS_DIVISOR = 16; /* from the address of an operand to that of its scales */

enum copy_form : uint8_t {
    COPY_BURSTS,   /* burst for burst, or with `transpose` from rows to columns */
    COPY_PADDED,   /* the same, and pads the destination to whole blocks */
    COPY_TILED,    /* between the layouts `order` and `tiling` */
    COPY_WINDOWS,  /* from `windows` to the layout `order` */
    COPY_CONSTANT, /* has no source */
};

/* What one burst of the iterated operand holds. */
enum burst_order : uint8_t {
    BURST_ROW,          /* ND */
    BURST_COLUMN_BLOCK, /* NZ: every row of one block of columns */
    BURST_ROW_BAND,     /* ZZ: 16 rows, as fractals from left to right */
};

constexpr uint8_t UNDIVIDED = 31; /* the shift of a side that is one band or one block */

/* A matrix on chip, in bands of 2^band_shift rows and blocks of 2^block_shift columns. Strides are in bytes. */
struct tiling {
    uint32_t origin, row_stride, band_stride, block_stride;
    uint8_t band_shift, block_shift;
};

/* The im2col matrix of a feature map in NC1HWC0. */
struct windows {
    uint32_t origin, pad; /* the latter is an element, repeated */
    uint16_t height, width, channels, output_width, kernel_height, kernel_width, first_row, first_column;
    uint8_t stride_y, stride_x, dilation_y, dilation_x, pad_top, pad_left;
};

struct padding {
    uint64_t value;  /* an element, repeated */
    uint32_t stride; /* between bursts in the destination */
    uint8_t before;  /* in bytes */
    bool has_value;  /* otherwise it is the burst's first element */
};

/* The bits of a quantisation parameter. */
constexpr uint32_t QUANTIZATION_SCALE_MASK = 0xffffe000; /* an f32 with 10 fraction bits */
constexpr int QUANTIZATION_SHIFT_BIT = 32;               /* 4 bits: 1 less than the right shift of an i32 */
constexpr int QUANTIZATION_SHIFTS_BIT = 36;
constexpr int QUANTIZATION_OFFSET_BIT = 37;
constexpr int QUANTIZATION_OFFSET_LIMIT = 256; /* 9 signed bits */
constexpr int QUANTIZATION_SIGNED_BIT = 46;

struct copy_layout {
    uint32_t rows, columns; /* of `tiling` or `windows`; elements beyond them are 0 */
    enum burst_order order;
    uint8_t block_shift; /* of `order` */
    bool transposes;
    union {
        struct {
            struct tiling tiling;
            union {
                uint64_t parameter;         /* of quantisation */
                const uint64_t *parameters; /* with a second source: its copy, once the instruction has read it */
            };
        };
        struct windows windows;
        struct padding padding; /* COPY_CONSTANT has only its `value` */
    };
};

/* In bits, which addresses an element of 4. */
static inline uint64_t tiling_compute_bit_address(const struct tiling *tiling, uint32_t row, uint32_t column,
                                                  unsigned element_bits)
{
    uint32_t band = row >> tiling->band_shift, block = column >> tiling->block_shift;
    uint32_t address = tiling->origin + band * tiling->band_stride +
                       (row - (band << tiling->band_shift)) * tiling->row_stride + block * tiling->block_stride;
    return (uint64_t)address * 8 + (uint64_t)(column - (block << tiling->block_shift)) * element_bits;
}
