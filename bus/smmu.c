/* An SMMU with an identity mapping. A TLB miss waits for a page walk, whose reads cross the fabric like
 * any others. Misses to one page share a walk. Hits overtake misses, and commands to one page stay in
 * order. It sends one command or table read per cycle. Faults and invalidation are not modelled. */
#include "bus/address_map.h"
#include "bus/backlog.h"
#include "bus/classes.h"
#include "bus/page_walk.h"
#include "bus/route_check.h"
#include "model/engine/signals.h"
#include "model/protocol/flow.h"
#include "model/protocol/load.h"

enum { SIGNAL_TLB, SIGNAL_ACTIVE_WALKS, SIGNAL_WALK_LEVEL };
enum { TLB_HIT, TLB_MISS };
static const char *const tlb_result_names[] = {"hit", "miss", nullptr};

/* An outstanding TLB miss, with the commands that wait for its page. */
struct miss {
    struct mem_txn read; /* of a descriptor */
    nw_cycle read_at;    /* when `read` began */
    uint64_t page;
    struct walk walk;
    struct backlog commands;
    struct miss *next;
};

/* A walker's latest walk under `--fast`. */
struct flow_walker {
    uint64_t page;
    nw_time free_at;
};

struct smmu {
    struct nw_module base;
    struct mem_req_in req_in;
    struct mem_rsp_in walk_in;
    struct mem_req_out req;
    struct backlog reads, translated; /* both have priority over new commands */
    struct tlb tlb;
    struct address_map map;
    uint32_t latency, node, qos, partition;
    bool force_home;
    uint64_t hits;
    struct page_tables tables;
    struct flow_path *(*flow_paths)[2]; /* by home, for reads and writes */
    struct flow_walker *flow_walkers;
    nw_time flow_walks_end;

    struct miss *misses;               /* oldest first */
    struct miss *first_unstarted_miss; /* the oldest that has no walker */
    uint32_t queued_count, active_walk_count;
    uint32_t queue, walkers, tlb_entries, tlb_ways, walk_cache;
    uint64_t page_size;
    uint64_t walks, merged, walk_reads;
    struct nw_probe finished;
    struct load_stall stall; /* while the miss queue is full */
    nw_cycle walker_stall_cycles, queue_stall_cycles;
};

static bool smmu_setup(struct nw_module *module, struct nw_error *error)
{
    struct smmu *smmu = NW_SELF(module, struct smmu);
    uint32_t way_count = (uint32_t)nw_min(smmu->tlb_ways, smmu->tlb_entries), set_count = smmu->tlb_entries / way_count;
    if (!nw_is_power_of_two(smmu->page_size))
        return nw_fail(error, "page_size must be a power of two, not %s",
                       nw_value_format(smmu->page_size, NW_BYTES).text);
    if (set_count * way_count != smmu->tlb_entries || !nw_is_power_of_two(set_count))
        return nw_fail(error, "tlb_entries (%u) must be tlb_ways (%u) times a power of two", smmu->tlb_entries,
                       way_count);
    smmu->tlb = tlb_create(module, set_count, way_count);
    smmu->tables.cache = tlb_create(module, 1, smmu->walk_cache);
    smmu->tables.page_bits = nw_find_lowest_bit(smmu->page_size);
    return address_map_setup(&smmu->map, module, error);
}

/* Returns the list pointer to the miss for `page`, or the null pointer at the end of the list. */
static struct miss **find_miss(struct smmu *smmu, uint64_t page)
{
    struct miss **link = &smmu->misses;
    while (*link && (*link)->page != page)
        link = &(*link)->next;
    return link;
}

static void read_descriptor(struct smmu *smmu, struct miss *miss, nw_cycle now)
{
    struct mem_txn *read = &miss->read;
    mem_begin(read, MEM_READ, walk_get_descriptor_address(&smmu->tables, &miss->walk), DESCRIPTOR_BYTES,
              nw_time_of(&smmu->base, now));
    mem_enter_stage(read, STAGE_SMMU, &smmu->base, now);
    read->flags = MEM_WALK;
    read->site = miss->commands.first->txn->site;
    read->id = ++smmu->walk_reads;
    read->owner = miss;
    miss->read_at = now;
    backlog_push(&smmu->base, &smmu->reads, read, now);
}

static void start_walk(struct smmu *smmu, nw_cycle now)
{
    struct miss *miss = smmu->first_unstarted_miss;
    if (!miss || smmu->active_walk_count == smmu->walkers)
        return;
    smmu->active_walk_count++;
    nw_set_signal(&smmu->base, SIGNAL_ACTIVE_WALKS, smmu->active_walk_count, now);
    smmu->first_unstarted_miss = miss->next;
    miss->walk = walk_begin(&smmu->tables, miss->page << smmu->tables.page_bits);
    read_descriptor(smmu, miss, now);
}

static void continue_walk(struct smmu *smmu, struct mem_txn *read, nw_cycle now)
{
    struct miss *miss = read->owner;
    nw_pulse_signal(&smmu->base, SIGNAL_WALK_LEVEL, walk_get_arm_level(&miss->walk), miss->read_at,
                    now - miss->read_at);
    mem_finish_txn(&smmu->base, &smmu->finished, read, now);
    if (walk_advance(&smmu->tables, &miss->walk)) {
        read_descriptor(smmu, miss, now);
        return;
    }
    tlb_insert_key(&smmu->tlb, miss->page);
    backlog_append(&smmu->translated, miss->commands);
    *find_miss(smmu, miss->page) = miss->next;
    nw_delete(&smmu->base, miss);
    smmu->active_walk_count--;
    nw_set_signal(&smmu->base, SIGNAL_ACTIVE_WALKS, smmu->active_walk_count, now);
    start_walk(smmu, now);
}

static void queue_miss(struct smmu *smmu, struct mem_txn *txn, uint64_t page, nw_cycle now)
{
    struct miss **link = find_miss(smmu, page);
    if (*link) {
        smmu->merged++;
    } else {
        *link = nw_new(&smmu->base, struct miss);
        **link = (struct miss){.page = page};
        smmu->first_unstarted_miss = smmu->first_unstarted_miss ? smmu->first_unstarted_miss : *link;
        smmu->walks++;
    }
    backlog_push(&smmu->base, &(*link)->commands, txn, now);
    smmu->queued_count++;
    start_walk(smmu, now);
}

static inline void send_command(struct smmu *smmu, struct mem_txn *txn, nw_cycle now)
{
    if (smmu->force_home) {
        struct decoded_address decoded;
        if (nw_unlikely(!address_map_decode(&smmu->map, txn->address, &decoded))) {
            address_map_report_unmapped(&smmu->base, txn);
            return;
        }
        txn->target = (uint16_t)decoded.way;
        txn->flags |= MEM_FORCE_HOME;
    }
    txn->source = (uint16_t)smmu->node;
    txn->qos = (uint8_t)nw_max(txn->qos, smmu->qos);
    txn->partition = (uint8_t)smmu->partition;
    mem_enter_stage(txn, STAGE_NOC_DOWN, &smmu->base, now + smmu->latency);
    nw_send(&smmu->req, txn, now + smmu->latency);
}

/* Looks up the command at the head of `req_in`. Returns false if it misses and the miss queue is full. */
static bool translate_command(struct smmu *smmu, nw_cycle now)
{
    uint64_t page = nw_peek(&smmu->req_in, now)->address >> smmu->tables.page_bits;
    bool hit = tlb_lookup_key(&smmu->tlb, page);
    if (!hit && smmu->queued_count == smmu->queue) {
        load_end_stall(&smmu->stall, now);
        load_begin_stall(&smmu->stall,
                         smmu->first_unstarted_miss ? &smmu->walker_stall_cycles : &smmu->queue_stall_cycles, now);
        return false;
    }
    struct mem_txn *txn = nw_take(&smmu->req_in, now);
    mem_enter_stage(txn, STAGE_SMMU, &smmu->base, now);
    smmu->hits += hit;
    if (hit) {
        nw_pulse_signal(&smmu->base, SIGNAL_TLB, TLB_HIT, now, smmu->latency);
        send_command(smmu, txn, now);
    } else {
        queue_miss(smmu, txn, page, now);
    }
    return true;
}

static bool has_work(const struct smmu *smmu, nw_cycle now)
{
    return nw_ready(&smmu->req_in, now) || smmu->reads.first || smmu->translated.first;
}

static nw_cycle smmu_step(struct nw_module *module, nw_cycle now)
{
    struct smmu *smmu = NW_SELF(module, struct smmu);
    while (nw_unlikely(nw_ready(&smmu->walk_in, now)))
        continue_walk(smmu, nw_take(&smmu->walk_in, now), now);
    if (!has_work(smmu, now) || !nw_can_send(&smmu->req, now))
        return NW_NEVER;

    if (smmu->reads.first) {
        send_command(smmu, backlog_pop(module, &smmu->reads).txn, now);
    } else if (smmu->translated.first) {
        load_end_stall(&smmu->stall, now);
        smmu->queued_count--;
        struct backlog_entry missed = backlog_pop(module, &smmu->translated);
        nw_pulse_signal(module, SIGNAL_TLB, TLB_MISS, missed.ready_at, now + smmu->latency - missed.ready_at);
        send_command(smmu, missed.txn, now);
    } else if (!translate_command(smmu, now)) {
        return NW_NEVER;
    }
    return has_work(smmu, now) ? now + 1 : NW_NEVER;
}

/* Skips pages with an outstanding miss, so that no hit can overtake the commands that wait for them. */
static void warm_tlb(struct smmu *smmu, uint64_t address, uint64_t bytes)
{
    unsigned page_bits = smmu->tables.page_bits;
    for (uint64_t page = address >> page_bits; bytes && page <= (address + bytes - 1) >> page_bits; page++)
        if (!*find_miss(smmu, page))
            tlb_insert_key(&smmu->tlb, page);
}

static void smmu_untimed(struct nw_module *module, void *untimed)
{
    struct smmu *smmu = NW_SELF(module, struct smmu);
    struct mem_access *access = untimed;
    if (access->kind == ACCESS_WARM_TLB) {
        warm_tlb(smmu, access->address, access->bytes);
        access->served = true;
    } else if (smmu->force_home) {
        address_map_forward_access(&smmu->map, nw_receiver(&smmu->req), access);
    } else {
        mem_pass(nw_receiver(&smmu->req), access);
    }
}

static void smmu_gauge(struct nw_module *module, void *sink)
{
    const struct smmu *smmu = NW_SELF(module, struct smmu);
    load_report_buffer(sink, module, "walkers", smmu->walker_stall_cycles);
    load_report_buffer(sink, module, "queue", smmu->queue_stall_cycles);
}

static bool smmu_validate(const struct nw_module *module, struct nw_error *error)
{
    const struct smmu *smmu = NW_SELF(module, struct smmu);
    return route_check_map(&smmu->req, &smmu->map, smmu->node, smmu->force_home, error);
}

[[gnu::noinline]] static struct flow_path *plan_home_path(struct smmu *smmu, uint32_t home, bool is_write)
{
    struct flow_plan plan = {smmu->req.out.link, is_write, .source = smmu->node, .target = home,
                             .windows = smmu->map.text};
    return smmu->flow_paths[home][is_write] = flow_plan_path(&plan);
}

/* Gives the commands of `span` their homes' paths, while those have the same stages. Returns the first that it left. */
static struct flow_command *select_paths(struct smmu *smmu, struct flow_span span, bool is_write)
{
    struct flow_command *command = span.first;
    size_t window_index = address_map_find_window(&smmu->map, command->address);
    if (window_index == smmu->map.count)
        return command;
    struct window window = smmu->map.at[window_index]; /* a copy stays in registers */
    for (int signature = -1; command < span.end && command->address - window.base < window.size; command++) {
        struct decoded_address decoded = window_decode_address(&window, command->address);
        struct flow_path *path = smmu->flow_paths[decoded.way][is_write];
        if (nw_unlikely(!path))
            path = plan_home_path(smmu, decoded.way, is_write);
        if (path->stage_signature != signature && signature >= 0)
            break;
        signature = path->stage_signature;
        command->path = path;
        command->offset = path->passes_address_agent ? decoded.offset : command->address;
    }
    return command;
}

/* Passes translated commands on. Returns the first that was not served. */
static struct flow_command *send_flow_commands(struct smmu *smmu, struct flow_batch *batch, struct flow_span span)
{
    batch->txn.partition = (uint8_t)smmu->partition;
    while (span.first < span.end) {
        struct flow_command *end = select_paths(smmu, span, batch->is_write);
        struct flow_span served = {span.first, flow_serve_stage(batch, (struct flow_span){span.first, end}, 0)};
        flow_cross_paths(batch, served);
        if (served.end == span.first || served.end < end)
            return served.end;
        span.first = end;
    }
    return span.end;
}

/* Walks the tables for `page` on the walker that has been used least recently. */
static bool walk_for_flow(struct smmu *smmu, uint64_t page, const struct flow_batch *cause)
{
    if (*find_miss(smmu, page))
        return false;
    struct flow_walker *walker = &smmu->flow_walkers[smmu->walks % smmu->walkers];
    nw_time time = nw_max(cause->now, walker->free_at);
    struct walk walk = walk_begin(&smmu->tables, page << smmu->tables.page_bits);
    struct flow_batch batch = {.now = cause->now, .txn = {.flags = MEM_WALK, .site = cause->txn.site}};
    do {
        struct flow_command read =
            flow_make_command(MEM_READ, walk_get_descriptor_address(&smmu->tables, &walk), DESCRIPTOR_BYTES, nullptr);
        if (send_flow_commands(smmu, &batch, (struct flow_span){&read, &read + 1}) == &read)
            return false;
        mem_drop_data(&smmu->base, flow_load_txn(&batch, &read));
        time = nw_max(time, read.start) + read.latency + nw_time_of(&smmu->base, smmu->latency);
        smmu->walk_reads++;
    } while (walk_advance(&smmu->tables, &walk));
    *walker = (struct flow_walker){page, time};
    smmu->flow_walks_end = nw_max(smmu->flow_walks_end, time);
    smmu->walks++;
    tlb_insert_key(&smmu->tlb, page);
    return true;
}

/* Returns when the walk for `page` ends, 0 if there is none, or NW_NEVER if it needs a message. */
static nw_time translate_flow_page(struct smmu *smmu, uint64_t page, const struct flow_batch *batch)
{
    if (!tlb_lookup_key(&smmu->tlb, page) && !walk_for_flow(smmu, page, batch))
        return NW_NEVER;
    for (uint32_t i = 0; batch->now < smmu->flow_walks_end && i < smmu->walkers; i++)
        if (smmu->flow_walkers[i].page == page && smmu->flow_walkers[i].free_at > batch->now)
            return smmu->flow_walkers[i].free_at;
    return 0;
}

static struct flow_command *smmu_serve_flow(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    struct smmu *smmu = span.first->path->stages[stage].state;
    struct flow_command *command = span.first;
    unsigned page_bits = smmu->tables.page_bits;
    uint64_t delayed_count = 0;
    while (command < span.end) {
        uint64_t page = command->address >> page_bits;
        nw_time ready_at = translate_flow_page(smmu, page, batch);
        if (ready_at == NW_NEVER)
            break;
        if (ready_at && batch->can_retry && command == span.first) {
            batch->retry_at = ready_at;
            break;
        }
        const struct flow_command *first = command;
        for (; command < span.end && command->address >> page_bits == page; command++)
            command->start = nw_max(command->start, ready_at);
        delayed_count += ready_at ? (uint64_t)(command - first) : 0;
    }
    struct flow_command *end = send_flow_commands(smmu, batch, (struct flow_span){span.first, command});
    delayed_count = nw_min(delayed_count, (uint64_t)(end - span.first));
    smmu->merged += delayed_count;
    smmu->hits += (uint64_t)(end - span.first) - delayed_count;
    return end;
}

static void smmu_plan_flow(struct nw_module *module, void *flow_plan)
{
    struct smmu *smmu = NW_SELF(module, struct smmu);
    struct flow_plan *plan = flow_plan;
    if (plan->is_response || plan->windows || !smmu->force_home)
        return;
    if (!smmu->flow_walkers) {
        uint64_t node_count = 0;
        NW_EACH (window, &smmu->map)
            node_count = nw_max(node_count, (uint64_t)window->first_home + window->homes.way_count);
        smmu->flow_paths = nw_arena_alloc(module->arena, node_count, sizeof(*smmu->flow_paths));
        smmu->flow_walkers = nw_module_alloc(module, smmu->walkers, struct flow_walker);
    }
    flow_add_latency(plan, module, smmu->latency);
    flow_add_responder(plan, smmu_serve_flow, smmu, nullptr);
}

const struct nw_class smmu_class = {
    .name = "smmu",
    .help = "Address translation: a TLB, and page walks that read memory.",
    .size = sizeof(struct smmu),
    .setup = smmu_setup,
    .validate = smmu_validate,
    .step = smmu_step,
    .plan_flow = smmu_plan_flow,
    .untimed = smmu_untimed,
    .gauge = smmu_gauge,
    // clang-format off
    .ports = NW_PORTS(
        NW_PORT(struct smmu, req_in, mem_req, "Commands to translate."),
        NW_PORT(struct smmu, req, mem_req, "Translated commands, and reads of page tables."),
        NW_PORT(struct smmu, walk_in, mem_rsp, "Responses to those reads.")),
    .params = NW_PARAMS(
        NW_PARAM(struct smmu, node, NW_COUNT, "0", 0, MAX_FABRIC_NODES - 1, "The node of the fabric that responses go to."),
        NW_PARAM(struct smmu, latency, NW_CYCLES, "8", 0, NW_LONGEST_LATENCY, "Of a TLB hit."),
        NW_PARAM(struct smmu, page_size, NW_BYTES, "2MiB", 4096, 1 << 30, "A power of two."),
        NW_PARAM(struct smmu, tlb_entries, NW_COUNT, "512", 1, 1 << 20, "Pages that the TLB holds."),
        NW_PARAM(struct smmu, tlb_ways, NW_COUNT, "8", 1, 1024, "Its associativity."),
        NW_PARAM(struct smmu, walk_cache, NW_COUNT, "32", 0, 1024, "Descriptors kept from above the last level."),
        NW_PARAM(struct smmu, walkers, NW_COUNT, "8", 1, 1024, "Walks in flight at once."),
        NW_PARAM(struct smmu, queue, NW_COUNT, "64", 1, 4096, "Commands that can wait for walks while hits pass."),
        NW_SWITCH_AS("stage2", struct smmu, tables.stage2, "false", "Translate twice, as under a hypervisor."),
        NW_SWITCH(struct smmu, force_home, "true", "Choose the home here; without it, an aa must follow."),
        ADDRESS_MAP_PARAM(struct smmu),
        NW_PARAM(struct smmu, qos, NW_COUNT, "0", 0, 15, "Commands are raised to this priority."),
        NW_PARAM(struct smmu, partition, NW_COUNT, "0", 0, UINT8_MAX, "The MPAM partition of its commands.")),
    .stats = NW_STATS(
        NW_STAT(struct smmu, hits, NW_COUNT, "Commands that hit the TLB."),
        NW_STAT(struct smmu, walks, NW_COUNT, "TLB misses that needed a walk."),
        NW_STAT(struct smmu, merged, NW_COUNT, "TLB misses that joined another's walk."),
        NW_STAT(struct smmu, walk_reads, NW_COUNT, "Descriptors read from memory.")),
    .signals = NW_SIGNALS(
        [SIGNAL_TLB] = NW_SIGNAL("tlb", CHOICE, "The result of a command's lookup, until it leaves.", .value_names = tlb_result_names),
        [SIGNAL_ACTIVE_WALKS] = NW_SIGNAL("active_walks", COUNT, "Walks in flight."),
        [SIGNAL_WALK_LEVEL] = NW_SIGNAL("walk_level", NUMBER, "The level of the descriptor being read: 3 maps pages, and the root has the lowest.")),
    .probes = NW_PROBES(NW_PROBE(struct smmu, finished, txn)),
    // clang-format on
};
