/* Detects livelock: the state of every running program repeats, and nothing else can move. */
#pragma once

#include "sync/checker/state.h"

struct livelock *livelock_new(struct checker *checker);
void livelock_free(struct livelock *livelock);

void livelock_attach_program(struct livelock *livelock, const struct thread *thread, void *program);
void livelock_record_start(struct livelock *livelock, const struct thread *thread, const struct instr *instr);
void livelock_record_end(struct livelock *livelock, const struct thread *thread, const struct instr *instr);
void livelock_record_warp_access(struct livelock *livelock, const struct thread *thread,
                                 const struct warp_access_event *event);
/* Every warp of the fork that `unit` runs has repeated its state, whose hash is `hash`. */
void livelock_record_spin(struct livelock *livelock, const struct thread *thread, const struct nw_module *unit,
                          uint64_t hash);
void livelock_record_launch(struct livelock *livelock);
void livelock_report_polls(const struct livelock *livelock);
