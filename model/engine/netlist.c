#include "model/engine/netlist.h"

#include <stdlib.h>
#include <string.h>

#include "model/base/hash_table.h"
#include "model/engine/link.h"

constexpr int DEFAULT_LATENCY = 1;
constexpr int DEFAULT_DEPTH = 4;

const char *const nw_origin_names[] = {"assumed", "published", "fitted", "overridden", nullptr};

static const struct nw_param clock_frequency = {
    .name = "frequency", .unit = NW_HERTZ, .min = NW_MIN_CLOCK_HZ, .max = NW_MAX_CLOCK_HZ};

const struct nw_param nw_wire_params[] = {
    [NW_WIRE_LATENCY] = {.name = "latency", .unit = NW_CYCLES, .min = 1, .max = NW_LONGEST_LATENCY},
    [NW_WIRE_DEPTH] = {.name = "depth", .unit = NW_COUNT, .min = 1, .max = NW_MAX_LINK_DEPTH},
    {},
};

struct nw_netlist *nw_netlist_new(void)
{
    struct nw_netlist *netlist = nw_alloc(1, sizeof(*netlist));
    netlist->by_path = nw_hash_reserve(nullptr, 0);
    return netlist;
}

void nw_netlist_free(struct nw_netlist *netlist)
{
    if (!netlist)
        return;
    free(netlist->by_path);
    free(netlist->clocks.at);
    free(netlist->instances.at);
    free(netlist->wires.at);
    nw_arena_release(&netlist->arena);
    free(netlist);
}

/* Copies `text` to the arena. The same few strings recur thousands of times, mostly at the same addresses. */
static const char *intern_string(struct nw_netlist *netlist, const char *text)
{
    if (!text)
        return nullptr;
    const char **cached = &netlist->string_cache[(uintptr_t)text / NW_CACHE_LINE % NW_LENGTH(netlist->string_cache)];
    if (!*cached || strcmp(*cached, text) != 0)
        *cached = nw_arena_copy_string(&netlist->arena, text);
    return *cached;
}

static struct nw_location intern_location(struct nw_netlist *netlist, struct nw_location location)
{
    return (struct nw_location){intern_string(netlist, location.file), location.line};
}

bool nw_is_dotted_name(const char *name, size_t length, const char *characters)
{
    return length && strspn(name, characters) == length && name[0] != '.' && name[length - 1] != '.' &&
           !strstr(name, "..");
}

static bool check_path(struct nw_netlist *netlist, struct nw_location location, const char *path)
{
    size_t length = strlen(path);
    if (length <= NW_MAX_PATH_LENGTH && nw_is_dotted_name(path, length, NW_NAME_CHARACTERS "."))
        return true;
    return nw_fail_at(&netlist->error, location,
                      "'%s' is not a name: use letters, digits and '_', with dots between levels, at most %d in all",
                      path, NW_MAX_PATH_LENGTH);
}

static bool parse_param_value(struct nw_netlist *netlist, struct nw_location location, const char *owner,
                              const struct nw_param *param, const char *text, uint64_t hz, uint64_t *value)
{
    struct nw_error cause;
    cause.text[0] = '\0';
    return nw_param_parse(param, text, hz, value, &cause) ||
           nw_fail_at(&netlist->error, location, "%s of %s: %s", param->name, owner, cause.text);
}

struct nw_raw_value nw_netlist_copy_value(struct nw_netlist *netlist, struct nw_raw_value input)
{
    return (struct nw_raw_value){intern_string(netlist, input.text), input.origin,
                                 intern_string(netlist, input.source)};
}

const struct nw_clock_spec *nw_netlist_add_clock(struct nw_netlist *netlist, struct nw_location location,
                                                 const char *name, struct nw_raw_value frequency)
{
    uint64_t hz;
    NW_EACH (other, &netlist->clocks)
        if (!strcmp((*other)->name, name))
            nw_fail_at(&netlist->error, location, "the clock '%s' is declared twice", name);
    if (netlist->clocks.count == NW_MAX_CLOCKS)
        nw_fail_at(&netlist->error, location, "the clock count exceeds the maximum of %d", NW_MAX_CLOCKS);
    if (nw_has_error(&netlist->error) || !check_path(netlist, location, name) ||
        !parse_param_value(netlist, location, name, &clock_frequency, frequency.text, 0, &hz))
        return nullptr;

    struct nw_clock_spec *clock = nw_arena_alloc(&netlist->arena, 1, sizeof(*clock));
    *clock = (struct nw_clock_spec){
        intern_string(netlist, name), {nw_netlist_copy_value(netlist, frequency), hz}, (uint32_t)netlist->clocks.count};
    nw_push(&netlist->clocks, clock);
    return clock;
}

static bool has_path(const struct nw_hash_entry *entry, const void *path)
{
    const struct nw_instance *instance = entry->pointer;
    return !strcmp(instance->path, path);
}

static const struct nw_instance *find_instance(const struct nw_netlist *netlist, const char *path)
{
    return nw_hash_find(netlist->by_path, nw_hash_string(path), has_path, path)->pointer;
}

struct nw_instance *nw_netlist_add_instance(struct nw_netlist *netlist, struct nw_location location,
                                            const struct nw_class *class, const char *path,
                                            const struct nw_clock_spec *clock)
{
    const struct nw_instance *duplicate = find_instance(netlist, path);
    if (duplicate)
        nw_fail_at(&netlist->error, location, "'%s' already exists, from %s:%d", path, duplicate->location.file,
                   duplicate->location.line);
    if (netlist->instances.count == NW_MAX_INSTANCES)
        nw_fail_at(&netlist->error, location, "the instance count exceeds the maximum of %d", NW_MAX_INSTANCES);
    if (nw_has_error(&netlist->error) || !check_path(netlist, location, path))
        return nullptr;

    size_t param_count = 0;
    NW_EACH_DECLARED (param, class->params)
        param_count++;
    struct nw_instance *instance = nw_arena_alloc(&netlist->arena, 1, sizeof(*instance));
    *instance = (struct nw_instance){
        .path = nw_arena_copy_string(&netlist->arena, path),
        .class = class,
        .clock = clock,
        .settings = nw_arena_alloc(&netlist->arena, param_count, sizeof(struct nw_setting)),
        .location = intern_location(netlist, location),
        .index = (uint32_t)netlist->instances.count,
    };
    nw_push(&netlist->instances, instance);
    netlist->by_path = nw_hash_reserve(netlist->by_path, 1);
    nw_hash_insert(netlist->by_path, nw_hash_string(path), has_path, path)->pointer = instance;
    return instance;
}

const struct nw_param *nw_find_param(const struct nw_class *class, const char *name)
{
    NW_EACH_DECLARED (param, class->params)
        if (param->name[0] == name[0] && !strcmp(param->name, name))
            return param;
    return nullptr;
}

bool nw_netlist_set_param(struct nw_netlist *netlist, struct nw_location location, struct nw_instance *instance,
                          const char *param, struct nw_raw_value input)
{
    if (nw_has_error(&netlist->error))
        return false;
    const struct nw_class *class = instance->class;
    const struct nw_param *declared = nw_find_param(class, param);
    if (!declared) {
        struct nw_suggestion suggestion = {.input = param};
        NW_EACH_DECLARED (candidate, class->params)
            nw_suggestion_add_candidate(&suggestion, candidate->name);
        return nw_fail_at(&netlist->error, location, "class %s has no parameter '%s'%s", class->name, param,
                          suggestion.hint);
    }
    struct nw_setting *setting = &instance->settings[declared - class->params];
    setting->input = nw_netlist_copy_value(netlist, input);
    return parse_param_value(netlist, location, instance->path, declared, input.text, instance->clock->frequency.value,
                             &setting->value);
}

bool nw_netlist_set_params(struct nw_netlist *netlist, struct nw_location location, struct nw_instance *instance,
                           const char *settings)
{
    char *rest = nw_arena_copy_string(&netlist->arena, settings);
    for (char *value; (value = strtok_r(rest, " ", &rest));) {
        const char *name = strsep(&value, "=");
        nw_netlist_set_param(netlist, location, instance, name, (struct nw_raw_value){.text = value ? value : ""});
    }
    return !nw_has_error(&netlist->error);
}

static bool fail_unknown_port(struct nw_netlist *netlist, struct nw_location location, const struct nw_class *class,
                              const char *label)
{
    char *name = nw_format("%.*s", (int)strcspn(label, "["), label);
    struct nw_suggestion suggestion = {.input = name};
    NW_EACH_DECLARED (port, class->ports)
        nw_suggestion_add_candidate(&suggestion, port->name);
    nw_fail_at(&netlist->error, location, "class %s has no port '%s'%s", class->name, name, suggestion.hint);
    free(name);
    return false;
}

/* Returns the rest of `label` after the port's name: "" or a subscript. Null if `label` names another port. */
static const char *match_port_name(const struct nw_port *port, const char *label)
{
    const char *name = port->name;
    for (; *name && *name == *label; name++)
        label++;
    return !*name && (!*label || *label == '[') ? label : nullptr;
}

static bool find_port(struct nw_netlist *netlist, struct nw_location location, const char *label,
                      struct nw_endpoint *endpoint)
{
    const struct nw_port *port = endpoint->instance->class->ports;
    const char *subscript = nullptr;
    while (port && port->name && !(subscript = match_port_name(port, label)))
        port++;
    if (!subscript)
        return fail_unknown_port(netlist, location, endpoint->instance->class, label);
    endpoint->port = port;
    endpoint->label = *subscript ? nw_arena_copy_string(&netlist->arena, label) : port->name;
    if (!(port->flags & NW_ARRAY))
        return !*subscript ||
               nw_fail_at(&netlist->error, location, "%s.%s is not an array", endpoint->instance->path, port->name);
    char *rest = nullptr;
    unsigned long index = *subscript ? strtoul(subscript + 1, &rest, 10) : 0;
    endpoint->index = (uint32_t)index;
    return (rest && rest > subscript + 1 && !strcmp(rest, "]") && index < NW_MAX_PORT_ARRAY_LENGTH) ||
           nw_fail_at(&netlist->error, location, "%s.%s is an array: give an index from [0] to [%d]",
                      endpoint->instance->path, port->name, NW_MAX_PORT_ARRAY_LENGTH - 1);
}

static bool find_endpoint(struct nw_netlist *netlist, struct nw_location location, struct nw_port_name name,
                          struct nw_endpoint *endpoint)
{
    endpoint->instance = name.instance;
    if (endpoint->instance)
        return find_port(netlist, location, name.label, endpoint);
    const char *dot = strrchr(name.label, '.');
    if (!dot)
        return nw_fail_at(&netlist->error, location, "'%s' is not a port: write instance.port", name.label);
    char path[NW_MAX_PATH_LENGTH + 2];
    *(char *)mempcpy(path, name.label, nw_min((size_t)(dot - name.label), NW_MAX_PATH_LENGTH + 1)) = '\0';
    endpoint->instance = find_instance(netlist, path);
    if (endpoint->instance)
        return find_port(netlist, location, dot + 1, endpoint);
    struct nw_suggestion suggestion = {.input = path};
    NW_EACH (instance, &netlist->instances)
        nw_suggestion_add_candidate(&suggestion, (*instance)->path);
    return nw_fail_at(&netlist->error, location, "there is no instance '%s'%s", path, suggestion.hint);
}

static bool check_endpoints(struct nw_netlist *netlist, const struct nw_wire *wire)
{
    const struct nw_endpoint *from = &wire->from, *to = &wire->to;
    assert(from->instance && from->port && to->instance && to->port);
    if (!(from->port->flags & NW_OUTPUT))
        return nw_fail_at(&netlist->error, wire->location, "%s.%s is an input, but a link starts at an output",
                          from->instance->path, from->label);
    if (to->port->flags & NW_OUTPUT)
        return nw_fail_at(&netlist->error, wire->location, "%s.%s is an output, but a link ends at an input",
                          to->instance->path, to->label);
    const struct nw_protocol *sent_protocol = from->port->protocol, *received_protocol = to->port->protocol;
    return sent_protocol == received_protocol || sent_protocol->base == received_protocol ||
           received_protocol->base == sent_protocol ||
           nw_fail_at(&netlist->error, wire->location, "protocol mismatch: %s.%s sends %s, but %s.%s takes %s",
                      from->instance->path, from->label, sent_protocol->name, to->instance->path, to->label,
                      received_protocol->name);
}

bool nw_netlist_set_wire_param(struct nw_netlist *netlist, struct nw_location location, struct nw_wire *wire,
                               enum nw_wire_param param, struct nw_raw_value input)
{
    if (!input.text)
        return true;
    const struct nw_instance *sender = wire->from.instance;
    assert(sender);
    uint64_t value;
    struct nw_error cause;
    cause.text[0] = '\0';
    if (!nw_param_parse(&nw_wire_params[param], input.text, sender->clock->frequency.value, &value, &cause))
        return nw_fail_at(&netlist->error, location, "%s of %s.%s: %s", nw_wire_params[param].name, sender->path,
                          wire->from.label, cause.text);
    *(param == NW_WIRE_DEPTH ? &wire->depth : &wire->latency) = (uint32_t)value;
    *(param == NW_WIRE_DEPTH ? &wire->depth_input : &wire->latency_input) = nw_netlist_copy_value(netlist, input);
    return true;
}

bool nw_netlist_add_wire(struct nw_netlist *netlist, struct nw_location location, struct nw_port_name from,
                         struct nw_port_name to, struct nw_raw_value latency, struct nw_raw_value depth)
{
    if (nw_has_error(&netlist->error))
        return false;
    struct nw_wire *wire = nw_arena_alloc(&netlist->arena, 1, sizeof(*wire));
    wire->latency = DEFAULT_LATENCY;
    wire->depth = DEFAULT_DEPTH;
    wire->location = intern_location(netlist, location);
    if (!find_endpoint(netlist, location, from, &wire->from) || !find_endpoint(netlist, location, to, &wire->to) ||
        !check_endpoints(netlist, wire) ||
        !nw_netlist_set_wire_param(netlist, location, wire, NW_WIRE_LATENCY, latency) ||
        !nw_netlist_set_wire_param(netlist, location, wire, NW_WIRE_DEPTH, depth))
        return false;
    nw_push(&netlist->wires, wire);
    return true;
}

static bool is_same_endpoint(const struct nw_endpoint *a, const struct nw_endpoint *b)
{
    return a->instance == b->instance && a->port == b->port && a->index == b->index;
}

bool nw_netlist_splice_wire(struct nw_netlist *netlist, struct nw_location location, struct nw_port_name from,
                            struct nw_port_name input, struct nw_port_name output)
{
    struct nw_wire *first = nw_arena_alloc(&netlist->arena, 1, sizeof(*first));
    struct nw_endpoint module_output = {};
    if (nw_has_error(&netlist->error) || !find_endpoint(netlist, location, from, &first->from) ||
        !find_endpoint(netlist, location, input, &first->to) ||
        !find_endpoint(netlist, location, output, &module_output))
        return false;
    first->location = intern_location(netlist, location);
    if (!check_endpoints(netlist, first))
        return false;
    NW_EACH (wire, &netlist->wires) {
        struct nw_wire *second = *wire;
        if (!is_same_endpoint(&second->from, &first->from))
            continue;
        *first = (struct nw_wire){first->from,           first->to,           second->latency, second->depth,
                                  second->latency_input, second->depth_input, first->location};
        *second = (struct nw_wire){module_output,       second->to,     DEFAULT_LATENCY, second->depth, {},
                                   second->depth_input, first->location};
        nw_push(&netlist->wires, first);
        return check_endpoints(netlist, second);
    }
    return nw_fail_at(&netlist->error, location, "no link leaves %s.%s: insert() must follow its connect()",
                      first->from.instance->path, first->from.label);
}

bool nw_netlist_connect(struct nw_netlist *netlist, struct nw_location location, const char *from, const char *to,
                        const char *latency, const char *depth)
{
    return nw_netlist_add_wire(netlist, location, (struct nw_port_name){.label = from},
                               (struct nw_port_name){.label = to}, (struct nw_raw_value){.text = latency},
                               (struct nw_raw_value){.text = depth});
}
