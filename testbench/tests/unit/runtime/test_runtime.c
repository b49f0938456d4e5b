/* The runtime as a C testbench uses it. The Lua front end's tests cover each instruction's rules. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/frontends/lua/scenario.h"
#include "testbench/runtime/runtime.h"
#include "testbench/runtime/simt_builder.h"
#include "testbench/tests/support/test.h"

struct fixture {
    struct nw_override setting;
    struct run_options options;
    struct nw_runtime *runtime;
    nw_address x;
    int done_count;
};

static void open_fixture(struct fixture *fixture, const char *chip)
{
    *fixture = (struct fixture){.setting = {.name = "blocks", .text = "2"}, .options = {.input = "test", .chip = chip}};
    fixture->options.settings = (struct nw_overrides){&fixture->setting, !chip};
    fixture->runtime = nw_runtime_open(&fixture->options);
    fixture->x = nw_allocate_gm(fixture->runtime, 0, &(struct nw_gm_buffer){.name = "x", .bytes = 4096});
}

/* Closes the runtime, expecting `status`, and `phrase` in its error or else in its summary. */
static void expect_outcome(struct fixture *fixture, enum exit_status status, const char *phrase)
{
    struct run_outcome outcome = nw_runtime_close(fixture->runtime);
    char *summary = json_dumps(outcome.summary, 0);
    EXPECT_EQUAL(outcome.exit_status, status);
    EXPECT_CONTAINS(summary ? summary : outcome.error.text, phrase);
    free(summary);
    json_decref(outcome.summary);
}

static struct nw_task *submit_program(struct fixture *fixture, bool (*resume)(struct nw_core *, void *),
                                      struct nw_task_options options)
{
    options.context = fixture;
    return nw_submit_blocks(
        fixture->runtime,
        &(struct nw_block_task){.blocks = NW_OPTION(1), .subs = NW_OPTION(1), .aiv = {resume, "test", 4}}, &options);
}

static int32_t read_word(struct fixture *fixture, int64_t offset)
{
    int32_t word = -1;
    EXPECT_EQUAL(nw_read_memory(fixture->runtime, 0, fixture->x + offset, &word, sizeof(word)), NW_STATUS_OK);
    return word;
}

/* x[1] = 2 * x[0], through a load whose value the second call reads. */
static bool double_loaded_word(struct nw_core *core, void *context)
{
    const struct fixture *fixture = context;
    struct nw_access access = {.op = OP_LD, .address = fixture->x, .dtype = DTYPE_I32};
    enum dtype dtype;
    if (!nw_core_get_loaded_value(core, &access.value, &dtype))
        return !nw_issue_access(core, 0, &access);
    EXPECT_EQUAL(dtype, DTYPE_I32);
    access.op = OP_ST;
    access.address += 4;
    access.value.integer *= 2;
    nw_issue_access(core, 0, &access);
    nw_issue_dcci(core, 0, PART_LINE, access.address);
    return false;
}

static void test_program_reads_loaded_value(void)
{
    struct fixture fixture;
    open_fixture(&fixture, nullptr);
    nw_write_memory(fixture.runtime, 0, fixture.x, &(int32_t){21}, 4);
    nw_wait_for_task(fixture.runtime, submit_program(&fixture, double_loaded_word, (struct nw_task_options){}),
                     nullptr);
    EXPECT_EQUAL(read_word(&fixture, 4), 42);
    expect_outcome(&fixture, EXIT_OK, "\"findings\": []");
}

static bool copy_and_add(struct nw_core *core, void *context)
{
    const struct fixture *fixture = context;
    nw_address ub = nw_get_memory_base(SPACE_UB);
    nw_site line = nw_runtime_make_site(fixture->runtime, "twin", 0);
    nw_issue_copy(core, line + 1, OP_COPY, &(struct nw_copy){.dst = ub, .src = fixture->x, .bytes = 4096});
    nw_issue_pipe_barrier(core, line + 2, PIPE_ALL);
    nw_issue_vector(core, line + 3,
                    &(struct nw_vector){.op = OP_VADD, .operands = {ub, ub, ub}, .elements = 1024, .dtype = DTYPE_F32});
    return false;
}

static void test_kernel_takes_the_time_of_its_lua_twin(void)
{
    char path[] = "/tmp/npuwave-twin-XXXXXX";
    int file = mkstemp(path);
    dprintf(file, "local x = gm('x', 4096)\n"
                  "report('ns', launch { blocks = 1, subs = 1, aiv = function()\n"
                  "  copy(UB, x, 4096)\n"
                  "  pipe_barrier(ALL)\n"
                  "  vadd(UB, UB, UB, 1024, 'f32') end })\n");
    close(file);
    struct fixture fixture;
    double duration_ns = 0;
    open_fixture(&fixture, nullptr);
    nw_wait_for_task(fixture.runtime, submit_program(&fixture, copy_and_add, (struct nw_task_options){}), &duration_ns);
    expect_outcome(&fixture, EXIT_OK, "\"ok\"");
    fixture.options.input = path;
    struct run_outcome twin = run_scenario(&fixture.options);
    double twin_ns = json_number_value(json_object_get(json_object_get(twin.summary, "results"), "ns"));
    EXPECT_BETWEEN(duration_ns, 1, twin_ns);
    EXPECT_BETWEEN(duration_ns, twin_ns, twin_ns);
    json_decref(twin.summary);
    unlink(path);
}

static void test_failure_persists_until_taken(void)
{
    struct fixture fixture;
    open_fixture(&fixture, nullptr);
    struct nw_runtime *runtime = fixture.runtime;
    EXPECT_EQUAL(nw_allocate_on_chip(runtime, 0, SPACE_NRAM, "tile", 32), 0);
    EXPECT_EQUAL(nw_warm_memory(runtime, 0, fixture.x, 64), NW_STATUS_INVALID);
    EXPECT_CONTAINS(nw_runtime_take_error(runtime), "NRAM belongs to an MLU");
    EXPECT_EQUAL(nw_warm_memory(runtime, 0, fixture.x, 64), NW_STATUS_OK);
    EXPECT_EQUAL(nw_warm_memory(runtime, nw_runtime_make_site(runtime, "host.c", 7), 12345, 64), NW_STATUS_INVALID);
    expect_outcome(&fixture, EXIT_BAD_INPUT, "host.c:7: address 0x3039");
}

static bool issue_negative_busy(struct nw_core *core, void *)
{
    nw_issue_busy(core, nw_runtime_make_site(nw_core_get_runtime(core), "kernel.c", 3), PIPE_V, -1);
    return false;
}

static bool issue_wrong_family(struct nw_core *core, void *)
{
    return !nw_issue_sync(core, 0, &(struct nw_sync){.op = OP_VADD});
}

static bool issue_nothing_forever(struct nw_core *, void *)
{
    return true;
}

static bool leave_function_open(struct nw_core *core, void *)
{
    nw_begin_vector_function(core, 0, false, 0);
    return false;
}

static bool call_host(struct nw_core *, void *context)
{
    const struct fixture *fixture = context;
    nw_warm_memory(fixture->runtime, 0, fixture->x, 64);
    return false;
}

static bool copy_out_of_bounds(struct nw_core *core, void *context)
{
    struct nw_copy copy = {.dst = nw_get_memory_base(SPACE_UB), .src = ((struct fixture *)context)->x, .bytes = 4097};
    EXPECT_EQUAL(nw_issue_copy(core, 0, OP_COPY, &copy), NW_STATUS_ENDED);
    return false;
}

static void test_ignored_failure_in_program_ends_run(void)
{
    static const struct {
        bool (*resume)(struct nw_core *, void *);
        enum exit_status status;
        const char *phrase;
    } cases[] = {
        {issue_negative_busy, EXIT_BAD_INPUT, "kernel.c:3: cycles must be an integer from 0"},
        {issue_wrong_family, EXIT_BAD_INPUT, "does not belong to this family"},
        {issue_nothing_forever, EXIT_BAD_INPUT, "without issuing an instruction"},
        {leave_function_open, EXIT_BAD_INPUT, "within a vector function"},
        {call_host, EXIT_BAD_INPUT, "warm belongs to the host side"},
        {copy_out_of_bounds, EXIT_FAILED, "out_of_bounds"},
    };
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        struct fixture fixture;
        open_fixture(&fixture, nullptr);
        submit_program(&fixture, cases[i].resume, (struct nw_task_options){});
        expect_outcome(&fixture, cases[i].status, cases[i].phrase);
    }
}

static void test_unknown_chip_fails_every_call(void)
{
    struct fixture fixture;
    open_fixture(&fixture, "no_such_chip");
    EXPECT_EQUAL(fixture.x, 0);
    EXPECT_EQUAL(
        nw_wait_for_task(fixture.runtime, submit_program(&fixture, call_host, (struct nw_task_options){}), nullptr),
        NW_STATUS_ENDED);
    expect_outcome(&fixture, EXIT_BAD_INPUT, "no_such_chip");
}

static bool increment_word(struct nw_core *core, void *context)
{
    nw_issue_access(core, 0,
                    &(struct nw_access){.op = OP_RED,
                                        .address = ((struct fixture *)context)->x,
                                        .dtype = DTYPE_I32,
                                        .value.integer = 1,
                                        .atomic = BINARY_ADD});
    return false;
}

static void count_done_task(void *context)
{
    ((struct fixture *)context)->done_count++;
}

static void test_released_tasks_still_run(void)
{
    struct fixture fixture;
    struct nw_task *last = nullptr;
    open_fixture(&fixture, nullptr);
    for (size_t i = 0; i < 5; i++) {
        struct nw_task *previous = last;
        last = submit_program(
            &fixture, increment_word,
            (struct nw_task_options){.after = &previous, .after_count = i > 0, .on_done = count_done_task});
        nw_release_task(previous);
    }
    nw_wait_for_task(fixture.runtime, last, nullptr);
    EXPECT_EQUAL(fixture.done_count, 5);
    EXPECT_EQUAL(read_word(&fixture, 0), 5);
    expect_outcome(&fixture, EXIT_OK, "\"findings\": []");
}

static void test_mlu_queue_orders_copy_and_kernel(void)
{
    struct fixture fixture;
    open_fixture(&fixture, "mlu370");
    struct nw_runtime *runtime = fixture.runtime;
    struct nw_task_options options = {.context = &fixture};
    nw_address input = nw_allocate_host_memory(runtime, 0, "input", 64);
    double end_ns;
    EXPECT_EQUAL(nw_runtime_get_target(runtime), NW_TARGET_MLU);
    nw_write_memory(runtime, 0, input, &(int32_t){100}, 4);
    nw_submit_copy(runtime, OP_MEMCPY_ASYNC, &(struct nw_copy){.dst = fixture.x, .src = input, .bytes = 64}, &options);
    nw_submit_grid(runtime,
                   &(struct nw_grid_task){.dim = {4, 2, 1}, .union_clusters = 1, .core.resume = increment_word},
                   &options);
    EXPECT_EQUAL(nw_wait_for_queue(runtime, nullptr, &end_ns), NW_STATUS_OK);
    EXPECT_EQUAL(read_word(&fixture, 0), 108);
    expect_outcome(&fixture, EXIT_OK, "\"findings\": []");
}

static void test_undefined_codes_are_invalid(void)
{
    struct fixture fixture;
    open_fixture(&fixture, nullptr);
    struct nw_runtime *runtime = fixture.runtime;
    EXPECT_EQUAL(nw_runtime_require_target(runtime, NW_TARGET_COUNT, "feature", nullptr), NW_STATUS_INVALID);
    EXPECT_CONTAINS(nw_runtime_take_error(runtime), "target must be an integer");
    nw_runtime_require_operation(runtime, OP_COUNT, "undefined");
    expect_outcome(&fixture, EXIT_BAD_INPUT, "opcode must be an integer");
}

static void test_simt_step_with_undefined_operand_is_invalid(void)
{
    static const struct {
        struct simt_step step;
        const char *phrase;
    } cases[] = {
        {{.op = SIMT_MOVE, .to = {FILE_THREAD, 0}}, "operand 0 of register file 2"},
        {{.op = SIMT_IF, .from = {{FILE_SCALAR, SCALAR_FIRST_ARGUMENT}}}, "operand 6 of register file 0"},
        {{.op = SIMT_STORE}, "pointer 0 is not defined"},
    };
    struct fixture fixture;
    open_fixture(&fixture, nullptr);
    struct nw_simt_builder *builder = nw_simt_begin(fixture.runtime, nullptr, 0);
    for (size_t i = 0; i < NW_LENGTH(cases); i++) {
        EXPECT_EQUAL(nw_simt_add_step(builder, &cases[i].step), NW_STATUS_INVALID);
        EXPECT_CONTAINS(nw_runtime_take_error(fixture.runtime), cases[i].phrase);
    }
    nw_simt_cancel(builder);
    expect_outcome(&fixture, EXIT_OK, "\"findings\": []");
}

TESTS(TEST(test_simt_step_with_undefined_operand_is_invalid), TEST(test_undefined_codes_are_invalid),
      TEST(test_program_reads_loaded_value), TEST(test_kernel_takes_the_time_of_its_lua_twin),
      TEST(test_failure_persists_until_taken), TEST(test_ignored_failure_in_program_ends_run),
      TEST(test_unknown_chip_fails_every_call), TEST(test_released_tasks_still_run),
      TEST(test_mlu_queue_orders_copy_and_kernel));
