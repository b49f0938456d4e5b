/* The order of a sum has no effect if it has only two terms, if all its addends are equal, or if every partial sum is
 * exact. An addend of zero is ignored, so a run without values stores no element. */
#include "sync/checker/float_sums.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "model/base/hash_table.h"

constexpr uint32_t MAX_INSTRUCTIONS_IN_FLIGHT = 256; /* per pipe */
constexpr uint64_t GROUP_BYTES = 64;

/* An atomic instruction, or one warp's access. */
struct adder {
    uint64_t epoch, run;
    uint64_t barrier_count; /* of its SIMT unit */
    uint32_t instr, warp;
    nw_site site;
    uint16_t thread;
    bool is_warp;
};

struct pending_adder {
    struct adder adder;
    uint32_t number; /* 0 until it adds a value */
};

struct adder_reference {
    uint32_t number; /* from 1, or 0 for none */
    uint8_t lane;
};

/* The unordered additions to one element, and the value that they started from. */
struct sum {
    double totals[2];                 /* of the magnitudes of the positive and of the negative terms */
    struct adder_reference adders[2]; /* the last, and the last that is unordered with it */
    float first_addend;
    int16_t lowest_exponent; /* of the set bits of all terms */
    uint8_t term_count;      /* at most 3 */
    bool has_different_addends;
};

struct float_sums {
    struct checker *checker;
    NW_VEC(struct adder) adders;
    struct nw_hash_table *in_flight; /* a struct pending_adder, by thread and instruction */
    struct nw_hash_table *groups;    /* an array of struct sum, for GROUP_BYTES of one memory and type */
};

/* One addend. */
struct addition {
    struct float_sums *sums;
    const struct thread *thread;
    struct adder_reference adder;
    enum dtype dtype;
    struct operand element;
};

struct float_sums *float_sums_new(struct checker *checker)
{
    struct float_sums *sums = nw_alloc(1, sizeof(*sums));
    sums->checker = checker;
    sums->in_flight = nw_hash_reserve(nullptr, 1);
    return sums;
}

void float_sums_free(struct float_sums *sums)
{
    free(sums->adders.at);
    free(sums->in_flight);
    free(sums->groups);
    free(sums);
}

/* The bits of the significand of a type that atomics add with rounding; otherwise 0. */
static int get_precision(enum dtype dtype, unsigned combine)
{
    static const uint8_t precisions[DTYPE_COUNT] = {[DTYPE_F16] = 11, [DTYPE_BF16] = 8, [DTYPE_F32] = 24};
    return combine <= BINARY_SUB ? precisions[dtype] : 0;
}

static const struct adder *get_adder(const struct float_sums *sums, struct adder_reference reference)
{
    return &sums->adders.at[reference.number - 1];
}

static bool is_ordered_before(struct adder_reference reference, const struct addition *addition)
{
    if (!reference.number)
        return true;
    const struct adder *earlier = get_adder(addition->sums, reference),
                       *later = get_adder(addition->sums, addition->adder);
    if (earlier->is_warp && earlier->thread == later->thread && earlier->instr == later->instr)
        return earlier->barrier_count != later->barrier_count ||
               (earlier->warp == later->warp && reference.lane == addition->adder.lane);
    if (!find_task(addition->sums->checker, earlier->run >> RUN_BLOCK_BITS) ||
        (addition->element.space != SPACE_GM && earlier->run != later->run))
        return true;
    return is_access_before(&(struct access){.thread = earlier->thread, .run = earlier->run}, earlier->epoch,
                            addition->thread->clock);
}

static struct sum *get_sum(const struct addition *addition)
{
    struct float_sums *sums = addition->sums;
    const struct operand *element = &addition->element;
    const uint64_t words[] = {element->address / GROUP_BYTES, addition->dtype,
                              element->space == SPACE_GM ? UINT64_MAX : addition->thread->index};
    sums->groups = nw_hash_reserve(sums->groups, 1);
    struct nw_hash_entry *entry =
        nw_hash_insert(sums->groups, nw_hash_bytes(0, words, sizeof(words)), nullptr, nullptr);
    if (!entry->pointer)
        entry->pointer = nw_arena_alloc(&sums->checker->sim->arena, GROUP_BYTES / element->bytes, sizeof(struct sum));
    return (struct sum *)entry->pointer + element->address % GROUP_BYTES / element->bytes;
}

static void add_term(struct sum *sum, double term)
{
    if (term == 0 || !isfinite(term))
        return;
    int exponent;
    uint64_t significand = (uint64_t)ldexp(frexp(fabs(term), &exponent), 53);
    exponent += (int)nw_find_lowest_bit(significand) - 53;
    sum->lowest_exponent =
        (int16_t)(sum->term_count && sum->lowest_exponent < exponent ? sum->lowest_exponent : exponent);
    sum->totals[term < 0] += fabs(term);
    sum->term_count += sum->term_count < 3;
}

static void begin_sum(struct sum *sum, const struct addition *addition, double addend)
{
    const struct checker_options *options = &addition->sums->checker->options;
    uint8_t bytes[sizeof(float)] = {};
    union element initial;
    options->read_memory(options->context, addition->thread->core->config.pipes[PIPE_S], &addition->element, bytes);
    dtype_load(addition->dtype, bytes, &initial, 1);
    *sum = (struct sum){.first_addend = (float)addend};
    add_term(sum, initial.real);
}

static void report_sum(const struct addition *addition, const struct sum *sum)
{
    const struct checker *checker = addition->sums->checker;
    nw_site a = get_adder(addition->sums, sum->adders[0])->site, b = get_adder(addition->sums, sum->adders[1])->site,
            first = (nw_site)nw_min(a, b), second = a == b ? 0 : (nw_site)nw_max(a, b);
    if (nw_report_repeat(checker->sim, NW_NONDETERMINISTIC_RESULT, first, second))
        return;
    struct named_buffer buffer =
        checker->options.find_buffer(checker->options.context, addition->element.space, addition->element.address);
    nw_report(checker->sim, NW_NONDETERMINISTIC_RESULT, first, second,
              "atomics add %s values to byte %" PRIu64 " of %s in no fixed order, and another order could round the "
              "sum differently. For the same bits in every run, store the partial sums and add them in one place",
              dtype_names[addition->dtype], addition->element.address - buffer.base, buffer.name);
}

/* Returns true if it reports a finding. */
static bool check_addition(const struct addition *addition, double addend, bool can_report)
{
    if (addend == 0)
        return false;
    struct sum *sum = get_sum(addition);
    if (!is_ordered_before(sum->adders[0], addition))
        sum->adders[1] = sum->adders[0];
    else if (is_ordered_before(sum->adders[1], addition))
        begin_sum(sum, addition, addend);
    sum->adders[0] = addition->adder;
    sum->has_different_addends |= (float)addend != sum->first_addend;
    add_term(sum, addend);
    if (!can_report || sum->term_count < 3 || !sum->has_different_addends || !sum->adders[1].number ||
        fmax(sum->totals[0], sum->totals[1]) <=
            ldexp(1, sum->lowest_exponent + get_precision(addition->dtype, BINARY_ADD)))
        return false;
    report_sum(addition, sum);
    return true;
}

static struct adder make_adder(const struct thread *thread, nw_site site, uint32_t instr)
{
    return (struct adder){thread->epoch, thread->core->run, .instr = instr, .site = site, .thread = thread->index};
}

static uint64_t get_in_flight_key(const struct thread *thread, uint32_t instr)
{
    return (uint64_t)thread->index * MAX_INSTRUCTIONS_IN_FLIGHT + instr % MAX_INSTRUCTIONS_IN_FLIGHT;
}

void float_sums_record_start(struct float_sums *sums, const struct thread *thread, const struct instr *instr)
{
    sums->in_flight = nw_hash_reserve(sums->in_flight, 1);
    struct nw_hash_entry *entry =
        nw_hash_insert(sums->in_flight, get_in_flight_key(thread, instr->number), nullptr, nullptr);
    if (!entry->pointer)
        entry->pointer = nw_arena_alloc(&sums->checker->sim->arena, 1, sizeof(struct pending_adder));
    *(struct pending_adder *)entry->pointer = (struct pending_adder){make_adder(thread, instr->site, instr->number), 0};
}

/* The number of the adder of `txn`, or 0 if its instruction is unknown. */
static uint32_t find_adder_number(struct float_sums *sums, const struct thread *thread, const struct mem_txn *txn)
{
    struct pending_adder *pending =
        (struct pending_adder *)nw_hash_find(sums->in_flight, get_in_flight_key(thread, txn->instr), nullptr, nullptr)
            ->pointer;
    if (pending && !pending->number) {
        nw_push(&sums->adders, pending->adder);
        pending->number = (uint32_t)sums->adders.count;
    }
    return pending ? pending->number : 0;
}

void float_sums_check_command(struct float_sums *sums, const struct thread *thread, const struct mem_txn *txn)
{
    if (!txn->data || txn->from_thread || !get_precision(txn->dtype, txn->combine))
        return;
    uint32_t number = find_adder_number(sums, thread, txn);
    struct addition addition = {sums,
                                thread,
                                {number, 0},
                                txn->dtype,
                                {txn->address, dtype_get_bytes(txn->dtype), .bursts = 1, .space = SPACE_GM}};
    union element addends[MEM_LINE / 2];
    size_t count = number ? txn->bytes / addition.element.bytes : 0;
    dtype_load(txn->dtype, mem_get_bytes(txn), addends, count);
    bool has_reported = false;
    for (size_t i = 0; i < count; i++, addition.element.address += addition.element.bytes)
        has_reported |= check_addition(&addition, addends[i].real, !has_reported);
}

void float_sums_check_warp_access(struct float_sums *sums, const struct thread *thread,
                                  const struct warp_access_event *event)
{
    const struct lane_access *access = event->access;
    if (!get_precision(access->dtype, access->combine))
        return;
    unsigned element_bytes = dtype_get_bytes(access->dtype), lane_elements = access->bytes / element_bytes;
    struct adder adder = make_adder(thread, access->site, access->instr);
    adder.is_warp = true;
    adder.warp = event->warp;
    adder.barrier_count = event->barrier_count;
    nw_push(&sums->adders, adder);
    struct addition addition = {sums,
                                thread,
                                {(uint32_t)sums->adders.count, 0},
                                access->dtype,
                                {0, element_bytes, .bursts = 1, .space = event->space, .sub = event->sub}};
    union element addends[sizeof(access->data) / sizeof(uint16_t)];
    dtype_load(access->dtype, access->data, addends, (size_t)WARP_LANES * lane_elements);
    bool has_reported = false;
    EACH_LANE (lane, access->lanes) {
        addition.adder.lane = (uint8_t)lane;
        for (size_t i = 0; i < lane_elements; i++) {
            double addend = addends[(size_t)lane * lane_elements + i].real;
            addition.element.address = access->addresses[lane] + i * element_bytes;
            has_reported |= check_addition(&addition, access->combine == BINARY_SUB ? -addend : addend, !has_reported);
        }
    }
}
