/* A traffic generator. From time zero it offers commands at a constant load, and stalls only on its
 * `outstanding` limit or on back-pressure. Latency is measured from the cycle in which a command is sent. */
#include <inttypes.h>
#include <string.h>

#include "bus/address_map.h"
#include "bus/classes.h"

enum pattern { SEQUENTIAL, RANDOM, STRIDE, SAME };
static const char *const pattern_names[] = {"sequential", "random", "stride", "same", nullptr};

/* The verification state of one block of `size` bytes. */
struct block_state {
    uint32_t write_count;
    bool busy;
};

struct traffic {
    struct nw_module base;
    struct mem_rsp_in rsp;
    struct mem_req_out req;
    uint64_t sent_count, next_offset; /* `next_offset` is the next command's address, relative to `start` */
    uint32_t in_flight;
    struct nw_store block_states;

    uint64_t count, start, span, stride, seed;
    uint32_t size, width, load, read_share, outstanding, hint, qos, partition, node;
    unsigned pattern;
    bool shareable, verify;
    uint64_t reads, writes, bytes, read_time, write_time, slowest, elapsed;
    struct nw_probe finished;
};

static uint64_t draw_random_offset(struct traffic *traffic)
{
    return nw_random_below(&traffic->seed, traffic->span / traffic->size) * traffic->size;
}

static bool traffic_setup(struct nw_module *module, struct nw_error *error)
{
    struct traffic *traffic = NW_SELF(module, struct traffic);
    if (!nw_is_power_of_two(traffic->size))
        return nw_fail(error, "size must be a power of two, not %u", traffic->size);
    if (traffic->pattern != STRIDE)
        traffic->stride = traffic->pattern == SEQUENTIAL ? traffic->size : 0;
    if ((traffic->start | traffic->span | traffic->stride) % traffic->size)
        return nw_fail(error, "base, span and stride must be multiples of size, %u B", traffic->size);
    if (!mem_hint_names[traffic->hint])
        return nw_fail(error, "no hint has the code %u", traffic->hint);
    traffic->block_states = nw_make_store(module->arena, traffic->span / traffic->size * sizeof(struct block_state));
    traffic->next_offset = traffic->pattern == RANDOM ? draw_random_offset(traffic) : 0;
    nw_wake(module, 0);
    return true;
}

static uint64_t compute_block_state_offset(const struct traffic *traffic, uint64_t address)
{
    return (address - traffic->start) / traffic->size * sizeof(struct block_state);
}

static struct block_state read_block_state(const struct traffic *traffic, uint64_t address)
{
    struct block_state block;
    nw_store_read(&traffic->block_states, compute_block_state_offset(traffic, address), &block, sizeof(block));
    return block;
}

/* Generates the expected contents of the range of `txn` after `write_count` writes: zeros if there were none. */
static void generate_pattern(uint8_t *bytes, const struct mem_txn *txn, uint64_t write_count)
{
    uint64_t state = txn->address ^ write_count << 48;
    for (unsigned i = 0; i < txn->bytes; i++)
        bytes[i] = write_count ? (uint8_t)nw_random(&state) : 0;
}

/* Records the start or the end of `txn`. Returns the write count of its block. */
static uint32_t update_block_state(struct traffic *traffic, const struct mem_txn *txn, bool is_start)
{
    struct block_state block = read_block_state(traffic, txn->address);
    block.write_count += is_start && txn->op == MEM_WRITE;
    block.busy = is_start;
    nw_store_write(&traffic->block_states, compute_block_state_offset(traffic, txn->address), &block, sizeof(block));
    return block.write_count;
}

static void verify_response(struct traffic *traffic, const struct mem_txn *txn)
{
    static const uint8_t zeros[MEM_LINE];
    uint8_t expected[MEM_LINE];
    generate_pattern(expected, txn, update_block_state(traffic, txn, false));
    if (txn->op != MEM_READ)
        return;
    const uint8_t *actual = txn->data ? mem_get_bytes(txn) : zeros;
    if (memcmp(actual, expected, txn->bytes) == 0)
        return;
    size_t index = 0;
    while (actual[index] == expected[index])
        index++;
    nw_report(traffic->base.sim, NW_CHECK, 0, 0, "%s: data mismatch at 0x%" PRIx64 ": expected 0x%02x, got 0x%02x",
              traffic->base.path, txn->address + index, expected[index], actual[index]);
}

static void retire_command(struct traffic *traffic, struct mem_txn *txn, nw_cycle now)
{
    if (traffic->verify)
        verify_response(traffic, txn);
    mem_finish_txn(&traffic->base, &traffic->finished, txn, now);
    nw_time latency = txn->ended - txn->entered[STAGE_ISSUE];
    *(txn->op == MEM_READ ? &traffic->reads : &traffic->writes) += 1;
    *(txn->op == MEM_READ ? &traffic->read_time : &traffic->write_time) += latency;
    traffic->slowest = nw_max(traffic->slowest, latency);
    traffic->elapsed = txn->ended;
    traffic->bytes += txn->bytes;
    traffic->in_flight--;
    nw_delete(&traffic->base, txn);
}

static void issue_command(struct traffic *traffic, nw_cycle now)
{
    struct mem_txn *txn = nw_new(&traffic->base, struct mem_txn);
    enum mem_op op = nw_random_below(&traffic->seed, 100) < traffic->read_share ? MEM_READ : MEM_WRITE;
    mem_begin(txn, op, traffic->start + traffic->next_offset, traffic->size, nw_time_of(&traffic->base, now));
    txn->id = ++traffic->sent_count;
    txn->source = (uint16_t)traffic->node;
    txn->hint = (enum mem_hint)traffic->hint;
    txn->qos = (uint8_t)traffic->qos;
    txn->partition = (uint8_t)traffic->partition;
    txn->flags = traffic->shareable ? MEM_SHAREABLE : 0;
    if (traffic->verify) {
        uint32_t write_count = update_block_state(traffic, txn, true);
        if (op == MEM_WRITE)
            generate_pattern(mem_allocate_bytes(&traffic->base, txn), txn, write_count);
    }
    traffic->in_flight++;
    traffic->next_offset = traffic->pattern == RANDOM ? draw_random_offset(traffic)
                                                      : (traffic->next_offset + traffic->stride) % traffic->span;
    nw_send(&traffic->req, txn, now);
}

static nw_cycle traffic_step(struct nw_module *module, nw_cycle now)
{
    struct traffic *traffic = NW_SELF(module, struct traffic);
    while (nw_ready(&traffic->rsp, now))
        retire_command(traffic, nw_take(&traffic->rsp, now), now);

    while (traffic->sent_count < traffic->count && traffic->in_flight < traffic->outstanding) {
        nw_cycle issue_at = traffic->sent_count * traffic->size * 100 / ((uint64_t)traffic->width * traffic->load);
        if (now < issue_at)
            return issue_at;
        if (traffic->verify && read_block_state(traffic, traffic->start + traffic->next_offset).busy)
            break;
        if (!nw_can_send(&traffic->req, now))
            break;
        issue_command(traffic, now);
    }
    return NW_NEVER;
}

static void traffic_untimed(struct nw_module *module, void *access)
{
    mem_pass(nw_receiver(&NW_SELF(module, struct traffic)->req), access);
}

static void traffic_stuck(struct nw_module *module)
{
    const struct traffic *traffic = NW_SELF(module, struct traffic);
    if (traffic->in_flight)
        nw_report(module->sim, NW_DEADLOCK, 0, 0, "%s waits for %u responses", module->path, traffic->in_flight);
}

constexpr uint64_t MAX_PARAMETER_VALUE = UINT64_C(1) << 40;

const struct nw_class traffic_class = {
    .name = "traffic",
    .help = "A generator of reads and writes. Its bandwidth is bytes / elapsed; its latency is read_time / reads.",
    .size = sizeof(struct traffic),
    .setup = traffic_setup,
    .step = traffic_step,
    .untimed = traffic_untimed,
    .stuck = traffic_stuck,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct traffic, req, mem_req, "Commands."),
        NW_PORT(struct traffic, rsp, mem_rsp, "Their responses.")),
    .params = NW_PARAMS(
        NW_PARAM(struct traffic, count, NW_COUNT, "1000", 0, MAX_PARAMETER_VALUE, "Commands to send."),
        NW_PARAM(struct traffic, size, NW_BYTES, "512", 1, MEM_LINE, "Of each; a power of two."),
        NW_PARAM(struct traffic, width, NW_BYTES_PER_CYCLE, "512", 1, 65536, "The rate that is full load."),
        NW_PARAM(struct traffic, load, NW_PERCENT, "100", 1, 100, "The share of that rate to offer."),
        NW_PARAM(struct traffic, read_share, NW_PERCENT, "100", 0, 100, "The rest are writes, mixed at random."),
        NW_CHOICE(struct traffic, pattern, pattern_names, "sequential", "How addresses follow each other."),
        NW_PARAM_AS("base", struct traffic, start, NW_BYTES, "0", 0, MAX_PARAMETER_VALUE, "The lowest address."),
        NW_PARAM(struct traffic, span, NW_BYTES, "1MiB", 1, MAX_PARAMETER_VALUE, "Addresses wrap within this range."),
        NW_PARAM(struct traffic, stride, NW_BYTES, "4KiB", 1, MAX_PARAMETER_VALUE, "The step of the pattern 'stride'."),
        NW_PARAM(struct traffic, outstanding, NW_COUNT, "64", 1, 65536, "Commands that may be unanswered."),
        NW_PARAM(struct traffic, seed, NW_COUNT, "1", 0, UINT32_MAX, "Of addresses and the mix."),
        NW_PARAM(struct traffic, hint, NW_COUNT, "0", 0, HINT_CODE_COUNT - 1, "The L2 hint, by its code."),
        NW_SWITCH(struct traffic, shareable, "false", "Whether the directory sees its commands."),
        NW_PARAM(struct traffic, qos, NW_COUNT, "0", 0, 15, "Priority; higher goes first."),
        NW_PARAM(struct traffic, partition, NW_COUNT, "0", 0, UINT8_MAX, "Its MPAM partition, if no SMMU sets it."),
        NW_PARAM(struct traffic, node, NW_COUNT, "0", 0, MAX_FABRIC_NODES - 1, "Where responses go, if no SMMU sets it."),
        NW_SWITCH(struct traffic, verify, "false",
                  "Write patterns and check every read. A command then waits for any other to its address, "
                  "and the range must be this generator's alone.")),
    .stats = NW_STATS(
        NW_STAT(struct traffic, reads, NW_COUNT, "Reads answered."),
        NW_STAT(struct traffic, writes, NW_COUNT, "Writes answered."),
        NW_STAT(struct traffic, bytes, NW_BYTES, "Their data."),
        NW_STAT(struct traffic, read_time, NW_TIME, "The sum of the reads' latencies."),
        NW_STAT(struct traffic, write_time, NW_TIME, "The sum of the writes' latencies."),
        NW_STAT(struct traffic, slowest, NW_TIME, "The longest latency."),
        NW_STAT(struct traffic, elapsed, NW_TIME, "When the last response arrived.")),
    .probes = NW_PROBES(NW_PROBE(struct traffic, finished, txn)),
    // clang-format on
};
