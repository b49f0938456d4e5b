/* Memory transactions. One object is the request and then its response, and returns to the module
 * that began it. Every request gets exactly one response. */
#pragma once

#include "model/base/queue.h"
#include "model/engine/findings.h"
#include "model/engine/link.h"
#include "model/engine/probe.h"
#include "model/engine/store.h"
#include "model/protocol/isa.h"

constexpr int MEM_BEAT = 32;
constexpr int MEM_SECTOR = 128;
constexpr int MEM_LINE = 512;

enum mem_op : uint8_t {
    MEM_READ,
    MEM_WRITE,
    MEM_PREFETCH, /* a read whose response has no data */
    MEM_ATOMIC,   /* combines its data with memory's, and returns the old bytes */
    MEM_REDUCE,   /* the same, returning nothing */
    /* The rest end at a private cache, and carry no data. */
    MEM_PRELOAD, /* starts the fills of `lines` lines, and completes once they are sent */
    MEM_FLUSH,   /* DCCI: writes back and drops the lines of `part`, and completes once memory has them */
    MEM_DISCARD, /* DCI: only drops them */
};
extern const char *const mem_op_names[];

static inline bool mem_is_valid_hint(enum mem_hint hint, bool is_store)
{
    return mem_hint_names[hint] && (is_store ? hint != HINT_CLEAN && hint != HINT_DROP : hint != HINT_WRITE_THROUGH);
}

/* Set by the first cache or memory that serves the command. */
enum mem_outcome : uint8_t {
    OUTCOME_UNCACHED, /* it passed through no cache */
    OUTCOME_HIT,
    OUTCOME_MISS,
    OUTCOME_PARTIAL, /* some sectors hit */
    OUTCOME_MERGED,  /* it waited for another command's miss */
};
extern const char *const mem_outcome_names[];

enum mem_flags {
    MEM_SHAREABLE = 1,
    MEM_FORCE_HOME = 2,   /* the SMMU chose the home */
    MEM_CACHING = 4,      /* from a coherent cache, which keeps the line */
    MEM_WALK = 8,         /* an SMMU's read of a page table */
    MEM_DMA = 16,         /* from a DMA engine */
    MEM_WRITE_BACK = 32,  /* a cache's own write of dirty bytes */
    MEM_SNOOPED = 64,     /* a pooled write-back that a snoop collected; L2 finishes it with no response */
    MEM_SUPERSEDED = 128, /* a write-back that a snoop overtook; L2 responds and writes nothing */
};
extern const char *const mem_flag_names[]; /* by bit */

/* The stages of a command, in order. A stage lasts until the next one is entered. */
enum mem_stage {
    STAGE_ISSUE,    /* its sender made it; includes the bus interface */
    STAGE_SMMU,     /* the SMMU took it */
    STAGE_NOC_DOWN, /* it left the SMMU */
    STAGE_AA,       /* the address agent took it */
    STAGE_HA,       /* the home agent took it */
    STAGE_MEM,      /* L2 took it, or with no L2 the memory */
    STAGE_NOC_UP,   /* the response left L2, or with no L2 the memory */
    STAGE_REORDER,  /* the reorder buffer took it */
    STAGE_WRITE,    /* it left for the scratchpad */
    STAGE_COUNT,
};
extern const char *const mem_stage_names[];

/* The bytes of one line. The byte at an address is at that address modulo MEM_LINE. */
struct mem_data {
    uint8_t bytes[MEM_LINE];
};

constexpr int MEM_TAG_COUNT = 1024;
constexpr int MEM_NO_TAG = UINT16_MAX;

struct mem_txn {
    /* The first cache line has all that the fabric reads. */
    uint64_t address;      /* as its sender gave it; the range stays within one line */
    uint64_t offset;       /* the same byte within the target memory; each interleave narrows it */
    struct mem_data *data; /* pooled and owned; null means zeros */
    uint16_t bytes;
    uint16_t payload;        /* the bytes that it now carries over a bus */
    uint16_t source, target; /* fabric nodes: the destination of the response, and the current destination */
    enum mem_op op;
    enum mem_hint hint;
    enum mem_outcome outcome;
    uint8_t flags;  /* enum mem_flags */
    uint8_t qos;    /* 0 to 15; higher goes first */
    uint8_t master; /* its port on the bus interface */
    union {
        struct {
            uint8_t combine, dtype; /* of an atomic: an enum binary_op or bitwise_op, and an enum dtype */
        };
        uint16_t lines; /* of a preload */
        uint16_t part;  /* of a flush or discard: enum cache_part */
    };
    nw_site site;
    uint32_t local;                    /* a DMA's address in its scratchpad */
    uint16_t tag, predecessor_tag;     /* a DMA's own number for it, and for the command before it in its chain */
    uint8_t partition;                 /* MPAM */
    unsigned responder : 21;           /* 1 + the id of the module that responded, or 0 */
    unsigned from_thread : 1;          /* of a SIMT kernel */
    unsigned is_instruction_fetch : 1; /* it fetches instructions */
    unsigned ends_burst : 1;           /* a DMA's last command of a burst */

    nw_time entered[STAGE_COUNT]; /* 0 for a stage that it skipped, until mem_finish_txn */
    nw_time ended;
    uint64_t id;             /* counts from 1 for each sender */
    uint64_t predecessor_id; /* the id of the command that `predecessor_tag` names */
    uint32_t requester;      /* 1 + the id of the pipe whose cached access or small atomic needs it, or 0 */
    uint32_t instr;          /* the number of the instruction that needs it, on that pipe or else its sender; or 0 */
    void *owner;             /* private to the sender */
    struct mem_txn *next;    /* in a queue of the current owner */
    /* Optional. A DMA's layout conversion between the command's bytes and its scratchpad, below `local_end`. */
    void (*reshape)(const struct nw_module *scratchpad, struct mem_txn *txn, struct nw_store *store);
    uint32_t local_end;
};

/* First in, first out. Initialise it with {}. */
struct mem_queue {
    NW_QUEUE_OF(struct mem_txn);
};

static inline void mem_enqueue(struct mem_queue *queue, struct mem_txn *txn)
{
    nw_queue_push(queue, txn);
}

/* Returns null if `queue` is empty. */
static inline struct mem_txn *mem_dequeue(struct mem_queue *queue)
{
    return queue->first ? nw_queue_pop(queue) : nullptr;
}

/* A port of `mem` passes requests and responses alike, as a ring does. */
NW_PROTOCOL(mem, struct mem_txn);
NW_PROTOCOL(mem_req, struct mem_txn);
NW_PROTOCOL(mem_rsp, struct mem_txn);

/* Each finished struct mem_txn, from the module that began it. */
extern const struct nw_topic txn_topic;

/* Returns the size in bytes of the aligned units of size `unit` that a range overlaps. */
static inline uint32_t mem_compute_span(uint64_t address, uint32_t bytes, uint32_t unit)
{
    return (uint32_t)nw_round_up(address % unit + bytes, unit);
}

/* Returns a bit for each of those units, from the start of the range's line. `unit` is at least MEM_BEAT. */
static inline unsigned mem_compute_unit_mask(uint64_t address, uint32_t bytes, uint32_t unit)
{
    uint32_t first = address % MEM_LINE;
    return (2U << (first + bytes - 1) / unit) - (1U << first / unit);
}

static inline bool mem_has_request_data(enum mem_op op)
{
    return op == MEM_WRITE || op == MEM_ATOMIC || op == MEM_REDUCE;
}

static inline bool mem_has_response_data(enum mem_op op)
{
    return op == MEM_READ || op == MEM_ATOMIC;
}

/* Makes `txn` a new request, with every other field zero. */
static inline void mem_begin(struct mem_txn *txn, enum mem_op op, uint64_t address, uint32_t bytes, nw_time now)
{
    assert(bytes && address % MEM_LINE + bytes <= MEM_LINE);
    /* A cache line at a time, which GCC clears with a few stores instead of a slow string instruction. */
#pragma GCC unroll 4
    for (size_t offset = 0; offset < sizeof(*txn); offset += NW_CACHE_LINE)
        __builtin_memset((char *)txn + offset, 0, nw_min(sizeof(*txn) - offset, NW_CACHE_LINE));
    txn->address = txn->offset = address;
    txn->bytes = (uint16_t)bytes;
    txn->payload = mem_has_request_data(op) ? (uint16_t)mem_compute_span(address, bytes, MEM_BEAT) : 0;
    txn->op = op;
    txn->entered[STAGE_ISSUE] = now;
}

static inline void mem_enter_stage(struct mem_txn *txn, enum mem_stage stage, const struct nw_module *module,
                                   nw_cycle cycle)
{
    txn->entered[stage] = nw_time_of(module, cycle);
}

/* For a cache or memory that takes a request: STAGE_MEM begins at the first of them. */
static inline void mem_arrive(struct mem_txn *txn, const struct nw_module *module, nw_cycle now)
{
    if (!txn->entered[STAGE_MEM])
        mem_enter_stage(txn, STAGE_MEM, module, now);
}

static inline void mem_drop_data(const struct nw_module *module, struct mem_txn *txn)
{
    if (txn->data)
        nw_delete(module, txn->data);
    txn->data = nullptr;
}

/* The command's own bytes, or null if they are zeros. */
static inline uint8_t *mem_get_bytes(const struct mem_txn *txn)
{
    return txn->data ? txn->data->bytes + txn->address % MEM_LINE : nullptr;
}

/* Like mem_get_bytes, but allocates if needed. The caller must overwrite all the bytes. */
static inline uint8_t *mem_allocate_bytes(const struct nw_module *module, struct mem_txn *txn)
{
    if (!txn->data)
        txn->data = nw_new(module, struct mem_data);
    return mem_get_bytes(txn);
}

/* What a compare and exchange expects, which travels in the other half of its line. It must have data. */
static inline uint8_t *mem_get_expected_bytes(const struct mem_txn *txn)
{
    return txn->data->bytes + (txn->address + MEM_LINE / 2) % MEM_LINE;
}

/* Loads the bytes of `store` at `offset` into a command that has no data. */
static inline void mem_load_data(const struct nw_module *module, struct mem_txn *txn, const struct nw_store *store,
                                 uint64_t offset)
{
    if (!nw_store_is_unallocated(store, offset, txn->bytes))
        nw_store_read(store, offset, mem_allocate_bytes(module, txn), txn->bytes);
}

/* Turns a request into its response, which leaves at `departure`. Reads return whole sectors. */
static inline void mem_answer(struct mem_txn *txn, const struct nw_module *module, nw_cycle departure)
{
    txn->target = txn->source;
    txn->responder = module->id + 1;
    txn->payload =
        mem_has_response_data(txn->op) ? (uint16_t)mem_compute_span(txn->address, txn->bytes, MEM_SECTOR) : 0;
    mem_enter_stage(txn, STAGE_NOC_UP, module, departure);
}

/* For the module that began a command: gives skipped stages no length, reports it, drops its data. */
void mem_finish_txn(const struct nw_module *module, const struct nw_probe *probe, struct mem_txn *txn, nw_cycle now);

/* An access that takes no time, passed along request links as a command would be. */
struct mem_access {
    enum {
        ACCESS_PEEK,     /* the newest bytes, wherever they are */
        ACCESS_FILL,     /* into DRAM, leaving the range in no cache */
        ACCESS_WARM,     /* into L2 */
        ACCESS_WARM_TLB, /* ends at the SMMU; the only kind whose range may leave a line */
        ACCESS_LOOK_UP,  /* ends at a private cache, which serves it as a hit if it has the line */
        ACCESS_RESERVE,  /* begins a code_reservation; served if the line is present or being filled */
    } kind;
    uint64_t address, offset; /* as in a command */
    uint64_t bytes;
    uint8_t *data; /* the range's first byte */
    uint16_t target;
    bool is_snoop; /* from a home agent to a coherent cache, which does not forward it */
    bool served;   /* set by the final module; stays false for an unmapped address */
};

/* Asks a cache of vector functions to keep a line for the function numbered `function_sequence`. A preload
 * of the line has that number as its id. */
struct code_reservation {
    struct mem_access access;
    uint64_t function_sequence, current_sequence;
    bool can_allocate; /* for an absent line: its fill would evict nothing that is needed as soon */
};

static inline void mem_pass(struct nw_module *receiver, struct mem_access *access)
{
    if (receiver && receiver->class->untimed)
        receiver->class->untimed(receiver, access);
}

/* For memories that keep their bytes in a store, by offset. */

/* Moves the bytes of a command of any op. One beyond the store is an out_of_bounds finding. */
void mem_serve(const struct nw_module *module, struct nw_store *store, struct mem_txn *txn);
void mem_serve_untimed(struct nw_store *store, struct mem_access *access);

/* memory = memory op operand, for an enum binary_op or bitwise_op. */
void mem_combine_bytes(enum dtype dtype, unsigned op, uint8_t *memory, const uint8_t *operand, const uint8_t *expected,
                       size_t bytes);

/* Combines an atomic's operand into `memory`, the stored bytes of its range. */
void mem_combine_atomic(const struct mem_txn *txn, uint8_t *memory);
/* The same, after which MEM_ATOMIC carries the old bytes, and MEM_REDUCE none. */
void mem_apply_atomic(const struct nw_module *module, struct mem_txn *txn, uint8_t *memory);
