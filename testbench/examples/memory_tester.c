/* A plugin that originates transactions: it writes a pattern to each line of a range, reads it back and compares. */
#include <string.h>

#include "model/engine/plugin.h"
#include "model/protocol/mem.h"

struct memory_tester {
    struct nw_module base;
    struct mem_req_out req;
    struct mem_rsp_in rsp;
    struct nw_probe finished;
    uint64_t start, lines, outstanding, node;
    uint64_t sent_count, completed_count; /* the writes come first, and then the reads */
    uint64_t verified_lines;
};

static void generate_pattern(uint8_t bytes[MEM_LINE], uint64_t address)
{
    for (uint64_t offset = 0; offset < MEM_LINE; offset += sizeof(address))
        memcpy(bytes + offset, &(uint64_t){~(address + offset)}, sizeof(address));
}

static void send_command(struct memory_tester *tester, nw_cycle now)
{
    enum mem_op op = tester->sent_count < tester->lines ? MEM_WRITE : MEM_READ;
    uint64_t address = tester->start + tester->sent_count % tester->lines * MEM_LINE;
    struct mem_txn *txn = nw_new(&tester->base, struct mem_txn);
    mem_begin(txn, op, address, MEM_LINE, nw_time_of(&tester->base, now));
    txn->id = ++tester->sent_count;
    txn->source = (uint16_t)tester->node;
    if (op == MEM_WRITE)
        generate_pattern(mem_allocate_bytes(&tester->base, txn), address);
    nw_send(&tester->req, txn, now);
}

/* The response is the same object as the request, and its originator frees it. */
static void receive_response(struct memory_tester *tester, struct mem_txn *txn, nw_cycle now)
{
    uint8_t expected[MEM_LINE];
    generate_pattern(expected, txn->address);
    const uint8_t *actual = mem_get_bytes(txn); /* null stands for zeros */
    tester->verified_lines += txn->op == MEM_READ && actual && !memcmp(actual, expected, MEM_LINE);
    tester->completed_count++;
    mem_finish_txn(&tester->base, &tester->finished, txn, now);
    nw_delete(&tester->base, txn);
}

/* Memory may reorder commands, so the reads wait until every write is complete. */
static bool has_ready_command(const struct memory_tester *tester)
{
    uint64_t phase_end = tester->completed_count < tester->lines ? tester->lines : 2 * tester->lines;
    return tester->sent_count < phase_end && tester->sent_count - tester->completed_count < tester->outstanding;
}

static nw_cycle memory_tester_step(struct nw_module *module, nw_cycle now)
{
    struct memory_tester *tester = NW_SELF(module, struct memory_tester);
    while (nw_ready(&tester->rsp, now))
        receive_response(tester, nw_take(&tester->rsp, now), now);
    if (!has_ready_command(tester) || !nw_can_send(&tester->req, now))
        return NW_NEVER; /* the links wake it for a response or a credit */
    send_command(tester, now);
    return now + 1;
}

static bool memory_tester_setup(struct nw_module *module, struct nw_error *error)
{
    nw_wake(module, 0); /* no message would start it */
    return NW_SELF(module, struct memory_tester)->start % MEM_LINE == 0 ||
           nw_fail(error, "start must be a multiple of %d", MEM_LINE);
}

static const struct nw_class memory_tester_class = {
    .name = "memory_tester",
    .help = "Writes a pattern to a range of memory, and reads it back.",
    .size = sizeof(struct memory_tester),
    .setup = memory_tester_setup,
    .step = memory_tester_step,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct memory_tester, req, mem_req, "Commands."),
        NW_PORT(struct memory_tester, rsp, mem_rsp, "Their responses.")),
    .params = NW_PARAMS(
        NW_PARAM(struct memory_tester, start, NW_BYTES, "0", 0, UINT64_C(1) << 40, "The address of the first line."),
        NW_PARAM(struct memory_tester, lines, NW_COUNT, "64", 1, 1 << 30, "Lines of 512 B to test."),
        NW_PARAM(struct memory_tester, outstanding, NW_COUNT, "8", 1, 1024, "Commands that may be in flight."),
        NW_PARAM(struct memory_tester, node, NW_COUNT, "0", 0, 4095, "The node of a fabric that responses go to.")),
    .stats = NW_STATS(
        NW_STAT(struct memory_tester, verified_lines, NW_COUNT, "Lines that were read back unchanged.")),
    .probes = NW_PROBES(NW_PROBE(struct memory_tester, finished, txn)),
    // clang-format on
};

NW_PLUGIN(&memory_tester_class);
