/* The messages of the checker's findings: the accessors, source lines, byte range and suggested fix. */
#include <inttypes.h>
#include <stdlib.h>

#include "sync/checker/fixes.h"

static struct phrase format_accessor(const struct checker *checker, const struct access *access)
{
    const struct checked_core *core = &get_thread(checker, access)->core->config;
    if (core->kind == CHECKED_COPIER)
        return format_phrase("the host's %s (line %d)", opcode_names[access->op],
                             get_line_number(checker, access->site));
    return format_phrase("%s on %s of %.*s (line %d, c.%s %" PRIu64 ")",
                         opcode_names[access->kind == ACCESS_CLOBBERS ? OP_ST : access->op],
                         get_pipe_name(checker, access), NW_PARENT(core->pipes[PIPE_S]),
                         get_line_number(checker, access->site), core->kind == CHECKED_MLU ? "job" : "block",
                         access->run % nw_bit(RUN_BLOCK_BITS));
}

static struct phrase format_byte_range(const struct checker *checker, enum space space, struct byte_range range)
{
    struct named_buffer buffer = checker->options.find_buffer(checker->options.context, space, range.start);
    return format_phrase("bytes %" PRIu64 " to %" PRIu64 " of %.100s", range.start - buffer.base,
                         range.end - 1 - buffer.base, buffer.name);
}

static const char *get_access_verb(const struct access *access)
{
    return is_read_only(access->kind) ? "reads" : access->kind == ACCESS_ATOMIC ? "updates" : "writes";
}

/* Program order or, between programs, source order, so that repeated findings merge regardless of timing. */
static bool is_reported_first(const struct checker *checker, const struct access *a, const struct access *b)
{
    if (is_same_program(checker, a, b))
        return a->issued < b->issued;
    if (a->site != b->site)
        return a->site < b->site;
    return a->run != b->run ? a->run < b->run : a->thread < b->thread;
}

bool count_repeated_race(struct checker *checker, const struct access *a, const struct access *b)
{
    bool is_a_first = is_reported_first(checker, a, b);
    return nw_report_repeat(checker->sim, NW_RACE, (is_a_first ? a : b)->site, (is_a_first ? b : a)->site);
}

/* `ambiguity` is null if the accesses had no order in this run. */
static void report_first_race(struct checker *checker, enum space space, struct byte_range common,
                              const struct access *a, const struct access *b, const struct ambiguity *ambiguity)
{
    const struct access *first = is_reported_first(checker, a, b) ? a : b, *second = first == a ? b : a;
    struct phrase fix = ambiguity ? format_ambiguity_fix(checker, *ambiguity) : format_race_fix(checker, first, second);
    nw_report(checker->sim, NW_RACE, first->site, second->site,
              "%s %s %s, and %s %s them, with no order between the two. %s", format_accessor(checker, first).text,
              get_access_verb(first), format_byte_range(checker, space, common).text,
              format_accessor(checker, second).text, get_access_verb(second), fix.text);
}

void report_race(struct checker *checker, enum space space, struct byte_range common, const struct access *a,
                 const struct access *b)
{
    if (!count_repeated_race(checker, a, b))
        report_first_race(checker, space, common, a, b, nullptr);
}

void report_ambiguous_order(struct checker *checker, const struct reliance *reliance, struct ambiguity ambiguity)
{
    report_first_race(checker, reliance->space, reliance->common, &reliance->earlier, &reliance->later,
                      ambiguity.site ? &ambiguity : nullptr);
}

void report_undecided_wait(struct checker *checker, nw_site wait_site, nw_site set_site)
{
    nw_report(
        checker->sim, NW_UNDECIDED_ORDER, wait_site, set_site,
        "the wait at line %d could have taken its count from another sender, at line %d, whose set came too much later "
        "for the checker to tell whether that causes a race. Give each sender an id of its own",
        get_line_number(checker, wait_site), get_line_number(checker, set_site));
}

void report_undecided_count(struct checker *checker, nw_site site)
{
    nw_report(checker->sim, NW_UNDECIDED_ORDER, site, 0,
              "this counter's senders can be matched to its readers in too many ways for the checker to tell whether "
              "one causes a race. Give each sender a counter of its own");
}

bool has_possible_overflow(const struct checker *checker, nw_site set_site)
{
    NW_EACH (overflow, &checker->possible_overflows)
        if (overflow->set_site == set_site)
            return true;
    return false;
}

// NOLINTNEXTLINE(readability-non-const-parameter): it is freed later
void add_possible_overflow(struct checker *checker, nw_site set_site, nw_site wait_site, char *message)
{
    nw_push(&checker->possible_overflows, (struct possible_overflow){set_site, wait_site, message});
}

void flush_possible_overflows(struct checker *checker, bool reports)
{
    NW_EACH (finding, &checker->sim->findings)
        reports &= finding->kind != NW_RACE && finding->kind != NW_FLAG_OVERFLOW;
    NW_EACH (overflow, &checker->possible_overflows) {
        if (reports)
            nw_report(checker->sim, NW_FLAG_OVERFLOW_POSSIBLE, overflow->set_site, overflow->wait_site, "%s",
                      overflow->message);
        free(overflow->message);
    }
    checker->possible_overflows.count = 0;
}

void report_counter_overflow(struct checker *checker, nw_site set_site, nw_site wait_site, bool is_certain)
{
    char *message = nw_format(
        "%s past %d if other cores or pipes are slow: too few of the waits for its earlier counts are ordered "
        "before it. Make the sender wait for a flag back at least once in %d sets",
        is_certain ? "this set takes its counter" : "the checker cannot tell whether this set takes its counter",
        MAX_FLAG_COUNTER, MAX_FLAG_COUNTER);
    if (is_certain && !has_possible_overflow(checker, set_site)) {
        add_possible_overflow(checker, set_site, wait_site, message);
        return;
    }
    if (!is_certain)
        nw_report(checker->sim, NW_UNDECIDED_ORDER, set_site, wait_site, "%s", message);
    free(message);
}

void report_undecided_poll(struct checker *checker, const struct thread *thread, struct byte_range range)
{
    nw_report(checker->sim, NW_UNDECIDED_ORDER, thread->core->poll_site ? thread->core->poll_site : thread->site, 0,
              "this read sees %s, from early in a long sequence of writes. The checker no longer knows what preceded "
              "that write, and assumes all that its pipe has waited for since",
              format_byte_range(checker, SPACE_GM, range).text);
}

void report_unordered_drop(struct checker *checker, struct byte_range common, const struct access *drop,
                           const struct access *read)
{
    if (!nw_report_repeat(checker->sim, NW_LOST_WRITE, drop->site, read->site))
        nw_report(checker->sim, NW_LOST_WRITE, drop->site, read->site,
                  "%s has the hint 'drop', which discards the store to %s, and %s reads that with no order between "
                  "the two. Use 'clean', or order every other read before it",
                  format_accessor(checker, drop).text, format_byte_range(checker, SPACE_GM, common).text,
                  format_accessor(checker, read).text);
}

void report_host_race(struct checker *checker, struct byte_range common, const struct access *task_access,
                      const struct access *host_access)
{
    if (!nw_report_repeat(checker->sim, NW_RACE, task_access->site, host_access->site))
        nw_report(checker->sim, NW_RACE, task_access->site, host_access->site,
                  "%s %s %s, and the host %s them at line %d without waiting for that task. Put %s before that line",
                  format_accessor(checker, task_access).text, get_access_verb(task_access),
                  format_byte_range(checker, SPACE_GM, common).text, get_access_verb(host_access),
                  get_line_number(checker, host_access->site),
                  get_thread(checker, task_access)->core->config.kind >= CHECKED_MLU ? "sync_queue() or finish(task)"
                                                                                     : "finish(task)");
}

void report_overlap(struct checker *checker, enum space space, struct byte_range common, const struct access *write)
{
    if (!nw_report_repeat(checker->sim, NW_RACE, write->site, write->site))
        nw_report(checker->sim, NW_RACE, write->site, write->site,
                  "%s both reads and writes %s, in no fixed order. Use a destination that does not overlap the source",
                  format_accessor(checker, write).text, format_byte_range(checker, space, common).text);
}

void report_contested_write(struct checker *checker, enum space space, struct byte_range common,
                            const struct access *contested)
{
    struct access earlier_write = *contested;
    earlier_write.site = contested->related_site;
    earlier_write.issued = 0;
    report_race(checker, space, common, &earlier_write, contested);
}

static struct phrase format_loss_cause(const struct checker *checker, const struct access *store)
{
    if (store->op != OP_ST)
        return format_phrase("has no order with the load at line %d, whose hint 'drop' discards their common L2 line. "
                             "Use 'clean', or give each its own lines",
                             get_line_number(checker, store->related_site));
    return format_phrase("was lost when line %d dropped its dirty cache line. Use dcci there, which writes it back",
                         get_line_number(checker, store->related_site));
}

void report_host_read_of_lost_store(struct checker *checker, struct byte_range common, const struct access *store,
                                    nw_site site)
{
    if (!nw_report_repeat(checker->sim, NW_LOST_WRITE, store->site, site))
        nw_report(checker->sim, NW_LOST_WRITE, store->site, site, "the host reads %s, but the earlier %s %s",
                  format_byte_range(checker, SPACE_GM, common).text, format_accessor(checker, store).text,
                  format_loss_cause(checker, store).text);
}

void report_unflushed_store(struct checker *checker, struct byte_range common, const struct access *store,
                            const struct access *read)
{
    enum nw_finding_kind kind = store->lost                                                  ? NW_LOST_WRITE
                                : read->kind == ACCESS_WRITES || read->kind == ACCESS_STORES ? NW_FALSE_SHARING
                                                                                             : NW_STALE_READ;
    if (nw_report_repeat(checker->sim, kind, store->site, read->site))
        return;
    struct phrase cause = store->lost ? format_loss_cause(checker, store)
                                      : format_phrase("may still be in that core's %s. %.200s",
                                                      store->op == OP_FORK ? "SIMT DCache" : "D-cache",
                                                      format_flush_fix(checker, store).text);
    nw_report(checker->sim, kind, store->site, read->site, "%s %s %s, but the earlier %s %s",
              format_accessor(checker, read).text, get_access_verb(read),
              format_byte_range(checker, SPACE_GM, common).text, format_accessor(checker, store).text, cause.text);
}

void report_stale_line(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *read, const struct nw_module *cache)
{
    if (!nw_report_repeat(checker->sim, NW_STALE_READ, write->site, read->site))
        nw_report(checker->sim, NW_STALE_READ, write->site, read->site,
                  "%s reads %s from a line that %s filled without waiting for the %s. %s",
                  format_accessor(checker, read).text, format_byte_range(checker, SPACE_GM, common).text, cache->path,
                  format_accessor(checker, write).text, format_invalidation_fix(checker, read).text);
}

void report_stale_fork(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *read)
{
    if (!nw_report_repeat(checker->sim, NW_STALE_READ, write->site, read->site))
        nw_report(checker->sim, NW_STALE_READ, write->site, read->site,
                  "%s reads %s, which its SIMT DCache may have held since before the %s. %s",
                  format_accessor(checker, read).text, format_byte_range(checker, SPACE_GM, common).text,
                  format_accessor(checker, write).text, format_invalidation_fix(checker, read).text);
}

void report_stale_poll(struct checker *checker, struct byte_range common, const struct access *write,
                       const struct access *poll)
{
    if (!nw_report_repeat(checker->sim, NW_STALE_READ, write->site, poll->site))
        nw_report(checker->sim, NW_STALE_READ, write->site, poll->site,
                  "%s polls %s through a cache that its loop never invalidates. It sees the %s only because that came "
                  "first in this run. Each iteration needs a %s",
                  format_accessor(checker, poll).text, format_byte_range(checker, SPACE_GM, common).text,
                  format_accessor(checker, write).text, poll->op == OP_FORK ? "dcci_entire()" : "dcci of that line");
}

void report_false_sharing(struct checker *checker, struct byte_range common, const struct access *store,
                          const struct access *write)
{
    nw_site first = (nw_site)nw_min(store->site, write->site), second = (nw_site)nw_max(store->site, write->site);
    if (!nw_report_repeat(checker->sim, NW_FALSE_SHARING, first, second))
        nw_report(
            checker->sim, NW_FALSE_SHARING, first, second,
            "%s dirties a D-cache line whose write-back could overwrite %s, which %s %s. Give each writer separate "
            "cache lines, or let the writers take turns, each with the line out of its cache at both ends of its turn",
            format_accessor(checker, store).text, format_byte_range(checker, SPACE_GM, common).text,
            format_accessor(checker, write).text, get_access_verb(write));
}
