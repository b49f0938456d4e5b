#include "model/protocol/flow_memory.h"

struct flow_memory *flow_create_memory(const struct nw_module *module, struct nw_store *store,
                                       struct flow_memory_times *times)
{
    struct flow_memory *memory = nw_module_alloc(module, 1, struct flow_memory);
    *memory = (struct flow_memory){.drain_at = NW_NEVER, .times = times, .store = store, .module = module};
    return memory;
}

static void read_before_write(struct flow_memory *memory, struct flow_command *command, nw_time now)
{
    struct flow_service read = flow_reserve_memory(memory, command->offset / MEM_LINE, command->bytes, false, now);
    command->start = nw_max(command->start, read.start);
    command->latency += read.latency;
    memory->merged_writes++;
    memory->merged_bytes += command->bytes;
}

static struct flow_command *serve_commands(struct flow_batch *batch, struct flow_span span, unsigned stage)
{
    for (struct flow_command *command = span.first; command < span.end; command++) {
        struct flow_memory *memory = command->path->stages[stage].state;
        struct mem_txn *txn = flow_load_txn(batch, command);
        mem_serve(memory->module, memory->store, txn);
        command->data = txn->data;
        uint32_t merge_size = batch->is_write ? memory->times->merge_size : 0;
        if (merge_size && (txn->op != MEM_WRITE || (command->offset | command->bytes) % merge_size))
            read_before_write(memory, command, batch->now);
        struct flow_service service =
            flow_reserve_memory(memory, command->offset / MEM_LINE, command->bytes, batch->is_write, batch->now);
        command->start = nw_max(command->start, service.start);
        command->latency += service.latency;
    }
    return span.end;
}

void flow_add_memory(struct flow_plan *plan, struct flow_memory *memory, const struct nw_link *response_link)
{
    plan->memory = memory;
    flow_add_responder(plan, serve_commands, memory, response_link);
}

uint64_t flow_count_memory_commands(const struct flow_memory *memory, bool is_write)
{
    uint64_t count = 0;
    for (size_t size_index = 0; size_index < FLOW_SIZE_COUNT; size_index++)
        count += memory->command_counts[is_write][size_index];
    return count;
}
