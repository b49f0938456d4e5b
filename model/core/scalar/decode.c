#include "model/core/scalar/decode.h"

#include <inttypes.h>
#include <string.h>

#include "model/core/compute.h"
#include "model/core/dma/mte.h"
#include "model/core/matrix/matrix.h"
#include "model/protocol/control_bits.h"

void decoder_begin_program(struct decoder *decoder, const struct program *program)
{
    decoder->program = program;
    decoder->ffts_base = program->is_ffts_base_unset ? 0 : decoder->expected_ffts_base;
    decoder->control = 0;
    decoder->atomic_mode.site = 0;
    memset(decoder->flag_balance, 0, sizeof(decoder->flag_balance));
    unit_flag_clear_tracker(&decoder->unit_flags);
}

enum pipe_id decoder_find_dma_pipe(const struct decoder *decoder, const struct instr *instr)
{
    enum pipe_id id = 0;
    while (id < PIPE_ALL && !(decoder->queues[id] && mte_can_execute(nw_receiver(decoder->queues[id]), instr)))
        id++;
    return id;
}

/* The result is cached, since querying every pipe would load all their state into the host's cache. */
static enum pipe_id find_cached_dma_pipe(struct decoder *decoder, const struct instr *instr)
{
    if (instr->op != OP_COPY || instr->to.sub || instr->copy.form == COPY_CONSTANT)
        return decoder_find_dma_pipe(decoder, instr);
    uint8_t *cached_pipe = &decoder->copy_pipe_cache[instr->from[0].space][instr->to.space];
    if (!*cached_pipe)
        *cached_pipe = (uint8_t)decoder_find_dma_pipe(decoder, instr);
    return *cached_pipe;
}

static bool check_pipe_exists(const struct nw_module *scalar, const struct decoder *decoder, const struct instr *instr,
                              enum pipe_id id)
{
    return id == PIPE_S || decoder->queues[id] ||
           REPORT_ILLEGAL(scalar, instr, "%s needs the pipe %s, which %.*s does not have",
                          opcode_names[instr_get_call_opcode(instr)], pipe_names[id], NW_PARENT(scalar));
}

static enum mem_hint get_default_hint(uint64_t control, bool is_store)
{
    return (enum mem_hint)((control >> (is_store ? CTRL_STORE_HINT : CTRL_LOAD_HINT)) % HINT_CODE_COUNT);
}

static bool apply_atomic_mode(const struct nw_module *scalar, struct atomic_mode mode, struct instr *store)
{
    const struct operand *to = &store->to;
    store->atomic = true;
    store->copy.combine = mode.combine;
    store->copy.atomic_dtype = mode.dtype;
    return (to->address | to->bytes | (to->bursts > 1 ? to->stride : 0)) % dtype_get_bytes(mode.dtype) == 0 ||
           REPORT_ILLEGAL(scalar, store, "the atomic mode of %.*s is on, so this copy must store whole elements of %s",
                          NW_PARENT(scalar), dtype_names[mode.dtype]);
}

static bool decode_dma(const struct nw_module *scalar, struct decoder *decoder, struct instr *instr)
{
    bool is_copy = instr->to.bursts;
    const char *from = space_names[instr->from[0].space], *to = is_copy ? space_names[instr->to.space] : "L2";
    if (!instr->copy.has_hint)
        instr->copy.hint = get_default_hint(decoder->control, is_copy && instr->to.space == SPACE_GM);
    if (decoder->atomic_mode.is_on && is_copy && instr->to.space == SPACE_GM && !instr->atomic &&
        !apply_atomic_mode(scalar, decoder->atomic_mode, instr))
        return false;
    instr->copy.saturates = !(decoder->control >> CTRL_KEEPS_INFINITY & 1);
    instr->copy.keeps_nan = decoder->control >> CTRL_KEEPS_FP8_NAN & 1;
    instr->pipe = find_cached_dma_pipe(decoder, instr);
    if (instr->pipe == PIPE_ALL && instr->copy.form == COPY_CONSTANT)
        return REPORT_ILLEGAL(scalar, instr, "no pipe of %.*s can fill %s with a constant", NW_PARENT(scalar), to);
    if (instr->pipe == PIPE_ALL && instr->to.sub)
        return REPORT_ILLEGAL(scalar, instr, "no pipe of %.*s can %s from %s to the %s of sub %u", NW_PARENT(scalar),
                              opcode_names[instr->op], from, to, instr->to.sub);
    if (instr->pipe == PIPE_ALL)
        return REPORT_ILLEGAL(scalar, instr, "no pipe of %.*s can %s from %s to %s", NW_PARENT(scalar),
                              opcode_names[instr->op], from, to);
    const char *option =
        instr->op == OP_COPY ? mte_find_unsupported_option(nw_receiver(decoder->queues[instr->pipe]), instr) : nullptr;
    if (option)
        return REPORT_ILLEGAL(scalar, instr, "%s of %.*s has no %s for a copy from %s to %s", pipe_names[instr->pipe],
                              NW_PARENT(scalar), option, from, to);
    return !instr->unit_flag || unit_flag_assign_sequence(scalar, &decoder->unit_flags, instr) ||
           REPORT_ILLEGAL(scalar, instr,
                          "a copy with unit_flag would deadlock: no earlier mmad with unit_flag writes its source");
}

static bool decode_mmad(const struct nw_module *scalar, struct decoder *decoder, struct instr *instr)
{
    instr->mmad.saturates |= instr->mmad.is_fractal && !(decoder->control >> CTRL_KEEPS_INFINITY & 1);
    return check_pipe_exists(scalar, decoder, instr, instr->pipe) &&
           matrix_check_mmad(compute_get_unit(nw_receiver(decoder->queues[instr->pipe]), instr), instr) &&
           (!instr->unit_flag || unit_flag_assign_sequence(scalar, &decoder->unit_flags, instr));
}

static bool decode_nd(const struct nw_module *scalar, const struct decoder *decoder, struct instr *instr)
{
    instr->nd.hint = get_default_hint(decoder->control, false);
    instr->nd.task = decoder->program->party.task;
    instr->pipe = decoder_find_dma_pipe(decoder, instr);
    return instr->pipe != PIPE_ALL ||
           REPORT_ILLEGAL(scalar, instr, "%s needs an N-dimensional DMA, which %.*s does not have",
                          opcode_names[instr->op], NW_PARENT(scalar));
}

static bool set_spr(const struct nw_module *scalar, struct decoder *decoder, const struct instr *instr)
{
    uint64_t value = instr->spr.value;
    if (instr->spr.name == SPR_FFTS_BASE_ADDR) {
        decoder->ffts_base = value;
        return true;
    }
    if (instr->spr.name == SPR_UNIT_FLAGS) {
        unit_flag_clear_marks(scalar, &decoder->unit_flags);
        return true;
    }
    if (instr->spr.name == SPR_DMA_ATOMIC) {
        decoder->atomic_mode = (struct atomic_mode){value, instr->spr.combine, instr->spr.dtype, instr->site};
        return true;
    }
    decoder->control = value;
    return (mem_is_valid_hint(get_default_hint(value, false), false) &&
            mem_is_valid_hint(get_default_hint(value, true), true)) ||
           REPORT_ILLEGAL(scalar, instr,
                          "CTRL is 0x%" PRIx64 ", but bits 19:16 must be a load hint, and bits 23:20 a store hint",
                          value);
}

static bool check_cross_core_set(const struct nw_module *scalar, const struct decoder *decoder,
                                 const struct instr *instr)
{
    if (instr->pipe == PIPE_S)
        return REPORT_ILLEGAL(
            scalar, instr,
            "S cannot set a cross-core flag; specify the pipe whose instructions the other cores wait for");
    return decoder->ffts_base == decoder->expected_ffts_base ||
           REPORT_ILLEGAL(scalar, instr,
                          "FFTS_BASE_ADDR is 0x%" PRIx64 ", but %.*s needs 0x%" PRIx64 " to set a cross-core flag",
                          decoder->ffts_base, NW_PARENT(scalar), decoder->expected_ffts_base);
}

static bool decode_sync(const struct nw_module *scalar, struct decoder *decoder, struct instr *instr)
{
    struct flag_name *flag = &instr->sync.flag;
    if (!check_pipe_exists(scalar, decoder, instr, flag->from) || !check_pipe_exists(scalar, decoder, instr, flag->to))
        return false;
    if (instr->op == OP_WAIT_FLAG_DEV && decoder->cross_core_waits_on_s)
        flag->from = flag->to = PIPE_S;
    if (instr->op == OP_SET_FLAG)
        instr->sync.is_double_set = decoder->flag_balance[flag->from][flag->to][flag->id]++ > 0;
    if (instr->op == OP_WAIT_FLAG)
        decoder->flag_balance[flag->from][flag->to][flag->id]--;
    if (instr->op == OP_GET_BUF)
        instr->sync.ticket = decoder->get_buf_counts[flag->id]++;
    instr->pipe = instr_is_set(instr) ? flag->from : flag->to;
    instr->sync.participant = decoder->program->party;
    return instr->op != OP_SET_CROSS_CORE || check_cross_core_set(scalar, decoder, instr);
}

static void report_leftovers(const struct nw_module *scalar, const struct decoder *decoder)
{
    unit_flag_report_leftovers(scalar, &decoder->unit_flags);
    if (decoder->atomic_mode.is_on && decoder->atomic_mode.site)
        nw_report(scalar->sim, NW_MODE_LEFTOVER, decoder->atomic_mode.site, 0,
                  "%.*s ends with its atomic mode on, so the copies to GM of its later tasks will be atomic. Turn the "
                  "mode off before the program ends",
                  NW_PARENT(scalar));
}

bool decode_instruction(const struct nw_module *scalar, struct decoder *decoder, struct instr *instr)
{
    if (instr->op >= OP_COPY && instr->op <= OP_PREFETCH_STOP)
        return decode_dma(scalar, decoder, instr);
    if (instr_needs_nddma(instr))
        return decode_nd(scalar, decoder, instr);
    if (instr_is_set(instr) || instr_is_wait(instr))
        return decode_sync(scalar, decoder, instr);
    if (instr->op == OP_MMAD)
        return decode_mmad(scalar, decoder, instr);
    if (instr->op == OP_SET_SPR)
        return set_spr(scalar, decoder, instr);
    if (instr->op == OP_END) {
        report_leftovers(scalar, decoder);
        instr->pipe = PIPE_ALL;
    }
    return instr->pipe == PIPE_ALL || check_pipe_exists(scalar, decoder, instr, instr->pipe);
}
