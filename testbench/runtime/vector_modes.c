#include "testbench/runtime/vector_modes.h"

static const struct vector_modes initial_modes = {.mask = {UINT64_MAX, UINT64_MAX}};

static struct vector_modes *get_modes(struct nw_core *core)
{
    struct nw_runtime *runtime = core->runtime;
    if (!runtime->vector_modes)
        runtime->vector_modes =
            nw_arena_alloc(&runtime->arena, runtime->session.sim->modules.count, sizeof(struct vector_modes *));
    struct vector_modes **modes = &runtime->vector_modes[get_scalar(core)->id];
    if (!*modes) {
        *modes = nw_arena_alloc(&runtime->arena, 1, sizeof(**modes));
        **modes = initial_modes;
    }
    return *modes;
}

bool nw_core_is_in_counter_mode(struct nw_core *core)
{
    return get_modes(core)->is_counter_mode;
}

void reset_vector_modes(struct nw_core *core)
{
    *get_modes(core) = initial_modes;
}

static void store_mask(struct nw_core *core, const uint64_t mask[2], nw_site site)
{
    struct vector_modes *modes = get_modes(core);
    modes->mask[0] = mask[0];
    modes->mask[1] = mask[1];
    modes->mask_origin = (struct mode_origin){core->task->number, site};
}

static void check_origin(const struct nw_core *core, struct mode_origin origin, const char *state)
{
    if (origin.task != core->task->number)
        nw_report(core->runtime->session.sim, NW_MODE_LEFTOVER, core->runtime->site, origin.site,
                  "this call uses %s that an earlier task left on the core; set it in this task", state);
}

const struct vector_modes *apply_vector_mask(struct nw_core *core, enum nw_mask_kind kind, const uint64_t mask[2])
{
    const struct vector_modes *modes = get_modes(core);
    if (kind != NW_MASK_STATE)
        store_mask(core, mask, 0);
    else if (!is_full_mask(modes))
        check_origin(core, modes->mask_origin, "the vector mask");
    if (modes->is_counter_mode)
        check_origin(core, modes->mode_origin, "the counter mode of the vector mask");
    return modes;
}

void nw_core_get_vector_mask(struct nw_core *core, nw_site site, uint64_t mask[2])
{
    mask[0] = mask[1] = 0;
    if (!begin_call(core->runtime, site))
        return;
    const struct vector_modes *modes = apply_vector_mask(core, NW_MASK_STATE, mask);
    mask[0] = modes->mask[0];
    mask[1] = modes->mask[1];
}

static bool begin_mode_change(struct nw_core *core, nw_site site)
{
    if (!begin_instruction(core, site, OP_SET_SPR))
        return false;
    core->has_set_vector_modes = true;
    return true;
}

/* Later instructions carry the new state with them, so only the cycle of the register write remains. */
static enum nw_status issue_mode_change(struct nw_core *core)
{
    struct instr instr = {.op = OP_BUSY, .pipe = PIPE_S, .call = OP_SET_SPR};
    instr.cycles = 1;
    return core->function.depth ? NW_STATUS_OK : issue_instruction(core, &instr);
}

enum nw_status nw_issue_set_vector_mask(struct nw_core *core, nw_site site, uint64_t low, uint64_t high)
{
    if (!begin_mode_change(core, site))
        return core->runtime->status;
    store_mask(core, (uint64_t[]){low, high}, site);
    return issue_mode_change(core);
}

enum nw_status nw_issue_set_mask_mode(struct nw_core *core, nw_site site, bool counts_elements)
{
    if (!begin_mode_change(core, site))
        return core->runtime->status;
    struct vector_modes *modes = get_modes(core);
    modes->is_counter_mode = counts_elements;
    modes->mode_origin = (struct mode_origin){core->task->number, site};
    return issue_mode_change(core);
}

enum nw_status nw_core_get_vector_counts(struct nw_core *core, nw_site site, struct nw_vector_counts *counts)
{
    const struct vector_status *status = &core->vector_status;
    *counts = (struct nw_vector_counts){.selected = status->selected_count};
    for (size_t i = 0; i < NW_LENGTH(counts->merged); i++)
        counts->merged[i] = status->merged_counts[i];
    if (begin_call(core->runtime, site) && status->pending_count)
        fail_illegal(core->runtime,
                     "the counts are read while a vgather_mask, vgather_pattern or vmerge has not ended; "
                     "make S wait for V first");
    return core->runtime->status;
}
