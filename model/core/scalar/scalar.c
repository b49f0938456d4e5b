/* A core's scalar pipe: it runs a program, issuing in order into the other pipes' queues, and a
 * full queue stalls it. Its own loads, stores and atomics execute one at a time. The program's
 * arithmetic and branches are not modelled: each instruction costs the same issue time. */
#include "model/core/scalar/scalar.h"

#include "model/core/classes.h"
#include "model/core/fetcher.h"
#include "model/core/scalar/decode.h"

const struct nw_protocol program_protocol = {"program", nullptr};

constexpr uint32_t FFTS_BLOCK_STRIDE = 0x20000;

/* The last instructions of a program, in order. Its caches are not snooped, so it writes back those it used. */
enum epilogue_step { FLUSH_SIMT_CACHE, WAIT_FOR_PIPES, FLUSH_DCACHE, END_PROGRAM };

/* The ports through which loads and stores reach a memory; null if it is unreachable. */
struct memory_path {
    struct mem_req_out *req;
    struct mem_rsp_in *rsp;
};

struct scalar {
    struct nw_module base;
    struct pipe pipe;

    /* Hot fields come first, where the engine prefetches them. */
    struct mem_rsp_in *response_port; /* of the outstanding access */
    struct program *program;
    struct instr *pending_instr; /* fetched, and not yet issued */
    unsigned epilogue_steps;     /* a bit for each remaining epilogue_step */
    unsigned clock_sent_pipes;   /* a bit for each pipe that has S's vector clock, which only S's instructions change */
    bool is_ending;              /* its OP_END has been issued */
    uint32_t issue_cycles;
    union element loaded_value;
    uint64_t issued_counts[PIPE_COUNT];
    struct core_location location;
    struct fetcher fetcher;
    struct decoder decoder;

    struct program_in start;
    struct program_out done;
    struct instr_outs issue;
    struct mem_req_out data_req;
    struct mem_rsp_in data_rsp;
    struct mem_req_outs local_req;
    struct mem_rsp_ins local_rsp;
    uint64_t ffts_base;
    bool clean_at_end;
    struct memory_path paths[SPACE_COUNT];
    nw_site end_site;
    struct mem_txn txn;
    uint64_t accesses;
    struct nw_probe finished;
};

struct core_location scalar_get_location(const struct nw_module *scalar)
{
    return NW_SELF(scalar, struct scalar)->location;
}

struct nw_module *scalar_get_pipe(struct nw_module *scalar, enum pipe_id id)
{
    const struct instr_out *queue = NW_SELF(scalar, struct scalar)->decoder.queues[id];
    if (id == PIPE_S)
        return scalar;
    return queue ? nw_receiver(queue) : nullptr;
}

struct nw_module *scalar_get_scratchpad(const struct nw_module *scalar, enum space space)
{
    const struct mem_req_out *port = NW_SELF(scalar, struct scalar)->paths[space].req;
    return port ? nw_receiver(port) : nullptr;
}

enum pipe_id scalar_find_dma_pipe(const struct nw_module *scalar, const struct instr *copy)
{
    return decoder_find_dma_pipe(&NW_SELF(scalar, struct scalar)->decoder, copy);
}

static bool find_memory_paths(struct scalar *scalar, struct nw_error *error)
{
    if (!nw_receiver(&scalar->data_req) != !nw_get_sender(&scalar->data_rsp))
        return nw_fail(error, "data_req and data_rsp must both be connected, or both unconnected");
    if (nw_receiver(&scalar->data_req))
        scalar->paths[SPACE_GM] = (struct memory_path){&scalar->data_req, &scalar->data_rsp};
    for (size_t i = 0; i < nw_max(scalar->local_req.count, scalar->local_rsp.count); i++) {
        struct nw_module *memory = i < scalar->local_req.count ? nw_receiver(&scalar->local_req.at[i]) : nullptr;
        if (!memory || !nw_has_param(memory, "space") || i >= scalar->local_rsp.count ||
            nw_get_sender(&scalar->local_rsp.at[i]) != memory)
            return nw_fail(error, "local_req[%zu] and local_rsp[%zu] must connect to the same scratchpad", i, i);
        scalar->paths[nw_get_param(memory, "space")] =
            (struct memory_path){&scalar->local_req.at[i], &scalar->local_rsp.at[i]};
    }
    return true;
}

/* An instruction has been evicted from the host's cache by the time that it reaches the head of a long queue. */
static void prefetch_queue_head(const struct nw_module *, const struct nw_in *queue)
{
    nw_prefetch(queue->head, sizeof(struct instr));
}

static bool scalar_setup(struct nw_module *module, struct nw_error *error)
{
    struct scalar *scalar = NW_SELF(module, struct scalar);
    scalar->pipe.window = 1;
    scalar->pipe.in_order = true;
    scalar->decoder.expected_ffts_base = scalar->ffts_base + (uint64_t)scalar->location.block * FFTS_BLOCK_STRIDE;
    pipe_setup(module, &scalar->pipe);
    NW_EACH (queue, &scalar->issue) {
        struct nw_module *receiver = nw_receiver(queue);
        const struct pipe *pipe = get_module_pipe(receiver);
        if (!pipe || pipe->id == PIPE_ALL || scalar_get_pipe(module, pipe->id))
            return nw_fail(error, "issue connects to %s, which is not a pipe or duplicates a pipe of this core",
                           receiver->path);
        if (nw_receiver(&pipe->sync) != nw_receiver(&scalar->pipe.sync))
            return nw_fail(error, "the sync port of %s must connect to the same flags module as this core's",
                           receiver->path);
        scalar->decoder.queues[pipe->id] = queue;
        nw_expect(&pipe->queue, prefetch_queue_head);
    }
    return find_memory_paths(scalar, error) && fetcher_setup(&scalar->fetcher, error);
}

static bool is_access(const struct instr *instr)
{
    return instr->op >= OP_LD && instr->op <= OP_DCI;
}

static const struct operand *get_accessed_operand(const struct instr *instr)
{
    return instr->op == OP_LD ? &instr->from[0] : &instr->to;
}

static bool check_memory_path(struct scalar *scalar, const struct instr *instr)
{
    return !is_access(instr) || scalar->paths[get_accessed_operand(instr)->space].req ||
           REPORT_ILLEGAL(&scalar->base, instr, "%s needs a scalar path to %s, which %.*s does not have",
                          opcode_names[instr->op], space_names[get_accessed_operand(instr)->space],
                          NW_PARENT(&scalar->base));
}

static void plan_epilogue(struct scalar *scalar, const struct instr *instr)
{
    bool uses_dcache = (instr->op == OP_LD || instr->op == OP_ST || instr->op == OP_DC_PRELOAD) &&
                       get_accessed_operand(instr)->space == SPACE_GM;
    if (uses_dcache && scalar->clean_at_end) {
        scalar->epilogue_steps |= 1U << WAIT_FOR_PIPES | 1U << FLUSH_DCACHE;
    } else if (instr->op == OP_FORK) {
        scalar->epilogue_steps |= 1U << FLUSH_SIMT_CACHE;
    } else if (instr->op == OP_DCCI_SIMT) {
        scalar->epilogue_steps &= ~(1U << FLUSH_SIMT_CACHE);
    } else if (instr->op == OP_END) {
        scalar->epilogue_steps |= 1U << END_PROGRAM;
        scalar->end_site = instr->site;
    }
}

static bool is_in_epilogue(const struct scalar *scalar)
{
    return scalar->epilogue_steps >> END_PROGRAM;
}

static bool get_next_instruction(struct scalar *scalar, struct instr *instr, nw_cycle now)
{
    static const struct instr steps[] = {
        [FLUSH_SIMT_CACHE] = {.op = OP_DCCI_SIMT, .pipe = PIPE_V},
        [WAIT_FOR_PIPES] = {.op = OP_PIPE_BARRIER, .pipe = PIPE_ALL},
        [FLUSH_DCACHE] = {.op = OP_DCCI, .cache_maintenance.part = PART_ALL},
        [END_PROGRAM] = {.op = OP_END},
    };
    if (!is_in_epilogue(scalar)) {
        struct fetch_context context = {&scalar->base, now, scalar->loaded_value, scalar->program->stack_address};
        *instr = (struct instr){0};
        if (!scalar->program->next(scalar->program, &context, instr))
            return false;
        plan_epilogue(scalar, instr);
    }
    if (is_in_epilogue(scalar)) {
        *instr = steps[nw_find_lowest_bit(scalar->epilogue_steps)];
        instr->site = scalar->end_site;
        scalar->epilogue_steps &= scalar->epilogue_steps - 1;
    }
    return true;
}

static struct instr *fetch_instruction(struct scalar *scalar, nw_cycle now)
{
    struct instr *instr = nw_new(&scalar->base, struct instr);
    bool is_legal = get_next_instruction(scalar, instr, now) &&
                    decode_instruction(&scalar->base, &scalar->decoder, instr) && check_memory_path(scalar, instr);
    return is_legal ? instr : nullptr;
}

static void send_access(struct scalar *scalar, struct pipe_entry *entry, nw_cycle now)
{
    static const enum mem_op ops[] = {
        [OP_LD] = MEM_READ,     [OP_ST] = MEM_WRITE,           [OP_ATOM] = MEM_ATOMIC,
        [OP_RED] = MEM_REDUCE,  [OP_DC_PRELOAD] = MEM_PRELOAD, [OP_DCCI] = MEM_FLUSH,
        [OP_DCI] = MEM_DISCARD,
    };
    const struct instr *instr = entry->instr;
    const struct operand *operand = get_accessed_operand(instr);
    struct mem_txn *txn = &scalar->txn;
    if (operand->bursts) {
        mem_begin(txn, ops[instr->op], operand->address, (uint32_t)operand->bytes, instr->issued);
        txn->local = (uint32_t)operand->address;
        txn->combine = (uint8_t)instr->access.combine;
        txn->dtype = (uint8_t)instr->access.dtype;
    } else {
        mem_begin(txn, ops[instr->op], instr->cache_maintenance.address, 1, instr->issued);
        txn->lines =
            instr->op == OP_DC_PRELOAD ? instr->cache_maintenance.lines : (uint16_t)instr->cache_maintenance.part;
    }
    txn->flags = instr->shareable ? MEM_SHAREABLE : 0;
    txn->site = instr->site;
    txn->instr = instr->number;
    txn->id = ++scalar->accesses;
    txn->requester = scalar->base.id + 1;
    txn->owner = entry;
    if (mem_has_request_data(txn->op))
        dtype_store(instr->access.dtype, mem_allocate_bytes(&scalar->base, txn), &instr->access.value, 1);
    if (instr->op == OP_ATOM && instr->access.combine == BITWISE_COMPARE_EXCHANGE)
        dtype_store(instr->access.dtype, mem_get_expected_bytes(txn), &instr->access.expected, 1);
    scalar->response_port = scalar->paths[operand->space].rsp;
    nw_send(scalar->paths[operand->space].req, txn, now);
}

static void finish_access(struct scalar *scalar, struct mem_txn *txn, nw_cycle now)
{
    struct pipe_entry *entry = txn->owner;
    scalar->loaded_value = (union element){0};
    if (txn->data)
        dtype_load(txn->dtype, mem_get_bytes(txn), &scalar->loaded_value, 1);
    entry->done_at = now;
    if (mem_has_response_data(txn->op))
        entry->instr->access.value = scalar->loaded_value;
    if (scalar->response_port == &scalar->data_rsp)
        mem_finish_txn(&scalar->base, &scalar->finished, txn, now);
    else /* a scratchpad access is not traced as a transaction */
        mem_drop_data(&scalar->base, txn);
    scalar->response_port = nullptr;
}

/* Whether the full barrier `barrier` applies to the pipe of `queue`. */
static bool is_queue_in_barrier(const struct scalar *scalar, const struct instr *barrier, const struct instr_out *queue)
{
    enum pipe_id selected_pipe = barrier->sync.flag.from;
    return selected_pipe == PIPE_S || queue == scalar->decoder.queues[selected_pipe];
}

static bool can_issue(struct scalar *scalar, const struct instr *instr, nw_cycle now)
{
    if (instr->pipe == PIPE_S)
        return !is_access(instr) || nw_can_send(scalar->paths[get_accessed_operand(instr)->space].req, now);
    if (instr->pipe != PIPE_ALL)
        return nw_can_send(scalar->decoder.queues[instr->pipe], now);
    NW_EACH (queue, &scalar->issue)
        if (is_queue_in_barrier(scalar, instr, queue) && !nw_can_send(queue, now))
            return false;
    return true;
}

static void release_vector_clock(struct scalar *scalar, struct instr *instr)
{
    order_report_event(&scalar->base, &scalar->pipe.ordered,
                       (struct order_event){.kind = ORDER_RELEASE, .destination = &instr->clock});
}

static void report_issue(struct scalar *scalar, struct instr *instr)
{
    struct issue_event event;
    event.order = (struct order_event){.kind = ORDER_ISSUE, .instr = instr};
    for (enum pipe_id pipe = 0; instr_is_cross_core_set(instr) && pipe < PIPE_COUNT; pipe++) {
        const struct instr_out *queue = scalar->decoder.queues[pipe];
        uint64_t issued_count = scalar->issued_counts[pipe] + (pipe == instr->pipe);
        event.dequeued_counts[pipe] = queue ? issued_count - nw_min(issued_count, queue->out.link->depth) : 0;
        event.order.destination = &instr->clock;
    }
    nw_fire_probe(&scalar->base, &scalar->pipe.ordered, &event);
}

static void issue_instruction(struct scalar *scalar, struct instr *instr, nw_cycle now)
{
    struct nw_module *module = &scalar->base;
    struct pipe *pipe = &scalar->pipe;
    instr->issued = nw_time_of(module, now);
    scalar->is_ending = instr->op == OP_END;
    if (!instr->to.bursts && !instr->from[0].bursts)
        report_issue(scalar, instr);
    if (instr->pipe == PIPE_ALL) {
        NW_EACH (queue, &scalar->issue) {
            if (!is_queue_in_barrier(scalar, instr, queue))
                continue;
            struct instr *copy = nw_new(module, struct instr);
            *copy = *instr;
            release_vector_clock(scalar, copy);
            scalar->issued_counts[get_module_pipe(nw_receiver(queue))->id]++;
            nw_send(queue, copy, now);
        }
    }
    if (instr->pipe == PIPE_S || instr->pipe == PIPE_ALL) {
        scalar->clock_sent_pipes = 0;
        struct pipe_entry *access = pipe_start_instruction(module, pipe, instr, now);
        if (access)
            send_access(scalar, access, now);
    } else {
        if (!(scalar->clock_sent_pipes >> instr->pipe & 1))
            release_vector_clock(scalar, instr);
        scalar->clock_sent_pipes |= 1U << instr->pipe;
        scalar->issued_counts[instr->pipe]++;
        nw_send(scalar->decoder.queues[instr->pipe], instr, now);
        pipe->busy_cycles += scalar->issue_cycles;
    }
    pipe->free_at = nw_max(pipe->free_at, now + scalar->issue_cycles);
}

static nw_cycle scalar_step(struct nw_module *module, nw_cycle now)
{
    struct scalar *scalar = NW_SELF(module, struct scalar);
    struct pipe *pipe = &scalar->pipe;
    if (scalar->response_port && nw_ready(scalar->response_port, now))
        finish_access(scalar, nw_take(scalar->response_port, now), now);
    pipe_retire_completed(module, pipe, now);

    if (scalar->is_ending && !pipe->entry_count && nw_can_send(&scalar->done, now)) {
        nw_send(&scalar->done, scalar->program, now);
        scalar->program = nullptr;
        scalar->is_ending = false;
    }
    if (!scalar->program && nw_ready(&scalar->start, now)) {
        scalar->program = nw_take(&scalar->start, now);
        decoder_begin_program(&scalar->decoder, scalar->program);
        fetcher_begin_program(&scalar->fetcher, scalar->program);
    }

    if (scalar->program && !scalar->is_ending && pipe_can_start(pipe, now) &&
        fetcher_is_ready(module, &scalar->fetcher, scalar->program, now)) {
        if (!scalar->pending_instr)
            scalar->pending_instr = fetch_instruction(scalar, now);
        if (scalar->pending_instr && fetcher_fetch_line(module, &scalar->fetcher, scalar->pending_instr, now) &&
            can_issue(scalar, scalar->pending_instr, now)) {
            issue_instruction(scalar, scalar->pending_instr, now);
            scalar->pending_instr = nullptr;
        }
    }
    return pipe_get_next_wake(pipe, now, scalar->program && !pipe->blocking_entry);
}

static void scalar_stuck(struct nw_module *module)
{
    const struct instr *pending_instr = NW_SELF(module, struct scalar)->pending_instr;
    if (pending_instr && pending_instr->pipe != PIPE_S && pending_instr->pipe != PIPE_ALL)
        nw_report(module->sim, NW_DEADLOCK, pending_instr->site, 0,
                  "S of %.*s cannot issue %s, or any later instruction, because the queue of %s is full",
                  NW_PARENT(module), opcode_names[instr_get_call_opcode(pending_instr)],
                  pipe_names[pending_instr->pipe]);
}

/* The host accesses memory by the same path as this core: through its DMA pipe, if it has one. */
static void scalar_untimed(struct nw_module *module, void *access)
{
    struct scalar *scalar = NW_SELF(module, struct scalar);
    enum pipe_id loader = decoder_find_dma_pipe(&scalar->decoder, &(struct instr){.op = OP_PREFETCH});
    mem_pass(loader == PIPE_ALL ? nw_receiver(&scalar->data_req) : scalar_get_pipe(module, loader), access);
}

const struct nw_class scalar_class = {
    .name = "scalar",
    .help = "A core's scalar pipe, which runs its program and issues to the other pipes.",
    .size = sizeof(struct scalar),
    .setup = scalar_setup,
    .step = scalar_step,
    .get_pipeline_length = nw_get_zero_pipeline_length,
    .abandon = pipe_abandon,
    .untimed = scalar_untimed,
    .stuck = scalar_stuck,
    .ordered = true,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct scalar, start, program, "Programs, from the launcher."),
        NW_PORT(struct scalar, done, program, "The same, once ended."),
        NW_OPTIONAL_PORT(struct scalar, issue, instr, "To the queue of each other pipe."),
        PIPE_SYNC_PORTS(struct scalar),
        NW_OPTIONAL_PORT(struct scalar, data_req, mem_req, "Scalar loads, stores and atomics."),
        NW_OPTIONAL_PORT(struct scalar, data_rsp, mem_rsp, "Their responses."),
        NW_OPTIONAL_PORT(struct scalar, local_req, mem_req, "Loads and stores, to each scratchpad that it reaches."),
        NW_OPTIONAL_PORT(struct scalar, local_rsp, mem_rsp, "Their responses, at the same index."),
        NW_PORT_AS("code_req", struct scalar, fetcher.req, mem_req, NW_OPTIONAL, "To its I-cache."),
        NW_PORT_AS("code_rsp", struct scalar, fetcher.rsp, mem_rsp, NW_OPTIONAL, "From it.")),
    .params = NW_PARAMS(
        NW_CHOICE_AS("kind", struct scalar, location.kind, core_kind_names, nullptr, "Which of a task's programs it runs."),
        NW_PARAM_AS("block", struct scalar, location.block, NW_COUNT, "0", 0, 4095, "The block that its core belongs to."),
        NW_PARAM_AS("sub", struct scalar, location.sub, NW_COUNT, "0", 0, MAX_SUB, "Its number among that block's cores of its kind."),
        NW_PARAM_AS("chip", struct scalar, location.chip, NW_COUNT, "0", 0, 15, "The chip that it is on."),
        NW_PARAM(struct scalar, ffts_base, NW_COUNT, "0x21B000008", 1, UINT64_C(1) << 48, "FFTS_BASE_ADDR in block 0; each block adds 0x20000."),
        NW_SWITCH_AS("cross_core_waits_on_s", struct scalar, decoder.cross_core_waits_on_s, "false", "A cross-core wait blocks all issue, whichever pipe it names."),
        NW_SWITCH(struct scalar, clean_at_end, "true", "End a program that has used its D-cache with a DCCI of it all."),
        NW_SWITCH_AS("invalidate_code", struct scalar, fetcher.invalidates_at_start, "true", "Empty the I-cache at a task's kick-start."),
        NW_SWITCH_AS("preload_code", struct scalar, fetcher.preloads_at_start, "true", "Then fetch the program's lines before it runs."),
        NW_PARAM(struct scalar, issue_cycles, NW_CYCLES, "1", 1, NW_LONGEST_LATENCY, "From one instruction to the next.")),
    .stats = NW_STATS(
        PIPE_STATS(struct scalar),
        NW_STAT_AS("fetch_cycles", struct scalar, fetcher.wait_cycles, NW_CYCLES, "Time spent waiting for code, kick-starts included."),
        NW_STAT(struct scalar, accesses, NW_COUNT, "Scalar loads, stores and atomics.")),
    .probes = NW_PROBES(PIPE_PROBES(struct scalar), NW_PROBE(struct scalar, finished, txn)),
    // clang-format on
};
