#include "testbench/frontends/ascendc/acl_graphs.h"

#include <jansson.h>

#include "testbench/frontends/ascendc/acl_errors.h"

struct stream *get_stream(void *handle)
{
    struct ascendc_program *program = require_program();
    if (!handle)
        return &program->default_stream;
    NW_EACH (stream, &program->streams)
        if (*stream == handle && !(*stream)->is_destroyed)
            return handle;
    reject_call("a stream at or after this line is not from aclrtCreateStream, or is already destroyed");
    leave_program(program);
}

bool capture_node(struct graph_node node)
{
    if (node.stream->graph)
        nw_push(&node.stream->graph->nodes, node);
    return node.stream->graph;
}

aclError aclmdlRICaptureBegin(aclrtStream handle, aclmdlRICaptureMode)
{
    struct stream *stream = get_stream(handle);
    if (!handle || stream->graph)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM,
                             "aclmdlRICaptureBegin needs a stream of aclrtCreateStream that is not being captured");
    stream->graph = nw_arena_alloc(&current_program->arena, 1, sizeof(struct graph));
    stream->graph->origin = stream;
    nw_push(&current_program->graphs, stream->graph);
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureEnd(aclrtStream handle, aclmdlRI *model)
{
    struct graph *graph = get_stream(handle)->graph;
    if (!graph || graph->origin != handle)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclmdlRICaptureEnd needs the stream of aclmdlRICaptureBegin");
    NW_EACH (stream, &current_program->streams)
        if ((*stream)->graph == graph)
            (*stream)->graph = nullptr;
    *model = graph;
    return ACL_SUCCESS;
}

/* The streams that joined the capture run their nodes themselves. */
aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream handle)
{
    const struct graph *graph = model;
    if (!graph)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclmdlRIExecuteAsync got a null model");
    NW_EACH (node, &graph->nodes) {
        require_program()->host_site = node->site;
        node->run(node, node->stream == graph->origin ? get_stream(handle) : node->stream);
    }
    return ACL_SUCCESS;
}

aclError aclmdlRIDebugJsonPrint(aclmdlRI model, const char *path, uint32_t)
{
    const struct graph *graph = model;
    if (!graph)
        return fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclmdlRIDebugJsonPrint got a null model");
    json_t *nodes = json_array();
    NW_EACH (node, &graph->nodes)
        json_array_append_new(nodes, json_pack("{s:s}", "name", node->name));
    bool is_written = !json_dump_file(nodes, path, JSON_INDENT(1));
    json_decref(nodes);
    return is_written ? ACL_SUCCESS
                      : fail_acl_call(ACL_ERROR_INVALID_PARAM, "aclmdlRIDebugJsonPrint cannot write path");
}

aclError aclmdlRIDestroy(aclmdlRI)
{
    return ACL_SUCCESS;
}
