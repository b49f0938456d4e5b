/* A testbench in C that launches a kernel on a whole chip: every vector core doubles its own slice of x into y.
 * With an argument, it writes the summary and the trace to that directory. */
#include <stdio.h>

#include "testbench/output/summary.h"
#include "testbench/runtime/runtime.h"
#include "testbench/session/run.h"

constexpr int64_t BLOCK_COUNT = 32;
constexpr int64_t SLICE_ELEMENTS = 2048;
constexpr int64_t SLICE_BYTES = SLICE_ELEMENTS * sizeof(float);
constexpr int64_t TOTAL_ELEMENTS = 2 * BLOCK_COUNT * SLICE_ELEMENTS; /* a block has two vector cores */
constexpr int64_t TOTAL_BYTES = TOTAL_ELEMENTS * sizeof(float);

struct buffers {
    nw_address x, y, tile;
};

static void order_pipes(struct nw_core *core, nw_site site, enum pipe_id from, enum pipe_id to)
{
    nw_issue_sync(core, site, &(struct nw_sync){.op = OP_SET_FLAG, .pipe = from, .to = to});
    nw_issue_sync(core, site, &(struct nw_sync){.op = OP_WAIT_FLAG, .pipe = from, .to = to});
}

/* It depends on no loaded value, so it issues all its instructions in one call. */
static bool double_slice(struct nw_core *core, void *context)
{
    const struct buffers *buffers = context;
    struct nw_runtime *runtime = nw_core_get_runtime(core);
    nw_address tile = buffers->tile;
    int64_t offset = nw_core_get_info(core).index * SLICE_BYTES;
    nw_issue_copy(core, NW_SITE(runtime), OP_COPY,
                  &(struct nw_copy){.dst = tile, .src = buffers->x + offset, .bytes = SLICE_BYTES});
    order_pipes(core, NW_SITE(runtime), PIPE_MTE2, PIPE_V);
    nw_issue_vector(core, NW_SITE(runtime),
                    &(struct nw_vector){
                        .op = OP_VADD, .operands = {tile, tile, tile}, .elements = SLICE_ELEMENTS, .dtype = DTYPE_F32});
    order_pipes(core, NW_SITE(runtime), PIPE_V, PIPE_MTE3);
    nw_issue_copy(core, NW_SITE(runtime), OP_COPY,
                  &(struct nw_copy){.dst = buffers->y + offset, .src = tile, .bytes = SLICE_BYTES});
    return false;
}

static void run_kernel(struct nw_runtime *runtime)
{
    static float values[TOTAL_ELEMENTS];
    struct buffers buffers;
    buffers.x = nw_allocate_gm(runtime, NW_SITE(runtime), &(struct nw_gm_buffer){.name = "x", .bytes = TOTAL_BYTES});
    buffers.y = nw_allocate_gm(runtime, NW_SITE(runtime), &(struct nw_gm_buffer){.name = "y", .bytes = TOTAL_BYTES});
    buffers.tile = nw_allocate_on_chip(runtime, NW_SITE(runtime), SPACE_UB, "tile", SLICE_BYTES);
    for (int64_t i = 0; i < TOTAL_ELEMENTS; i++)
        values[i] = (float)i;
    nw_write_memory(runtime, NW_SITE(runtime), buffers.x, values, TOTAL_BYTES);

    struct nw_block_task kernel = {.blocks = NW_OPTION(BLOCK_COUNT),
                                   .aiv = {.resume = double_slice, .name = "double_slice", .site_count = 5}};
    struct nw_task *task =
        nw_submit_blocks(runtime, &kernel, &(struct nw_task_options){.site = NW_SITE(runtime), .context = &buffers});
    double duration_ns;
    if (nw_wait_for_task(runtime, task, &duration_ns) ||
        nw_read_memory(runtime, NW_SITE(runtime), buffers.y, values, TOTAL_BYTES))
        return;
    for (int64_t i = 0; i < TOTAL_ELEMENTS; i++)
        if (values[i] != 2 * (float)i)
            nw_report_failed_check(runtime, NW_SITE(runtime), "y is not 2 x");
    nw_report_result(runtime, "duration_ns", json_real(duration_ns));
}

int main(int argc, char **argv)
{
    struct run_options options = {.input = "launch_kernel",
                                  .chip = "ascend950pr",
                                  .output_directory = argc > 1 ? argv[1] : nullptr,
                                  .trace = TRACE_ON};
    struct nw_runtime *runtime = nw_runtime_open(&options);
    run_kernel(runtime);
    struct run_outcome outcome = nw_runtime_close(runtime);
    if (outcome.summary)
        summary_print(outcome.summary, stdout);
    else
        fprintf(stderr, "%s\n", outcome.error.text);
    json_decref(outcome.summary);
    return outcome.exit_status;
}
