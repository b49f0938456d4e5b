/* Finds one transaction, and the modules that it passed through. */
#pragma once

#include "traces/format/scan.h"

/* The transaction waits at the module's input from `arrived` to `taken`. Each visit ends as the next arrives. */
struct path_visit {
    uint64_t module;
    uint64_t link; /* 1 + the link through which it came, or 0 */
    nw_time arrived, taken, ended;
};

struct followed_path {
    struct trace_txn txn;
    struct trace_txn forwarded;       /* what a private cache sent to memory for `txn`; otherwise a copy of `txn` */
    NW_VEC(struct path_visit) visits; /* from its start to its end; only its sender, if the trace has no hops */
    bool is_requested;                /* the user chose it */
};

/* Returns whether the transaction `id` of `sender` is the followed one, or was forwarded for it. */
bool follow_includes_txn(const struct followed_path *path, uint64_t sender, uint64_t id);

/* `name` is "SENDER#ID". The caller frees `path->visits.at`. */
[[nodiscard]] bool follow_named_txn(struct trace *trace, const char *name, struct followed_path *path,
                                    struct nw_error *error);
/* Chooses the first transaction that a pipe among `modules` sends in `window`, or else the first of any sender.
 * Returns false if there is none. */
bool follow_first_txn(struct trace *trace, struct trace_span window, const bool *modules, struct followed_path *path);
