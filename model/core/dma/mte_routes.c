/* A DMA engine's table of legal copies and their rates. */
#include <string.h>

#include "model/base/text_table.h"
#include "model/core/dma/mte_state.h"

enum route_column { FROM, TO, SUB, RATE, TRANSPOSED_RATE, COLUMN_COUNT };

constexpr uint32_t MAX_RATE = 4096;

static const struct nw_param columns[COLUMN_COUNT + 1] = {
    [FROM] = {.name = "source", .kind = NW_CHOICE, .choices = space_names},
    [TO] = {.name = "destination", .kind = NW_CHOICE, .choices = space_names},
    [SUB] = {.name = "sub", .max = MAX_CLUSTERS - 1},
    [RATE] = {.name = "rate", .unit = NW_BYTES_PER_CYCLE, .min = 1, .max = MAX_RATE},
    [TRANSPOSED_RATE] = {.name = "transposed rate", .unit = NW_BYTES_PER_CYCLE, .max = MAX_RATE},
};

/* The space can be checked only if `neighbour` is itself a scratchpad. */
static bool is_compatible_neighbour(const struct nw_module *neighbour, enum space space)
{
    return space == SPACE_GM || strcmp(neighbour->class->name, "scratchpad") != 0 ||
           nw_get_param(neighbour, "space") == space;
}

static bool check_route_ports(const struct mte *mte, struct nw_error *error)
{
    NW_EACH (route, &mte->routes) {
        bool is_on_chip = route_is_on_chip(route);
        const struct nw_module *first =
            is_on_chip ? nw_receiver(&mte->move.at[route->port]) : nw_receiver(&mte->req.at[route->port]);
        const struct nw_module *last =
            is_on_chip ? nw_get_sender(&mte->moved.at[route->port]) : nw_get_sender(&mte->rsp.at[route->port]);
        if (!is_compatible_neighbour(first, route->from) || !is_compatible_neighbour(last, route->to))
            return nw_fail(
                error,
                "the route from %s to %s does not match its ports: requests go to %s, and responses come from %s",
                space_names[route->from], space_names[route->to], first->path, last->path);
    }
    return true;
}

/* The last rows may be omitted if they load a bias, quantisation parameters or scales. */
static bool has_routes_for_ports(const struct mte *mte, size_t route_count)
{
    for (size_t port = route_count; port < mte->moved.count; port++) {
        const struct nw_module *memory = nw_get_sender(&mte->moved.at[port]);
        if (!nw_has_param(memory, "space") || nw_get_param(memory, "space") < SPACE_BT)
            return false;
    }
    return route_count <= mte->moved.count;
}

static bool add_local_routes(struct mte *mte, struct nw_error *error)
{
    for (uint32_t port = 0; port < nw_max(mte->local.count, mte->local_done.count); port++) {
        const struct nw_module *memory = port < mte->local.count ? nw_receiver(&mte->local.at[port]) : nullptr;
        if (!memory || !nw_has_param(memory, "space") || !nw_has_param(memory, "width") ||
            port >= mte->local_done.count || nw_get_sender(&mte->local_done.at[port]) != memory)
            return nw_fail(error, "local[%u] and local_done[%u] must connect to the same scratchpad", port, port);
        mte->routes.at[mte->routes.count++] = (struct route){
            NO_SOURCE, nw_get_param(memory, "space"), .rate = (uint32_t)nw_get_param(memory, "width"), .port = port};
    }
    return true;
}

bool mte_parse_routes(struct mte *mte, struct nw_error *error)
{
    mte->routes.at =
        nw_module_alloc(&mte->base, text_table_count_max_rows(mte->routes_text) + mte->local.count, struct route);
    uint32_t gm_route_count = 0, on_chip_route_count = 0;
    uint64_t row[COLUMN_COUNT];
    for (const char *text = mte->routes_text; text_table_read_row(&text, columns, row, error);) {
        struct route route = {
            row[FROM], row[TO], (uint32_t)row[SUB], (uint32_t)row[RATE], (uint32_t)row[TRANSPOSED_RATE], 0};
        if (route_is_relay(&route))
            mte->relay = &mte->routes.at[mte->routes.count];
        route.port = route_is_on_chip(&route) ? on_chip_route_count++ : gm_route_count++;
        mte->routes.at[mte->routes.count++] = route;
    }
    if (nw_has_error(error))
        return false;
    if (mte->req.count != gm_route_count || mte->rsp.count != gm_route_count || mte->moved.count != mte->move.count ||
        !has_routes_for_ports(mte, on_chip_route_count))
        return nw_fail(error,
                       "each route needs its own pair of ports: there are %u with an end in GM for %zu req and %zu "
                       "rsp, and %u on chip for %zu move and %zu moved",
                       gm_route_count, mte->req.count, mte->rsp.count, on_chip_route_count, mte->move.count,
                       mte->moved.count);
    return check_route_ports(mte, error) && add_local_routes(mte, error);
}

const struct route *mte_find_local_route(const struct mte *mte, enum space space)
{
    NW_EACH (route, &mte->routes)
        if (route->from == NO_SOURCE && route->to == space)
            return route;
    return nullptr;
}

const struct route *mte_find_route(const struct mte *mte, const struct instr *instr)
{
    bool is_copy = instr->to.bursts;
    if (is_copy && instr->copy.form == COPY_CONSTANT)
        return mte_find_local_route(mte, instr->to.space);
    NW_EACH (route, &mte->routes)
        if (route->from == instr->from[0].space &&
            (!is_copy || (route->to == instr->to.space && route->sub == instr->to.sub)))
            return route;
    return nullptr;
}

uint32_t mte_compute_rate(const struct mte *mte, const struct route *route, const struct instr *copy)
{
    uint64_t rate = copy->copy.transpose ? route->transposed_rate : route->rate;
    if (copy->copy.nz)
        rate = nw_min(rate, mte->nz_rate);
    if (copy->copy.rate_shift > 0)
        rate <<= copy->copy.rate_shift;
    if (mte->convert_rate)
        rate = nw_min(rate, (uint64_t)mte->convert_rate * dtype_get_bytes(copy->copy.dtype));
    if (copy->copy.rate_shift < 0)
        rate = nw_div_ceil(rate, nw_bit(-copy->copy.rate_shift));
    if (copy->copy.extra_fractal_cycles)
        rate = nw_max(1, FRACTAL_BYTES * rate / (FRACTAL_BYTES + copy->copy.extra_fractal_cycles * rate));
    return (uint32_t)rate;
}
