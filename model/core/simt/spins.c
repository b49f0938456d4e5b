/* Finds the loops in which warps repeat their state. Whether anything can still end them is the checker's decision. */
#include "model/base/hash_table.h"
#include "model/core/simt/unit.h"

/* A warp's state is sampled once in this many iterations, and compared with those of the next MAX_PERIOD. */
constexpr uint32_t SAMPLE_INTERVAL = 64;
constexpr uint32_t MAX_PERIOD = 4;
/* A loop that has run this long is sampled less often, for a period of up to SAMPLE_INTERVAL. */
constexpr uint32_t LONG_SAMPLE_INTERVAL = 1024;

static uint64_t hash_warp_state(const struct simt *unit, const struct warp *warp)
{
    uint64_t hash = (uint64_t)warp->pc << WARP_LANES | warp->mask;
    for (uint32_t slot = 0; slot < unit->kernel->slot_count; slot++)
        hash = nw_hash_bytes(hash, warp->files[FILE_THREAD][slot].lanes, sizeof(union element[WARP_LANES]));
    return hash | 1;
}

/* A warp at a barrier counts as blocked only if `is_barrier_stalled`. */
static void report_spinning_warps(struct simt *unit, bool is_barrier_stalled)
{
    struct warp *end = unit->warps + unit->warp_count;
    for (const struct warp *warp = unit->warps; warp < end; warp++)
        if (!warp->spin_hash && !warp->has_ended && !(warp->is_at_barrier && is_barrier_stalled))
            return;
    uint64_t hash = 0;
    for (struct warp *warp = end; warp-- > unit->warps; warp->spin_hash = 0) {
        hash += warp->spin_hash;
        if (warp->spin_hash)
            unit->spin = (typeof(unit->spin)){warp->spin_site, warp->number, warp->spin_lanes};
    }
    nw_fire_probe(&unit->base, &unit->spun, &(struct spin_event){nw_get_sender(&unit->start), hash});
}

void check_spin_loop(struct simt *unit, struct warp *warp, const struct simt_step *step)
{
    struct divergence_frame *frame = &warp->frames[warp->depth - 1];
    bool is_long_sample = frame->iteration_count % LONG_SAMPLE_INTERVAL < SAMPLE_INTERVAL;
    uint64_t phase = frame->iteration_count % SAMPLE_INTERVAL;
    if (frame->iteration_count < SAMPLE_INTERVAL || (phase > MAX_PERIOD && !is_long_sample) ||
        (phase && !frame->sampled_hash) || !warp->mask || !nw_has_listeners(&unit->spun))
        return;
    uint64_t hash = hash_warp_state(unit, warp);
    if (!phase) {
        frame->sampled_hash = frame->least_hash = hash;
        frame->sampled_barrier_count = unit->barriers;
    } else if (hash != frame->sampled_hash) {
        frame->least_hash = nw_min(frame->least_hash, hash);
    } else {
        frame->sampled_hash = 0;
        warp->spin_hash = frame->least_hash; /* which does not depend on where in its period the sample fell */
        warp->spin_site = step->site;
        warp->spin_lanes = warp->mask;
        report_spinning_warps(unit, frame->sampled_barrier_count == unit->barriers);
    }
}

void report_spin_loop(struct nw_module *module)
{
    struct simt *unit = NW_SELF(module, struct simt);
    if (unit->kernel && unit->spin.lanes)
        REPORT_FAULT(
            unit, NW_LIVELOCK, unit->spin.site, 0,
            "this loop repeats its state in %s of %s, and nothing can end it. A load that polls for a store of "
            "another core needs dcci_entire() in its loop, and a thread cannot wait for another thread of the "
            "same warp",
            format_thread_set(unit, &unit->spin.lanes, unit->spin.warp, 1).text, format_block(unit).text);
}
