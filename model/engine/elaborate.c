/* Builds a simulation from a netlist: modules, then links, then each module's own setup. */
#include <stdlib.h>
#include <string.h>

#include "model/engine/sim.h"

/* Every protocol's arrays of ports have this layout. */
struct port_array {
    char *at;
    size_t count;
};

struct builder {
    struct nw_sim *sim;
    struct nw_error *error;
    const struct nw_instance **instances; /* by module id */
    struct nw_module **modules;           /* by instance index */
    const struct nw_wire **wires;         /* by link id */
    size_t wire_count;
};

static int compare_instances(const void *a, const void *b)
{
    return strverscmp((*(const struct nw_instance *const *)a)->path, (*(const struct nw_instance *const *)b)->path);
}

/* Compares two wires of the same sender. */
static int compare_wires(const void *a, const void *b)
{
    const struct nw_wire *x = *(const struct nw_wire *const *)a, *y = *(const struct nw_wire *const *)b;
    int port_order = strverscmp(x->from.label, y->from.label);
    return port_order ? port_order : x->location.line - y->location.line;
}

/* Sorts by sender and then port. A counting sort by sender first saves most comparisons. */
static void sort_wires(struct builder *builder, const struct nw_netlist *netlist)
{
    size_t sender_count = netlist->instances.count, *next_index = nw_alloc(sender_count + 1, sizeof(*next_index));
    NW_EACH (wire, &netlist->wires)
        next_index[builder->modules[(*wire)->from.instance->index]->id + 1]++;
    for (size_t id = 0; id < sender_count; id++)
        next_index[id + 1] += next_index[id];
    NW_EACH (wire, &netlist->wires)
        builder->wires[next_index[builder->modules[(*wire)->from.instance->index]->id]++] = *wire;
    for (size_t id = 0, first = 0; id < sender_count; first = next_index[id++])
        qsort(builder->wires + first, next_index[id] - first, sizeof(struct nw_wire *), compare_wires);
    free(next_index);
}

static bool set_params(struct builder *builder, struct nw_module *module, const struct nw_instance *instance)
{
    NW_EACH_DECLARED (param, module->class->params) {
        struct nw_setting setting = instance->settings[param - module->class->params];
        if (!setting.input.text) {
            if (!param->default_text)
                return nw_fail_at(builder->error, instance->location, "%s needs a value for '%s'", module->path,
                                  param->name);
            setting.input.text = param->default_text;
            if (!nw_param_parse(param, param->default_text, instance->clock->frequency.value, &setting.value,
                                builder->error))
                return false;
        }
        void *field = (char *)module + param->offset;
        if (param->kind == NW_TEXT)
            *(const char **)field = nw_arena_copy_string(module->arena, setting.input.text);
        else if (param->kind == NW_SWITCH)
            *(bool *)field = setting.value;
        else if (param->size == sizeof(uint32_t))
            *(uint32_t *)field = (uint32_t)setting.value;
        else
            *(uint64_t *)field = setting.value;
    }
    return true;
}

/* Allocates the modules of each class contiguously, so that idle classes do not occupy the host's cache. */
static void allocate_modules(struct builder *builder, size_t count)
{
    for (size_t first = 0; first < count; first++) {
        const struct nw_class *class = builder->instances[first]->class;
        if (builder->modules[builder->instances[first]->index])
            continue;
        for (size_t i = first; i < count; i++)
            if (builder->instances[i]->class == class)
                builder->modules[builder->instances[i]->index] = nw_arena_alloc(&builder->sim->arena, 1, class->size);
    }
}

static bool add_module(struct builder *builder, const struct nw_instance *instance)
{
    struct nw_sim *sim = builder->sim;
    struct nw_module *module = builder->modules[instance->index];
    *module = (struct nw_module){
        .step = instance->class->ordered ? nw_sim_defer_step : instance->class->step,
        .clock = &sim->clocks.at[instance->clock->index],
        .stepped_at = NW_NEVER,
        .arena = &sim->arena,
        .id = (uint32_t)sim->modules.count,
        .step_order_index = (uint32_t)sim->ordered.count,
        .sim = sim,
        .class = instance->class,
        .path = nw_arena_copy_string(&sim->arena, instance->path),
    };
    nw_push(&sim->modules, module);
    if (module->class->ordered)
        nw_push(&sim->ordered, module);
    return set_params(builder, module, instance);
}

static size_t get_port_size(const struct nw_port *port)
{
    return port->flags & NW_OUTPUT ? sizeof(struct nw_out) : sizeof(struct nw_in);
}

/* A single port counts as an array of one. */
static struct port_array get_port_array(struct nw_module *module, const struct nw_port *port)
{
    struct port_array array = {(char *)module + port->offset, 1};
    if (port->flags & NW_ARRAY)
        memcpy(&array, array.at, sizeof(array));
    return array;
}

static void *get_port_element(struct nw_module *module, const struct nw_port *port, size_t index)
{
    return get_port_array(module, port).at + index * get_port_size(port);
}

static struct nw_link **get_link_field(struct nw_module *module, const struct nw_port *port, size_t index)
{
    void *element = get_port_element(module, port, index);
    return port->flags & NW_OUTPUT ? &((struct nw_out *)element)->link : &((struct nw_in *)element)->link;
}

static void set_port_array(struct nw_module *module, const struct nw_port *port, struct port_array array)
{
    if (port->flags & NW_ARRAY)
        memcpy((char *)module + port->offset, &array, sizeof(array));
}

static void grow_port_array(struct builder *builder, const struct nw_endpoint *endpoint)
{
    struct nw_module *module = builder->modules[endpoint->instance->index];
    set_port_array(
        module, endpoint->port,
        (struct port_array){nullptr, nw_max(get_port_array(module, endpoint->port).count, endpoint->index + 1)});
}

static void allocate_ports(struct nw_module *module)
{
    NW_EACH_DECLARED (port, module->class->ports) {
        size_t count = get_port_array(module, port).count;
        if (port->flags & NW_ARRAY && count)
            set_port_array(module, port,
                           (struct port_array){nw_arena_alloc(module->arena, count, get_port_size(port)), count});
        for (size_t i = 0; i < count && !(port->flags & NW_OUTPUT); i++)
            ((struct nw_in *)get_port_element(module, port, i))->head_at = NW_NEVER;
    }
}

static bool bind_endpoint(struct builder *builder, const struct nw_wire *wire, const struct nw_endpoint *endpoint,
                          struct nw_link *link)
{
    struct nw_link **link_field =
        get_link_field(builder->modules[endpoint->instance->index], endpoint->port, endpoint->index);
    if (*link_field) {
        struct nw_location other_location = builder->wires[(*link_field)->ends.id]->location;
        return nw_fail_at(builder->error, wire->location, "%s.%s is bound twice: here and at %s:%d",
                          endpoint->instance->path, endpoint->label, other_location.file, other_location.line);
    }
    *link_field = link;
    return true;
}

static uint64_t get_pipeline_length(const struct nw_module *sender, const struct nw_port *port)
{
    if (sender->class->get_pipeline_length)
        return sender->class->get_pipeline_length(sender, (const char *)sender + port->offset);
    uint64_t length = 0;
    NW_EACH_DECLARED (param, sender->class->params)
        if (param->kind == NW_NUMBER && param->unit == NW_CYCLES)
            length += nw_min(nw_get_param(sender, param->name), NW_MAX_PIPELINE_LENGTH);
    return length;
}

static bool add_link(struct builder *builder, const struct nw_wire *wire)
{
    struct nw_sim *sim = builder->sim;
    const struct nw_protocol *sent_protocol = wire->from.port->protocol;
    struct nw_link_ends ends = {
        .sender = builder->modules[wire->from.instance->index],
        .receiver = builder->modules[wire->to.instance->index],
        .sender_port = nw_arena_copy_string(&sim->arena, wire->from.label),
        .receiver_port = nw_arena_copy_string(&sim->arena, wire->to.label),
        .protocol = sent_protocol->base ? sent_protocol : wire->to.port->protocol,
        .id = (uint32_t)sim->links.count,
    };
    struct nw_link *link =
        nw_link_create(ends, get_port_element(ends.receiver, wire->to.port, wire->to.index), wire->latency, wire->depth,
                       get_pipeline_length(ends.sender, wire->from.port));
    nw_push(&sim->links, link);
    return bind_endpoint(builder, wire, &wire->from, link) && bind_endpoint(builder, wire, &wire->to, link);
}

const struct nw_link *nw_get_port_link(const struct nw_module *module, const struct nw_port *port, size_t index)
{
    struct nw_module *owner = (struct nw_module *)module; /* it is only read */
    return index < get_port_array(owner, port).count ? *get_link_field(owner, port, index) : nullptr;
}

static bool check_connected(struct builder *builder, struct nw_module *module)
{
    struct nw_location location = builder->instances[module->id]->location;
    NW_EACH_DECLARED (port, module->class->ports) {
        size_t count = get_port_array(module, port).count, connected_count = 0;
        while (connected_count < count && *get_link_field(module, port, connected_count))
            connected_count++;
        bool required = !(port->flags & NW_OPTIONAL);
        if (port->flags & NW_ARRAY && (connected_count < count || (required && !count)))
            return nw_fail_at(builder->error, location, "the port %s.%s[%zu] is not connected", module->path,
                              port->name, connected_count);
        if (required && connected_count < count)
            return nw_fail_at(builder->error, location, "the port %s.%s is not connected", module->path, port->name);
    }
    return true;
}

static bool connect_modules(struct builder *builder)
{
    struct nw_sim *sim = builder->sim;
    for (size_t i = 0; i < builder->wire_count; i++) {
        grow_port_array(builder, &builder->wires[i]->from);
        grow_port_array(builder, &builder->wires[i]->to);
    }
    NW_EACH (module, &sim->modules)
        allocate_ports(*module);
    for (size_t i = 0; i < builder->wire_count; i++)
        if (!add_link(builder, builder->wires[i]))
            return false;
    NW_EACH (module, &sim->modules)
        if (!check_connected(builder, *module))
            return false;
    return true;
}

static bool fail_in_module(struct builder *builder, const struct nw_module *module, const struct nw_error *cause)
{
    return nw_fail_at(builder->error, builder->instances[module->id]->location, "%s: %s", module->path, cause->text);
}

static bool build_simulation(struct builder *builder, const struct nw_netlist *netlist)
{
    struct nw_sim *sim = builder->sim;
    size_t count = netlist->instances.count;
    NW_EACH (spec, &netlist->clocks)
        nw_push(&sim->clocks,
                nw_make_clock(nw_arena_copy_string(&sim->arena, (*spec)->name), (*spec)->frequency.value));
    NW_EACH (clock, &sim->clocks)
        clock->wheel = &sim->wheel;
    for (size_t i = 0; i < count; i++)
        builder->instances[i] = netlist->instances.at[i];

    qsort(builder->instances, count, sizeof(struct nw_instance *), compare_instances);
    allocate_modules(builder, count);
    for (size_t i = 0; i < count; i++)
        if (!add_module(builder, builder->instances[i]))
            return false;
    sort_wires(builder, netlist);
    sim->deferred = nw_arena_alloc(&sim->arena, nw_div_ceil(sim->ordered.count, 64), sizeof(uint64_t));
    if (!connect_modules(builder))
        return false;

    struct nw_error cause = {};
    NW_EACH (module, &sim->modules)
        if ((*module)->class->setup && !(*module)->class->setup(*module, &cause))
            return fail_in_module(builder, *module, &cause);
    NW_EACH (module, &sim->modules)
        if ((*module)->class->validate && !(*module)->class->validate(*module, &cause))
            return fail_in_module(builder, *module, &cause);
    return true;
}

struct nw_sim *nw_sim_new(struct nw_netlist *netlist, uint64_t shuffle)
{
    if (nw_has_error(&netlist->error))
        return nullptr;
    struct nw_sim *sim = nw_alloc(1, sizeof(*sim));
    sim->time_limit = NW_END_OF_TIME;
    sim->shuffle_state = shuffle;
    sim->seed = netlist->seed;
    nw_wheel_init(&sim->wheel, &sim->arena, (uint32_t)netlist->instances.count);

    struct builder builder = {
        .sim = sim,
        .error = &netlist->error,
        .instances = nw_alloc(netlist->instances.count, sizeof(struct nw_instance *)),
        .modules = nw_alloc(netlist->instances.count, sizeof(struct nw_module *)),
        .wires = nw_alloc(netlist->wires.count, sizeof(struct nw_wire *)),
        .wire_count = netlist->wires.count,
    };
    bool built = build_simulation(&builder, netlist);
    free(builder.instances);
    free(builder.modules);
    free(builder.wires);
    if (built)
        return sim;
    nw_sim_free(sim);
    return nullptr;
}
