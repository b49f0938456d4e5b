#include "model/protocol/mem.h"

#include <inttypes.h>
#include <string.h>

static_assert(offsetof(struct mem_txn, entered[STAGE_ISSUE + 1]) == NW_CACHE_LINE,
              "a command's issue time must be in its first cache line");

const struct nw_protocol mem_protocol = {"mem", nullptr};
const struct nw_protocol mem_req_protocol = {"mem_req", &mem_protocol};
const struct nw_protocol mem_rsp_protocol = {"mem_rsp", &mem_protocol};
const struct nw_topic txn_topic = {"txn"};

const char *const mem_op_names[] = {"read",    "write", "prefetch", "atomic", "reduce",
                                    "preload", "flush", "discard",  nullptr};
const char *const mem_outcome_names[] = {"uncached", "hit", "miss", "partial", "merged", nullptr};
const char *const mem_flag_names[] = {"shareable",  "force_home", "caching",    "walk", "dma",
                                      "write_back", "snooped",    "superseded", nullptr};
const char *const mem_stage_names[] = {"issue", "smmu",   "noc_down", "aa",    "ha",
                                       "mem",   "noc_up", "reorder",  "write", nullptr};
const char *const mem_hint_names[HINT_CODE_COUNT] = {
    [HINT_FIRST_VICTIM] = "first_victim",
    [HINT_LAST_VICTIM] = "last_victim",
    [HINT_PERSISTENT] = "persistent",
    [HINT_NO_ALLOC] = "no_alloc",
    [HINT_CLEAN] = "clean",
    [HINT_DROP] = "drop",
    [HINT_WRITE_THROUGH] = "write_through",
};

void mem_finish_txn(const struct nw_module *module, const struct nw_probe *probe, struct mem_txn *txn, nw_cycle now)
{
    nw_time next = txn->ended = nw_time_of(module, now);
    for (int stage = STAGE_COUNT - 1; stage > STAGE_ISSUE; stage--)
        next = txn->entered[stage] = txn->entered[stage] ? txn->entered[stage] : next;
    nw_fire_probe(module, probe, txn);
    mem_drop_data(module, txn);
}

static void count_with_wraparound(unsigned op, uint8_t *memory, const uint8_t *operand, size_t bytes)
{
    uint64_t count = 0, limit = 0;
    memcpy(&count, memory, bytes);
    memcpy(&limit, operand, bytes);
    if (op == BITWISE_INCREMENT)
        count = count >= limit ? 0 : count + 1;
    else
        count = !count || count > limit ? limit : count - 1;
    memcpy(memory, &count, bytes);
}

void mem_combine_bytes(enum dtype dtype, unsigned op, uint8_t *memory, const uint8_t *operand, const uint8_t *expected,
                       size_t bytes)
{
    if (op < BITWISE_AND)
        dtype_combine(dtype, op, memory, operand, bytes / dtype_get_bytes(dtype));
    else if (op < BITWISE_EXCHANGE)
        for (size_t i = 0; i < bytes; i++)
            memory[i] = op == BITWISE_AND  ? memory[i] & operand[i]
                        : op == BITWISE_OR ? memory[i] | operand[i]
                                           : memory[i] ^ operand[i];
    else if (op >= BITWISE_INCREMENT)
        count_with_wraparound(op, memory, operand, nw_min(bytes, sizeof(uint64_t)));
    else if (op == BITWISE_EXCHANGE || !memcmp(memory, expected, bytes))
        memcpy(memory, operand, bytes);
}

void mem_combine_atomic(const struct mem_txn *txn, uint8_t *memory)
{
    static const uint8_t zeros[MEM_LINE];
    mem_combine_bytes(txn->dtype, txn->combine, memory, txn->data ? mem_get_bytes(txn) : zeros,
                      txn->data ? mem_get_expected_bytes(txn) : zeros, txn->bytes);
}

void mem_apply_atomic(const struct nw_module *module, struct mem_txn *txn, uint8_t *memory)
{
    uint8_t old_value[MEM_LINE];
    memcpy(old_value, memory, txn->bytes);
    mem_combine_atomic(txn, memory);
    if (txn->op == MEM_ATOMIC)
        memcpy(mem_allocate_bytes(module, txn), old_value, txn->bytes);
    else
        mem_drop_data(module, txn);
}

void mem_serve(const struct nw_module *module, struct nw_store *store, struct mem_txn *txn)
{
    if (nw_unlikely(txn->offset + txn->bytes > store->size)) {
        nw_report(module->sim, NW_OUT_OF_BOUNDS, txn->site, 0, "address 0x%" PRIx64 " is beyond the %s of %s",
                  txn->address, nw_value_format(store->size, NW_BYTES).text, module->path);
    } else if (txn->op == MEM_READ) {
        mem_load_data(module, txn, store, txn->offset);
    } else if (txn->op == MEM_WRITE) {
        nw_store_write(store, txn->offset, mem_get_bytes(txn), txn->bytes);
        mem_drop_data(module, txn);
    } else if (txn->op != MEM_PREFETCH) {
        uint8_t memory[MEM_LINE];
        nw_store_read(store, txn->offset, memory, txn->bytes);
        mem_apply_atomic(module, txn, memory);
        nw_store_write(store, txn->offset, memory, txn->bytes);
    }
}

void mem_serve_untimed(struct nw_store *store, struct mem_access *access)
{
    access->served = access->offset + access->bytes <= store->size;
    if (access->served && access->kind == ACCESS_PEEK)
        nw_store_read(store, access->offset, access->data, access->bytes);
    if (access->served && access->kind == ACCESS_FILL)
        nw_store_write(store, access->offset, access->data, access->bytes);
}
