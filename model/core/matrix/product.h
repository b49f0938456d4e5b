/* The arithmetic of an mmad. Each result is the sum of its products in the order of k, in f32 or in
 * i32, and is then added to the accumulator or the bias. So it is the same on every host. */
#pragma once

#include "model/core/matrix/product_kernels.h"
#include "model/protocol/instr.h"
#include "model/protocol/scratchpad_request.h"

/* A or B, widened to the accumulator's type and laid out for the inner loop. */
struct packed_matrix {
    void *words;
    size_t capacity;
    bool is_zero;   /* all elements are 0, and `words` is not filled */
    bool is_finite; /* so that its product with zeros is zero */
};

struct product {
    struct nw_arena *arena;
    const struct product_kernels *kernels;
    struct packed_matrix a, b, bias;
    struct packed_matrix scales[2]; /* of A and B: their bytes, unconverted */
};

void product_begin(struct product *product);
/* `index` is 0 for the MX scales of A, or 1 for those of B. */
void product_load_scales(struct product *product, const struct instr *mmad, unsigned index,
                         const struct nw_store *store);
void product_load_bias(struct product *product, const struct instr *mmad, const struct nw_store *store);
void product_load_a(struct product *product, const struct instr *mmad, const struct nw_store *store);
void product_load_b(struct product *product, const struct instr *mmad, const struct nw_store *store);

/* Valid once all operands are loaded. */
static inline bool product_is_zero(const struct product *product)
{
    return ((product->a.is_zero && product->b.is_finite) || (product->b.is_zero && product->a.is_finite)) &&
           product->scales[0].is_finite && product->scales[1].is_finite;
}

/* Writes, or accumulates into, `row_count` rows of C from `first_row`, which is a multiple of PRODUCT_ROWS. */
void product_store_rows(struct product *product, const struct instr *mmad, uint32_t first_row, uint32_t row_count,
                        struct nw_store *store);

constexpr size_t PRODUCT_ROWS = TILE_ROWS;
