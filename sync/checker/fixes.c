#include "sync/checker/fixes.h"

#include <stdio.h>

#include "model/protocol/sync.h"

constexpr int CALL_LOG_LENGTH = 256;

enum call_kind : uint8_t {
    CALL_OTHER,
    CALL_SET_FLAG,
    CALL_WAIT_FLAG,
    CALL_SET_COUNTER,
    CALL_WAIT_COUNTER,
    CALL_DCCI,
    CALL_DCI_NDDMA,
    CALL_DCCI_SIMT
};

struct call {
    nw_time issued;
    nw_site site;
    enum call_kind kind;
    uint8_t from, to, id; /* as in its flag */
};

/* The last calls of one program, in a ring. */
struct call_log {
    uint64_t run, count;
    struct call calls[CALL_LOG_LENGTH];
};

struct phrase format_phrase(const char *format, ...)
{
    struct phrase phrase;
    va_list args;
    va_start(args, format);
    vsnprintf(phrase.text, sizeof(phrase.text), format, args);
    va_end(args);
    return phrase;
}

static enum call_kind get_call_kind(const struct instr *instr)
{
    bool is_set = instr_is_set(instr);
    if (!is_set && !instr_is_wait(instr))
        return instr->op == OP_DCCI        ? CALL_DCCI
               : instr->op == OP_DCI_NDDMA ? CALL_DCI_NDDMA
               : instr->op == OP_DCCI_SIMT ? CALL_DCCI_SIMT
                                           : CALL_OTHER;
    if (flag_is_counter(instr->sync.flag))
        return is_set ? CALL_SET_COUNTER : CALL_WAIT_COUNTER;
    return instr->sync.flag.kind != FLAG_PIPE ? CALL_OTHER : is_set ? CALL_SET_FLAG : CALL_WAIT_FLAG;
}

void record_issued_call(struct checker *checker, struct core *core, const struct instr *instr)
{
    enum call_kind kind = get_call_kind(instr);
    if (kind == CALL_OTHER || (kind >= CALL_DCCI && !instr->pc)) /* a program's epilogue is not in its source */
        return;
    struct call_log *log = core->calls =
        core->calls ? core->calls : nw_arena_alloc(checker->clocks.arena, 1, sizeof(*log));
    log->count = log->run == core->run ? log->count : 0;
    log->run = core->run;
    struct flag_name flag = kind < CALL_DCCI ? instr->sync.flag : (struct flag_name){};
    log->calls[log->count++ % CALL_LOG_LENGTH] =
        (struct call){instr->issued, instr->site, kind, (uint8_t)flag.from, (uint8_t)flag.to, (uint8_t)flag.id};
}

/* PIPE_ALL matches every pipe. */
struct call_query {
    enum call_kind kind;
    nw_time after, before;
    enum pipe_id from, to;
};

/* Returns a matching call by the program of `access`, the nearest to that access, or null. */
static const struct call *find_call(const struct checker *checker, const struct access *access, struct call_query query)
{
    const struct call_log *log = get_thread(checker, access)->core->calls;
    const struct call *found = nullptr;
    for (uint64_t age = 1; log && log->run == access->run && age <= nw_min(log->count, CALL_LOG_LENGTH); age++) {
        const struct call *call = &log->calls[(log->count - age) % CALL_LOG_LENGTH];
        if (call->kind == query.kind && call->issued > query.after && call->issued < query.before &&
            (query.from == PIPE_ALL || call->from == query.from) && (query.to == PIPE_ALL || call->to == query.to) &&
            (!found || (query.after && query.after == access->issued)))
            found = call;
    }
    return found;
}

static struct phrase format_pipe_flag_fix(const struct checker *checker, const struct access *first,
                                          const struct access *second)
{
    const char *from = get_pipe_name(checker, first), *to = get_pipe_name(checker, second);
    struct call_query query = {CALL_SET_FLAG, first->issued, second->issued, get_thread(checker, first)->pipe,
                               get_thread(checker, second)->pipe};
    const struct call *set = find_call(checker, first, query);
    query.kind = CALL_WAIT_FLAG;
    const struct call *wait = find_call(checker, second, query);
    int first_line = get_line_number(checker, first->site), second_line = get_line_number(checker, second->site);
    if (!set && !wait)
        return format_phrase("Put set_flag(%s, %s, id) and wait_flag(%s, %s, id) between them", from, to, from, to);
    if (!wait)
        return format_phrase("No wait for the set at line %d comes before line %d. Wait for it there, on %s",
                             get_line_number(checker, set->site), second_line, to);
    if (!set)
        return format_phrase("The wait at line %d takes a set from before line %d. Move that set after line %d",
                             get_line_number(checker, wait->site), first_line, first_line);
    return format_phrase("The wait at line %d does not take the set at line %d, %s",
                         get_line_number(checker, wait->site), get_line_number(checker, set->site),
                         set->id != wait->id
                             ? "which has another id. Give both the same"
                             : "but an earlier one. Remove the surplus set, or give this pair an id of its own");
}

/* Prefers a call on the pipe of `access`. */
static const struct call *find_counter_call(const struct checker *checker, const struct access *access,
                                            struct call_query query)
{
    query.from = query.to = get_thread(checker, access)->pipe;
    const struct call *call = find_call(checker, access, query);
    query.from = query.to = PIPE_ALL;
    return call ? call : find_call(checker, access, query);
}

/* The phrase is empty if the two programs make no attempt to synchronise. */
static struct phrase format_handshake_fix(const struct checker *checker, const struct access *sender,
                                          const struct access *waiter)
{
    const struct thread *from = get_thread(checker, sender), *to = get_thread(checker, waiter);
    const struct call *set = find_counter_call(
        checker, sender, (struct call_query){.kind = CALL_SET_COUNTER, .after = sender->issued, .before = NW_NEVER});
    const struct call *wait =
        find_counter_call(checker, waiter, (struct call_query){.kind = CALL_WAIT_COUNTER, .before = waiter->issued});
    int sender_line = get_line_number(checker, sender->site), waiter_line = get_line_number(checker, waiter->site);
    if (!wait && (checker->has_polls || checker->signals) && (sender->op == OP_FORK || waiter->op == OP_FORK))
        return format_phrase(
            "A flag orders only the threads that write and read it. Line %d must precede the writer's "
            "membar(\"core\") and line %d follow the reader, in the same thread or across a block barrier",
            sender_line, waiter_line);
    if (!wait && to->core->poll_site && to->core->run == waiter->run)
        return format_phrase("The poll at line %d orders only what its writer had waited for. Wait for %s after line "
                             "%d, before the write of the flag",
                             get_line_number(checker, to->core->poll_site), pipe_names[from->pipe], sender_line);
    if (set && from->pipe != PIPE_S && set->from != from->pipe)
        return format_phrase("The set at line %d is on %s, so it does not wait for line %d. Move it to %s",
                             get_line_number(checker, set->site), pipe_names[set->from], sender_line,
                             pipe_names[from->pipe]);
    if (wait && wait->to != PIPE_S && wait->to != to->pipe)
        return format_phrase("The wait at line %d blocks only %s. Move it to %s", get_line_number(checker, wait->site),
                             pipe_names[wait->to], pipe_names[to->pipe]);
    if (wait)
        return format_phrase("The wait at line %d takes no set that follows line %d on its core. Check the position, "
                             "mode and id of the set, and that sets and waits are equal in number",
                             get_line_number(checker, wait->site), sender_line);
    if (set)
        return format_phrase("No wait for the set at line %d comes before line %d. Wait for it there, on %s",
                             get_line_number(checker, set->site), waiter_line, pipe_names[to->pipe]);
    return (struct phrase){};
}

/* Two programs have no program order, so this assumes that the writer should precede the reader. */
static struct phrase format_cross_core_fix(const struct checker *checker, const struct access *first,
                                           const struct access *second)
{
    const struct access *sender = is_read_only(first->kind) ? second : first,
                        *waiter = sender == first ? second : first;
    const struct thread *from = get_thread(checker, sender);
    unsigned kind = from->core->config.kind, other_kind = get_thread(checker, waiter)->core->config.kind;
    if ((kind == CHECKED_CPU || other_kind == CHECKED_CPU) && !get_thread(checker, waiter)->core->poll_site)
        return format_phrase("Let one side signal with an atomic, and the other poll it");
    if (first->site == second->site)
        return format_phrase("Give each core a disjoint range, use an atomic, or let the cores take turns");
    struct phrase fix = format_handshake_fix(checker, sender, waiter);
    if (*fix.text)
        return fix;
    int mode = first->run != second->run ? 0 : kind == other_kind ? 1 : 2;
    return format_phrase(
        "If line %d should go first, put set_cross_core(%s, %d, id) after it, and wait_flag_dev(%s, id) "
        "before line %d%s",
        get_line_number(checker, sender->site), pipe_names[from->pipe == PIPE_S ? PIPE_MTE2 : from->pipe], mode,
        get_pipe_name(checker, waiter), get_line_number(checker, waiter->site),
        mode == 0 && kind != other_kind ? ", and pass it between the cube and vector cores in mode 2" : "");
}

static struct phrase format_mlu_fix(const struct checker *checker, const struct access *first,
                                    const struct access *second)
{
    static const char *const sync_names[PIPE_COUNT] = {
        [PIPE_S] = "sync", [PIPE_IO] = "sync_io", [PIPE_MOVE] = "sync_move", [PIPE_COMPUTE] = "sync_compute"};
    const struct thread *first_thread = get_thread(checker, first), *second_thread = get_thread(checker, second);
    if (first->run >> RUN_BLOCK_BITS != second->run >> RUN_BLOCK_BITS)
        return format_phrase("They are in different queues: use one, or give the later after = {the earlier}");
    if (is_same_program(checker, first, second))
        return format_phrase("Put %s() or sync() between them", sync_names[first_thread->pipe]);
    if (first->run != second->run)
        return format_phrase(
            "They are in different jobs, which no sync orders. Give each task a disjoint range, use an "
            "atomic, launch a Union job that contains both, or use two kernels");
    return format_phrase(
        "%s %s() between them, on every MLU Core and Memory Core of the %s",
        first->site == second->site ? "Give each core a disjoint range, or serialise them with" : "Put",
        first_thread->core->config.block == second_thread->core->config.block ? "sync_cluster" : "sync_all",
        first_thread->core->config.block == second_thread->core->config.block ? "cluster" : "job");
}

struct phrase format_race_fix(const struct checker *checker, const struct access *first, const struct access *second)
{
    const char *from = get_pipe_name(checker, first), *to = get_pipe_name(checker, second);
    if (get_thread(checker, first)->core->config.kind >= CHECKED_MLU)
        return format_mlu_fix(checker, first, second);
    if (first->run >> RUN_BLOCK_BITS != second->run >> RUN_BLOCK_BITS)
        return format_phrase("They are in different tasks: give the later one after = {the earlier}");
    if (!is_same_program(checker, first, second))
        return format_cross_core_fix(checker, first, second);
    return from == to ? format_phrase("Put pipe_barrier(%s) between them", from)
                      : format_pipe_flag_fix(checker, first, second);
}

struct phrase format_ambiguity_fix(const struct checker *checker, struct ambiguity ambiguity)
{
    int line = get_line_number(checker, ambiguity.site),
        competing_line = get_line_number(checker, ambiguity.competing_set_site);
    if (ambiguity.is_poll)
        return format_phrase("The poll at line %d can reach its threshold before the add that follows that access. "
                             "Raise the threshold, or give each producer a counter of its own",
                             line);
    if (!ambiguity.is_wait)
        return format_phrase(
            "The sets at lines %d and %d may reach their counter in either order. Give each an id of its own", line,
            competing_line);
    if (!ambiguity.competing_set_site)
        return format_phrase("Another pipe may take the count that the wait at line %d relies on. Give each waiting "
                             "pipe an id of its own",
                             line);
    return format_phrase("The wait at line %d may take its count from another sender, at line %d. Give each sender an "
                         "id of its own, or wait for all of them first",
                         line, competing_line);
}

struct phrase format_flush_fix(const struct checker *checker, const struct access *store)
{
    bool is_fork = store->op == OP_FORK;
    const struct call *flush = find_call(
        checker, store,
        (struct call_query){is_fork ? CALL_DCCI_SIMT : CALL_DCCI, store->issued, NW_NEVER, PIPE_ALL, PIPE_ALL});
    if (!flush)
        return format_phrase("Put %s, before the flag that orders the two",
                             is_fork ? "dcci_simt() after the fork" : "dcci on that address after the store");
    return format_phrase("The write-back at line %d comes too late%s: it must precede the flag that orders the two",
                         get_line_number(checker, flush->site), is_fork ? "" : ", or covers other lines");
}

struct phrase format_invalidation_fix(const struct checker *checker, const struct access *read)
{
    enum call_kind kind = read->op == OP_LD ? CALL_DCCI : read->op == OP_FORK ? CALL_DCCI_SIMT : CALL_DCI_NDDMA;
    const struct call *invalidation = find_call(
        checker, read, (struct call_query){kind, 0, read->issued ? read->issued : NW_NEVER, PIPE_ALL, PIPE_ALL});
    if (!invalidation)
        return format_phrase("Put %s, after the flag that orders the two",
                             kind == CALL_DCCI        ? "dcci on that address before the read"
                             : kind == CALL_DCCI_SIMT ? "dcci_simt() before the fork"
                                                      : "dci_nddma() before the read");
    return format_phrase(
        "The invalidation at line %d comes too early%s: one must lie between the flag that orders the two and the read",
        get_line_number(checker, invalidation->site), kind == CALL_DCCI ? ", or covers other lines" : "");
}
