/* A block's N-dimensional DMA. Each core's MTE2 sends it one instruction at a time, and the cores share one
 * cache round-robin, at one access per cycle.
 *
 * A copy is split into segments: a run that is contiguous on both sides, within one line, or else one element.
 * A second iterator runs ahead of the copy and preloads its lines. The cache is invalidated for each new task. */
#include <string.h>

#include "model/core/classes.h"
#include "model/protocol/nd.h"

struct nd_segment {
    uint64_t from;
    uint32_t to, bytes;
    bool is_padding;
};

struct nd_iterator {
    uint32_t index[ND_MAX_DIMENSIONS]; /* of the start of the current run, padding included */
    struct nd_segment run;             /* the remainder of that run */
    uint32_t run_elements;
    uint64_t last_line, line_count; /* the last line read, and how often it has changed */
    bool is_done;
};

struct nd_channel {
    struct instr *instr; /* null while idle */
    struct nd_iterator copy, prefetch;
    nw_cycle ready_at;
    uint32_t outstanding_count;
    bool must_invalidate, has_used_cache;
};

struct nddma {
    struct nw_module base;
    struct instr_ins start;
    struct instr_outs done;
    struct mem_req_outs write;
    struct mem_rsp_ins written;
    struct mem_req_out cache_req;
    struct mem_rsp_in cache_rsp;
    uint32_t decode_cycles, lookahead;

    struct nd_channel *channels;
    size_t last_granted_channel;
    uint32_t line_bytes;
    uint64_t task_number; /* the task whose data is in the cache */
    uint64_t pieces, read_bytes, padding_bytes, invalidations;
};

static bool nddma_setup(struct nw_module *module, struct nw_error *error)
{
    struct nddma *nddma = NW_SELF(module, struct nddma);
    const struct nw_module *cache = nw_receiver(&nddma->cache_req);
    size_t core_count = nddma->start.count;
    if (nddma->done.count != core_count || nddma->write.count != core_count || nddma->written.count != core_count)
        return nw_fail(error,
                       "start, done, write and written must have equal port counts, but have %zu, %zu, %zu and %zu",
                       core_count, nddma->done.count, nddma->write.count, nddma->written.count);
    if (!nw_has_param(cache, "line"))
        return nw_fail(error, "cache_req must connect to a cache, but connects to %s", cache->path);
    nddma->line_bytes = (uint32_t)nw_get_param(cache, "line");
    nddma->channels = nw_module_alloc(module, core_count, struct nd_channel);
    return true;
}

static void find_run(struct nd_iterator *iterator, const struct instr *instr)
{
    const struct nd_shape *shape = instr->nd.shape;
    struct nd_segment run = {instr->from[0].address, (uint32_t)instr->to.address, 0, false};
    for (uint32_t i = 0; i < shape->count; i++) {
        const struct nd_dimension *dimension = &shape->dimensions[i];
        uint64_t nearest = nw_min(nw_max(iterator->index[i], dimension->padding_before) - dimension->padding_before,
                                  dimension->size - 1);
        run.from += nearest * dimension->src_stride;
        run.to += (uint32_t)(iterator->index[i] * dimension->dst_stride);
        run.is_padding |= nearest + dimension->padding_before != iterator->index[i] && !shape->pads_with_nearest;
    }
    const struct nd_dimension *row = shape->dimensions;
    uint32_t index = iterator->index[0], data_end = row->padding_before + row->size;
    bool is_in_data = index >= row->padding_before && index < data_end;
    bool is_packed = row->dst_stride == shape->element_bytes &&
                     (run.is_padding || (is_in_data && row->src_stride == shape->element_bytes));
    uint32_t end = is_in_data                    ? data_end
                   : index < row->padding_before ? row->padding_before
                                                 : data_end + row->padding_after;
    iterator->run_elements = is_packed ? end - index : 1;
    run.bytes = iterator->run_elements * shape->element_bytes;
    if (run.is_padding)
        run.from = 0; /* so that its segments are whole elements */
    iterator->run = run;
}

/* Returns the next segment of the run, and advances `iterator` past it. */
static struct nd_segment pop_segment(const struct nddma *nddma, struct nd_iterator *iterator, const struct instr *instr)
{
    const struct nd_shape *shape = instr->nd.shape;
    struct nd_segment segment = iterator->run;
    uint64_t line = segment.from - segment.from % nddma->line_bytes;
    segment.bytes = (uint32_t)nw_min(segment.bytes, line + nddma->line_bytes - segment.from);
    if (!segment.is_padding) {
        iterator->line_count += line != iterator->last_line;
        iterator->last_line = line;
    }
    iterator->run.from += segment.bytes;
    iterator->run.to += segment.bytes;
    iterator->run.bytes -= segment.bytes;
    if (iterator->run.bytes)
        return segment;

    uint32_t dimension_index = 0;
    iterator->index[0] += iterator->run_elements;
    while (!iterator->is_done &&
           iterator->index[dimension_index] == nd_get_padded_size(&shape->dimensions[dimension_index])) {
        iterator->index[dimension_index++] = 0;
        iterator->is_done = dimension_index == shape->count;
        if (!iterator->is_done)
            iterator->index[dimension_index]++;
    }
    find_run(iterator, instr);
    return segment;
}

static void begin_instruction(struct nddma *nddma, struct nd_channel *channel, struct instr *instr, nw_cycle now)
{
    bool is_copy = instr->op == OP_ND_COPY;
    *channel = (struct nd_channel){
        .instr = instr, .copy.is_done = !is_copy, .ready_at = now + (is_copy ? nddma->decode_cycles : 0)};
    channel->must_invalidate = !is_copy;
    nddma->invalidations += !is_copy;
    if (is_copy)
        find_run(&channel->copy, instr);
    channel->prefetch = channel->copy;
}

static struct mem_txn *create_txn(struct nddma *nddma, struct nd_channel *channel, enum mem_op op,
                                  struct nd_segment segment, nw_cycle now)
{
    const struct instr *instr = channel->instr;
    struct mem_txn *txn = nw_new(&nddma->base, struct mem_txn);
    mem_begin(txn, op, segment.from, segment.bytes, nw_time_of(&nddma->base, now));
    txn->local = segment.to;
    txn->hint = instr->nd.hint;
    txn->flags = instr->shareable ? MEM_SHAREABLE : 0;
    txn->site = instr->site;
    txn->instr = instr->number;
    txn->requester = nw_get_sender(&nddma->start.at[channel - nddma->channels])->id + 1;
    txn->owner = channel;
    channel->outstanding_count++;
    return txn;
}

static bool send_padding(struct nddma *nddma, struct nd_channel *channel, nw_cycle now)
{
    struct mem_req_out *write = &nddma->write.at[channel - nddma->channels];
    const struct nd_shape *shape = channel->instr->nd.shape;
    if (!nw_can_send(write, now))
        return false;
    struct mem_txn *txn =
        create_txn(nddma, channel, MEM_WRITE, pop_segment(nddma, &channel->copy, channel->instr), now);
    uint8_t *bytes = mem_allocate_bytes(&nddma->base, txn);
    for (uint32_t offset = 0; offset < txn->bytes; offset += shape->element_bytes)
        memcpy(bytes + offset, shape->padding, shape->element_bytes);
    nddma->pieces++;
    nddma->padding_bytes += txn->bytes;
    nw_send(write, txn, now);
    return true;
}

/* Returns the preload of the next line that the copy will read, or null if `prefetch` is `lookahead` lines ahead. */
static struct mem_txn *create_next_prefetch(struct nddma *nddma, struct nd_channel *channel, nw_cycle now)
{
    struct nd_iterator *iterator = &channel->prefetch;
    while (nddma->lookahead && !iterator->is_done &&
           iterator->line_count < channel->copy.line_count + nddma->lookahead) {
        uint64_t previous_line_count = iterator->line_count;
        struct nd_segment segment = pop_segment(nddma, iterator, channel->instr);
        if (iterator->line_count != previous_line_count) {
            struct mem_txn *preload = create_txn(nddma, channel, MEM_PRELOAD, segment, now);
            preload->lines = 1;
            return preload;
        }
    }
    return nullptr;
}

/* Sends the next access of `channel`. Returns false if it has none or is blocked. */
static bool send_next_access(struct nddma *nddma, struct nd_channel *channel, nw_cycle now)
{
    if (!channel->instr || channel->ready_at > now || (channel->copy.is_done && !channel->must_invalidate))
        return false;
    if (channel->copy.run.is_padding)
        return send_padding(nddma, channel, now);
    if (!nw_can_send(&nddma->cache_req, now))
        return false;
    struct mem_txn *txn;
    if (channel->must_invalidate || (!channel->has_used_cache && nddma->task_number != channel->instr->nd.task)) {
        channel->must_invalidate = false;
        nddma->task_number = channel->instr->nd.task;
        txn = create_txn(nddma, channel, MEM_DISCARD, (struct nd_segment){.bytes = 1}, now);
        txn->part = PART_ALL;
    } else if (!(txn = create_next_prefetch(nddma, channel, now))) {
        txn = create_txn(nddma, channel, MEM_READ, pop_segment(nddma, &channel->copy, channel->instr), now);
        nddma->pieces++;
        nddma->read_bytes += txn->bytes;
    }
    channel->has_used_cache = true;
    nw_send(&nddma->cache_req, txn, now);
    return true;
}

static void finish_txn(struct nddma *nddma, struct mem_txn *txn)
{
    ((struct nd_channel *)txn->owner)->outstanding_count--;
    nw_delete(&nddma->base, txn);
}

/* Forwards the data of each read to the scratchpad as a write. */
static void receive_cache_responses(struct nddma *nddma, nw_cycle now)
{
    for (struct mem_txn *txn; (txn = nw_peek(&nddma->cache_rsp, now));) {
        struct mem_req_out *write = &nddma->write.at[(struct nd_channel *)txn->owner - nddma->channels];
        if (txn->op != MEM_READ) {
            finish_txn(nddma, nw_take(&nddma->cache_rsp, now));
        } else if (nw_can_send(write, now)) {
            txn->op = MEM_WRITE;
            nw_send(write, nw_take(&nddma->cache_rsp, now), now);
        } else {
            return;
        }
    }
}

static nw_cycle nddma_step(struct nw_module *module, nw_cycle now)
{
    struct nddma *nddma = NW_SELF(module, struct nddma);
    size_t core_count = nddma->start.count;
    nw_cycle next = NW_NEVER;
    receive_cache_responses(nddma, now);
    for (size_t i = 0; i < core_count; i++) {
        struct nd_channel *channel = &nddma->channels[i];
        while (nw_ready(&nddma->written.at[i], now))
            finish_txn(nddma, nw_take(&nddma->written.at[i], now));
        if (channel->instr && channel->copy.is_done && !channel->must_invalidate && !channel->outstanding_count &&
            nw_can_send(&nddma->done.at[i], now)) {
            if (channel->instr->op == OP_ND_COPY)
                nw_delete(module, channel->instr->nd.shape);
            nw_send(&nddma->done.at[i], channel->instr, now);
            channel->instr = nullptr;
        }
        if (!channel->instr && nw_ready(&nddma->start.at[i], now))
            begin_instruction(nddma, channel, nw_take(&nddma->start.at[i], now), now);
        if (channel->instr && channel->ready_at > now)
            next = nw_min(next, channel->ready_at);
    }
    for (size_t attempt = 0; attempt < core_count; attempt++) {
        nddma->last_granted_channel =
            nddma->last_granted_channel + 1 == core_count ? 0 : nddma->last_granted_channel + 1;
        if (send_next_access(nddma, &nddma->channels[nddma->last_granted_channel], now))
            return now + 1;
    }
    return next;
}

const struct nw_class nddma_class = {
    .name = "nddma",
    .help = "The N-dimensional DMA that the vector cores of a block share.",
    .size = sizeof(struct nddma),
    .setup = nddma_setup,
    .step = nddma_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct nddma, start, instr, "Instructions, from each core's MTE2."),
        NW_PORT(struct nddma, done, instr, "The same, once complete."),
        NW_PORT(struct nddma, write, mem_req, "Segments of a copy, to that core's scratchpad."),
        NW_PORT(struct nddma, written, mem_rsp, "Their responses."),
        NW_PORT(struct nddma, cache_req, mem_req, "Reads, preloads and invalidations."),
        NW_PORT(struct nddma, cache_rsp, mem_rsp, "Their responses.")),
    .params = NW_PARAMS(
        NW_PARAM(struct nddma, decode_cycles, NW_CYCLES, "16", 0, NW_LONGEST_LATENCY, "From a copy's start to its first access."),
        NW_PARAM(struct nddma, lookahead, NW_COUNT, "16", 0, 1024, "Lines that a copy preloads ahead of its reads.")),
    .stats = NW_STATS(
        NW_STAT(struct nddma, pieces, NW_COUNT, "Writes to scratchpads: a run within a line, or one element."),
        NW_STAT(struct nddma, read_bytes, NW_BYTES, "Read through the cache."),
        NW_STAT(struct nddma, padding_bytes, NW_BYTES, "Written as constant padding."),
        NW_STAT(struct nddma, invalidations, NW_COUNT, "Calls of dci_nddma.")),
    // clang-format on
};
