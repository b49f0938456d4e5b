/* Stream capture: the calls that a stream records in place of running them, for aclmdlRIExecuteAsync to replay. */
#pragma once

#include "testbench/frontends/ascendc/state.h"

struct graph_node {
    const char *name;
    void (*run)(const struct graph_node *node, struct stream *stream);
    struct stream *stream;
    nw_site site;
    /* The call's arguments. */
    void *dst;
    const void *src;
    uint64_t count;
    int32_t value;
};

struct graph {
    NW_VEC(struct graph_node) nodes;
    struct stream *origin; /* where the capture began */
};

/* Null is the default stream. An invalid handle ends the program with a finding. */
struct stream *get_stream(void *handle);
/* Records `node` and returns true if its stream is being captured. */
bool capture_node(struct graph_node node);
