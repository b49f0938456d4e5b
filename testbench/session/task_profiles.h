/* The summary's `tasks`: each task's times, and its pipes' busy times under the names of the vendor's profiler. */
#pragma once

#include <jansson.h>

#include "model/engine/sim.h"

struct task_profiles;

/* Listens to the launcher of `sim`, if it has one. It lasts as long as `sim`. */
struct task_profiles *task_profiles_create(struct nw_sim *sim);
/* For each task, in the order of submission. With no `name`, it goes by its site. */
void task_profiles_add_task(struct task_profiles *profiles, const char *name, nw_site site, uint64_t block_count);
/* Records that the task `number`, from 1, made a call whose instruction sequence is npuwave's and not the vendor's. */
void task_profiles_add_library_call(struct task_profiles *profiles, uint64_t number, const char *name);
/* An array of those that have ended. */
json_t *task_profiles_to_json(const struct task_profiles *profiles);
void task_profiles_release(struct task_profiles *profiles);
