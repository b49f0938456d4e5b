/* Routes for a plane: a connected set of ring stops. A packet takes a shortest path, and stays on its
 * ring when that is no longer. If both directions are equally long, even stops send it clockwise and
 * odd stops counter-clockwise, which balances the load.
 *
 * Bubbles guarantee progress in each direction of a ring, provided that packets can leave it. So a plane is
 * deadlock-free if its channel dependency graph is acyclic, where a channel is a direction of a ring,
 * a bridge or a die link. */
#include <stdlib.h>
#include <string.h>

#include "bus/classes.h"
#include "bus/ring.h"

static const char *const side_names[] = {"cw", "ccw", "bridge", "die"};

struct channel {
    NW_VEC(struct channel *) dependencies;
    enum { UNVISITED, ON_PATH, VISITED } state;
    size_t explored_count;  /* of `dependencies` */
    struct channel *parent; /* in the depth-first search */
};

struct plane {
    NW_VEC(struct ring *) stops; /* by index - 1 */
    uint32_t *distances;         /* by index: 1 + the hop count to the node being routed; 0 if it is unreachable */
    struct ring **frontier;
    struct channel *channels; /* by index and side */
    struct nw_error *error;
};

struct ring *ring_cast_module(struct nw_module *module)
{
    return module && module->class == &ring_class ? NW_SELF(module, struct ring) : nullptr;
}

struct ring *ring_get_upstream(const struct ring *stop, enum side side)
{
    return ring_cast_module(nw_get_sender(&stop->in[side]));
}

struct ring *ring_get_downstream(const struct ring *stop, enum side side)
{
    return ring_cast_module(nw_receiver(&stop->out[side].port));
}

static void add_stop(struct plane *plane, struct ring *stop)
{
    if (!stop || stop->index)
        return;
    nw_push(&plane->stops, stop);
    stop->index = (uint32_t)plane->stops.count;
}

static bool check_wiring(const struct ring *stop, enum side side, struct nw_error *error)
{
    const struct ring *downstream = ring_get_downstream(stop, side);
    const struct nw_link *out = stop->out[side].port.out.link;
    const char *name = side_names[side];
    if (out && (!downstream || downstream->in[side].in.link != out))
        return nw_fail(error, "%s.%s_out must lead to a ring stop's %s_in", stop->base.path, name, name);
    if (nw_get_sender(&stop->in[side]) && !ring_get_upstream(stop, side))
        return nw_fail(error, "%s.%s_in must come from a ring stop's %s_out", stop->base.path, name, name);
    if (side == SIDE_CW && downstream && ring_get_upstream(stop, SIDE_CCW) &&
        ring_get_upstream(stop, SIDE_CCW) != downstream)
        return nw_fail(error, "%s.ccw_in must come from %s, where its cw_out leads", stop->base.path,
                       downstream->base.path);
    return true;
}

static bool collect_stops(struct plane *plane, struct ring *first)
{
    add_stop(plane, first);
    for (size_t i = 0; i < plane->stops.count; i++) {
        struct ring *stop = plane->stops.at[i];
        for (enum side side = 0; side < SIDE_LOCAL; side++) {
            if (!check_wiring(stop, side, plane->error))
                return false;
            add_stop(plane, ring_get_downstream(stop, side));
            add_stop(plane, ring_get_upstream(stop, side));
        }
        if (ring_get_upstream(stop, SIDE_LOCAL))
            return nw_fail(plane->error, "%s.inject comes from a ring stop; join rings by a bridge", stop->base.path);
    }
    return true;
}

/* The most upstream stop or, in a closed ring, the stop whose path sorts first. */
static struct ring *find_first_stop(struct ring *stop, enum side direction)
{
    struct ring *lowest_id_stop = stop;
    for (struct ring *current = stop; ring_get_upstream(current, direction) != stop;) {
        if (!ring_get_upstream(current, direction))
            return current;
        current = ring_get_upstream(current, direction);
        lowest_id_stop = current->base.id < lowest_id_stop->base.id ? current : lowest_id_stop;
    }
    return lowest_id_stop;
}

/* Assigns the same channel to each stop in one direction of a ring, and the bubble to the first stop. */
static void initialize_direction(struct ring *stop, enum side direction)
{
    struct ring *first = find_first_stop(stop, direction);
    uint32_t position = 0;
    for (stop = first; stop && !stop->first_stop_index[direction]; stop = ring_get_downstream(stop, direction)) {
        stop->first_stop_index[direction] = first->index;
        stop->escape_buffers[direction].bubble_at = stop == first ? 0 : NW_NEVER;
        if (direction == SIDE_CW)
            stop->has_odd_position = position++ % 2;
    }
}

static struct channel *get_channel(const struct plane *plane, const struct ring *stop, enum side side)
{
    size_t index = side < (enum side)DIRECTION_COUNT ? stop->first_stop_index[side] : stop->index;
    return &plane->channels[(index - 1) * SIDE_LOCAL + side];
}

/* Requires the `distances` of the neighbours of `stop` that are nearer to the destination. */
static enum side select_output_side(const struct plane *plane, const struct ring *stop)
{
    const enum side preferred[] = {stop->has_odd_position ? SIDE_CCW : SIDE_CW,
                                   stop->has_odd_position ? SIDE_CW : SIDE_CCW, SIDE_BRIDGE};
    for (size_t i = 0; i < NW_LENGTH(preferred); i++) {
        const struct ring *downstream = ring_get_downstream(stop, preferred[i]);
        if (downstream && plane->distances[downstream->index] == plane->distances[stop->index] - 1)
            return preferred[i];
    }
    return SIDE_DIE;
}

/* Breadth-first search from `destination`, against the direction of the links. */
static void compute_routes_to(struct plane *plane, struct ring *destination)
{
    memset(plane->distances, 0, (plane->stops.count + 1) * sizeof(*plane->distances));
    plane->distances[destination->index] = 1;
    plane->frontier[0] = destination;
    for (size_t head = 0, tail = 1; head < tail; head++) {
        struct ring *stop = plane->frontier[head];
        stop->routes[destination->node] = stop == destination ? SIDE_LOCAL : select_output_side(plane, stop);
        for (enum side side = 0; side < SIDE_LOCAL; side++) {
            struct ring *upstream = ring_get_upstream(stop, side);
            if (upstream && !plane->distances[upstream->index]) {
                plane->distances[upstream->index] = plane->distances[stop->index] + 1;
                plane->frontier[tail++] = upstream;
            }
        }
    }
}

static void add_dependency(struct channel *channel, struct channel *next)
{
    NW_EACH (existing, &channel->dependencies)
        if (*existing == next)
            return;
    if (next != channel)
        nw_push(&channel->dependencies, next);
}

/* Follows the route from `stop` to `node`, and clears `distances` along it so that no hop is visited twice. */
static void add_route_dependencies(struct plane *plane, const struct ring *stop, uint32_t node)
{
    while (plane->distances[stop->index] > 1) {
        const struct ring *downstream = ring_get_downstream(stop, stop->routes[node]);
        if (downstream->routes[node] != SIDE_LOCAL)
            add_dependency(get_channel(plane, stop, stop->routes[node]),
                           get_channel(plane, downstream, downstream->routes[node]));
        plane->distances[stop->index] = 0;
        stop = downstream;
    }
}

static bool compute_all_routes(struct plane *plane)
{
    uint32_t node_count = 0;
    NW_EACH (stop, &plane->stops)
        node_count = (uint32_t)nw_max(node_count, (*stop)->node + 1);
    NW_EACH (stop, &plane->stops) {
        (*stop)->node_count = (uint16_t)node_count;
        bool fits_inline = node_count <= sizeof((*stop)->inline_routes);
        (*stop)->routes = fits_inline ? (*stop)->inline_routes : nw_module_alloc(&(*stop)->base, node_count, uint8_t);
        memset((*stop)->routes, NO_ROUTE, node_count);
        for (enum side direction = SIDE_CW; direction <= SIDE_CCW; direction++)
            if (!(*stop)->first_stop_index[direction])
                initialize_direction(*stop, direction);
    }
    NW_EACH (destination, &plane->stops) {
        if (!nw_receiver(&(*destination)->out[SIDE_LOCAL].port))
            continue;
        NW_EACH (other, &plane->stops)
            if ((*other)->routes[(*destination)->node] == SIDE_LOCAL)
                return nw_fail(plane->error, "%s and %s both eject to node %u", (*other)->base.path,
                               (*destination)->base.path, (*destination)->node);
        compute_routes_to(plane, *destination);
        NW_EACH (source, &plane->stops)
            if (nw_get_sender(&(*source)->in[SIDE_LOCAL]))
                add_route_dependencies(plane, *source, (*destination)->node);
    }
    return true;
}

/* Depth-first search. Returns a channel on a dependency cycle, or null. */
static const struct channel *find_cycle(struct channel *channel)
{
    while (channel && channel->state != VISITED) {
        channel->state = ON_PATH;
        if (channel->explored_count == channel->dependencies.count) {
            channel->state = VISITED;
            channel = channel->parent;
            continue;
        }
        struct channel *next = channel->dependencies.at[channel->explored_count++];
        if (next->state == ON_PATH)
            return next;
        if (next->state == UNVISITED) {
            next->parent = channel;
            channel = next;
        }
    }
    return nullptr;
}

static bool check_cycles(struct plane *plane)
{
    for (size_t i = 0; i < plane->stops.count * SIDE_LOCAL; i++) {
        const struct channel *cycle = find_cycle(&plane->channels[i]);
        if (cycle) {
            size_t index = (size_t)(cycle - plane->channels);
            return nw_fail(plane->error,
                           "the routes have a cyclic dependency through %s.%s_out, which could deadlock; "
                           "make the bridges of a plane unidirectional",
                           plane->stops.at[index / SIDE_LOCAL]->base.path, side_names[index % SIDE_LOCAL]);
        }
    }
    return true;
}

static bool route_collected_stops(struct plane *plane)
{
    size_t stop_count = plane->stops.count;
    plane->distances = nw_alloc(stop_count + 1, sizeof(*plane->distances));
    plane->frontier = nw_alloc(stop_count, sizeof(struct ring *));
    plane->channels = nw_alloc(stop_count * SIDE_LOCAL, sizeof(*plane->channels));
    bool routed = compute_all_routes(plane) && check_cycles(plane);
    for (size_t i = 0; i < stop_count * SIDE_LOCAL; i++)
        free(plane->channels[i].dependencies.at);
    free(plane->channels);
    free(plane->frontier);
    free(plane->distances);
    return routed;
}

bool ring_route_plane(struct ring *stop, struct nw_error *error)
{
    struct plane plane = {.error = error};
    bool routed = stop->routes || (collect_stops(&plane, stop) && route_collected_stops(&plane));
    free(plane.stops.at);
    return routed;
}
