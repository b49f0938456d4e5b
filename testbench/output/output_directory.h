/* An output directory, which may hold the files of runs, sweeps and reports, and the user's own. */
#pragma once

#include <jansson.h>

#include "model/base/error.h"

#define SUMMARY_NAME "summary.json"
#define SOURCES_NAME "sources.json"
#define TRACE_NAME "trace.nwt"
#define WAVE_NAME "wave.vcd.gz"
#define WAVE_SAVE_NAME "wave.gtkw"
#define REPORT_NAME "report.html"
#define RESULTS_NAME "results.csv"
#define SWEEP_METADATA_NAME "sweep.json"
#define JOURNAL_NAME "points.jsonl"
#define SCRIPT_NAME "slurm.sh"
#define SCRIPT_HEADER "#!/bin/sh\nprogram=$1\nshift\n"
#define LOG_PREFIX "slurm-"
#define LOG_SIGNATURE "this shard's"

/* Whether both paths refer to the same inode. */
bool is_same_file(const char *first_path, const char *second_path);

/* Whether npuwave generates files named `name`. */
bool output_is_reserved_name(const char *name);
/* Fails if `directory` has a file `name` that npuwave did not generate. */
[[nodiscard]] bool output_check_overwrite(const char *directory, const char *name, struct nw_error *error);
/* Removes the file `name`, if npuwave generated it. */
void output_remove_file(const char *directory, const char *name);
/* Removes the files of earlier runs, except those for which `should_keep`, which may be null, returns true. */
void output_remove_run(const char *directory, bool (*should_keep)(const char *path, void *context), void *context);
/* Calls output_remove_run on each pointN subdirectory of a sweep, and removes it if it is then empty. */
void output_remove_points(const char *directory);

/* The sizes by name of the extra files that the run in `directory` saved; null if there are none. */
json_t *output_read_saved_sizes(const char *directory);

/* Blocks until no other process is replacing or reading the files. Close the returned descriptor to unlock. */
int output_lock_directory(const char *directory);
