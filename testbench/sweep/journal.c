#include "testbench/sweep/journal.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/base/output_file.h"
#include "testbench/output/output_directory.h"
#include "testbench/session/checksum.h"
#include "testbench/session/plugins.h"
#include "testbench/sweep/record.h"

/* JSON strings must be UTF-8 and paths need not be, so a key encodes each byte as one code point. */
static char *encode_path(const char *path)
{
    char *key = nw_alloc(strlen(path) + 1, 2), *end = key;
    for (const unsigned char *byte = (const unsigned char *)path; *byte; byte++)
        end += *byte < 0x80 ? sprintf(end, "%c", *byte) : sprintf(end, "%c%c", 0xc0 | *byte >> 6, *byte & 0xbf);
    return key;
}

static char *decode_path(const char *key)
{
    char *path = nw_alloc(strlen(key) + 1, 1), *end = path;
    for (const unsigned char *byte = (const unsigned char *)key; *byte; byte += *byte < 0x80 ? 1 : 2)
        *end++ = (char)(*byte < 0x80 ? *byte : byte[0] << 6 | (byte[1] & 0x3f));
    return path;
}

json_t *journal_compute_checksums(json_t *files)
{
    json_t *checksums = json_object(), *unused;
    const char *path;
    json_object_foreach (files, path, unused) {
        char *key = encode_path(path);
        json_object_set_new(checksums, key, json_integer(compute_file_checksum(path)));
        free(key);
    }
    json_decref(files);
    return checksums;
}

bool journal_verify_files(struct journal *journal, json_t *files, struct nw_error *error)
{
    const char *key;
    json_t *checksum;
    json_object_foreach (files, key, checksum) {
        const json_t *recorded = json_object_get(journal->files, key);
        if (recorded && !json_equal(recorded, checksum)) {
            char *path = decode_path(key);
            nw_fail(error, "%s has changed since the sweep began", path);
            free(path);
            return false;
        }
        json_object_set(journal->files, key, checksum);
    }
    return true;
}

static json_t *create_ascendc_identity(const struct ascendc_options *options)
{
    json_t *directories = json_array(), *arguments = json_array();
    NW_EACH (directory, &options->include_directories)
        json_array_append_new(directories, json_create_sanitized_string(*directory));
    NW_EACH (argument, &options->arguments)
        json_array_append_new(arguments, json_create_sanitized_string(*argument));
    return json_pack("[oob]", directories, arguments, options->skips_auto_sync);
}

/* Everything that determines a point's record, except the files. The keys appear in error messages. */
static json_t *create_identity(const struct run_options *options, const struct grid *grid)
{
    json_t *settings = json_array(), *axes = json_array(), *plugins = json_array();
    if (options->plugins)
        NW_EACH (plugin, &options->plugins->loaded)
            json_array_append_new(plugins, json_integer(plugin->checksum));
    NW_EACH (setting, &options->settings)
        json_array_append_new(settings, json_pack("[oo]", json_create_sanitized_string(setting->name),
                                                  json_create_sanitized_string(setting->text)));
    NW_EACH (axis, &grid->axes) {
        json_t *values = json_array();
        NW_EACH (value, &axis->values)
            json_array_append_new(values, json_create_sanitized_string(*value));
        json_array_append_new(
            axes, json_pack("[oIo]", json_create_sanitized_string(axis->name), (json_int_t)axis->stride, values));
    }
    return json_pack(
        "{so so so s[II] so sI s[ib] sb sb sI so so}", "the scenario", json_create_sanitized_string(options->input),
        "--chip", json_create_sanitized_string(options->chip ? options->chip : ""), "--set", settings,
        "--seed or --seeds", (json_int_t)options->seed, (json_int_t)grid->seed_count, "what is varied", axes,
        "--max-time", (json_int_t)options->max_time, "what is traced", options->trace, options->vcd, "--no-check",
        options->unchecked, "--fast", options->fast, "the program", (json_int_t)compute_file_checksum("/proc/self/exe"),
        "a plugin", plugins, "-I, --cce-auto-sync or an argument after --", create_ascendc_identity(&options->ascendc));
}

static bool check_identity(json_t *identity, const json_t *stored_identity, struct nw_error *error)
{
    const char *name;
    json_t *value;
    /* Another version may store other keys, which would be misreported as changed options. */
    if (!json_equal(json_object_get(identity, "the program"), json_object_get(stored_identity, "the program")))
        return nw_fail(error, "the program has changed since the sweep began");
    json_object_foreach (identity, name, value)
        if (!json_equal(value, json_object_get(stored_identity, name)))
            return nw_fail(error, "%s has changed since the sweep began", name);
    return true;
}

static bool check_files(struct journal *journal, json_t *files, struct nw_error *error)
{
    const char *key;
    json_t *checksum;
    json_object_foreach (files, key, checksum) {
        char *path = decode_path(key);
        json_object_set_new(journal->files, key, json_integer(compute_file_checksum(path)));
        free(path);
    }
    return journal_verify_files(journal, files, error);
}

/* The state of reading one journal file: that of `journal`, or one that is merged into it. */
struct journal_reader {
    struct journal *journal;
    struct results *results;
    FILE *file;
    json_t *retryable_records; /* the last non-final record of each point; may be null */
    struct nw_error mismatch;
    struct nw_error *error; /* an I/O error */
};

static void import_point(struct journal_reader *reader, size_t point, json_t *record, json_t *files)
{
    struct journal *journal = reader->journal;
    bool is_own_journal = reader->file == journal->file;
    if (is_own_journal)
        json_object_update(journal->recorded_files, files);
    if (reader->results->records[point] || !shard_has_point(journal->shard, point))
        return;
    if (!record_is_final(record)) {
        json_object_set(reader->retryable_records, nw_value_format(point, NW_COUNT).text, record);
        return;
    }
    results_store(reader->results, point, record);
    if (!is_own_journal)
        journal_append(journal, point, record, reader->error);
}

/* Returns the length of the valid prefix. A line truncated by a crash is discarded, with all that follow it. */
static long read_points(struct journal_reader *reader)
{
    char *line = nullptr;
    size_t capacity = 0;
    long valid_length = 0;
    json_t *stored_identity =
        getline(&line, &capacity, reader->file) > 0 ? json_loads(line, JSON_ALLOW_NUL, nullptr) : nullptr;
    for (bool is_valid = stored_identity; is_valid && getline(&line, &capacity, reader->file) > 0;) {
        json_t *entry = json_loads(line, JSON_ALLOW_NUL, nullptr), *record, *files;
        json_int_t point;
        is_valid = strchr(line, '\n') && entry &&
                   json_unpack(entry, "{sI so so}", "point", &point, "files", &files, "record", &record) == 0 &&
                   record_get_status(record) &&
                   (valid_length || check_identity(reader->journal->identity, stored_identity, &reader->mismatch)) &&
                   check_files(reader->journal, files, &reader->mismatch) &&
                   (size_t)point < reader->results->grid->point_count;
        if (is_valid) {
            import_point(reader, (size_t)point, record, files);
            valid_length = ftell(reader->file);
        }
        json_decref(entry);
    }
    json_decref(stored_identity);
    free(line);
    return valid_length;
}

static enum exit_status get_read_status(const struct journal_reader *reader, const char *path)
{
    if (!nw_has_error(&reader->mismatch))
        return nw_has_error(reader->error) ? EXIT_NOT_WRITTEN : EXIT_OK;
    nw_fail(reader->error, "%s contains the points of another sweep: %s\nChoose another --out, or %s.", path,
            reader->mismatch.text, reader->journal->shard.count ? "empty this one" : "discard them with --restart");
    return EXIT_BAD_INPUT;
}

static bool report_write_error(const struct journal *journal, struct nw_error *error)
{
    return nw_fail(error, "cannot write %s: %s", journal->path, strerror(errno));
}

static bool write_line(struct journal *journal, const json_t *value, struct nw_error *error)
{
    return (json_dumpf(value, journal->file, JSON_COMPACT) == 0 && fputc('\n', journal->file) != EOF &&
            fflush(journal->file) == 0) ||
           report_write_error(journal, error);
}

/* The lock belongs to this process, and is released when it exits. Without lock support, proceeds unlocked. */
static bool open_exclusively(struct journal *journal, struct nw_error *error)
{
    struct nw_output probe; /* creates the directory, and checks that results.csv can be written */
    if (!nw_output_begin(&probe, journal->path, error))
        return false;
    nw_output_discard(&probe);
    journal->file = fopen(journal->path, "a+");
    if (!journal->file)
        return report_write_error(journal, error);
    bool is_locked = lockf(fileno(journal->file), F_TLOCK, 0) != 0 && (errno == EACCES || errno == EAGAIN);
    return !is_locked || nw_fail(error, "another sweep is writing %s", journal->path);
}

enum exit_status journal_open(struct journal *journal, const struct run_options *options, struct results *results,
                              bool restart, struct nw_error *error)
{
    struct shard shard = journal->shard;
    journal->path = shard.count ? nw_format("%s/shard-%" PRIu64 "-of-%" PRIu64 ".jsonl", options->output_directory,
                                            shard.number, shard.count)
                                : nw_format("%s/%s", options->output_directory, JOURNAL_NAME);
    journal->recorded_files = json_object();
    journal->identity = create_identity(options, results->grid);
    if (!output_check_overwrite(options->output_directory, JOURNAL_NAME, error) ||
        !output_check_overwrite(options->output_directory, SWEEP_METADATA_NAME, error) ||
        !output_check_overwrite(options->output_directory, RESULTS_NAME, error))
        return EXIT_BAD_INPUT;
    if (!open_exclusively(journal, error))
        return EXIT_NOT_WRITTEN;
    journal->directory = realpath(options->output_directory, nullptr);
    struct journal_reader reader = {.journal = journal, .results = results, .file = journal->file, .error = error};
    long valid_length = restart ? 0 : read_points(&reader);
    if (nw_has_error(&reader.mismatch))
        return get_read_status(&reader, journal->path);
    if (!journal->directory || fseek(journal->file, valid_length, SEEK_SET) != 0 ||
        ftruncate(fileno(journal->file), valid_length) != 0)
        report_write_error(journal, error);
    else if (!valid_length)
        write_line(journal, journal->identity, error);
    return get_read_status(&reader, journal->path);
}

static int is_shard_journal(const struct dirent *entry)
{
    return !fnmatch("shard-+([0-9])-of-+([0-9]).jsonl", entry->d_name, FNM_EXTMATCH);
}

static int is_unsharded_journal(const struct dirent *entry)
{
    return !strcmp(entry->d_name, JOURNAL_NAME);
}

/* Calls `visit`, unless it is null, with the path of each journal that `filter` selects. Returns their count. */
static int visit_journals(const char *directory, int (*filter)(const struct dirent *),
                          void (*visit)(const char *path, void *context), void *context)
{
    struct dirent **entries = nullptr;
    int count = scandir(directory, &entries, filter, versionsort);
    for (int i = 0; i < count; i++) {
        char *path = nw_format("%s/%s", directory, entries[i]->d_name);
        if (visit)
            visit(path, context);
        free(path);
        free(entries[i]);
    }
    free(entries);
    return count;
}

static void merge_journal_file(const char *path, void *context)
{
    struct journal_reader *reader = context;
    if (nw_has_error(reader->error))
        return;
    reader->file = fopen(path, "r");
    if (!reader->file) {
        nw_fail(reader->error, "cannot read %s: %s", path, strerror(errno));
        return;
    }
    read_points(reader);
    fclose(reader->file);
    get_read_status(reader, path);
}

enum exit_status journal_merge(struct journal *journal, struct results *results, bool include_retryable,
                               struct nw_error *error)
{
    struct journal_reader reader = {.journal = journal,
                                    .results = results,
                                    .retryable_records = include_retryable ? json_object() : nullptr,
                                    .error = error};
    visit_journals(journal->directory, journal->shard.count ? is_unsharded_journal : is_shard_journal,
                   merge_journal_file, &reader);
    const char *point_text;
    json_t *record;
    json_object_foreach (reader.retryable_records, point_text, record) {
        size_t point = strtoul(point_text, nullptr, 10);
        if (!results->records[point])
            results_store(results, point, record);
    }
    json_decref(reader.retryable_records);
    return get_read_status(&reader, journal->directory);
}

bool journal_has_shards(const char *directory)
{
    return visit_journals(directory, is_shard_journal, nullptr, nullptr) > 0;
}

static void remove_journal_file(const char *path, void *)
{
    unlink(path);
}

void journal_remove_shards(const struct journal *journal)
{
    visit_journals(journal->directory, is_shard_journal, remove_journal_file, nullptr);
}

bool journal_append(struct journal *journal, size_t point, json_t *record, struct nw_error *error)
{
    json_t *new_files = json_object(), *checksum;
    const char *key;
    json_object_foreach (journal->files, key, checksum)
        if (!json_object_get(journal->recorded_files, key))
            json_object_set(new_files, key, checksum);
    json_object_update(journal->recorded_files, new_files);
    json_t *entry = json_pack("{sI so sO}", "point", (json_int_t)point, "files", new_files, "record", record);
    bool written = write_line(journal, entry, error);
    json_decref(entry);
    return written;
}

void journal_close(struct journal *journal)
{
    if (journal->file)
        fclose(journal->file);
    json_decref(journal->files);
    json_decref(journal->recorded_files);
    json_decref(journal->identity);
    free(journal->directory);
    free(journal->path);
}
