#include "testbench/runtime/code.h"

#include "model/protocol/layout.h"
#include "testbench/runtime/host_access.h"

constexpr uint32_t PROGRAM_SLOTS = (FUNCTION_BASE - CODE_BASE) / CODE_STRIDE;
constexpr uint32_t MAX_FUNCTION_BYTES = BUFFER_BASE - FUNCTION_BASE;

/* A program keeps its address from launch to launch. */
static uint32_t get_program_entry(struct nw_runtime *runtime, const char *name)
{
    json_t *slots = runtime->program_slots;
    if (!json_object_get(slots, name))
        json_object_set_new_nocheck(slots, name, json_integer((json_int_t)json_object_size(slots)));
    return (uint32_t)(CODE_BASE + json_integer_value(json_object_get(slots, name)) % PROGRAM_SLOTS * CODE_STRIDE);
}

bool load_program_code(struct nw_runtime *runtime, const struct nw_program *program, struct program_code *code)
{
    code->entry = get_program_entry(runtime, program->name ? program->name : "");
    code->site_bytes = launcher_get_site_bytes(runtime->launcher);
    code->preload_bytes = (uint32_t)nw_min(
        nw_min(program->site_count, CODE_STRIDE) * code->site_bytes + program->code_bytes, CODE_STRIDE);
    return warm_range(runtime, code->entry, code->preload_bytes);
}

uint32_t get_site_pc(struct program_code *code, nw_site site)
{
    struct nw_hash_entry *entry = code->pcs ? nw_hash_find(code->pcs, site, nullptr, nullptr) : nullptr;
    if (!entry || !entry->value) {
        code->pcs = nw_hash_reserve(code->pcs, 1);
        uint32_t offset = (uint32_t)code->pcs->count * code->site_bytes % CODE_STRIDE;
        entry = nw_hash_insert(code->pcs, site, nullptr, nullptr);
        entry->value = code->entry + offset;
    }
    return (uint32_t)entry->value;
}

/* Equal code has one address, on every core and in every task. Like a program's, it starts in L2. */
uint32_t load_function_code(struct nw_runtime *runtime, uint64_t hash, uint32_t bytes)
{
    runtime->function_entries = nw_hash_reserve(runtime->function_entries, 1);
    uint64_t address = nw_hash_find(runtime->function_entries, hash, nullptr, nullptr)->value;
    if (address)
        return (uint32_t)address;
    if (runtime->function_bytes + bytes > MAX_FUNCTION_BYTES)
        return fail_invalid(runtime, "a scenario's vector functions may have at most %u MiB of code",
                            MAX_FUNCTION_BYTES >> 20);
    address = FUNCTION_BASE + runtime->function_bytes;
    runtime->function_bytes += nw_round_up(bytes, MEM_SECTOR);
    nw_hash_insert(runtime->function_entries, hash, nullptr, nullptr)->value = address;
    return warm_range(runtime, address, bytes) ? (uint32_t)address : 0;
}
