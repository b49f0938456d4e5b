/* The file from which a sweep resumes. Its first line identifies the sweep. Each other line is a completed point,
 * with the checksums of the files that no earlier point had read. Each shard has its own journal. */
#pragma once

#include "testbench/sweep/results.h"
#include "testbench/sweep/shard.h"

/* Initialize `shard`, and `files` to an empty object. */
struct journal {
    struct shard shard;
    json_t *files;          /* the checksum by path of each file that this sweep has read */
    json_t *recorded_files; /* the subset of `files` that has been written to the journal */
    json_t *identity;
    char *directory, *path; /* `directory` is absolute */
    FILE *file;
};

/* Consumes `files`, an object whose keys are paths, and returns their checksums. */
json_t *journal_compute_checksums(json_t *files);

/* Loads the points of an earlier attempt into `results`. Those of a different sweep are bad input, unless `restart`. */
[[nodiscard]] enum exit_status journal_open(struct journal *journal, const struct run_options *options,
                                            struct results *results, bool restart, struct nw_error *error);
void journal_close(struct journal *journal);

/* Imports completed points: an unsharded sweep those of its shards, and a shard those of the unsharded journal.
 * Skips points whose outcome may differ on a retry, unless `include_retryable`. */
enum exit_status journal_merge(struct journal *journal, struct results *results, bool include_retryable,
                               struct nw_error *error);
bool journal_has_shards(const char *directory);
void journal_remove_shards(const struct journal *journal);

/* Fails if a checksum in `files` differs from the one that the sweep recorded earlier; records new ones. */
[[nodiscard]] bool journal_verify_files(struct journal *journal, json_t *files, struct nw_error *error);
bool journal_append(struct journal *journal, size_t point, json_t *record, struct nw_error *error);
