#include "traces/dram/dram_export.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "model/protocol/dram.h"

struct request {
    uint64_t sort_key; /* by channel, then by arrival */
    uint64_t address, end;
    nw_cycle cycle;
    uint32_t burst_size;
    bool is_write;
};

struct dram_export {
    gzFile file;
    const char *path;
    /* The requests of one wheel slot are buffered and sorted, because its modules step in no fixed order. */
    uint64_t slot;
    NW_VEC(struct request) pending;
};

static int compare_sort_keys(const void *a, const void *b)
{
    uint64_t first = ((const struct request *)a)->sort_key, second = ((const struct request *)b)->sort_key;
    return (first > second) - (first < second);
}

static void flush_pending(struct dram_export *export)
{
    if (export->pending.count > 1)
        qsort(export->pending.at, export->pending.count, sizeof(struct request), compare_sort_keys);
    NW_EACH (request, &export->pending)
        for (uint64_t address = request->address & -(uint64_t)request->burst_size; address < request->end;
             address += request->burst_size)
            gzprintf(export->file, "0x%08" PRIX64 " %s %" PRIu64 "\n", address, request->is_write ? "WRITE" : "READ",
                     request->cycle);
    export->pending.count = 0;
}

static void record_request(void *context, const struct nw_module *source, const void *event)
{
    struct dram_export *export = context;
    const struct dram_request_event *accepted = event;
    if (export->slot != source->clock->wheel->next)
        flush_pending(export);
    export->slot = source->clock->wheel->next;
    struct request request = {
        .sort_key = (uint64_t)source->id << 32 | export->pending.count,
        .address = accepted->txn->address,
        .end = accepted->txn->address + accepted->txn->bytes,
        .cycle = accepted->cycle,
        .burst_size = accepted->burst_size,
        .is_write = mem_has_request_data(accepted->txn->op),
    };
    nw_push(&export->pending, request);
}

struct dram_export *dram_export_open(struct nw_sim *sim, const struct nw_output *output, struct nw_error *error)
{
    const char *path = output->path, *extension = strrchr(path, '.');
    gzFile file = gzopen(output->temporary_path, extension && !strcmp(extension, ".gz") ? "wb1e" : "wbTe");
    if (!file) {
        nw_fail(error, "cannot write %s: %s", path, strerror(errno));
        return nullptr;
    }
    struct dram_export *export = nw_alloc(1, sizeof(*export));
    export->file = file;
    export->path = path;
    nw_add_listener(sim, &dram_request_topic, record_request, export);
    return export;
}

bool dram_export_close(struct dram_export *export, struct nw_error *error)
{
    flush_pending(export);
    int status;
    gzerror(export->file, &status);
    bool failed = gzclose(export->file) != Z_OK || status != Z_OK;
    if (failed)
        nw_fail(error, "cannot write %s: %s", export->path, strerror(errno));
    free(export->pending.at);
    free(export);
    return !failed;
}
