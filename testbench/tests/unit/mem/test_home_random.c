/* Random traffic from a core, the CPU agent and the host, checked against a byte array. Concurrent
 * commands share lines and sectors, but never a byte that one of them writes. */
#include <stdio.h>

#include "testbench/tests/support/home.h"

constexpr int SPAN = 12 * MEM_LINE;
constexpr int WRITABLE = 10 * MEM_LINE; /* only the host writes the rest, so that dropping it loses nothing */
constexpr int MAX_OUTSTANDING = 24;
constexpr int ROUNDS = 2500;
constexpr int SEEDS = 60;
constexpr int WRITER_WEIGHT = 1000;

struct trial {
    struct home home;
    uint64_t random;
    uint32_t cache_line;
    uint8_t oracle[SPAN];
    int lock_counts[SPAN]; /* 1 for each reader, or WRITER_WEIGHT */
    struct driver_command *outstanding[MAX_OUTSTANDING];
    unsigned error_count, completed_count;
};

struct range {
    uint32_t address, bytes;
};

static uint32_t draw_random_below(struct trial *trial, uint64_t bound)
{
    return (uint32_t)nw_random_below(&trial->random, bound);
}

/* The range lies within one aligned `unit`, and often consists of whole sectors. */
static struct range generate_range(struct trial *trial, uint32_t limit, uint32_t unit)
{
    uint32_t granularity = draw_random_below(trial, 3) ? 1 : (uint32_t)nw_min(unit, MEM_SECTOR);
    uint32_t address = draw_random_below(trial, limit / granularity) * granularity,
             max_granules = (unit - address % unit) / granularity;
    return (struct range){
        address, granularity * (1 + draw_random_below(trial, draw_random_below(trial, 2) ? max_granules
                                                                                         : nw_min(max_granules, 4)))};
}

static bool is_range_unlocked(const struct trial *trial, struct range range, bool writes)
{
    for (uint32_t i = 0; i < range.bytes; i++)
        if (trial->lock_counts[range.address + i] >= (writes ? 1 : WRITER_WEIGHT))
            return false;
    return true;
}

static void update_lock_counts(struct trial *trial, const struct mem_txn *txn, int sign)
{
    for (uint32_t i = 0; i < txn->bytes; i++)
        trial->lock_counts[txn->address + i] += sign * (mem_has_request_data(txn->op) ? WRITER_WEIGHT : 1);
}

static enum mem_hint generate_hint(struct trial *trial, enum mem_op op, uint32_t address)
{
    static const enum mem_hint loads[] = {HINT_LAST_VICTIM, HINT_NO_ALLOC, HINT_CLEAN, HINT_DROP, HINT_PERSISTENT};
    if (op > MEM_WRITE || draw_random_below(trial, 2))
        return HINT_FIRST_VICTIM;
    if (op == MEM_WRITE)
        return draw_random_below(trial, 2) ? HINT_NO_ALLOC : HINT_WRITE_THROUGH;
    return loads[draw_random_below(trial, address < WRITABLE ? 3 : 5)];
}

static struct driver_command *start_command(struct trial *trial)
{
    static const enum mem_op ops[] = {MEM_READ,   MEM_READ,   MEM_READ,     MEM_WRITE,   MEM_WRITE, MEM_WRITE,
                                      MEM_ATOMIC, MEM_REDUCE, MEM_PREFETCH, MEM_PRELOAD, MEM_FLUSH};
    bool from_cpu = !draw_random_below(trial, 4);
    enum mem_op op = ops[draw_random_below(trial, NW_LENGTH(ops) - (from_cpu ? 0 : 2))];
    bool writes = mem_has_request_data(op);
    struct range range = generate_range(trial, writes ? WRITABLE : SPAN, from_cpu ? trial->cache_line : MEM_LINE);
    if (!is_range_unlocked(trial, range, writes))
        return nullptr;
    uint8_t value = draw_random_below(trial, 4) ? (uint8_t)draw_random_below(trial, 256) : 0;
    struct driver_command *command =
        home_send_command(from_cpu ? trial->home.cpu : trial->home.core, op, range.address, range.bytes, value);
    command->txn.hint = generate_hint(trial, op, range.address);
    if (op == MEM_PRELOAD)
        command->txn.lines = (uint16_t)draw_random_below(trial, 5);
    if (op == MEM_FLUSH)
        command->txn.part = (uint16_t)draw_random_below(trial, PART_ATOMIC + 1);
    if (writes && !value)
        mem_drop_data(trial->home.core, &command->txn);
    command->txn.local = value;
    update_lock_counts(trial, &command->txn, 1);
    return command;
}

static void check_completed_command(struct trial *trial, const struct driver_command *command)
{
    const struct mem_txn *txn = &command->txn;
    uint8_t *expected = &trial->oracle[txn->address];
    trial->error_count += command->response_count != 1;
    trial->error_count += mem_has_response_data(txn->op) && memcmp(command->bytes, expected, txn->bytes) != 0;
    for (uint32_t i = 0; mem_has_request_data(txn->op) && i < txn->bytes; i++)
        expected[i] = (uint8_t)(txn->local + (txn->op == MEM_WRITE ? 0 : expected[i]));
    update_lock_counts(trial, txn, -1);
    trial->completed_count++;
}

static void access_untimed(struct trial *trial, unsigned kind, struct range range)
{
    uint8_t bytes[MEM_LINE], *expected = &trial->oracle[range.address];
    if (!is_range_unlocked(trial, range, kind == ACCESS_FILL))
        return;
    if (kind == ACCESS_FILL)
        memset(expected, (int)draw_random_below(trial, 256), range.bytes);
    struct mem_access access = {
        .kind = kind, .address = range.address, .bytes = range.bytes, .data = kind == ACCESS_FILL ? expected : bytes};
    trial->error_count += !driver_access_untimed(trial->home.core, access);
    trial->error_count += kind == ACCESS_PEEK && memcmp(bytes, expected, range.bytes) != 0;
}

static void collect_responses(struct trial *trial)
{
    for (unsigned i = 0; i < MAX_OUTSTANDING; i++) {
        if (trial->outstanding[i] && trial->outstanding[i]->response_count) {
            check_completed_command(trial, trial->outstanding[i]);
            trial->outstanding[i] = nullptr;
        }
    }
}

/* A buffer has 1, 2 or 16 entries, with equal probability. */
static unsigned generate_buffer_size(struct trial *trial)
{
    return (unsigned[]){1, 2, 16}[draw_random_below(trial, 3)];
}

static void build_random_home(struct trial *trial, uint64_t seed)
{
    unsigned sizes[12];
    for (size_t i = 0; i < NW_LENGTH(sizes); i++)
        sizes[i] = generate_buffer_size(trial);
    unsigned ways = 1 + draw_random_below(trial, 3), sets = 1 + draw_random_below(trial, 3);
    trial->cache_line = MEM_BEAT << draw_random_below(trial, 5);
    char l2[128], ha[128], cache[128], dram[128];
    snprintf(l2, sizeof(l2), "size=%u ways=%u miss_buffer=%u write_buffer=%u fills_lines=%s", MEM_LINE * ways * sets,
             ways, sizes[0], sizes[1], seed % 3 ? "false" : "true");
    snprintf(ha, sizeof(ha), "directory_entries=%u directory_ways=%u ranges=%u queue=%u atomic_time=9", sizes[2] * sets,
             sizes[2], sizes[3], sizes[4]);
    snprintf(cache, sizeof(cache), "size=%u line=%u ways=%u miss_buffer=%u write_buffer=%u write_policy=%s",
             trial->cache_line * sizes[5] * ways, trial->cache_line, sizes[5], sizes[6], sizes[7],
             seed % 4 ? "write_back" : "write_through");
    snprintf(dram, sizeof(dram), "way_latency=0 controller_latency=0 read_queue=%u write_queue=%u write_batch=1",
             sizes[8], sizes[9]);
    trial->home = home_build((struct home_options){
        .l2 = l2, .ha = ha, .cache = cache, .dram = dram, .depth = sizes[10], .reorder_seed = seed});
}

static void run_trial(uint64_t seed, bool with_host)
{
    struct trial trial = {.random = seed};
    build_random_home(&trial, seed);
    for (unsigned round = 0; round < ROUNDS; round++) {
        struct driver_command **slot = &trial.outstanding[draw_random_below(&trial, MAX_OUTSTANDING)];
        if (!*slot)
            *slot = start_command(&trial);
        nw_sim_slice(trial.home.sim, 1 + draw_random_below(&trial, 60));
        collect_responses(&trial);
        unsigned kind = draw_random_below(&trial, 4)   ? ACCESS_PEEK
                        : draw_random_below(&trial, 2) ? ACCESS_FILL
                                                       : ACCESS_WARM;
        if (with_host)
            access_untimed(&trial, kind, generate_range(&trial, SPAN, MEM_LINE));
    }
    EXPECT_EQUAL(rig_run(trial.home.sim), NW_IDLE);
    collect_responses(&trial);
    for (unsigned i = 0; i < MAX_OUTSTANDING; i++)
        trial.error_count += trial.outstanding[i] != nullptr;
    for (uint32_t address = 0; address < SPAN; address += MEM_LINE)
        access_untimed(&trial, ACCESS_PEEK, (struct range){address, MEM_LINE});
    NW_EACH (finding, &trial.home.sim->findings)
        trial.error_count += finding->kind != NW_PERSISTENT_OVERUSE;
    if (trial.error_count)
        fprintf(stderr, "seed %u: %u errors\n", (unsigned)seed, trial.error_count);
    EXPECT_EQUAL(trial.error_count, 0);
    EXPECT_BETWEEN(trial.completed_count, ROUNDS / 10.0, ROUNDS);
    nw_sim_free(trial.home.sim);
}

static void test_every_command_gets_one_correct_response(void)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_trial(seed, false);
}

static void test_untimed_accesses_are_correct_in_any_cycle(void)
{
    for (uint64_t seed = 1; seed <= SEEDS; seed++)
        run_trial(seed, true);
}

TESTS(TEST(test_every_command_gets_one_correct_response), TEST(test_untimed_accesses_are_correct_in_any_cycle));
