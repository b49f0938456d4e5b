/* The matrix pipe: C = A x B, or C += A x B, on operands in three scratchpads.
 *
 * The array processes whole tiles of C, and the rate of the type sets how much of k a cycle covers. An
 * mmad reads A and B, then writes C in strips of rows. These accesses overlap the arithmetic, so
 * they cost time only where banks are slower than the array. The next mmad may start while this
 * one drains. */
#include "model/core/matrix/matrix.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "model/core/classes.h"
#include "model/core/matrix/product.h"
#include "model/core/pipe.h"
#include "model/core/unit_flag.h"
#include "model/engine/sim.h"
#include "model/protocol/load.h"

enum matrix_operand {
    OPERAND_A,
    OPERAND_B,
    OPERAND_C,
    OPERAND_BIAS,
    OPERAND_A_SCALES,
    OPERAND_B_SCALES,
    OPERAND_COUNT
};
constexpr unsigned MATRIX_COUNT = OPERAND_BIAS; /* the operands that every mmad has */
constexpr uint32_t MIN_STRIP_CYCLES = 64;
constexpr uint32_t LOOSE_STRIP_CYCLES = 1024; /* under `--fast`, where no unit flag depends on the strips */
constexpr uint32_t QUEUE_LOOKAHEAD = 8;

struct operand_request {
    struct scratchpad_request request;
    struct matrix *matrix;
};

/* The state for the strips of the running mmad, copied so that a strip does not access the instruction. */
struct strip_state {
    struct extent result_extent;        /* of C */
    uint32_t total_rows;                /* of C */
    uint32_t row, rows;                 /* of the last strip sent */
    uint32_t max_rows;                  /* per strip */
    struct unit_flag_sequence sequence; /* all 0 with no unit flag */
    uint32_t outstanding_count;         /* requests without a response */
    bool is_stalled;                    /* by the unit flag */
    bool accumulates, is_fractal;
    uint8_t operand_count;  /* no later operand has a request */
    bool reports_progress;  /* a copy may depend on this mmad's progress */
    bool defers_responses;  /* responses stay in their link until the array is free */
    uint64_t band_cycles;   /* for one row of tiles */
    nw_cycle array_free_at; /* after the last strip sent */
};

struct matrix {
    struct nw_module base;
    struct pipe pipe;
    struct piece_in in[OPERAND_COUNT];
    struct pipe_entry *running_entry;
    struct strip_state strips;
    struct piece_out out[OPERAND_COUNT];
    uint32_t tile_m, tile_n, tile_k, latency;
    uint64_t macs, array_cycles;
    double peak_cycles; /* that `macs` take at their types' rates, with no padding */
    struct unit_flag_port unit;
    struct operand_request requests[OPERAND_COUNT];
    struct product product;

    enum space spaces[MATRIX_COUNT];
    uint32_t rates[DTYPE_COUNT], hf32_rate;
};

static bool matrix_setup(struct nw_module *module, struct nw_error *error)
{
    struct matrix *matrix = NW_SELF(module, struct matrix);
    pipe_setup(module, &matrix->pipe);
    matrix->product.arena = module->arena;
    matrix->product.kernels = product_select_kernels();
    for (enum matrix_operand operand_index = 0; operand_index < MATRIX_COUNT; operand_index++)
        if (matrix->spaces[operand_index] == SPACE_GM)
            return nw_fail(error, "parameter %c is GM, but must be a scratchpad", 'a' + operand_index);
    for (enum matrix_operand table = OPERAND_BIAS; table < OPERAND_COUNT; table++)
        if (nw_receiver(&matrix->out[table]) != nw_get_sender(&matrix->in[table]))
            return nw_fail(error,
                           "the _out and _in ports of the bias, and of scales, must connect to the same scratchpad");
    return unit_flag_check_ports(&matrix->unit, error);
}

/* It has no bursts if `mmad` does not use it. */
static struct operand get_operand(const struct instr *mmad, enum matrix_operand operand_index)
{
    if (operand_index >= OPERAND_A_SCALES)
        return mmad->mmad.has_scales ? instr_get_scale_operand(mmad, operand_index - OPERAND_A_SCALES)
                                     : (struct operand){};
    return operand_index == OPERAND_C ? mmad->to : mmad->from[operand_index == OPERAND_BIAS ? 2 : operand_index];
}

static unsigned count_operands(const struct instr *mmad)
{
    return mmad->mmad.has_scales || mmad->from[2].bursts ? OPERAND_COUNT : MATRIX_COUNT;
}

/* Both formats of fp8 share a rate, as do both of fp4. */
static uint32_t get_rate(const struct matrix *matrix, enum dtype dtype)
{
    return matrix->rates[dtype == DTYPE_FP8_E5M2 ? DTYPE_FP8 : dtype == DTYPE_FP4_E1M2 ? DTYPE_MXFP4 : dtype];
}

static uint32_t get_mmad_rate(const struct matrix *matrix, const struct instr *mmad)
{
    return mmad->mmad.hf32 ? matrix->hf32_rate : get_rate(matrix, mmad->mmad.dtype);
}

bool matrix_supports_dtype(struct nw_module *module, enum dtype dtype)
{
    return get_rate(NW_SELF(module, struct matrix), dtype);
}

static bool report_unsupported_dtype(struct nw_module *module, const struct instr *mmad)
{
    char names[256] = "";
    for (enum dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (matrix_supports_dtype(module, dtype))
            snprintf(names + strlen(names), sizeof(names) - strlen(names), "%s%s", *names ? ", " : "",
                     dtype_names[dtype]);
    return REPORT_ILLEGAL(module, mmad, "%s cannot multiply %s; it takes %s", module->path,
                          dtype_names[mmad->mmad.dtype], *names ? names : "no type");
}

bool matrix_check_mmad(struct nw_module *module, const struct instr *mmad)
{
    if (module->class != &matrix_class)
        return REPORT_ILLEGAL(module, mmad, "%s is not a matrix pipe", module->path);
    const struct matrix *matrix = NW_SELF(module, struct matrix);
    for (enum matrix_operand operand_index = 0; operand_index < MATRIX_COUNT; operand_index++)
        if (get_operand(mmad, operand_index).space != matrix->spaces[operand_index])
            return REPORT_ILLEGAL(module, mmad, "%s needs %c in %s, but it is in %s",
                                  opcode_names[instr_get_call_opcode(mmad)], 'a' + operand_index,
                                  space_names[matrix->spaces[operand_index]],
                                  space_names[get_operand(mmad, operand_index).space]);
    if (!matrix_supports_dtype(module, mmad->mmad.dtype))
        return report_unsupported_dtype(module, mmad);
    if (mmad->mmad.hf32 && !matrix->hf32_rate)
        return REPORT_ILLEGAL(module, mmad, "%s has no HF32 mode", module->path);
    for (enum matrix_operand table = OPERAND_BIAS; table < count_operands(mmad); table++)
        if (get_operand(mmad, table).bursts && !nw_receiver(&matrix->out[table]))
            return REPORT_ILLEGAL(module, mmad, "%s has no %s", module->path,
                                  space_names[get_operand(mmad, table).space]);
    return !mmad->unit_flag || nw_receiver(&matrix->unit.out) ||
           REPORT_ILLEGAL(module, mmad, "%s has no unit flags", module->path);
}

static void access_operand(struct scratchpad_request *request, struct nw_store *store)
{
    struct matrix *matrix = ((struct operand_request *)request)->matrix;
    const struct strip_state *strips = &matrix->strips;
    enum matrix_operand operand_index = (struct operand_request *)request - matrix->requests;
    if (operand_index == OPERAND_C) {
        if (!strips->accumulates || !product_is_zero(&matrix->product))
            product_store_rows(&matrix->product, matrix->running_entry->instr, strips->row, strips->rows, store);
        return;
    }
    const struct instr *mmad = matrix->running_entry->instr;
    if (operand_index == OPERAND_A)
        product_load_a(&matrix->product, mmad, store);
    else if (operand_index == OPERAND_B)
        product_load_b(&matrix->product, mmad, store);
    else if (operand_index == OPERAND_BIAS)
        product_load_bias(&matrix->product, mmad, store);
    else
        product_load_scales(&matrix->product, mmad, operand_index - OPERAND_A_SCALES, store);
}

static struct extent get_operand_extent(const struct operand *operand)
{
    return (struct extent){(uint32_t)operand->address, (uint32_t)operand->bytes, (uint32_t)operand->stride,
                           operand->bursts};
}

static void send_request(struct matrix *matrix, enum matrix_operand operand_index, struct extent extent, nw_cycle now)
{
    matrix->requests[operand_index].request.extent = extent;
    matrix->strips.outstanding_count++;
    nw_send(&matrix->out[operand_index], &matrix->requests[operand_index].request, now);
}

/* True for all but the last mmad of an accumulation over k. */
static bool is_overwritten_by_next_mmad(const struct matrix *matrix, nw_cycle now)
{
    const struct instr *next;
    for (unsigned i = 0; i < QUEUE_LOOKAHEAD && (next = nw_link_peek_at(matrix->pipe.queue.in.link, i, now)); i++)
        if (next->op == OP_MMAD)
            return next->mmad.unit.supersedes_previous;
    return false;
}

static struct strip_state plan_strips(const struct matrix *matrix, const struct instr *mmad, nw_cycle now)
{
    uint64_t k = nw_round_up(mmad->mmad.k, nw_div_ceil(8 * (uint64_t)matrix->tile_k, dtype_get_bits(mmad->mmad.dtype)));
    uint32_t rate = get_mmad_rate(matrix, mmad);
    uint64_t band_cycles =
        nw_div_ceil(mmad->mmad.n, matrix->tile_n) * nw_div_ceil(k * matrix->tile_m * matrix->tile_n, rate);
    bool reports_progress = mmad->unit_flag && !(nw_link_can_elide_messages(matrix->unit.out.out.link) &&
                                                 is_overwritten_by_next_mmad(matrix, now));
    bool is_loose = matrix->base.sim->loose_timing && !reports_progress &&
                    unit_flag_can_access(&matrix->unit, mmad->mmad.unit, UNIT_FLAG_END_ADDRESS);
    /* Whole bands, and enough of them to overlap the strip's own access. */
    uint64_t rows = nw_div_ceil(is_loose ? LOOSE_STRIP_CYCLES : MIN_STRIP_CYCLES, band_cycles) * matrix->tile_m;
    while (rows % PRODUCT_ROWS)
        rows += matrix->tile_m;
    return (struct strip_state){.result_extent = get_operand_extent(&mmad->to),
                                .total_rows = mmad->mmad.m,
                                .is_fractal = mmad->mmad.is_fractal,
                                .operand_count = (uint8_t)count_operands(mmad),
                                .max_rows = (uint32_t)rows,
                                .sequence = mmad->mmad.unit,
                                .accumulates = mmad->mmad.accumulate,
                                .reports_progress = reports_progress,
                                .defers_responses = nw_link_can_elide_messages(matrix->in[OPERAND_C].in.link),
                                .band_cycles = band_cycles,
                                .array_free_at = now};
}

static void start_mmad(struct matrix *matrix, struct pipe_entry *entry, nw_cycle now)
{
    struct instr *mmad = entry->instr;
    matrix->running_entry = entry;
    matrix->strips = plan_strips(matrix, mmad, now);
    mmad->mmad.stall_cycles = 0;
    uint64_t macs = (uint64_t)mmad->mmad.m * mmad->mmad.n * mmad->mmad.k;
    matrix->macs += macs;
    matrix->peak_cycles += (double)macs / get_mmad_rate(matrix, mmad);
    product_begin(&matrix->product);
    for (enum matrix_operand operand_index = 0; operand_index < matrix->strips.operand_count; operand_index++) {
        struct operand operand = get_operand(mmad, operand_index);
        matrix->requests[operand_index] =
            (struct operand_request){{.kind = SCRATCHPAD_OPERAND, .site = mmad->site, access_operand}, matrix};
        if (operand_index != OPERAND_C && operand.bursts)
            send_request(matrix, operand_index, get_operand_extent(&operand), now);
    }
    if (mmad->unit_flag)
        unit_flag_release_clock(&matrix->base, &matrix->pipe.ordered, &matrix->unit, mmad, now);
}

static void send_strip(struct matrix *matrix, struct extent strip, uint32_t rows, nw_cycle now)
{
    struct strip_state *strips = &matrix->strips;
    uint64_t end = strips->is_fractal ? strips->row + strips->rows + rows : extent_get_end(strip);
    if (!unit_flag_can_access(&matrix->unit, strips->sequence, end)) {
        strips->is_stalled = true;
        return;
    }
    if (!nw_can_send(&matrix->out[OPERAND_C], now))
        return;
    if (strips->is_stalled) {
        matrix->running_entry->instr->mmad.stall_cycles += (uint32_t)(now - strips->array_free_at);
        strips->array_free_at = now;
        strips->is_stalled = false;
    }
    uint64_t cycles = nw_div_ceil(rows, matrix->tile_m) * strips->band_cycles;
    strips->array_free_at += cycles;
    matrix->array_cycles += cycles;
    strips->row += strips->rows;
    strips->rows = rows;
    send_request(matrix, OPERAND_C, strip, now);
    if (strips->defers_responses)
        (void)nw_busy_until(&matrix->in[OPERAND_C], strips->array_free_at);
}

/* Call when the array and the scratchpads have completed all requests. */
static void advance_mmad(struct matrix *matrix, nw_cycle now)
{
    const struct strip_state *strips = &matrix->strips;
    uint32_t first = strips->row + strips->rows;
    uint32_t rows = (uint32_t)nw_min(strips->max_rows, strips->total_rows - first);
    struct extent next = strips->result_extent;
    if (strips->is_fractal) {
        next.address += first * ACCUMULATOR_ROW_BYTES;
        next.bytes = rows * ACCUMULATOR_ROW_BYTES;
    } else {
        next.address += first * next.stride;
        next.bursts = rows;
    }
    uint32_t position = strips->is_fractal ? first : next.address;
    if (strips->reports_progress)
        matrix->unit.local_progress =
            unit_flag_encode_progress(strips->sequence.ticket, rows ? position : UNIT_FLAG_END_ADDRESS);
    if (rows) {
        send_strip(matrix, next, rows, now);
    } else {
        matrix->running_entry->done_at = now + matrix->latency;
        matrix->running_entry = nullptr;
    }
}

static bool can_start_mmad(struct matrix *matrix, nw_cycle now)
{
    const struct instr *head = nw_peek(&matrix->pipe.queue, now);
    if (!head || matrix->running_entry || !unit_flag_can_start(&matrix->unit, head, now))
        return false;
    for (enum matrix_operand table = OPERAND_BIAS; head->op == OP_MMAD && table < count_operands(head); table++)
        if (get_operand(head, table).bursts && !nw_can_send(&matrix->out[table], now))
            return false;
    return nw_can_send(&matrix->out[OPERAND_A], now) && nw_can_send(&matrix->out[OPERAND_B], now);
}

static nw_cycle matrix_step(struct nw_module *module, nw_cycle now)
{
    struct matrix *matrix = NW_SELF(module, struct matrix);
    struct pipe *pipe = &matrix->pipe;
    const struct strip_state *strips = &matrix->strips;
    if (nw_ready(&matrix->unit.in, now))
        unit_flag_receive_progress(module, &pipe->ordered, &matrix->unit, now);
    for (enum matrix_operand operand_index = 0; operand_index < strips->operand_count; operand_index++) {
        if (nw_ready(&matrix->in[operand_index], now)) {
            (void)nw_take(&matrix->in[operand_index], now);
            matrix->strips.outstanding_count--;
        }
    }
    if (matrix->running_entry && !strips->outstanding_count && strips->array_free_at <= now)
        advance_mmad(matrix, now);
    pipe_retire_completed(module, pipe, now);

    struct pipe_entry *entry = can_start_mmad(matrix, now) ? pipe_start_queued(module, pipe, now) : nullptr;
    if (entry)
        start_mmad(matrix, entry, now);
    unit_flag_send_progress(module, &matrix->unit, now);
    nw_cycle array_wake = matrix->running_entry && strips->array_free_at > now ? strips->array_free_at : NW_NEVER;
    return nw_min(array_wake, pipe_get_next_wake(pipe, now, !matrix->running_entry && nw_ready(&pipe->queue, now)));
}

// clang-format off
#define OPERAND_PORTS(name, side, flags, operand_name)                                                         \
    NW_PORT_AS(name "_out", struct matrix, out[side], piece, flags, "To the scratchpad of " operand_name "."), \
    NW_PORT_AS(name "_in", struct matrix, in[side], piece, flags, "The same, once done.")

#define RATE_PARAM(name, dtype, default_value)                                                  \
    NW_PARAM_AS(name "_rate", struct matrix, rates[dtype], NW_COUNT, default_value, 0, 1 << 24, \
                "Multiply-adds of " name " a cycle; 0 if the type is unsupported.")
// clang-format on

static void matrix_gauge(struct nw_module *module, void *sink)
{
    const struct matrix *matrix = NW_SELF(module, struct matrix);
    load_tell(sink, module,
              (struct load){LOAD_ARITHMETIC, nullptr, 2 * matrix->macs, (nw_cycle)ceil(matrix->peak_cycles)});
}

const struct nw_class matrix_class = {
    .name = "matrix",
    .help = "The matrix pipe, or cube, which multiplies operands in scratchpads.",
    .size = sizeof(struct matrix),
    .setup = matrix_setup,
    .step = matrix_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    .gauge = matrix_gauge,
    .abandon = pipe_abandon,
    .stuck = unit_flag_report_stuck,
    // clang-format off
    .ports = NW_PORTS(
        PIPE_PORTS(struct matrix),
        OPERAND_PORTS("a", OPERAND_A, 0, "A"),
        OPERAND_PORTS("b", OPERAND_B, 0, "B"),
        OPERAND_PORTS("c", OPERAND_C, 0, "C"),
        OPERAND_PORTS("bias", OPERAND_BIAS, NW_OPTIONAL, "the bias"),
        OPERAND_PORTS("a_scales", OPERAND_A_SCALES, NW_OPTIONAL, "A's MX scales"),
        OPERAND_PORTS("b_scales", OPERAND_B_SCALES, NW_OPTIONAL, "B's MX scales"),
        UNIT_FLAG_PORTS(struct matrix)),
    .params = NW_PARAMS(
        NW_CHOICE_AS("pipe", struct matrix, pipe.id, pipe_names, "M", "What programs call it."),
        NW_CHOICE_AS("a", struct matrix, spaces[OPERAND_A], space_names, "L0A", "The memory of the left operand."),
        NW_CHOICE_AS("b", struct matrix, spaces[OPERAND_B], space_names, "L0B", "That of the right operand."),
        NW_CHOICE_AS("c", struct matrix, spaces[OPERAND_C], space_names, "L0C", "That of the result."),
        NW_PARAM(struct matrix, tile_m, NW_COUNT, "16", 1, 1024, "Rows of C that the array takes at once."),
        NW_PARAM(struct matrix, tile_n, NW_COUNT, "16", 1, 1024, "Columns of C that it takes at once."),
        NW_PARAM(struct matrix, tile_k, NW_BYTES, "1", 1, 1024, "Bytes of a row of A that it takes at once."),
        RATE_PARAM("i4", DTYPE_I4, "0"),
        RATE_PARAM("i8", DTYPE_I8, "8192"),
        RATE_PARAM("i16", DTYPE_I16, "0"),
        RATE_PARAM("f16", DTYPE_F16, "4096"),
        RATE_PARAM("bf16", DTYPE_BF16, "4096"),
        RATE_PARAM("f32", DTYPE_F32, "256"),
        NW_PARAM(struct matrix, hf32_rate, NW_COUNT, "0", 0, 1 << 24, "Multiply-adds of f32 a cycle in the HF32 mode; 0 if it has none."),
        RATE_PARAM("fp8", DTYPE_FP8, "0"),
        RATE_PARAM("hif8", DTYPE_HIF8, "0"),
        RATE_PARAM("mxfp4", DTYPE_MXFP4, "0"),
        NW_PARAM(struct matrix, latency, NW_CYCLES, "16", 0, NW_LONGEST_LATENCY, "From an mmad's last tile to its end."),
        NW_PARAM_AS("window", struct matrix, pipe.window, NW_COUNT, "16", 1, 1024, "Instructions that may be under way."),
        PIPE_IN_ORDER(struct matrix, "true")),
    .stats = NW_STATS(
        PIPE_STATS(struct matrix),
        NW_STAT(struct matrix, macs, NW_COUNT, "Multiply-adds that programs asked for."),
        NW_STAT(struct matrix, array_cycles, NW_CYCLES, "Time that the array computed, padding included.")),
    .probes = NW_PROBES(PIPE_PROBES(struct matrix)),
    // clang-format on
};
