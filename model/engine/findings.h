/* Findings: errors and warnings about the simulated program. */
#pragma once

#include "model/base/error.h"
#include "model/engine/clock.h"

struct nw_sim;

/* A source line of a scenario: a file number, then a 20-bit line number. 0 means unknown. */
typedef uint32_t nw_site;
constexpr int NW_SITE_LINE_BITS = 20;
/* With this bit, a site is instead the index of a library call. */
constexpr nw_site NW_LIBRARY_SITE = UINT32_C(1) << 31;

/* A line of a library, and the user's line that led to it. Neither has NW_LIBRARY_SITE. */
struct nw_library_call {
    nw_site line, user_line;
};

nw_site nw_make_site(struct nw_sim *sim, const char *file, int line);
/* A site for `call`, which findings tell apart from other calls of the same line. Code and traces use only its line. */
nw_site nw_make_library_site(struct nw_sim *sim, struct nw_library_call call);
/* For any site. `user_line` is 0 unless it is a library call. */
struct nw_library_call nw_site_get_call(const struct nw_sim *sim, nw_site site);

static inline nw_site nw_site_get_line(const struct nw_sim *sim, nw_site site)
{
    return site & NW_LIBRARY_SITE ? nw_site_get_call(sim, site).line : site;
}

/* The file is null for site 0. */
struct nw_location nw_site_get_location(const struct nw_sim *sim, nw_site site);

enum nw_finding_kind {
    NW_CHECK,
    NW_DEADLOCK,
    NW_DIVERGENT_BARRIER,
    NW_FALSE_SHARING,
    NW_FIELD_OVERFLOW,         /* an error */
    NW_FIELD_OVERFLOW_WARNING, /* the same where a call may stand for several instructions */
    NW_FLAG_LEFTOVER,
    NW_FLAG_OVERFLOW,
    NW_FLAG_OVERFLOW_POSSIBLE, /* the same under another timing, so this run goes on */
    NW_ILLEGAL,
    NW_LIVELOCK,
    NW_LOST_WRITE,
    NW_MISALIGNED,
    NW_MODE_LEFTOVER,
    NW_NONDETERMINISTIC_RESULT,
    NW_OUT_OF_BOUNDS,
    NW_PERSISTENT_OVERUSE,
    NW_RACE,
    NW_STALE_READ,
    NW_UNFINISHED_POLL,
    NW_UNDECIDED_ORDER,
    NW_UNINITIALIZED_READ,
};

enum nw_severity {
    NW_WARNING,
    NW_ERROR, /* the run continues, with the values that the hardware would give */
    NW_FATAL, /* the run stops at the end of the slot */
};

struct nw_finding {
    enum nw_finding_kind kind;
    nw_site sites[2];
    uint64_t count;
    nw_time time; /* of the first occurrence */
    char *message;
};

const char *nw_finding_get_name(enum nw_finding_kind kind);
enum nw_severity nw_finding_get_severity(enum nw_finding_kind kind);

/* Repeats of one kind at the same sites are counted, and keep the earliest message. The list in
 * the simulation stays sorted by kind and site. */
void nw_report(struct nw_sim *sim, enum nw_finding_kind kind, nw_site site, nw_site other_site, const char *format, ...)
    NW_PRINTF(5);

/* Counts a repeat of an earlier finding, without formatting a message. If it returns false, call nw_report. */
bool nw_report_repeat(struct nw_sim *sim, enum nw_finding_kind kind, nw_site site, nw_site other_site);
