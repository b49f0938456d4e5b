/* Until a core has repeated its loads `livelock_repeats` times, only loads are examined. Then a watch begins, in which
 * every instruction has a signature: its site, its addresses and the values that it loaded or left in memory. A new
 * signature is progress, and restarts the watch.
 *
 * A watch has rounds. Each outlasts every event that was pending at its start, and in each, every running core must be
 * blocked or return to the same state. A watch that exceeds its budget ends, and the next gets twice as much. */
#include "sync/checker/livelock.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "model/base/hash_table.h"

constexpr size_t MAX_SIGNATURES = 4096; /* per core */
constexpr unsigned LAST_ROUND = 4;
constexpr nw_time MIN_ROUND_PS = 2'000'000; /* outlasts a write's way through an idle chip */
constexpr uint64_t MIN_BUDGET = 1024;
constexpr uint64_t MAX_BUDGET = 1 << 16;
constexpr uint64_t COMPLETE_HASH_COST = 128;
constexpr uint64_t UNWATCHED_STEPS_PER_WATCHED = 16;

struct polled_word {
    uint64_t address;
    enum space space;
    nw_site site;
    bool is_poll;
};

/* What a core has done since the watch's first round began. */
struct core_samples {
    uint64_t resume_count, hash, complete_hash;
    uint32_t earlier_count; /* of its active instructions, those issued before that round */
    bool has_hash;
    bool has_repeated;                     /* its program has returned to `hash` in this round */
    const struct nw_module *spinning_unit; /* its SIMT unit, if the fork's state has repeated in this round */
    nw_site last_site;
};

struct core_activity {
    uint64_t last_step;    /* `step_count` at the last start or end of one of its instructions */
    uint32_t active_count; /* in-flight instructions that complete without synchronisation */
    void *program;         /* null unless it runs one */
    struct nw_hash_table *signatures;
    uint64_t repeat_count; /* consecutive loads whose signature was known */
    struct polled_word polled;
    uint64_t cost; /* in this watch */
    nw_time last_time;
    struct core_samples samples;
};

struct livelock {
    uint64_t step_count, next_watch_step;
    bool is_watching;
    unsigned round; /* 0 while signatures are collected */
    uint64_t budget, first_round_step;
    nw_time first_round_time, round_end, round_ps;
    struct checker *checker;
    size_t core_count;
    struct core_activity cores[];
};

#define EACH_CORE(core, livelock) \
    for (auto core = (livelock)->cores; (core) < (livelock)->cores + (livelock)->core_count; (core)++)

struct livelock *livelock_new(struct checker *checker)
{
    size_t core_count = checker->options.core_count;
    struct livelock *livelock = nw_alloc(1, sizeof(*livelock) + core_count * sizeof(*livelock->cores));
    *livelock = (struct livelock){.budget = MIN_BUDGET, .checker = checker, .core_count = core_count};
    return livelock;
}

void livelock_free(struct livelock *livelock)
{
    EACH_CORE(core, livelock)
    free(core->signatures);
    free(livelock);
}

static struct core_activity *get_activity(struct livelock *livelock, const struct thread *thread)
{
    return &livelock->cores[thread->index / PIPE_COUNT];
}

static const struct checked_core *get_config(const struct livelock *livelock, const struct core_activity *core)
{
    return &livelock->checker->cores[core - livelock->cores].config;
}

static void restart_watch(struct livelock *livelock)
{
    livelock->round = 0;
    livelock->round_end = nw_now(livelock->checker->sim) + livelock->round_ps;
}

static void begin_watch(struct livelock *livelock)
{
    if (livelock->step_count < livelock->next_watch_step)
        return;
    livelock->is_watching = true;
    livelock->round_ps = MIN_ROUND_PS;
    restart_watch(livelock);
    EACH_CORE(core, livelock)
    core->cost = 0;
}

static void charge_core(struct livelock *livelock, struct core_activity *charged, uint64_t cost)
{
    if ((charged->cost += cost) <= livelock->budget)
        return;
    livelock->is_watching = false;
    livelock->round = 0;
    livelock->budget = nw_min(2 * livelock->budget, MAX_BUDGET);
    livelock->next_watch_step = livelock->step_count;
    EACH_CORE(core, livelock)
    livelock->next_watch_step += UNWATCHED_STEPS_PER_WATCHED * core->cost;
}

static void record_progress(struct livelock *livelock, struct core_activity *core)
{
    restart_watch(livelock);
    charge_core(livelock, core, 1);
}

void livelock_record_launch(struct livelock *livelock)
{
    livelock->next_watch_step = 0;
    restart_watch(livelock);
}

void livelock_attach_program(struct livelock *livelock, const struct thread *thread, void *program)
{
    struct core_activity *core = get_activity(livelock, thread);
    free(core->signatures);
    *core = (struct core_activity){.active_count = core->active_count, .program = program};
    restart_watch(livelock);
}

/* Returns whether `signature` is new. */
static bool add_signature(struct core_activity *core, uint64_t signature)
{
    if (core->signatures && nw_hash_find(core->signatures, signature, nullptr, nullptr)->value)
        return false;
    if (core->signatures && core->signatures->count == MAX_SIGNATURES) {
        memset(core->signatures->entries, 0, core->signatures->capacity * sizeof(struct nw_hash_entry));
        core->signatures->count = 0;
    }
    core->signatures = nw_hash_reserve(core->signatures, 1);
    nw_hash_insert(core->signatures, signature, nullptr, nullptr)->value = 1;
    return true;
}

static void record_load(struct core_activity *core, struct polled_word word, bool is_new)
{
    core->repeat_count = is_new ? 0 : core->repeat_count + 1;
    if (word.is_poll || !core->polled.is_poll || is_new)
        core->polled = word;
}

static void report_polled_word(const struct livelock *livelock, const struct core_activity *core,
                               enum nw_finding_kind kind, const char *outcome)
{
    const struct checker *checker = livelock->checker;
    const struct checked_core *config = get_config(livelock, core);
    struct named_buffer buffer =
        checker->options.find_buffer(checker->options.context, core->polled.space, core->polled.address);
    nw_report(checker->sim, kind, core->polled.site, 0, "%.*s polls byte %" PRIu64 " of %s, %s. %s",
              NW_PARENT(config->pipes[PIPE_S]), core->polled.address - buffer.base, buffer.name, outcome,
              config->kind == CHECKED_MLU
                  ? "Only the tasks of one Union job are sure to run together; they can wait with sync_all()"
                  : "If one has written it, the reader needs dcci in its loop, or the writer after its store");
}

void livelock_report_polls(const struct livelock *livelock)
{
    EACH_CORE(core, livelock)
    if (core->program && core->repeat_count && core->polled.is_poll)
        report_polled_word(livelock, core, NW_UNFINISHED_POLL,
                           "and was still waiting for another core when the run was stopped");
}

/* The waits of a core that loops are transient, so they are not a deadlock. */
static bool is_in_looping_core(const struct livelock *livelock, const struct nw_module *module)
{
    EACH_CORE(core, livelock)
    {
        const struct nw_module *scalar = get_config(livelock, core)->pipes[PIPE_S];
        if ((core->samples.has_repeated || core->samples.spinning_unit) && module != core->samples.spinning_unit &&
            nw_get_parent_path_length(scalar) == nw_get_parent_path_length(module) &&
            !strncmp(scalar->path, module->path, (size_t)nw_get_parent_path_length(scalar)))
            return true;
    }
    return false;
}

static void report_livelock(const struct livelock *livelock)
{
    struct nw_sim *sim = livelock->checker->sim;
    EACH_CORE(core, livelock)
    {
        if (core->samples.has_repeated && core->repeat_count)
            report_polled_word(livelock, core, NW_LIVELOCK, "in a loop whose state repeats, and no core can change it");
        else if (core->samples.has_repeated)
            nw_report(sim, NW_LIVELOCK, core->samples.last_site, 0, "%.*s runs a loop whose state repeats",
                      NW_PARENT(get_config(livelock, core)->pipes[PIPE_S]));
    }
    NW_EACH (module, &sim->modules)
        if ((*module)->class->stuck && !is_in_looping_core(livelock, *module))
            (*module)->class->stuck(*module);
}

static void begin_round(struct livelock *livelock, unsigned round)
{
    struct nw_sim *sim = livelock->checker->sim;
    bool is_first = !livelock->round;
    if (is_first) {
        livelock->first_round_step = livelock->step_count;
        livelock->first_round_time = nw_now(sim) + NW_SLOT_PS; /* after every issue of this slot */
    }
    livelock->round = round;
    livelock->round_end =
        nw_max(nw_now(sim), nw_wheel_find_last_far_slot(&sim->wheel) * NW_SLOT_PS) + livelock->round_ps;
    EACH_CORE(core, livelock)
    {
        if (is_first)
            core->samples = (struct core_samples){.earlier_count = core->active_count};
        core->samples.has_repeated = false;
        core->samples.spinning_unit = nullptr;
    }
}

/* Returns whether `core` has passed this round. */
static bool check_core(struct livelock *livelock, const struct core_activity *core)
{
    uint32_t spinning_count = core->samples.spinning_unit != nullptr;
    if (core->samples.earlier_count > spinning_count)
        return false;
    if (core->samples.has_repeated)
        return true;
    if (core->active_count > spinning_count)
        return false;
    if (core->last_step <= livelock->first_round_step)
        return true;
    /* It has blocked since the first round began, or its loop is slower than a round. */
    if (nw_now(livelock->checker->sim) > core->last_time + livelock->round_ps) {
        livelock->round_ps *= 2;
        restart_watch(livelock);
    }
    return false;
}

static void advance_watch(struct livelock *livelock)
{
    const struct nw_sim *sim = livelock->checker->sim;
    if (!livelock->is_watching || nw_now(sim) < livelock->round_end || sim->stop == NW_HALTED)
        return;
    EACH_CORE(core, livelock)
    if (livelock->round && core->program && !check_core(livelock, core))
        return;
    if (livelock->round == LAST_ROUND)
        report_livelock(livelock);
    else
        begin_round(livelock, livelock->round + 1);
}

/* A complete hash may be slow, so it is compared only between the first round and the last. */
static void sample_program(struct livelock *livelock, struct core_activity *core)
{
    const struct checker_options *options = &livelock->checker->options;
    struct core_samples *samples = &core->samples;
    struct program_state state = options->get_program_state(core->program, false);
    if (state.resume_count == samples->resume_count)
        return;
    samples->resume_count = state.resume_count;
    samples->has_repeated = samples->has_hash && state.hash == samples->hash;
    samples->hash = samples->has_hash ? samples->hash : state.hash;
    samples->has_hash = true;
    bool needs_complete_hash = samples->has_repeated && (livelock->round == 1 || livelock->round == LAST_ROUND);
    if (needs_complete_hash) {
        uint64_t hash = options->get_program_state(core->program, true).hash;
        samples->complete_hash = livelock->round == 1 ? hash : samples->complete_hash;
        samples->has_repeated = hash == samples->complete_hash;
    }
    charge_core(livelock, core, needs_complete_hash ? COMPLETE_HASH_COST : 1);
}

static bool is_nonblocking(const struct instr *instr)
{
    return !instr_is_wait(instr) && !instr_is_set(instr) && !instr_is_barrier(instr);
}

void livelock_record_start(struct livelock *livelock, const struct thread *thread, const struct instr *instr)
{
    struct core_activity *core = get_activity(livelock, thread);
    core->active_count += is_nonblocking(instr);
    core->last_step = ++livelock->step_count;
    if (nw_unlikely(livelock->round)) {
        core->last_time = nw_now(livelock->checker->sim);
        core->samples.earlier_count += is_nonblocking(instr) && instr->issued < livelock->first_round_time;
    }
}

/* Only memory that the scalar pipe can load is hashed: no other can end a loop without being copied there. */
static uint64_t compute_signature(const struct livelock *livelock, const struct core_activity *core,
                                  const struct instr *instr)
{
    const struct checker_options *options = &livelock->checker->options;
    bool is_access = instr->op >= OP_LD && instr->op <= OP_RED;
    const uint64_t words[] = {(uint64_t)instr->site << 32 | instr->op, instr->to.address, instr->from[0].address,
                              is_access ? (uint64_t)instr->access.value.integer : 0};
    uint64_t hash = nw_hash_bytes(0, words, sizeof(words));
    struct operand piece = instr->to;
    for (uint64_t burst = 0; !is_access && piece.space != SPACE_GM && burst < instr->to.bursts; burst++) {
        for (uint64_t offset = 0; offset < instr->to.bytes; offset += piece.bytes) {
            uint8_t bytes[MEM_LINE];
            piece.address = instr->to.address + burst * instr->to.stride + offset;
            piece.bytes = nw_min(instr->to.bytes - offset, sizeof(bytes));
            if (!options->read_memory(options->context, get_config(livelock, core)->pipes[PIPE_S], &piece, bytes))
                return hash;
            hash = nw_hash_bytes(hash, bytes, piece.bytes);
        }
    }
    return hash;
}

/* Whether repeating it changes memory again, unseen by its signature. */
static bool is_accumulating(const struct instr *instr)
{
    if (instr->op == OP_RED)
        return instr->access.combine == BINARY_ADD && instr->access.value.integer;
    return instr->op == OP_COPY && instr->atomic && instr->copy.combine == BINARY_ADD;
}

static void watch_instruction(struct livelock *livelock, struct core_activity *core, const struct instr *instr)
{
    core->last_time = nw_now(livelock->checker->sim);
    core->samples.last_site = instr->site;
    if (is_nonblocking(instr) && core->samples.earlier_count && instr->issued < livelock->first_round_time) {
        core->samples.earlier_count--;
        begin_round(livelock, 1);
    }
    if (!core->samples.has_repeated)
        sample_program(livelock, core);
}

void livelock_record_end(struct livelock *livelock, const struct thread *thread, const struct instr *instr)
{
    struct core_activity *core = get_activity(livelock, thread);
    core->active_count -= is_nonblocking(instr);
    core->last_step = ++livelock->step_count;
    if (instr->op == OP_END && thread->pipe == PIPE_S)
        livelock_attach_program(livelock, thread, nullptr);
    bool is_load = instr->op == OP_LD || instr->op == OP_ATOM;
    if ((!is_load && !livelock->is_watching) || !core->program)
        return;

    bool is_new = add_signature(core, compute_signature(livelock, core, instr));
    if (is_load) {
        const struct operand *operand = instr->op == OP_LD ? &instr->from[0] : &instr->to;
        record_load(core, (struct polled_word){operand->address, operand->space, instr->site, instr->is_poll}, is_new);
    }
    if (!livelock->is_watching) {
        if (core->repeat_count >= livelock->checker->options.livelock_repeats)
            begin_watch(livelock);
    } else if (is_new || is_accumulating(instr)) {
        record_progress(livelock, core);
    } else {
        if (livelock->round)
            watch_instruction(livelock, core, instr);
        if (is_load)
            advance_watch(livelock);
    }
}

void livelock_record_warp_access(struct livelock *livelock, const struct thread *thread,
                                 const struct warp_access_event *event)
{
    const struct lane_access *access = event->access;
    bool writes = access->op != MEM_READ, is_accumulating = false;
    if (!event->is_poll && !(writes && livelock->is_watching))
        return;
    struct core_activity *core = get_activity(livelock, thread);
    uint64_t signature = access->site;
    EACH_LANE (lane, access->lanes) {
        uint64_t words[] = {access->addresses[lane], 0};
        memcpy(&words[1], access->data + lane * access->bytes, writes ? access->bytes : 0);
        signature = nw_hash_bytes(signature, words, sizeof(words));
        is_accumulating |=
            access->op != MEM_WRITE && words[1] && (access->combine <= BINARY_SUB || access->combine == BITWISE_XOR);
    }
    bool is_new = add_signature(core, signature) || is_accumulating;
    if (event->is_poll) {
        uint64_t address = access->addresses[nw_find_lowest_bit(access->lanes)];
        record_load(core, (struct polled_word){address, event->space, access->site, true}, is_new);
    }
    if (is_new && livelock->is_watching)
        record_progress(livelock, core);
}

void livelock_record_spin(struct livelock *livelock, const struct thread *thread, const struct nw_module *unit,
                          uint64_t hash)
{
    struct core_activity *core = get_activity(livelock, thread);
    bool is_new = add_signature(core, hash);
    /* A fork's loop runs no instruction of a pipe, so this is the time that passes between watches. */
    livelock->step_count += MIN_BUDGET;
    if (!livelock->is_watching) {
        begin_watch(livelock);
    } else if (is_new) {
        record_progress(livelock, core);
    } else {
        core->samples.spinning_unit = unit;
        advance_watch(livelock);
    }
}
