#include "traces/export/follow.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

struct txn_search {
    struct followed_path *path;
    const struct trace *trace;
    const bool *modules;
    nw_time earliest_start;
    uint64_t sender, id, max_id;
    bool is_found;
};

static void visit_named_candidate(void *context, const void *row)
{
    struct txn_search *search = context;
    const struct trace_txn *txn = row;
    if (txn->module != search->sender)
        return;
    search->max_id = nw_max(search->max_id, txn->id);
    if (txn->id == search->id && !search->is_found) {
        search->path->txn = *txn;
        search->is_found = true;
    }
}

static bool is_sent_by_pipe(const struct trace_txn *txn)
{
    return txn->cause.number && txn->cause.module == txn->module;
}

static bool is_preferred_txn(const struct trace_txn *txn, const struct trace_txn *other)
{
    if (is_sent_by_pipe(txn) != is_sent_by_pipe(other))
        return is_sent_by_pipe(txn);
    if (txn->entered[0] != other->entered[0])
        return txn->entered[0] < other->entered[0];
    return txn->module != other->module ? txn->module < other->module : txn->id < other->id;
}

static void visit_first_candidate(void *context, const void *row)
{
    struct txn_search *search = context;
    const struct trace_txn *txn = row;
    if (txn->entered[0] >= search->earliest_start &&
        trace_is_module_selected(search->trace, search->modules, txn->module) &&
        (!search->is_found || is_preferred_txn(txn, &search->path->txn))) {
        search->path->txn = *txn;
        search->is_found = true;
    }
}

/* A private cache sends a transaction of its own for an access that misses or bypasses it. */
static void visit_forwarded_candidate(void *context, const void *row)
{
    struct followed_path *path = ((struct txn_search *)context)->path;
    const struct trace_txn *txn = row, *access = &path->txn;
    if (1 + txn->module == access->home && txn->cause.number && txn->cause.number == access->cause.number &&
        txn->cause.module == access->cause.module && access->address - txn->address < txn->bytes &&
        txn->entered[0] >= access->entered[0] && txn->ended <= access->ended)
        path->forwarded = *txn;
}

bool follow_includes_txn(const struct followed_path *path, uint64_t sender, uint64_t id)
{
    return (sender == path->txn.module && id == path->txn.id) ||
           (sender == path->forwarded.module && id == path->forwarded.id);
}

static void visit_hop(void *context, const void *row)
{
    struct txn_search *search = context;
    struct followed_path *path = search->path;
    const struct trace_hop *hop = row;
    if (!hop->sender || !follow_includes_txn(path, hop->sender - 1, hop->id))
        return;
    struct path_visit *previous = &path->visits.at[path->visits.count - 1];
    nw_time end = previous->ended, arrived = nw_min(nw_max(hop->arrived, previous->taken), end);
    previous->ended = arrived;
    nw_push(&path->visits, (struct path_visit){trace_get_name(search->trace, TABLE_INPUT, hop->link).value,
                                               1 + hop->link, arrived, nw_min(nw_max(hop->taken, arrived), end), end});
}

static void find_visits(struct trace *trace, struct txn_search *search)
{
    const struct trace_txn *txn = &search->path->txn;
    nw_time start = txn->entered[0], end = nw_max(start, txn->ended);
    search->path->forwarded = *txn;
    trace_scan_records(
        trace, &(struct trace_scan){.kinds[TRACE_TXN] = {visit_forwarded_candidate, {start, end}}, .context = search});
    nw_push(&search->path->visits, (struct path_visit){txn->module, 0, start, start, end});
    trace_scan_records(trace, &(struct trace_scan){.kinds[TRACE_HOP] = {visit_hop, {start, end}}, .context = search});
}

static bool parse_txn_name(const struct trace *trace, const char *name, struct txn_search *search,
                           struct nw_error *error)
{
    const char *separator = strrchr(name, '#');
    char *end = nullptr;
    errno = 0;
    if (separator && isdigit((unsigned char)separator[1]))
        search->id = strtoull(separator + 1, &end, 10);
    if (!end || *end || errno)
        return nw_fail(error, "--follow: '%s' is not SENDER#ID, such as block0.aiv0.mte2#17", name);
    char *sender = nw_format("%.*s", (int)(separator - name), name);
    struct nw_suggestion guess = {.input = sender};
    size_t module_count = trace->tables[TABLE_MODULE].count;
    for (; search->sender < module_count && strcmp(sender, trace_get_text(trace, TABLE_MODULE, search->sender)) != 0;
         search->sender++)
        nw_suggestion_add_candidate(&guess, trace_get_text(trace, TABLE_MODULE, search->sender));
    bool is_known = search->sender < module_count ||
                    nw_fail(error, "--follow: %s has no module '%s'%s", trace->path, sender, guess.hint);
    free(sender);
    return is_known;
}

bool follow_named_txn(struct trace *trace, const char *name, struct followed_path *path, struct nw_error *error)
{
    struct txn_search search = {.path = path, .trace = trace};
    if (!parse_txn_name(trace, name, &search, error))
        return false;
    trace_scan_records(trace, &(struct trace_scan){.kinds[TRACE_TXN] = {visit_named_candidate, {0, NW_NEVER}},
                                                   .any_order = true,
                                                   .context = &search});
    if (!search.is_found && !search.max_id)
        return nw_fail(error, "--follow: %s has no finished transaction of the sender of %s", trace->path, name);
    if (!search.is_found)
        return nw_fail(error, "--follow: %s has no finished transaction %s; that sender's highest id is %" PRIu64,
                       trace->path, name, search.max_id);
    path->is_requested = true;
    find_visits(trace, &search);
    return true;
}

bool follow_first_txn(struct trace *trace, struct trace_span window, const bool *modules, struct followed_path *path)
{
    struct txn_search search = {.path = path, .trace = trace, .modules = modules, .earliest_start = window.earliest};
    trace_scan_records(trace, &(struct trace_scan){.kinds[TRACE_TXN] = {visit_first_candidate, window},
                                                   .any_order = true,
                                                   .context = &search});
    if (search.is_found)
        find_visits(trace, &search);
    return search.is_found;
}
