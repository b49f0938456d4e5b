/* Reports nondeterministic_result: unordered floating-point atomics whose sum another order could round differently. */
#pragma once

#include "sync/checker/state.h"

struct float_sums *float_sums_new(struct checker *checker);
void float_sums_free(struct float_sums *sums);

/* Call at the start of an atomic instruction. */
void float_sums_record_start(struct float_sums *sums, const struct thread *thread, const struct instr *instr);
/* Call when a home agent serves one of its commands, before `thread` acquires any order from it. */
void float_sums_check_command(struct float_sums *sums, const struct thread *thread, const struct mem_txn *txn);
void float_sums_check_warp_access(struct float_sums *sums, const struct thread *thread,
                                  const struct warp_access_event *event);
