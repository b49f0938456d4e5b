/* The state of a SIMT unit, shared by its files. */
#pragma once

#include "model/core/simt/kernel.h"
#include "model/engine/signals.h"

enum { SIGNAL_ACTIVE_MASK, SIGNAL_STACK_DEPTH };

constexpr uint32_t MAX_SCHEDULERS = 16;
constexpr uint32_t TICKS_PER_CYCLE = 4; /* narrow types are packed, and take a fraction of a cycle */

/* An open branch or loop of a warp. */
struct divergence_frame {
    lane_mask resume_mask;     /* the lanes that are active after it */
    lane_mask pending_mask;    /* the lanes that wait for its else branch, or its next iteration */
    uint32_t reconvergence_pc; /* the branch target once no lane is active */
    uint8_t entry_count;       /* on the divergence stack */
    bool is_loop, is_call;
    uint32_t return_pc, caller_frame_offset, caller_stack_top;
    uint64_t iteration_count;
    uint64_t sampled_hash, least_hash; /* of the warp's state: in the sampled iteration, and since then */
    uint64_t sampled_barrier_count;
};

struct warp {
    struct simt_dependency ready; /* for its next step */
    nw_cycle free_at;             /* the cycle after its last issue */
    uint32_t pc, number;
    lane_mask mask, thread_mask; /* active; existing */
    struct simt_register *files[SIMT_FILE_COUNT];
    struct scheduler *scheduler;

    struct simt_dependency sync_wait;  /* for a barrier or a fence */
    struct simt_dependency port_wait;  /* until a port accepts its access */
    struct simt_dependency drain_wait; /* until every access has a response */
    uint32_t outstanding_count;

    struct divergence_frame *frames;
    uint32_t depth, entry_count;
    uint32_t frame_offset, stack_top; /* in bytes of each thread's stack */
    bool is_at_barrier, has_ended;
    nw_site spin_site;
    lane_mask spin_lanes;
    uint64_t spin_hash; /* of a state that it has repeated since the unit's last spin_event, or 0 */

    nw_cycle running_since;
    nw_site running_site;
};

struct scheduler {
    uint64_t busy_until; /* in ticks */
    nw_cycle wake_at;
    uint64_t busy_ticks;         /* in this fork */
    uint32_t next_warp;          /* the round-robin pointer */
    uint32_t pending_wake_count; /* accesses and barriers that could wake one of its warps at any time */
};

/* To UB or to the DCache. */
struct simt_port {
    struct lanes_out req;
    struct lanes_in rsp;
    struct lane_queue backlog; /* at most one access per warp */
    uint32_t outstanding_count;
    nw_cycle busy_since, busy_cycles; /* the cycles of this instruction with an outstanding access */
};

/* The bank passes and cache lines of one step's accesses, in excess of the minimum. */
struct stall_counters {
    uint64_t passes, lines;
};

struct simt {
    struct nw_module base;
    struct instr_in start;
    struct instr_out done;
    struct simt_port shared, global;
    uint32_t scheduler_count, max_threads, register_file, max_registers, stack_entries;
    uint32_t reserved_bytes, least_cache, most_cache;
    uint32_t fork_cycles, end_cycles, latency, special_latency, barrier_latency;
    uint32_t width, integer_width, special_rate;

    struct instr *instr; /* the running instruction, or null */
    struct simt_fork *fork;
    const struct simt_kernel *kernel; /* null unless warps are running */
    uint32_t thread_count, cache_bytes;
    nw_cycle start_cycle;
    uint64_t passes;  /* of this fork, through the banks */
    bool is_flushing; /* for OP_DCCI_SIMT */
    bool has_faulted, writes_through;
    struct scheduler schedulers[MAX_SCHEDULERS];
    uint32_t warp_count, ended_warps, waiting_warps;
    const struct simt_step *barrier; /* at which the waiting warps are */
    struct {
        nw_site site;
        uint32_t warp;
        lane_mask lanes;
    } spin; /* the first warp of the last spin_event */

    /* On the heap, so that they can be resized for each fork. */
    struct warp *warps;
    struct simt_register *registers;
    struct divergence_frame *frames;
    struct stall_counters *step_stalls; /* by step */
    struct simt_pointer *step_buffers;  /* by step of a compiled kernel: that of its last access */
    bool has_unknown_buffers;           /* a step may access any buffer */
    struct races *races;
    struct nw_hash_table *access_bitmaps; /* see fork_events.c; null while empty */

    uint64_t forks, warp_instructions, thread_instructions, arithmetic, flops, divergent_branches, barriers;
    uint64_t shared_accesses, conflict_passes, stack_accesses, spill_accesses, stall_cycles[WARP_STATE_COUNT];
    struct nw_probe warp_changed, touched, accessed, spun;
};

/* A finding that ends the run. No warp issues after it. */
#define REPORT_FAULT(unit, ...) ((unit)->has_faulted = true, nw_report((unit)->base.sim, __VA_ARGS__))

static inline struct simt_register *get_register(const struct warp *warp, struct simt_operand operand)
{
    return &warp->files[operand.file][operand.number];
}

static inline const union element *get_source_lanes(const struct warp *warp, const struct simt_step *step,
                                                    unsigned source_index)
{
    return get_register(warp, step->from[source_index])->lanes;
}

static inline const struct simt_pointer *get_step_pointer(const struct simt *unit, const struct simt_step *step)
{
    if (simt_is_compiled(unit->kernel))
        return &unit->step_buffers[step - unit->kernel->steps];
    return step->pointer < SIMT_MAX_ARGUMENTS ? &unit->fork->arguments[step->pointer].pointer
                                              : &unit->kernel->pointers[step->pointer - SIMT_MAX_ARGUMENTS];
}

static inline const uint8_t *get_fork_parameters(const struct simt_fork *fork)
{
    return fork->external_parameters ? fork->external_parameters : fork->parameters;
}

/* Shows the lanes and the divergence stack that `warp` has from `cycle`. */
static inline void set_warp_signals(const struct simt *unit, const struct warp *warp, nw_cycle cycle)
{
    nw_set_signal(&unit->base, NW_ELEMENT(SIGNAL_ACTIVE_MASK, warp->number),
                  warp->has_ended ? NW_IDLE_VALUE : warp->mask, cycle);
    nw_set_signal(&unit->base, NW_ELEMENT(SIGNAL_STACK_DEPTH, warp->number), warp->has_ended ? 0 : warp->entry_count,
                  cycle);
}

/* schedule.c */

/* Issues all ready steps, and returns the next cycle in which one may be ready. */
nw_cycle run_schedulers(struct simt *unit, nw_cycle now);
/* Traces the warp state intervals that are open at the end of the run. */
void abandon_schedulers(struct simt *unit, nw_cycle now);

/* alu.c */

enum simt_timing_class { TIMING_BASIC, TIMING_SPECIAL, TIMING_SHUFFLE, TIMING_FREE };
enum simt_timing_class alu_get_timing_class(const struct simt_step *step);
void alu_execute_step(struct simt *unit, struct warp *warp, const struct simt_step *step);
lane_mask alu_get_true_lanes(const union element *values);
void alu_write_results(const struct warp *warp, const struct simt_step *step, lane_mask lanes,
                       const union element *results);

/* math_functions.c */

/* The operations of the special unit that SIMT_MATH takes; 0 for one plain operation. */
unsigned get_math_operation_count(uint8_t function);
void evaluate_math_function(uint8_t function, lane_mask lanes, const union element *a, const union element *b,
                            union element *results);

/* branches.c */

void execute_branch(struct simt *unit, struct warp *warp, const struct simt_step *step);
void arrive_at_barrier(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now);
void end_warp(struct simt *unit, struct warp *warp);

/* spins.c */

/* Call at the test of a while loop. */
void check_spin_loop(struct simt *unit, struct warp *warp, const struct simt_step *step);
/* The class's `stuck`, which the checker calls once it finds that nothing can end a spin. */
void report_spin_loop(struct nw_module *module);

/* accesses.c */

struct lane_access *begin_step_access(struct simt *unit, struct warp *warp, const struct simt_step *step);
/* Sends `access`, which has its lanes and their addresses in the step's buffer. */
void send_step_access(struct simt *unit, struct warp *warp, const struct simt_step *step, struct lane_access *access,
                      nw_cycle now);
/* `index` counts elements from the start of the step's buffer. */
void report_out_of_bounds(struct simt *unit, const struct warp *warp, const struct simt_step *step, lane_mask lanes,
                          int64_t index);
void issue_access(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now);
void issue_fence(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now);
/* Writes back the DCache, for a fence of `warp` or, if that is null, for OP_DCCI_SIMT. */
void flush_dcache(struct simt *unit, struct warp *warp, bool keeps_lines, nw_site site, nw_cycle now);
/* Receives responses, and sends the backlog as far as there are credits. */
void service_port(struct simt *unit, struct simt_port *port, nw_cycle now);

/* computed_accesses.c */

/* Fills in `step_buffers`, once the S registers are set. */
void find_step_buffers(struct simt *unit);
void issue_computed_access(struct simt *unit, struct warp *warp, const struct simt_step *step, nw_cycle now);

/* costs.c */

void costs_begin_instruction(struct simt *unit, nw_cycle now);
void costs_record_access(struct simt *unit, const struct lane_access *access);
/* Completes `unit->instr->costs`. */
void costs_end_instruction(struct simt *unit, nw_cycle now);

/* races.c and fork_events.c are active only while a checker listens. */

void races_begin_fork(struct simt *unit);
void races_record_barrier(struct simt *unit);
void races_record_fence(struct simt *unit, const struct warp *warp);
/* After races_record_fence. */
void races_join_lanes(struct simt *unit, const struct warp *warp);
void races_check_access(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                        const struct lane_access *access);
void races_free_state(struct simt *unit);

void report_fork_start(struct simt *unit);
void report_fork_end(struct simt *unit);
void report_barrier(struct simt *unit);
void report_fence(struct simt *unit, const struct warp *warp, const struct simt_step *step);
/* For OP_DCCI_SIMT. */
void report_dcache_flush(struct simt *unit);
void report_warp_access(struct simt *unit, const struct warp *warp, const struct simt_step *step,
                        struct lane_access *access);
void report_completed_poll(struct simt *unit, const struct warp *warp, const struct lane_access *access);

/* thread_names.c */

struct thread_description {
    char text[200];
};

/* "5", or in a block of several dimensions "(5, 1, 0)". */
struct thread_description format_thread(const struct simt *unit, uint32_t thread);
/* "threads 16 to 31 and 48", from a mask for each of `warp_count` warps. */
struct thread_description format_thread_set(const struct simt *unit, const lane_mask *masks, uint32_t first_warp,
                                            uint32_t warp_count);
/* "blockIdx.x 3 on block1.aiv1". */
struct thread_description format_block(const struct simt *unit);
