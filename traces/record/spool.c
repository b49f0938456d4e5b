#include "traces/record/spool.h"

#include <errno.h>
#include <event2/event.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "traces/record/filter.h"

constexpr int BATCH_COUNT = 4;

struct spool {
    char *path; /* for messages */
    FILE *file;
    struct block_clocks clocks;
    struct record_filter filter;
    struct batch batches[BATCH_COUNT];
    uint64_t acquired; /* batches handed to the simulation so far */

    int error_number; /* an errno value; owned by the writer thread until it is joined */
    int error_fd;     /* an eventfd by which the writer thread reports `error_number` to the event loop */
    struct event *error_event;

    pthread_t thread;
    pthread_mutex_t lock; /* guards the fields below */
    pthread_cond_t changed;
    uint64_t filled, written;
    bool closing;
};

void batch_add_name(struct batch *batch, enum trace_table table, const char *text, uint64_t value)
{
    uint8_t numbers[2 * MAX_VARINT_BYTES], *end = put_varint(put_varint(numbers, table), value);
    for (const uint8_t *cursor = numbers; cursor < end; cursor++)
        nw_push(&batch->names, *cursor);
    do
        nw_push(&batch->names, (uint8_t)*text);
    while (*text++);
    batch->name_count++;
}

static bool write_batch(const struct spool *spool, const struct batch *batch)
{
    struct block_header names = {
        .kind = TRACE_NAMES, .count = batch->name_count, .raw_bytes = (uint32_t)batch->names.count};
    if (names.count && !block_write_bytes(spool->file, names, batch->names.at))
        return false;
    for (enum trace_kind kind = 0; kind < TRACE_RECORD_KINDS; kind++) {
        uint32_t count = record_filter_select_rows(&spool->filter, kind, batch->rows[kind], batch->counts[kind]);
        if (count && !block_write_records(spool->file, kind, batch->rows[kind], count, spool->clocks))
            return false;
    }
    return fflush(spool->file) == 0; /* so that the batch survives if the process is killed */
}

static void *write_batches(void *context)
{
    struct spool *spool = context;
    pthread_mutex_lock(&spool->lock);
    while (spool->written < spool->filled || !spool->closing) {
        if (spool->written == spool->filled) {
            pthread_cond_wait(&spool->changed, &spool->lock);
            continue;
        }
        const struct batch *batch = &spool->batches[spool->written % BATCH_COUNT];
        pthread_mutex_unlock(&spool->lock);
        if (!spool->error_number && !write_batch(spool, batch)) {
            spool->error_number = errno;
            eventfd_write(spool->error_fd, 1);
        }
        pthread_mutex_lock(&spool->lock);
        spool->written++;
        pthread_cond_signal(&spool->changed);
    }
    pthread_mutex_unlock(&spool->lock);
    return nullptr;
}

static void halt_simulation(evutil_socket_t, short, void *sim)
{
    nw_sim_stop(sim, NW_HALTED);
}

/* Returns an errno value, or 0. */
static int start_writer_thread(struct spool *spool, const char *temporary_path, struct nw_sim *sim,
                               struct nw_loop *loop)
{
    uint8_t preamble[TRACE_PREAMBLE_BYTES] = TRACE_MAGIC;
    put_fixed(preamble + TRACE_MAGIC_BYTES, TRACE_VERSION, 4);
    spool->error_fd = eventfd(0, EFD_CLOEXEC);
    spool->file = spool->error_fd < 0 ? nullptr : fopen(temporary_path, "we");
    if (!spool->file || !fwrite(preamble, sizeof(preamble), 1, spool->file))
        return errno;
    spool->error_event = event_new(loop->base, spool->error_fd, EV_READ, halt_simulation, sim);
    event_add(spool->error_event, nullptr);
    sigset_t signals, old_mask;
    sigfillset(&signals); /* every handler expects the main thread */
    pthread_sigmask(SIG_BLOCK, &signals, &old_mask);
    int error_number = pthread_create(&spool->thread, nullptr, write_batches, spool);
    pthread_sigmask(SIG_SETMASK, &old_mask, nullptr);
    return error_number;
}

static bool release_spool(struct spool *spool, struct nw_error *error)
{
    int error_number = spool->error_number;
    if (spool->file && fclose(spool->file) != 0 && !error_number)
        error_number = errno;
    if (error_number)
        nw_fail(error, "cannot write %s: %s", spool->path, strerror(error_number));
    if (spool->error_event)
        event_free(spool->error_event);
    if (spool->error_fd >= 0)
        close(spool->error_fd);
    for (struct batch *batch = spool->batches; batch < spool->batches + BATCH_COUNT; batch++) {
        free(batch->names.at);
        for (enum trace_kind kind = 0; kind < TRACE_RECORD_KINDS; kind++)
            free(batch->rows[kind]);
    }
    free((void *)spool->clocks.at);
    record_filter_release(&spool->filter);
    free(spool->path);
    free(spool);
    return !error_number;
}

struct spool *spool_open(const struct nw_output *output, struct nw_sim *sim, struct nw_loop *loop,
                         const struct trace_limits *limits, struct nw_error *error)
{
    /* The simulation writes to its own clocks in every slot, so the thread reads a copy. */
    struct nw_clock *clocks = nw_alloc(sim->clocks.count, sizeof(*clocks));
    for (size_t i = 0; i < sim->clocks.count; i++)
        clocks[i] = sim->clocks.at[i];
    struct spool *spool = nw_alloc(1, sizeof(*spool));
    *spool = (struct spool){
        .path = nw_format("%s", output->path),
        .clocks = {clocks, sim->clocks.count},
        .filter = record_filter_create(sim, limits),
        .lock = PTHREAD_MUTEX_INITIALIZER,
        .changed = PTHREAD_COND_INITIALIZER,
    };
    for (struct batch *batch = spool->batches; batch < spool->batches + BATCH_COUNT; batch++)
        for (enum trace_kind kind = 0; kind < TRACE_RECORD_KINDS; kind++)
            batch->rows[kind] =
                nw_resize(nullptr, TRACE_MAX_RECORDS * trace_get_shape(kind).word_count, sizeof(uint64_t));

    int error_number = start_writer_thread(spool, output->temporary_path, sim, loop);
    if (!error_number)
        return spool;
    spool->error_number = error_number;
    release_spool(spool, error);
    return nullptr;
}

static void submit_batch(struct spool *spool, bool is_last)
{
    pthread_mutex_lock(&spool->lock);
    spool->filled = spool->acquired;
    spool->closing = is_last;
    pthread_cond_signal(&spool->changed);
    while (spool->filled - spool->written == BATCH_COUNT)
        pthread_cond_wait(&spool->changed, &spool->lock);
    pthread_mutex_unlock(&spool->lock);
}

struct batch *spool_acquire_batch(struct spool *spool)
{
    submit_batch(spool, false);
    struct batch *batch = &spool->batches[spool->acquired++ % BATCH_COUNT];
    batch->names.count = batch->name_count = 0;
    memset(batch->counts, 0, sizeof(batch->counts));
    return batch;
}

bool spool_close(struct spool *spool, nw_time end, struct nw_error *error)
{
    submit_batch(spool, true);
    pthread_join(spool->thread, nullptr);
    struct block_header end_header = {.kind = TRACE_END, .span = {end, end}};
    if (!spool->error_number && !block_write_bytes(spool->file, end_header, nullptr))
        spool->error_number = errno;
    return release_spool(spool, error);
}
