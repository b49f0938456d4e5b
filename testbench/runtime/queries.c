/* The chip's properties and statistics, and the results of a run. */
#include "model/core/matrix/matrix.h"
#include "model/core/vector/vector.h"
#include "model/protocol/register_isa.h"
#include "testbench/runtime/buffers.h"
#include "testbench/session/class_registry.h"

constexpr size_t MAX_RESULTS = 10000;

static struct core_counts count_cores(const struct nw_runtime *runtime, enum core_kind kind)
{
    return runtime->launcher ? launcher_count_cores(runtime->launcher, kind) : (struct core_counts){};
}

static uint64_t sum_l2_bytes(const struct nw_sim *sim)
{
    uint64_t bytes = 0;
    NW_EACH (module, &sim->modules)
        bytes += (*module)->class == &l2_class ? nw_get_param(*module, "size") : 0;
    return bytes;
}

static uint64_t get_vector_register_bytes(const struct nw_sim *sim)
{
    NW_EACH (module, &sim->modules)
        if (vector_has_registers(*module))
            return VECTOR_REGISTER_BYTES;
    return 0;
}

void nw_runtime_list_properties(const struct nw_runtime *runtime,
                                void (*visit)(const struct nw_property *property, void *context), void *context)
{
    if (!runtime->session.sim)
        return;
    struct memory_layout layout =
        runtime->launcher ? launcher_get_memory_layout(runtime->launcher) : (struct memory_layout){.chip_count = 1};
    struct core_counts vector_cores = count_cores(runtime, CORE_AIV), mlu_cores = count_cores(runtime, CORE_MLU);
    const struct nw_property properties[] = {
        {"blocks", nw_max(count_cores(runtime, CORE_AIC).block_count, vector_cores.block_count), NW_TARGET_ASCEND},
        {"subs", vector_cores.cores_per_block, NW_TARGET_ASCEND},
        {"ub_bytes", get_space_bytes(runtime, SPACE_UB), NW_TARGET_ASCEND},
        {"l1_bytes", get_space_bytes(runtime, SPACE_L1), NW_TARGET_ASCEND},
        {"l0a_bytes", get_space_bytes(runtime, SPACE_L0A), NW_TARGET_ASCEND},
        {"l0b_bytes", get_space_bytes(runtime, SPACE_L0B), NW_TARGET_ASCEND},
        {"l0c_bytes", get_space_bytes(runtime, SPACE_L0C), NW_TARGET_ASCEND},
        {"vector_register_bytes", get_vector_register_bytes(runtime->session.sim), NW_TARGET_ASCEND},
        {"chips", layout.chip_count, NW_TARGET_MLU},
        {"clusters", count_cores(runtime, CORE_MEMORY).block_count, NW_TARGET_MLU},
        {"cores_per_cluster", mlu_cores.cores_per_block, NW_TARGET_MLU},
        {"cores", (uint64_t)mlu_cores.block_count * mlu_cores.cores_per_block, NW_TARGET_MLU},
        {"nram_bytes", get_space_bytes(runtime, SPACE_NRAM), NW_TARGET_MLU},
        {"wram_bytes", get_space_bytes(runtime, SPACE_WRAM), NW_TARGET_MLU},
        {"sram_bytes", get_space_bytes(runtime, SPACE_SRAM), NW_TARGET_MLU},
        {"ldram_bytes", layout.ldram_bytes, NW_TARGET_MLU},
        {"l2_bytes", sum_l2_bytes(runtime->session.sim) / layout.chip_count, runtime->target->id},
    };
    for (size_t i = 0; i < NW_LENGTH(properties); i++)
        visit(&properties[i], context);
}

uint32_t nw_runtime_get_architecture(const struct nw_runtime *runtime)
{
    static const uint32_t numbers[ISA_COUNT] = {[ISA_ASCEND950] = 3510, [ISA_ASCEND910B] = 2201};
    return runtime->launcher ? numbers[runtime->instruction_set] : 0;
}

uint64_t nw_runtime_get_memory_bytes(const struct nw_runtime *runtime, enum space space)
{
    return space > SPACE_GM && space < SPACE_COUNT ? get_space_bytes(runtime, space) : 0;
}

double nw_runtime_get_time_ns(const struct nw_runtime *runtime)
{
    return nw_ns(runtime->session.end);
}

uint64_t nw_runtime_get_core_hz(const struct nw_runtime *runtime)
{
    for (enum core_kind kind = CORE_KIND_COUNT; kind--;) {
        const struct nw_clock *clock = count_cores(runtime, kind).clock;
        if (clock && kind != CORE_CPU)
            return clock->hz;
    }
    return 0;
}

bool nw_runtime_can_multiply(const struct nw_runtime *runtime, enum dtype dtype)
{
    if (runtime->session.sim)
        NW_EACH (module, &runtime->session.sim->modules)
            if ((*module)->class == &matrix_class && matrix_supports_dtype(*module, dtype))
                return true;
    return false;
}

enum nw_status nw_get_statistic(struct nw_runtime *runtime, const char *name, uint64_t *total)
{
    struct nw_error error = {};
    *total = 0;
    if (begin_call(runtime, 0) && !nw_sim_stat(runtime->session.sim, name, total, &error))
        fail_invalid(runtime, "%s", error.text);
    return runtime->status;
}

enum nw_status nw_report_result(struct nw_runtime *runtime, const char *name, json_t *value)
{
    json_t *results = runtime->session.results;
    if (begin_call(runtime, 0)) {
        if (json_object_size(results) == MAX_RESULTS && !json_object_get(results, name))
            fail_invalid(runtime, "a scenario may report at most %zu results", MAX_RESULTS);
        else if (json_object_set(results, name, value))
            fail_invalid(runtime, "a result's name and text must be UTF-8");
    }
    json_decref(value);
    return runtime->status;
}

enum nw_status nw_report_failed_check(struct nw_runtime *runtime, nw_site site, const char *message)
{
    if (begin_call(runtime, site))
        nw_report(runtime->session.sim, NW_CHECK, site, 0, "%s", message);
    return runtime->status;
}
