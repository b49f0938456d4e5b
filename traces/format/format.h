/* The records and name tables of a trace file. docs/traces.md specifies the encoding.
 *
 * A record is a row of 64-bit words: numbers, then times. The first number is its source. Codes
 * are indices into the file's own name tables, so the model's enums may change. A later release
 * may append numbers, times, tables and block kinds without a new version. */
#pragma once

#include <stddef.h>

#include "model/engine/clock.h"

#define TRACE_MAGIC "\x89NWT\r\n\x1a\n"

constexpr int TRACE_VERSION = 1;
constexpr int TRACE_MAGIC_BYTES = 8;
constexpr int TRACE_PREAMBLE_BYTES = TRACE_MAGIC_BYTES + 4;
constexpr int TRACE_MAX_RECORDS = 1 << 14; /* per block */
constexpr int TRACE_MAX_WARPS = 1024;      /* per module */
constexpr int TRACE_STAGES = 9;
constexpr int TRACE_SOURCES = 3;       /* source operands per instruction */
constexpr int TRACE_GM = 0;            /* the space of every transaction */
constexpr int TRACE_SERVING_STAGE = 5; /* the stage that a transaction spends in its home */
constexpr int TRACE_LINE_BITS = 20;    /* a site is 0, or (file index + 1) << TRACE_LINE_BITS | line */

enum trace_kind {
    TRACE_TXN,
    TRACE_INSTR,
    TRACE_FLAG,
    TRACE_DRAM,
    TRACE_HOP,
    TRACE_HANDOVER,
    TRACE_LAUNCH,
    TRACE_WARP,
    TRACE_SIGNAL,
    TRACE_RECORD_KINDS,
    TRACE_NAMES = 0x100,
    TRACE_END,
};

/* Identifies an instruction. A pipe numbers its instructions from 1 in start order, modulo 2^32. */
struct trace_ref {
    uint64_t module, number;
};

static inline bool trace_is_same_ref(struct trace_ref a, struct trace_ref b)
{
    return a.module == b.module && a.number == b.number;
}

struct trace_txn {
    uint64_t module, id, site, address, bytes, op, hint, outcome, flags;
    uint64_t home;          /* 1 + the module that responded, or 0 */
    struct trace_ref cause; /* the instruction that sent it, or whose miss it serves; number 0 means none */
    nw_time entered[TRACE_STAGES], ended;
};

static inline nw_time trace_get_stage_end(const struct trace_txn *txn, size_t stage)
{
    return stage + 1 < TRACE_STAGES ? txn->entered[stage + 1] : txn->ended;
}

enum trace_role {
    ROLE_WORK,
    ROLE_SET,     /* sets `flag` */
    ROLE_WAIT,    /* waits for `flag` */
    ROLE_BARRIER, /* waits for earlier work */
};

/* Identifies a flag, counter or mutex within its core. */
struct trace_flag_name {
    uint64_t kind;
    uint64_t from, to; /* 1 + a pipe, or 0 for a kind that any pipe may use */
    uint64_t id;
};

struct trace_operand {
    uint64_t space; /* 1 + its code, or 0 for no operand */
    uint64_t address;
    uint64_t extent; /* from its first byte to the end of its last burst */
};

struct trace_instr {
    uint64_t module, number, op, pipe, site, role, bytes;
    struct trace_flag_name flag;
    uint64_t mode; /* of a cross-core set: 1 + its FFTS mode. Otherwise 0 */
    struct trace_operand to, from[TRACE_SOURCES];
    uint64_t unfinished;             /* still in flight when the run stopped, at `ended` */
    uint64_t opaque;                 /* may depend on more than its operands, or signal another core */
    uint64_t conflict_cycles;        /* lost to scratchpad bank conflicts */
    uint64_t extra_commands;         /* commands that line-aligned bursts would not have needed */
    uint64_t fetch_cycles;           /* stalled on instruction fetch */
    uint64_t unit_flag_stall_cycles; /* stalled by its unit flag after it started */
    /* For a block of SIMT threads, whose `extra_commands` counts the lines added by uncoalesced accesses. */
    uint64_t memory_cycles, lines;        /* cycles stalled only on GM; lines requested by loads and stores */
    uint64_t conflict_site, scatter_site; /* the kernel sites with the largest loss of each kind */
    uint64_t burst_count, burst_bytes;    /* of a copy's source if that is in GM, or else of its destination in GM */
    nw_time issued, started, ended;
};

/* An interval in which a flag had one nonzero value. */
struct trace_flag {
    uint64_t module;
    struct trace_flag_name flag;
    uint64_t value, site; /* `site` is that of the set or wait that assigned `value` */
    uint64_t unfinished;  /* the value was still current when the run stopped, at `until` */
    nw_time start, end;
};

/* A set was consumed, usually by a wait or a full barrier. In an FFTS collection, the last set consumes
 * all the others and then represents them; several waits may consume that set. */
struct trace_handover {
    uint64_t module; /* a core's flags, or FFTS */
    struct trace_ref set, consumer;
    uint64_t collected; /* the consumer is a set */
    nw_time sent, taken;
};

enum trace_step { STEP_TASK_STARTED, STEP_PROGRAM_SENT, STEP_PROGRAM_RETURNED, STEP_TASK_ENDED };

struct trace_launch {
    uint64_t module, step, task, site;
    uint64_t scalar; /* 1 + the pipe that runs the program, or 0 */
    nw_time time;
};

/* An interval in which a SIMT warp ran, or had one long stall. */
struct trace_warp {
    uint64_t module, warp, state, site;
    nw_time start, end;
};

/* As enum nw_signal_type. */
enum trace_signal_type {
    TRACE_SIGNAL_BIT,
    TRACE_SIGNAL_COUNT,
    TRACE_SIGNAL_MASK,
    TRACE_SIGNAL_STATE,
    TRACE_SIGNAL_CHOICE,
    TRACE_SIGNAL_NUMBER,
    TRACE_SIGNAL_BITS,
    TRACE_SIGNAL_MODULE,
    TRACE_SIGNAL_TXN, /* its value is a trace_pack_txn_id */
    TRACE_SIGNAL_TYPES,
};

/* An interval in which a signal that a module declares had a value. Intervals of one signal may overlap. */
struct trace_signal {
    uint64_t module, signal, element, value;
    uint64_t unfinished; /* the value was still held when the run stopped, at `end` */
    nw_time start, end;
};

constexpr int TRACE_MODULE_BITS = 21;
constexpr int TRACE_MAX_SIGNALS = 1 << 16;  /* over all classes */
constexpr int TRACE_MAX_ELEMENTS = 1 << 24; /* per signal */

static inline uint64_t trace_pack_txn_id(uint64_t sender, uint64_t id)
{
    return id << TRACE_MODULE_BITS | sender;
}

/* Returns a number that is unique to one element of one module's signal. */
static inline uint64_t trace_get_signal_key(uint64_t module, uint64_t signal, uint64_t element)
{
    return (module * TRACE_MAX_SIGNALS + signal) * TRACE_MAX_ELEMENTS + element;
}

enum trace_dram_field { FIELD_COLUMN = 1, FIELD_ROW = 2, FIELD_BANK = 4 };

struct trace_dram {
    uint64_t module, command, bank, row, column;
    nw_time time;
};

/* One message's transit through a link. */
struct trace_hop {
    uint64_t link;
    uint64_t sender, id;  /* for a transaction, `sender` is 1 + its originating module; 0 for other messages */
    uint64_t undelivered; /* never received: `taken` is the end of the trace */
    nw_time sent, arrived, taken;
};

struct trace_shape {
    size_t number_count, word_count;
};

static inline struct trace_shape trace_get_shape(enum trace_kind kind)
{
#define SHAPE(type, first_time)                                                        \
    {                                                                                  \
        offsetof(type, first_time) / sizeof(uint64_t), sizeof(type) / sizeof(uint64_t) \
    }
    static const struct trace_shape shapes[TRACE_RECORD_KINDS] = {
        [TRACE_TXN] = SHAPE(struct trace_txn, entered),     [TRACE_INSTR] = SHAPE(struct trace_instr, issued),
        [TRACE_FLAG] = SHAPE(struct trace_flag, start),     [TRACE_DRAM] = SHAPE(struct trace_dram, time),
        [TRACE_HOP] = SHAPE(struct trace_hop, sent),        [TRACE_HANDOVER] = SHAPE(struct trace_handover, sent),
        [TRACE_LAUNCH] = SHAPE(struct trace_launch, time),  [TRACE_WARP] = SHAPE(struct trace_warp, start),
        [TRACE_SIGNAL] = SHAPE(struct trace_signal, start),
    };
#undef SHAPE
    return shapes[kind];
}

struct trace_span {
    nw_time earliest, latest;
};

static inline struct trace_span trace_compute_span(struct trace_shape shape, const uint64_t *row)
{
    struct trace_span span = {NW_NEVER, 0};
    for (size_t word = shape.number_count; word < shape.word_count; word++)
        span = (struct trace_span){nw_min(span.earliest, row[word]), nw_max(span.latest, row[word])};
    return span;
}

static inline bool trace_has_overlap(struct trace_span a, struct trace_span b)
{
    return a.earliest <= b.latest && b.earliest <= a.latest;
}

/* A transaction or DRAM command affects a waveform for at most this many picoseconds after its end. */
constexpr int TRACE_LOOKBACK_TIME = 250000;

/* Returns the span of the records of `kind` that a waveform of `window` needs. */
static inline struct trace_span trace_extend_window(struct trace_span window, enum trace_kind kind)
{
    if (kind == TRACE_TXN || kind == TRACE_DRAM)
        window.earliest -= nw_min(window.earliest, TRACE_LOOKBACK_TIME);
    return window;
}

/* The part of a run that is recorded. If all fields are zero, that is the whole run. */
struct trace_limits {
    nw_time from, to;  /* `to` is 0 for no limit */
    const char *scope; /* a glob of modules or their enclosing scopes; null for all */
};

static inline bool trace_is_limited(struct trace_limits limits)
{
    return limits.from || limits.to || limits.scope;
}

/* A memory range that the scenario named. */
struct trace_buffer {
    const char *name;
    uint64_t space, base, bytes;
};

enum trace_direction { DIRECTION_READ, DIRECTION_WRITE, TRACE_DIRECTIONS };

enum trace_table {
    TABLE_METADATA, /* JSON */
    TABLE_CLOCK,    /* value: hertz */
    TABLE_MODULE,   /* paths; value: clock */
    TABLE_CLASS,    /* by module; value: 1 for a pipe whose instructions need no barrier between them */
    TABLE_OUTPUT,   /* by link: its sender's port; value: that module */
    TABLE_INPUT,    /* the same for its receiver */
    TABLE_FILE,
    TABLE_OPCODE,
    TABLE_PIPE,
    TABLE_SPACE,
    TABLE_MEM_OP, /* value: a bit for each trace_direction in which it carries data */
    TABLE_HINT,
    TABLE_OUTCOME,
    TABLE_MEM_FLAG, /* by bit */
    TABLE_STAGE,
    TABLE_DRAM_COMMAND, /* value: the trace_dram_fields that it uses */
    TABLE_FLAG_KIND,    /* value: its width in bits */
    TABLE_BUFFER,       /* value: its address */
    TABLE_EXTENT,       /* by buffer: the name of its space; value: its bytes */
    TABLE_LOAD,         /* a module's rate-limited component, or empty for the whole module; value: the module */
    TABLE_LOAD_AMOUNT,  /* by load: its kind; value: the amount transferred or computed */
    TABLE_LOAD_TIME,    /* by load: empty; value: the duration of that amount at the peak rate */
    TABLE_WARP_STATE,
    TABLE_LOAD_QUEUE,     /* by load: empty; value: the total queueing time, if measured */
    TABLE_CORE_KIND,      /* for a core whose name does not imply its kind; value: its scalar pipe */
    TABLE_SIGNAL,         /* as declared, with its placeholder; value: its trace_signal_type */
    TABLE_SIGNAL_CLASS,   /* by signal; value: its width in bits, or 0 */
    TABLE_SIGNAL_VALUE,   /* the names of each signal's values, in order; value: the signal */
    TABLE_SIGNAL_ELEMENT, /* the same for its elements */
    TABLE_LIMIT,          /* a struct trace_limits: `scope` or empty, with the value `from`; then the value `to` */
    TABLE_PARAM,          /* "class.parameter", for those that `explain` needs; value: that of an instance */
    TABLE_LOAD_LIMIT,     /* by load: empty; value: the maximum of the parameter that its amount is, or 0 */
    TRACE_TABLES,
};
