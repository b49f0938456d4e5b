/* Findings about a core's flags: illegal uses, overflows, leftovers and deadlocks. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sync/ffts.h"
#include "sync/flags.h"

struct label {
    char text[48];
};

static struct label format_label(struct flag_name flag)
{
    static const char *const kind_names[] = {[FLAG_CROSS_CORE] = "cross-core flag",
                                             [FLAG_INTRA_BLOCK] = "intra-block flag",
                                             [FLAG_BUFFER] = "buffer",
                                             [FLAG_CLUSTER] = "cluster barrier",
                                             [FLAG_JOB] = "job barrier"};
    struct label label;
    if (flag.kind == FLAG_PIPE)
        snprintf(label.text, sizeof(label.text), "flag (%s, %s, %u)", pipe_names[flag.from], pipe_names[flag.to],
                 flag.id);
    else
        snprintf(label.text, sizeof(label.text), "%s %u", kind_names[flag.kind], flag.id);
    return label;
}

static nw_site get_distinct_site(nw_site other, nw_site site)
{
    return other == site ? 0 : other;
}

static size_t get_id_count(const struct flags *flags, enum flag_kind kind)
{
    if (kind == FLAG_CROSS_CORE)
        return nw_receiver(&flags->ffts_out) ? CROSS_CORE_IDS : 0;
    if (kind >= FLAG_CLUSTER)
        return nw_receiver(&flags->barrier_out) ? BARRIER_ID_COUNT : 0;
    if (kind == FLAG_INTRA_BLOCK)
        return flags->partner_out.count * IDS_PER_PARTNER;
    return kind == FLAG_BUFFER ? flags->buffers : PIPE_FLAG_IDS;
}

bool flags_validate_message(const struct flags *flags, const struct sync_msg *message)
{
    size_t id_count = get_id_count(flags, message->flag.kind);
    if (message->flag.id >= id_count)
        nw_report(flags->base.sim, NW_ILLEGAL, message->site, 0, "%.*s has no %s: it has %zu of that kind",
                  NW_PARENT(&flags->base), format_label(message->flag).text, id_count);
    return message->flag.id < id_count;
}

bool flags_validate_set(const struct flags *flags, const struct sync_msg *set)
{
    const struct nw_module *module = &flags->base;
    const struct counter *counter = flags_get_counter(flags, set->flag);
    enum flag_kind kind = set->flag.kind;
    if (kind == FLAG_BUFFER && (!is_buffer_held(counter) || counter->last_wait_pipe != set->flag.from))
        nw_report(module->sim, NW_ILLEGAL, set->site, 0, "%s of %.*s releases %s, which it does not hold",
                  pipe_names[set->flag.from], NW_PARENT(module), format_label(set->flag).text);
    else if (kind == FLAG_PIPE && counter->pending.count)
        nw_report(module->sim, NW_FLAG_OVERFLOW, set->site, get_distinct_site(counter->set_site, set->site),
                  "%s of %.*s is set again before %s has waited for it; it is one bit", format_label(set->flag).text,
                  NW_PARENT(module), pipe_names[set->flag.to]);
    else if (counter->pending.count == MAX_FLAG_COUNTER)
        nw_report(module->sim, NW_FLAG_OVERFLOW, set->site, counter->wait_site,
                  "%s of %.*s would count past %d (sets: %" PRIu64 ", waits: %" PRIu64 ")%s",
                  format_label(set->flag).text, NW_PARENT(module), MAX_FLAG_COUNTER, counter->set_count + 1,
                  counter->wait_count,
                  counter->pending.first->leftover ? ", with some left over from earlier tasks" : "");
    else
        return true;
    return false;
}

static void report_leftover(struct flags *flags, struct flag_name flag, uint64_t task)
{
    const struct nw_module *module = &flags->base;
    struct counter *counter = flags_get_counter(flags, flag);
    const struct sync_msg *set = flag.kind == FLAG_BUFFER ? nullptr : set_queue_mark_leftovers(&counter->pending, task);
    if (set)
        nw_report(module->sim, NW_FLAG_LEFTOVER, set->site, 0,
                  "%s of %.*s is still up at the end of its task (sets: %" PRIu64 ", waits: %" PRIu64
                  "), and stays up for the next",
                  format_label(flag).text, NW_PARENT(module), counter->set_count, counter->wait_count);
    if (flag.kind == FLAG_BUFFER && is_buffer_held(counter) && counter->last_wait_task == task)
        nw_report(module->sim, NW_FLAG_LEFTOVER, counter->wait_site, 0,
                  "%s of %.*s still holds %s at the end of its task, and keeps it in the next",
                  pipe_names[counter->last_wait_pipe], NW_PARENT(module), format_label(flag).text);
}

void flags_report_leftovers(struct nw_module *module, uint64_t task)
{
    struct flags *flags = NW_SELF(module, struct flags);
    if (!flags->outstanding_count)
        return;
    for (enum flag_kind kind = FLAG_PIPE; kind < FLAG_DRAIN; kind++)
        for (unsigned pair = 0; pair < (kind == FLAG_PIPE ? FLAGGED_PIPE_COUNT * FLAGGED_PIPE_COUNT : 1); pair++)
            for (unsigned id = 0; id < get_id_count(flags, kind); id++)
                report_leftover(
                    flags, (struct flag_name){kind, pair / FLAGGED_PIPE_COUNT, pair % FLAGGED_PIPE_COUNT, id}, task);
}

/* The wait that blocks `pipe` (any pipe for PIPE_ALL), or null. Barrier waits are excluded. */
static const struct sync_msg *find_wait(const struct flags *flags, enum pipe_id pipe)
{
    for (size_t port = 0; port < flags->in.count; port++) {
        const struct sync_msg *wait = flags->waiters[port].wait;
        if (wait && wait->flag.kind < FLAG_DRAIN && (pipe == PIPE_ALL || wait->flag.to == pipe))
            return wait;
    }
    return nullptr;
}

/* Describes why `pipe` of the core of `sender` (every pipe for PIPE_ALL) sends no further set. */
static char *explain_missing_set(const struct flags *sender, enum pipe_id pipe)
{
    const struct sync_msg *wait = find_wait(sender, pipe);
    if (!wait)
        return nw_format("no further set has been issued there");
    return nw_format("its %s is itself stuck at line %d, waiting for %s", pipe_names[wait->flag.to],
                     nw_site_get_location(sender->base.sim, wait->site).line, format_label(wait->flag).text);
}

static char *explain_wait(const struct flags *flags, const struct sync_msg *wait)
{
    const struct counter *counter = flags_get_counter(flags, wait->flag);
    if (wait->flag.kind == FLAG_CROSS_CORE)
        return ffts_explain_wait(nw_receiver(&flags->ffts_out), &flags->base, wait);
    if (wait->flag.kind == FLAG_BUFFER && !is_buffer_held(counter))
        return nw_format("an earlier get_buf comes first, and its pipe is stuck before it");
    if (wait->flag.kind == FLAG_BUFFER)
        return nw_format("%s has held it since line %d, and should release it with rls_buf",
                         pipe_names[counter->last_wait_pipe],
                         nw_site_get_location(flags->base.sim, counter->wait_site).line);

    bool is_pipe_flag = wait->flag.kind == FLAG_PIPE;
    const struct flags *sender =
        is_pipe_flag ? flags
                     : NW_SELF(nw_get_sender(&flags->partner_in.at[wait->flag.id / IDS_PER_PARTNER]), struct flags);
    char *cause = explain_missing_set(sender, is_pipe_flag ? wait->flag.from : PIPE_ALL);
    char *text = is_pipe_flag ? nw_format("%s should set it, but %s", pipe_names[wait->flag.from], cause)
                              : nw_format("%.*s should set it, but %s", NW_PARENT(&sender->base), cause);
    free(cause);
    return text;
}

void flags_report_deadlock(struct nw_module *module)
{
    const struct flags *flags = NW_SELF(module, struct flags);
    for (enum pipe_id pipe = 0; pipe < PIPE_ALL; pipe++) {
        const struct sync_msg *wait = find_wait(flags, pipe);
        if (!wait)
            continue;
        const struct counter *counter = flags_get_counter(flags, wait->flag);
        char *cause = explain_wait(flags, wait);
        nw_report(module->sim, NW_DEADLOCK, wait->site, counter->set_site,
                  "%s of %.*s is stuck waiting for %s (sets: %" PRIu64 ", waits: %" PRIu64 "); %s", pipe_names[pipe],
                  NW_PARENT(module), format_label(wait->flag).text, counter->set_count, counter->wait_count + 1, cause);
        free(cause);
    }
}
