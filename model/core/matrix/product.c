#include "model/core/matrix/product.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "model/engine/store_pages.h"

constexpr size_t BATCH_SIZE = 256;
constexpr size_t TILE_ROW_BYTES = TILE_COLUMNS * sizeof(union word);

static union word *reserve_words(struct product *product, struct packed_matrix *matrix, size_t word_count)
{
    if (matrix->capacity < word_count) {
        matrix->capacity = 2 * word_count;
        char *bytes = nw_arena_alloc(product->arena, matrix->capacity + TILE_COLUMNS, sizeof(union word));
        matrix->words = bytes + -(uintptr_t)bytes % TILE_ROW_BYTES; /* so that no load spans two cache lines */
    }
    return matrix->words;
}

/* A part of a row of an operand, of at most BATCH_SIZE elements. */
struct element_run {
    uint64_t address;
    enum dtype dtype;
    size_t count;
};

/* Returns whether all are finite. */
static bool widen_elements(const struct product *product, const struct nw_store *store, struct element_run run,
                           union word *output, size_t group_stride)
{
    uint8_t copy[BATCH_SIZE * sizeof(union word)];
    uint64_t bytes = dtype_compute_size(run.dtype, run.count), offset = run.address % NW_STORE_PAGE_BYTES;
    const uint8_t *page = offset + bytes <= NW_STORE_PAGE_BYTES ? nw_store_find_page(store, run.address) : nullptr;
    if (!page)
        nw_store_read(store, run.address, copy, bytes);
    return product->kernels->widen(run.dtype, page ? page + offset : copy, run.count, output, group_stride);
}

static bool begin_load(struct packed_matrix *matrix, const struct operand *operand, const struct nw_store *store)
{
    matrix->is_zero = nw_store_is_unallocated(store, operand->address, operand_get_end(operand) - operand->address);
    matrix->is_finite = true;
    return !matrix->is_zero;
}

static size_t count_a_words(const struct instr *mmad)
{
    return nw_round_up(mmad->mmad.m, TILE_ROWS) * mmad->mmad.k;
}

static size_t count_b_words(const struct instr *mmad)
{
    return nw_round_up(mmad->mmad.n, TILE_COLUMNS) * mmad->mmad.k;
}

/* Whole fractals of C are computed, from whatever pads B. */
static size_t count_columns(const struct instr *mmad)
{
    return mmad->mmad.is_fractal ? nw_round_up(mmad->mmad.n, TILE_COLUMNS) : mmad->mmad.n;
}

/* Widens an operand in the NZ or ZZ layout: A, or the transpose of B. Returns whether all elements are finite. */
static bool widen_fractals(const struct product *product, const struct instr *mmad, bool is_b,
                           const struct nw_store *store, union word *words)
{
    const struct operand *operand = &mmad->from[is_b];
    enum dtype dtype = is_b ? mmad->mmad.b_dtype : mmad->mmad.dtype;
    bool is_zz = !is_b && mmad->mmad.a_order == BURST_ROW_BAND, is_finite = true;
    size_t k = mmad->mmad.k, width = 8 * FRACTAL_ROW_BYTES / dtype_get_bits(dtype);
    size_t band_stride = is_zz ? operand->stride : FRACTAL_BYTES,
           block_stride = is_zz ? FRACTAL_BYTES : operand->stride;
    union word batch[BATCH_SIZE];
    for (size_t row = 0; row < (is_b ? count_columns(mmad) : mmad->mmad.m); row++) {
        size_t line = row % FRACTAL_ROWS;
        uint64_t address = operand->address + row / FRACTAL_ROWS * band_stride + line * FRACTAL_ROW_BYTES;
        for (size_t first = 0; first < k; first += width, address += block_stride) {
            size_t count = nw_min(width, k - first);
            is_finite &= widen_elements(product, store, (struct element_run){address, dtype, count},
                                        is_b ? batch : words + row * k + first, TILE_COLUMNS);
            for (size_t i = 0; i < count && is_b; i++)
                words[(row - line) * k + (first + i) * TILE_COLUMNS + line] = batch[i];
        }
    }
    return is_finite;
}

static void round_to_hf32(const struct instr *mmad, struct packed_matrix *matrix, size_t word_count)
{
    union word *words = matrix->words;
    uint32_t unit = 1U << (FLT_MANT_DIG - 1 - mmad->mmad.hf32_fraction_bits);
    for (size_t i = 0; i < word_count && mmad->mmad.hf32; i++) {
        bool rounds_tie_up = mmad->mmad.hf32 == HF32_TIES_TO_EVEN && words[i].integer & unit;
        if (isfinite(words[i].real))
            words[i].integer = (words[i].integer + unit / 2 - !rounds_tie_up) & ~(unit - 1);
        matrix->is_finite &= isfinite(words[i].real) != 0;
    }
}

void product_begin(struct product *product)
{
    product->bias.is_zero = product->scales[0].is_finite = product->scales[1].is_finite = true;
}

void product_load_scales(struct product *product, const struct instr *mmad, unsigned index,
                         const struct nw_store *store)
{
    struct operand operand = instr_get_scale_operand(mmad, index);
    void *codes = reserve_words(product, &product->scales[index], nw_div_ceil(operand.bytes, sizeof(union word)));
    nw_store_read(store, operand.address, codes, operand.bytes);
    product->scales[index].is_finite = !memchr(codes, UINT8_MAX, operand.bytes);
}

void product_load_bias(struct product *product, const struct instr *mmad, const struct nw_store *store)
{
    const struct operand *bias = &mmad->from[2];
    if (begin_load(&product->bias, bias, store))
        nw_store_read(store, bias->address, reserve_words(product, &product->bias, count_columns(mmad)), bias->bytes);
}

void product_load_a(struct product *product, const struct instr *mmad, const struct nw_store *store)
{
    const struct operand *a = &mmad->from[0];
    size_t m = mmad->mmad.m, k = mmad->mmad.k;
    if (!begin_load(&product->a, a, store))
        return;
    union word *words = reserve_words(product, &product->a, count_a_words(mmad));
    struct conv_window window = mmad->mmad.window;
    if (!window.rows)
        window = (struct conv_window){.rows = 1, .positions_per_row = 1, .stride_y = (uint32_t)a->stride};
    size_t run = k / window.rows;
    if (mmad->mmad.a_order != BURST_ROW)
        product->a.is_finite = widen_fractals(product, mmad, false, store, words);
    for (size_t row = 0; row < m && mmad->mmad.a_order == BURST_ROW; row++) {
        uint64_t address = a->address + row / window.positions_per_row * window.stride_y +
                           row % window.positions_per_row * window.stride_x;
        for (union word *output = words + row * k; output < words + (row + 1) * k; output += run, address += a->stride)
            for (size_t first = 0; first < run; first += BATCH_SIZE) {
                struct element_run batch = {address + dtype_compute_size(mmad->mmad.dtype, first), mmad->mmad.dtype,
                                            nw_min(BATCH_SIZE, run - first)};
                product->a.is_finite &= widen_elements(product, store, batch, output + first, TILE_COLUMNS);
            }
    }
    memset(words + m * k, 0, (count_a_words(mmad) - m * k) * sizeof(*words));
    round_to_hf32(mmad, &product->a, m * k);
}

void product_load_b(struct product *product, const struct instr *mmad, const struct nw_store *store)
{
    const struct operand *b = &mmad->from[1];
    size_t n = mmad->mmad.n, k = mmad->mmad.k;
    if (!begin_load(&product->b, b, store))
        return;
    union word *words = reserve_words(product, &product->b, count_b_words(mmad));
    if (mmad->mmad.is_fractal)
        product->b.is_finite = widen_fractals(product, mmad, true, store, words);
    for (size_t row = 0; row < k && !mmad->mmad.is_fractal; row++) {
        if (n % TILE_COLUMNS)
            memset(words + (n - n % TILE_COLUMNS) * k + row * TILE_COLUMNS, 0, TILE_ROW_BYTES);
        for (size_t first = 0; first < n; first += BATCH_SIZE) {
            struct element_run batch = {b->address + row * b->stride + dtype_compute_size(mmad->mmad.b_dtype, first),
                                        mmad->mmad.b_dtype, nw_min(BATCH_SIZE, n - first)};
            product->b.is_finite &=
                widen_elements(product, store, batch, words + first * k + row * TILE_COLUMNS, k * TILE_COLUMNS);
        }
    }
    round_to_hf32(mmad, &product->b, count_b_words(mmad));
}

/* The scale of `group` of k in `row` of A, or in that column of B. A fractal has 2 scales for each of 16 rows. */
static double get_scale(const struct packed_matrix *scales, size_t k, size_t row, size_t group)
{
    size_t fractal = row / FRACTAL_ROWS * (k / MX_GROUP_ELEMENTS / 2) + group / 2;
    union element scale;
    dtype_load(DTYPE_E8M0,
               (const uint8_t *)scales->words + (fractal * FRACTAL_ROWS + row % FRACTAL_ROWS) * 2 + group % 2, &scale,
               1);
    return scale.real;
}

/* Each group is summed before it is scaled, so that scales which cancel do not overflow. */
static void multiply_scaled(const struct product *product, size_t k, size_t first_row, size_t first_column,
                            product_tile sums)
{
    const union word *a = (union word *)product->a.words + first_row * k;
    const union word *b = (union word *)product->b.words + first_column * k;
    memset(sums, 0, TILE_ROWS * sizeof(*sums));
    for (size_t first = 0, group = 0; first < k; first += MX_GROUP_ELEMENTS, group++) {
        product_tile tile;
        double column_scales[TILE_COLUMNS];
        product->kernels->multiply_exact_reals(a + first, b + first * TILE_COLUMNS, k, MX_GROUP_ELEMENTS, tile);
        for (size_t i = 0; i < TILE_COLUMNS; i++)
            column_scales[i] = get_scale(&product->scales[1], k, first_column + i, group);
        for (size_t row = 0; row < TILE_ROWS; row++) {
            double row_scale = get_scale(&product->scales[0], k, first_row + row, group);
            for (size_t i = 0; i < TILE_COLUMNS; i++)
                sums[row][i].real += (float)(tile[row][i].real * row_scale * column_scales[i]);
        }
    }
}

/* `column` is a multiple of TILE_COLUMNS. */
static uint64_t get_result_address(const struct instr *mmad, size_t row, size_t column)
{
    const struct operand *c = &mmad->to;
    return c->address + (mmad->mmad.is_fractal ? column / TILE_COLUMNS * c->stride + row * ACCUMULATOR_ROW_BYTES
                                               : row * c->stride + column * sizeof(union word));
}

/* Adds a tile of the product to `rows`. */
static void accumulate_tile(const struct product *product, const struct instr *mmad, size_t first_row, size_t column,
                            void *const rows[TILE_ROWS])
{
    const struct product_kernels *kernels = product->kernels;
    const union word *a = product->a.words, *b = product->b.words;
    size_t k = mmad->mmad.k;
    alignas(TILE_ROW_BYTES) product_tile tile;
    for (size_t i = 0; i < TILE_ROWS; i++)
        __builtin_prefetch(rows[i]);
    if (mmad->mmad.has_scales)
        multiply_scaled(product, k, first_row, column, tile);
    else
        product_get_multiplier(kernels, mmad->mmad.dtype)(a + first_row * k, b + column * k, k, k, tile);
    (dtype_is_float(mmad->mmad.dtype) ? kernels->add_reals : kernels->add_integers)(rows, tile, mmad->mmad.saturates);
}

/* Computes `row_count` <= TILE_ROWS rows of a tile of C, in the store's own pages where a row is whole in one. */
static void store_tile(const struct product *product, const struct instr *mmad, size_t first_row, size_t row_count,
                       size_t column, struct nw_store *store)
{
    size_t bytes = nw_min(TILE_COLUMNS, count_columns(mmad) - column) * sizeof(union word);
    alignas(TILE_ROW_BYTES) product_tile copies;
    void *rows[TILE_ROWS];
    for (size_t i = 0; i < TILE_ROWS; i++) {
        uint64_t address = get_result_address(mmad, first_row + i, column);
        rows[i] = i < row_count && bytes == TILE_ROW_BYTES ? nw_store_map_range(store, address, bytes) : nullptr;
        if (!rows[i])
            rows[i] = memset(copies[i], 0, TILE_ROW_BYTES);
        if (!mmad->mmad.accumulate && !product->bias.is_zero)
            memcpy(rows[i], (union word *)product->bias.words + column, bytes);
        else if (!mmad->mmad.accumulate)
            memset(rows[i], 0, TILE_ROW_BYTES);
        else if (rows[i] == copies[i] && i < row_count)
            nw_store_read(store, address, copies[i], bytes);
    }
    if (!product_is_zero(product))
        accumulate_tile(product, mmad, first_row, column, rows);
    for (size_t i = 0; i < row_count; i++)
        if (rows[i] == copies[i])
            nw_store_write(store, get_result_address(mmad, first_row + i, column), copies[i], bytes);
}

/* The common case of store_tile, along whole rows that each lie in one page. Returns how many columns it computed. */
static size_t accumulate_in_place(const struct product *product, const struct instr *mmad, size_t first_row,
                                  size_t row_count, struct nw_store *store)
{
    size_t column_count = mmad->mmad.n - mmad->mmad.n % TILE_COLUMNS;
    void *rows[TILE_ROWS];
    if (!mmad->mmad.accumulate || mmad->mmad.is_fractal || row_count < TILE_ROWS || product_is_zero(product))
        return 0;
    for (size_t i = 0; i < TILE_ROWS; i++) {
        rows[i] =
            nw_store_map_range(store, get_result_address(mmad, first_row + i, 0), column_count * sizeof(union word));
        if (!rows[i])
            return 0;
    }
    for (size_t column = 0; column < column_count; column += TILE_COLUMNS) {
        accumulate_tile(product, mmad, first_row, column, rows);
        for (size_t i = 0; i < TILE_ROWS; i++)
            rows[i] = (char *)rows[i] + TILE_ROW_BYTES;
    }
    return column_count;
}

static void clear_result_row(const struct instr *mmad, size_t row, struct nw_store *store)
{
    size_t column_count = count_columns(mmad), run = mmad->mmad.is_fractal ? TILE_COLUMNS : column_count;
    for (size_t column = 0; column < column_count; column += run)
        nw_store_write(store, get_result_address(mmad, row, column), nullptr, run * sizeof(union word));
}

static void materialize_zeros(struct product *product, struct packed_matrix *matrix, size_t word_count)
{
    if (matrix->is_zero)
        memset(reserve_words(product, matrix, word_count), 0, word_count * sizeof(union word));
    matrix->is_zero = false;
}

void product_store_rows(struct product *product, const struct instr *mmad, uint32_t first_row, uint32_t row_count,
                        struct nw_store *store)
{
    size_t end = (size_t)first_row + row_count;
    if (!product_is_zero(product)) {
        materialize_zeros(product, &product->a, count_a_words(mmad));
        materialize_zeros(product, &product->b, count_b_words(mmad));
    } else if (product->bias.is_zero) {
        if (mmad->mmad.accumulate ||
            nw_store_is_unallocated(store, mmad->to.address, operand_get_end(&mmad->to) - mmad->to.address))
            return;
        for (size_t row = first_row; row < end; row++)
            clear_result_row(mmad, row, store);
        return;
    }
    for (size_t row = first_row; row < end; row += TILE_ROWS) {
        size_t tile_rows = nw_min(TILE_ROWS, end - row);
        for (size_t column = accumulate_in_place(product, mmad, row, tile_rows, store); column < mmad->mmad.n;
             column += TILE_COLUMNS)
            store_tile(product, mmad, row, tile_rows, column, store);
    }
}
