/* Kernels, from their registration to their launch as tasks. */
#include <string.h>

#include "testbench/frontends/ascendc/acl_graphs.h"
#include "testbench/frontends/ascendc/device.h"
#include "testbench/frontends/ascendc/images.h"
#include "testbench/session/session.h"

void nw_asc_register_module(const struct nw_asc_module *module)
{
    struct ascendc_program *program = current_program;
    nw_push(&program->modules, module);
    add_image(program, module);
    add_variables(program, module->variables_start, module->variables_end);
}

void nw_asc_register_stub(const void *stub, const char *name)
{
    nw_push(&current_program->stubs, (struct kernel_stub){stub, name});
}

void nw_asc_configure_launch(uint64_t block_count, void *stream, const char *file, uint32_t line)
{
    struct ascendc_program *program = require_program();
    program->host_site = program->launch_site = nw_runtime_make_site(require_runtime(program), file, (int)line);
    program->launch_block_count = block_count;
    program->launch_stream = get_stream(stream);
    program->launch_arguments.count = 0;
}

void nw_asc_set_launch_argument(const void *value, size_t bytes, size_t offset)
{
    struct ascendc_program *program = current_program;
    while (program->launch_arguments.count < offset + bytes)
        nw_push(&program->launch_arguments, 0);
    memcpy(program->launch_arguments.at + offset, value, bytes);
}

static const struct nw_asc_kernel *find_kernel(const struct ascendc_program *program, const char *name,
                                               enum unit_kind kind)
{
    NW_EACH (module, &program->modules)
        for (uint32_t i = 0; (*module)->is_for_cube == (kind == UNIT_KIND_CUBE) && i < (*module)->kernel_count; i++)
            if (!strcmp((*module)->kernels[i].name, name))
                return &(*module)->kernels[i];
    return nullptr;
}

/* The function's own name, without the namespaces and the template arguments of a mangled one. */
static const char *copy_plain_name(struct nw_arena *arena, const char *name)
{
    const char *start = name;
    size_t length = strlen(name);
    if (!strncmp(name, "_Z", 2)) {
        char *next = (char *)name + 2 + strspn(name + 2, "NL");
        do {
            length = strtoul(next, &next, 10);
            start = next;
            next += strnlen(next, length);
        } while (name[2] == 'N' && *next >= '1' && *next <= '9');
    }
    return memcpy(nw_arena_alloc(arena, length + 1, 1), start, strnlen(start, length));
}

static struct nw_program make_program(const struct nw_asc_kernel *kernel, const char *code_name)
{
    return (struct nw_program){
        .resume = resume_kernel, .hash_state = hash_kernel_state, .name = code_name, .code_bytes = kernel->code_bytes};
}

/* A kernel that does not declare its cores has those for which it has calls, as the vendor's compiler derives them. */
static struct nw_block_task make_task(struct launch *launch, int64_t block_count, const char *cube_code_name)
{
    const struct nw_asc_kernel *vector = launch->kernels[UNIT_KIND_VECTOR], *cube = launch->kernels[UNIT_KIND_CUBE];
    unsigned cube_count = vector->cube_count, vector_count = vector->vector_count;
    if (!cube_count && !vector_count) {
        cube_count = cube && cube->uses_unit;
        vector_count = !cube_count ? 1 : vector->uses_unit ? 2 : 0;
    }
    launch->is_vector_only = !cube_count;
    if (launch->is_vector_only && block_count % 2 == 0) { /* each logical block is one of a pair of vector cores */
        block_count /= 2;
        vector_count = 2;
    }
    struct nw_block_task task = {.blocks = NW_OPTION(block_count),
                                 .subs = {vector_count, vector_count > 0},
                                 .is_single_core = (uint64_t)block_count > nw_asc_get_property("blocks")};
    if (cube_count && cube)
        task.aic = make_program(cube, cube_code_name);
    if (vector_count)
        task.aiv = make_program(vector, vector->name);
    return task;
}

uint8_t *nw_asc_get_system_workspace(void)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    return (uint8_t *)((uint64_t)current_program->system_workspace | NW_ASC_GM_TAG);
}

static void allocate_system_workspace(struct ascendc_program *program)
{
    uint64_t bytes = nw_asc_get_property("blocks") * nw_asc_get_property("subs") * nw_asc_get_property("ub_bytes");
    if (!program->system_workspace)
        program->system_workspace =
            nw_allocate_gm(program->runtime, program->launch_site,
                           &(struct nw_gm_buffer){"the system workspace", (int64_t)bytes, .is_uninitialized = true});
}

static const char *find_stub_name(const struct ascendc_program *program, const void *stub)
{
    NW_EACH (known, &program->stubs)
        if (known->stub == stub)
            return known->name;
    return "";
}

/* `dst` is the launch, `src` the kernel's mangled name, and `count` its blocks. */
static void submit_launch(const struct graph_node *node, struct stream *stream)
{
    struct ascendc_program *program = current_program;
    char *cube_code_name = nw_format("%s cube", (const char *)node->src);
    struct nw_block_task task = make_task(node->dst, (int64_t)node->count, cube_code_name);
    if (stream->last_task)
        nw_push(&stream->awaited_tasks, stream->last_task);
    stream->last_task = nw_submit_blocks(program->runtime, &task,
                                         &(struct nw_task_options){.site = node->site,
                                                                   .name = node->name,
                                                                   .after = stream->awaited_tasks.at,
                                                                   .after_count = stream->awaited_tasks.count,
                                                                   .context = node->dst});
    stream->awaited_tasks.count = 0;
    free(cube_code_name);
    check_host_status(program);
    if (nw_runtime_is_task_queue_full(program->runtime))
        wait_for_task(program, stream->last_task);
}

void nw_asc_launch_kernel(const void *stub)
{
    struct ascendc_program *program = current_program;
    const char *name = find_stub_name(program, stub);
    struct launch *launch = nw_arena_alloc(&program->arena, 1, sizeof(*launch));
    for (enum unit_kind kind = 0; kind < UNIT_KIND_COUNT; kind++)
        launch->kernels[kind] = find_kernel(program, name, kind);
    if (!launch->kernels[UNIT_KIND_VECTOR]) {
        struct session *session = nw_runtime_get_session(program->runtime);
        nw_fail_at(&session->error, nw_site_get_location(session->sim, program->launch_site),
                   "the kernel %s has no device code; its launch must not depend on __NPU_ARCH__", name);
        leave_program(program);
    }
    launch->shape = program->launch_shape;
    launch->arguments = nw_arena_alloc(&program->arena, program->launch_arguments.count + 1, 1);
    if (program->launch_arguments.count)
        memcpy(launch->arguments, program->launch_arguments.at, program->launch_arguments.count);
    allocate_system_workspace(program);
    struct graph_node node = {copy_plain_name(&program->arena, name),
                              submit_launch,
                              program->launch_stream,
                              program->launch_site,
                              launch,
                              name,
                              .count = program->launch_block_count};
    if (!capture_node(node))
        submit_launch(&node, node.stream);
}
