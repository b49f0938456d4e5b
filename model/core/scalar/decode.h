/* The decode stage of a scalar pipe. It processes instructions in program order, before they issue. */
#pragma once

#include "model/core/pipe.h"
#include "model/core/program.h"
#include "model/core/unit_flag.h"

/* The state of the decoder, within its scalar pipe. */
struct decoder {
    struct instr_out *queues[PIPE_COUNT]; /* null for S, and for a pipe that the core does not have */
    const struct program *program;
    uint8_t copy_pipe_cache[SPACE_COUNT][SPACE_COUNT]; /* by source and destination, for sub 0; 0 until looked up */
    uint64_t control;                                  /* the register CTRL */
    uint64_t ffts_base, expected_ffts_base;            /* the register FFTS_BASE_ADDR, and its correct value */
    int64_t flag_balance[PIPE_COUNT][PIPE_COUNT][PIPE_FLAG_IDS]; /* decoded sets minus decoded waits */
    uint64_t get_buf_counts[BUFFER_IDS];
    bool cross_core_waits_on_s;
    struct atomic_mode {
        bool is_on;
        uint8_t combine, dtype;
        nw_site site; /* of the call that set it, or 0 if that was in an earlier program */
    } atomic_mode;    /* of copies to GM; it outlives a program */
    struct unit_flag_tracker unit_flags;
};

void decoder_begin_program(struct decoder *decoder, const struct program *program);

/* The DMA pipe that executes a copy or prefetch, or PIPE_ALL if there is none. */
enum pipe_id decoder_find_dma_pipe(const struct decoder *decoder, const struct instr *instr);

/* Fills in the derived fields of `instr`, or reports that the core of `scalar` cannot execute it. */
[[nodiscard]] bool decode_instruction(const struct nw_module *scalar, struct decoder *decoder, struct instr *instr);
