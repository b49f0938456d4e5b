/* Follows a command and its response through the fabric before time zero, to reject routes that cannot work. */
#pragma once

#include "bus/address_map.h"

/* The `query` argument of `route`. */
struct route_query {
    const struct nw_link *link; /* by which the message arrives; `route` sets the next, or null if it cannot tell */
    uint64_t address;
    uint32_t target;
    bool is_response;
    bool is_target_known; /* false after a module that has no `route`, which may have changed the target */
    bool is_forced;       /* the SMMU chose the home */
    bool is_routed;       /* the target has selected one of several outputs */
    /* The last address agent that decoded another home than the one that the command was routed to, or null. */
    const struct nw_module *mismatched_agent;
    uint32_t routed_home;
    const struct address_map *agent_map; /* of the last address agent that it passed, or null */
    struct nw_error *error;
};

/* For a `route` that selects its output by the target. `link` is that output's, or null if there is no route. */
void route_select_by_target(struct route_query *query, const struct nw_module *router, const struct nw_link *link);

/* Checks that a command from `out` reaches the right home for each home of `map` and of an address agent, and that a
 * page table read with the source `node` returns to the SMMU that sends on `out`. */
[[nodiscard]] bool route_check_map(const struct mem_req_out *out, const struct address_map *map, uint32_t node,
                                   bool is_forced, struct nw_error *error);
