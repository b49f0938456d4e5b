/* Tracks which bytes are undefined, and reports uninitialized_read. */
#pragma once

#include "sync/checker/state.h"

struct definedness *definedness_new(struct checker *checker);
void definedness_free(struct definedness *state);

void definedness_add_undefined_gm(struct definedness *state, struct byte_range range);
void definedness_check_instruction(struct definedness *state, const struct thread *thread, const struct instr *instr);
void definedness_check_warp_access(struct definedness *state, const struct thread *thread,
                                   const struct warp_access_event *event);
void definedness_check_host_access(struct definedness *state, const struct mem_access *access, nw_site site);
