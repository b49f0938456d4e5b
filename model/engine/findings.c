#include "model/engine/findings.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/hash_table.h"
#include "model/engine/sim.h"

static const struct {
    const char *name;
    enum nw_severity severity;
} kinds[] = {
    [NW_CHECK] = {"check", NW_ERROR},
    [NW_DEADLOCK] = {"deadlock", NW_FATAL},
    [NW_DIVERGENT_BARRIER] = {"divergent_barrier", NW_FATAL},
    [NW_FALSE_SHARING] = {"false_sharing", NW_ERROR},
    [NW_FIELD_OVERFLOW] = {"field_overflow", NW_ERROR},
    [NW_FIELD_OVERFLOW_WARNING] = {"field_overflow", NW_WARNING},
    [NW_FLAG_LEFTOVER] = {"flag_leftover", NW_WARNING},
    [NW_FLAG_OVERFLOW] = {"flag_overflow", NW_FATAL},
    [NW_FLAG_OVERFLOW_POSSIBLE] = {"flag_overflow", NW_ERROR},
    [NW_ILLEGAL] = {"illegal", NW_FATAL},
    [NW_LIVELOCK] = {"livelock", NW_FATAL},
    [NW_LOST_WRITE] = {"lost_write", NW_ERROR},
    [NW_MISALIGNED] = {"misaligned", NW_FATAL},
    [NW_MODE_LEFTOVER] = {"mode_leftover", NW_WARNING},
    [NW_NONDETERMINISTIC_RESULT] = {"nondeterministic_result", NW_WARNING},
    [NW_OUT_OF_BOUNDS] = {"out_of_bounds", NW_FATAL},
    [NW_PERSISTENT_OVERUSE] = {"persistent_overuse", NW_WARNING},
    [NW_RACE] = {"race", NW_ERROR},
    [NW_STALE_READ] = {"stale_read", NW_ERROR},
    [NW_UNFINISHED_POLL] = {"unfinished_poll", NW_WARNING},
    [NW_UNDECIDED_ORDER] = {"undecided_order", NW_WARNING},
    [NW_UNINITIALIZED_READ] = {"uninitialized_read", NW_WARNING},
};

constexpr int MAX_LINE = (1 << NW_SITE_LINE_BITS) - 1;

nw_site nw_make_site(struct nw_sim *sim, const char *file, int line)
{
    size_t file_index = 0;
    while (file_index < sim->files.count && strcmp(sim->files.at[file_index], file) != 0)
        file_index++;
    if (file_index + 1 >= NW_LIBRARY_SITE >> NW_SITE_LINE_BITS || line < 0 || line > MAX_LINE)
        return 0;
    if (file_index == sim->files.count)
        nw_push(&sim->files, nw_arena_copy_string(&sim->arena, file));
    return (nw_site)(file_index + 1) << NW_SITE_LINE_BITS | (nw_site)line;
}

nw_site nw_make_library_site(struct nw_sim *sim, struct nw_library_call call)
{
    uint64_t key = (uint64_t)call.line << 32 | call.user_line;
    uint64_t site = sim->library_sites ? nw_hash_find(sim->library_sites, key, nullptr, nullptr)->value : 0;
    if (!site) {
        site = NW_LIBRARY_SITE | sim->library_calls.count;
        nw_push(&sim->library_calls, call);
        sim->library_sites = nw_hash_reserve(sim->library_sites, 1);
        nw_hash_insert(sim->library_sites, key, nullptr, nullptr)->value = site;
    }
    return (nw_site)site;
}

struct nw_library_call nw_site_get_call(const struct nw_sim *sim, nw_site site)
{
    return site & NW_LIBRARY_SITE ? sim->library_calls.at[site - NW_LIBRARY_SITE] : (struct nw_library_call){site, 0};
}

struct nw_location nw_site_get_location(const struct nw_sim *sim, nw_site site)
{
    site = nw_site_get_line(sim, site);
    if (!site)
        return (struct nw_location){};
    return (struct nw_location){sim->files.at[(site >> NW_SITE_LINE_BITS) - 1], (int)(site & MAX_LINE)};
}

const char *nw_finding_get_name(enum nw_finding_kind kind)
{
    return kinds[kind].name;
}

enum nw_severity nw_finding_get_severity(enum nw_finding_kind kind)
{
    return kinds[kind].severity;
}

static nw_uint128 compute_sort_key(const struct nw_finding *finding)
{
    return (nw_uint128)finding->kind << 64 | (uint64_t)finding->sites[0] << 32 | finding->sites[1];
}

static struct nw_finding *find_or_insert_finding(struct nw_sim *sim, struct nw_finding key)
{
    size_t index = 0, count = sim->findings.count;
    while (index < count && compute_sort_key(&sim->findings.at[index]) < compute_sort_key(&key))
        index++;
    if (index == count || compute_sort_key(&sim->findings.at[index]) != compute_sort_key(&key)) {
        nw_push(&sim->findings, key);
        memmove(&sim->findings.at[index + 1], &sim->findings.at[index], (count - index) * sizeof(key));
        sim->findings.at[index] = key;
    }
    return &sim->findings.at[index];
}

bool nw_report_repeat(struct nw_sim *sim, enum nw_finding_kind kind, nw_site site, nw_site other_site)
{
    struct nw_finding *finding =
        find_or_insert_finding(sim, (struct nw_finding){kind, {site, other_site}, .time = nw_now(sim)});
    bool is_repeat = finding->time != nw_now(sim);
    finding->count += is_repeat;
    return is_repeat;
}

void nw_report(struct nw_sim *sim, enum nw_finding_kind kind, nw_site site, nw_site other_site, const char *format, ...)
{
    nw_time now = nw_now(sim);
    struct nw_finding *finding =
        find_or_insert_finding(sim, (struct nw_finding){kind, {site, other_site}, .time = now});
    finding->count++;
    if (kinds[kind].severity == NW_FATAL)
        nw_sim_stop(sim, NW_HALTED);
    if (finding->time != now)
        return;

    va_list args;
    va_start(args, format);
    char *message = nw_vformat(format, args);
    va_end(args);
    /* Modules step in any order within a slot, so keep the message that sorts first. */
    if (finding->message && strverscmp(finding->message, message) <= 0) {
        free(message);
        return;
    }
    free(finding->message);
    finding->message = message;
}
