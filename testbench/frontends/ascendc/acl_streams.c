/* acl's device, streams and events. There is one device, and host code takes no simulated time. */
#include <math.h>

#include "testbench/frontends/ascendc/acl_errors.h"
#include "testbench/frontends/ascendc/acl_graphs.h"

/* An event is a stream's state when it was recorded. */
struct event_record {
    const struct event_record *self; /* null once it is destroyed */
    struct nw_task **tasks;
    size_t task_count;
    double recorded_ns;
    struct stream *stream;
};

aclError aclInit(const char *config_path)
{
    if (current_program && config_path && *config_path)
        current_program->acl_config_path = nw_arena_copy_string(&current_program->arena, config_path);
    return ACL_SUCCESS;
}

aclError aclFinalize(void)
{
    return ACL_SUCCESS;
}

const char *aclGetRecentErrMsg(void)
{
    return current_program && current_program->last_error ? current_program->last_error_message : nullptr;
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel)
{
    return current_program ? current_program->last_error : ACL_ERROR_UNINITIALIZE;
}

aclError aclrtGetLastError(aclrtLastErrLevel level)
{
    aclError error = aclrtPeekAtLastError(level);
    if (current_program)
        current_program->last_error = ACL_SUCCESS;
    return error;
}

aclError aclrtGetRunMode(aclrtRunMode *mode)
{
    *mode = ACL_HOST;
    return ACL_SUCCESS;
}

const char *aclrtGetSocName(void)
{
    return nw_runtime_get_architecture(require_runtime(require_program())) == 2201 ? "Ascend910B" : "Ascend950";
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
    *count = 1;
    return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t *device)
{
    *device = 0;
    return ACL_SUCCESS;
}

aclError aclrtSetDevice(int32_t device)
{
    return device ? fail_acl_call(ACL_ERROR_RT_INVALID_DEVICEID, "the only device is 0") : ACL_SUCCESS;
}

aclError aclrtResetDevice(int32_t)
{
    return aclrtSynchronizeDevice();
}

aclError aclrtGetDeviceInfo(uint32_t, aclrtDevAttr attribute, int64_t *value)
{
    uint64_t block_count = nw_asc_get_property("blocks");
    if (attribute == ACL_DEV_ATTR_AICORE_CORE_NUM || attribute == ACL_DEV_ATTR_CUBE_CORE_NUM)
        *value = (int64_t)block_count;
    else if (attribute == ACL_DEV_ATTR_VECTOR_CORE_NUM)
        *value = (int64_t)(block_count * nw_asc_get_property("subs"));
    else if (attribute == ACL_DEV_ATTR_L2_CACHE_SIZE)
        *value = (int64_t)nw_asc_get_property("l2_bytes");
    else
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclrtGetDeviceInfo got an unknown attribute");
    return ACL_SUCCESS;
}

aclError aclrtCreateContext(aclrtContext *context, int32_t device)
{
    *context = current_program;
    return aclrtSetDevice(device);
}

aclError aclrtSetCurrentContext(aclrtContext)
{
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext)
{
    return ACL_SUCCESS;
}

aclError aclrtCreateStream(aclrtStream *stream)
{
    *stream = nw_arena_alloc(&require_program()->arena, 1, sizeof(struct stream));
    nw_push(&current_program->streams, *stream);
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeStream(aclrtStream handle)
{
    wait_for_stream(require_program(), get_stream(handle));
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t)
{
    return aclrtSynchronizeStream(stream);
}

aclError aclrtDestroyStream(aclrtStream stream)
{
    aclrtSynchronizeStream(stream);
    get_stream(stream)->is_destroyed = true;
    return ACL_SUCCESS;
}

aclError aclrtSynchronizeDevice(void)
{
    struct ascendc_program *program = require_program();
    NW_EACH (stream, &program->streams)
        wait_for_stream(program, *stream);
    return aclrtSynchronizeStream(nullptr);
}

aclError aclrtCreateEvent(aclrtEvent *event)
{
    *event = nw_arena_alloc(&require_program()->arena, 1, sizeof(struct event_record));
    ((struct event_record *)*event)->self = *event;
    return ACL_SUCCESS;
}

aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t)
{
    return aclrtCreateEvent(event);
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t)
{
    return aclrtCreateEvent(event);
}

static struct event_record *get_event(aclrtEvent handle)
{
    struct event_record *event = handle;
    if (event && event->self == event)
        return event;
    reject_call("an event at or after this line is not from aclrtCreateEvent, or is already destroyed");
    leave_program(current_program);
}

aclError aclrtDestroyEvent(aclrtEvent event)
{
    get_event(event)->self = nullptr;
    return ACL_SUCCESS;
}

static void record_event(const struct graph_node *node, struct stream *stream)
{
    struct event_record *event = node->dst;
    event->tasks = (struct nw_task **)nw_arena_alloc(&current_program->arena, stream->awaited_tasks.count + 1,
                                                     sizeof(struct nw_task *));
    event->task_count = 0;
    NW_EACH (task, &stream->awaited_tasks)
        event->tasks[event->task_count++] = *task;
    if (stream->last_task)
        event->tasks[event->task_count++] = stream->last_task;
    event->recorded_ns = nw_runtime_get_time_ns(require_runtime(require_program()));
}

aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream stream_handle)
{
    struct graph_node node = {__func__, record_event, get_stream(stream_handle), .dst = handle};
    get_event(handle)->stream = node.stream;
    if (!capture_node(node))
        record_event(&node, node.stream);
    return ACL_SUCCESS;
}

static void await_event(const struct graph_node *node, struct stream *stream)
{
    const struct event_record *event = node->dst;
    for (size_t i = 0; i < event->task_count; i++)
        nw_push(&stream->awaited_tasks, event->tasks[i]);
}

/* A stream joins a capture by waiting for one of its events. */
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent handle)
{
    const struct event_record *event = get_event(handle);
    struct graph_node node = {__func__, await_event, get_stream(stream), .dst = handle};
    if (stream && event->stream && event->stream->graph)
        node.stream->graph = event->stream->graph;
    if (!capture_node(node))
        await_event(&node, node.stream);
    return ACL_SUCCESS;
}

static double wait_for_event(const struct event_record *event)
{
    double time_ns = event->recorded_ns;
    for (size_t i = 0; i < event->task_count; i++) {
        wait_for_task(current_program, event->tasks[i]);
        time_ns = fmax(time_ns, nw_task_get_end_ns(event->tasks[i]));
    }
    return time_ns;
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    wait_for_event(get_event(event));
    return ACL_SUCCESS;
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end)
{
    double start_ns = wait_for_event(get_event(start));
    *milliseconds = (float)((wait_for_event(get_event(end)) - start_ns) / 1e6);
    return ACL_SUCCESS;
}
