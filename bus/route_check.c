#include "bus/route_check.h"

#include <inttypes.h>
#include <string.h>

#include "model/engine/sim.h"

void route_select_by_target(struct route_query *query, const struct nw_module *router, const struct nw_link *link)
{
    query->link = query->is_target_known ? link : nullptr;
    query->is_routed = true;
    if (!query->is_forced && !query->is_response)
        query->mismatched_agent = nullptr; /* that agent chose the home */
    if (link || !query->is_target_known)
        return;
    if (query->is_response)
        nw_fail(query->error, "node is %u, but no route for responses leads there from %s", query->target,
                router->path);
    else if (query->is_forced)
        nw_fail(query->error, "windows maps address 0x%" PRIx64 " to home %u, but no route leads there from %s",
                query->address, query->target, router->path);
    else
        nw_fail(query->error, "force_home is false, and no route leads from %s to home %u", router->path,
                query->target);
}

/* Returns the only connected output of `module` that carries `protocol`, or null if it has none or several. */
static const struct nw_link *find_only_output(const struct nw_module *module, const struct nw_protocol *protocol)
{
    const struct nw_link *found = nullptr, *link;
    NW_EACH_DECLARED (port, module->class->ports) {
        if (!(port->flags & NW_OUTPUT) || port->protocol != protocol)
            continue;
        for (size_t index = 0; (link = nw_get_port_link(module, port, index)); index++) {
            if (found)
                return nullptr;
            found = link;
        }
    }
    return found;
}

static bool check_home(const struct route_query *query)
{
    if (!query->mismatched_agent)
        return true;
    return nw_fail(query->error,
                   "address 0x%" PRIx64 " is routed to home %u, but the windows of %s do not map it there; %s",
                   query->address, query->routed_home, query->mismatched_agent->path,
                   query->is_forced ? "every smmu and aa needs the same windows"
                                    : "with force_home = false, an aa must come before the fabric");
}

/* A module that has no `route` responds if it has an output for responses, and otherwise forwards the message. */
static void follow_default_route(struct route_query *query, const struct nw_module *module, uint32_t node)
{
    query->link = find_only_output(module, &mem_rsp_protocol);
    if (query->is_response)
        return;
    query->is_response = query->is_target_known = query->link;
    if (query->is_response && check_home(query))
        query->target = node;
    else
        query->link = find_only_output(module, &mem_req_protocol);
}

static bool check_round_trip(struct route_query *query, uint32_t node)
{
    const struct nw_module *sender = query->link->ends.sender;
    for (size_t hop_count = 0; query->link && !nw_has_error(query->error); hop_count++) {
        const struct nw_module *module = query->link->ends.receiver;
        if (module->class == sender->class) /* a command may pass a second SMMU, which checks the rest */
            return module == sender || !query->is_response ||
                   nw_fail(query->error, "node is %u, but responses to that node go to %s", node, module->path);
        if (hop_count > 2 * sender->sim->links.count)
            return nw_fail(query->error,
                           query->is_response ? "node is %u, but responses to that node loop through %s"
                                              : "commands for home %u loop through %s",
                           query->target, module->path);
        if (module->class->route)
            module->class->route(module, query);
        else
            follow_default_route(query, module, node);
    }
    return !nw_has_error(query->error);
}

/* Checks the first row of granules in each of `windows`, which covers every home, if the SMMU's `map` has them.
 * Updates the `agent_map` of `initial`, the query from which each starts. */
static bool check_windows(struct route_query *initial, const struct address_map *windows, const struct address_map *map,
                          uint32_t node)
{
    NW_EACH (window, windows) {
        for (uint64_t i = 0; i < window->homes.way_count && i << window->homes.granule_bits < window->size; i++) {
            struct route_query query = *initial;
            query.address = window->base + (i << window->homes.granule_bits);
            struct decoded_address decoded = {};
            if (query.is_forced && !address_map_decode(map, query.address, &decoded))
                continue;
            query.target = decoded.way;
            if (!check_round_trip(&query, node))
                return false;
            initial->agent_map = initial->agent_map ? initial->agent_map : query.agent_map;
        }
    }
    return true;
}

bool route_check_map(const struct mem_req_out *out, const struct address_map *map, uint32_t node, bool is_forced,
                     struct nw_error *error)
{
    struct route_query query = {.link = out->out.link, .is_target_known = true, .is_forced = is_forced, .error = error};
    return check_windows(&query, map, map, node) && (!query.agent_map || !strcmp(query.agent_map->text, map->text) ||
                                                     check_windows(&query, query.agent_map, map, node));
}
