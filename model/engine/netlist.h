/* A netlist: which clocks, instances and wires exist. It is data; nw_sim_new builds it.
 *
 * The first error is stored in `error`, and later calls then do nothing, so a caller may check once. */
#pragma once

#include "model/engine/class.h"

enum nw_origin { NW_ASSUMED, NW_PUBLISHED, NW_FITTED, NW_OVERRIDDEN };
extern const char *const nw_origin_names[];

/* An unparsed value, with its provenance. */
struct nw_raw_value {
    const char *text;
    enum nw_origin origin;
    const char *source; /* may be null */
};

struct nw_setting {
    struct nw_raw_value input; /* no text: the parameter has its default */
    uint64_t value;
};

/* One --set NAME=VALUE. */
struct nw_override {
    const char *name, *text;
    bool used;
};

struct nw_overrides {
    struct nw_override *at; /* a later one wins */
    size_t count;
};

struct nw_clock_spec {
    const char *name;
    struct nw_setting frequency;
    uint32_t index;
};

struct nw_instance {
    const char *path;
    const struct nw_class *class;
    const struct nw_clock_spec *clock;
    struct nw_setting *settings; /* one for each parameter of the class */
    struct nw_location location;
    uint32_t index;
};

struct nw_endpoint {
    const struct nw_instance *instance;
    const struct nw_port *port;
    uint32_t index;    /* in an array of ports */
    const char *label; /* "name" or "name[index]" */
};

/* An unresolved port. If `instance` is null, `label` starts with the instance's path and a dot. */
struct nw_port_name {
    const struct nw_instance *instance;
    const char *label;
};

struct nw_wire {
    struct nw_endpoint from, to;
    uint32_t latency; /* in cycles of the sender */
    uint32_t depth;
    struct nw_raw_value latency_input, depth_input; /* no text: the default */
    struct nw_location location;
};

enum nw_wire_param { NW_WIRE_LATENCY, NW_WIRE_DEPTH };
extern const struct nw_param nw_wire_params[];

constexpr int NW_MAX_PATH_LENGTH = 200;
constexpr int NW_MAX_INSTANCES = 1 << 17;
constexpr int NW_MAX_CLOCKS = 64;
constexpr int NW_MAX_PORT_ARRAY_LENGTH = 4096;

#define NW_NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

/* Whether `name` consists only of `characters`, with no leading, trailing or repeated dot. */
bool nw_is_dotted_name(const char *name, size_t length, const char *characters);

struct nw_netlist {
    NW_VEC(struct nw_clock_spec *) clocks;
    NW_VEC(struct nw_instance *) instances;
    NW_VEC(struct nw_wire *) wires;
    uint16_t seed; /* selects what the hardware leaves arbitrary, such as address hashes and the refresh phase */
    struct nw_error error;
    struct nw_arena arena;         /* owns a copy of every string */
    struct nw_hash_table *by_path; /* index of `instances` */
    const char *string_cache[256]; /* copies in the arena, indexed by the original's address */
};

struct nw_netlist *nw_netlist_new(void);
void nw_netlist_free(struct nw_netlist *netlist);

/* Returns a copy whose strings live as long as the netlist. */
struct nw_raw_value nw_netlist_copy_value(struct nw_netlist *netlist, struct nw_raw_value input);

/* Each returns null or false after an error. */
const struct nw_clock_spec *nw_netlist_add_clock(struct nw_netlist *netlist, struct nw_location location,
                                                 const char *name, struct nw_raw_value frequency);
/* A path is names of letters, digits and '_', joined by dots. */
struct nw_instance *nw_netlist_add_instance(struct nw_netlist *netlist, struct nw_location location,
                                            const struct nw_class *class, const char *path,
                                            const struct nw_clock_spec *clock);
bool nw_netlist_set_param(struct nw_netlist *netlist, struct nw_location location, struct nw_instance *instance,
                          const char *param, struct nw_raw_value input);
/* `from` and `to` are "path.port" or "path.port[index]". */
bool nw_netlist_connect(struct nw_netlist *netlist, struct nw_location location, const char *from, const char *to,
                        const char *latency, const char *depth);
/* The same for ports that may have their instances, and for values that may have no text. */
bool nw_netlist_add_wire(struct nw_netlist *netlist, struct nw_location location, struct nw_port_name from,
                         struct nw_port_name to, struct nw_raw_value latency, struct nw_raw_value depth);
/* Does nothing if `input` has no text. */
bool nw_netlist_set_wire_param(struct nw_netlist *netlist, struct nw_location location, struct nw_wire *wire,
                               enum nw_wire_param param, struct nw_raw_value input);
/* Redirects the wire that leaves `from` to `input`, and wires `output` to its former receiver with the same depth. */
bool nw_netlist_splice_wire(struct nw_netlist *netlist, struct nw_location location, struct nw_port_name from,
                            struct nw_port_name input, struct nw_port_name output);
/* `name` is "OWNER.param" or "link.OWNER.port.param", where OWNER is a class or a path that may have '*'. It must
 * match something. */
bool nw_netlist_override_param(struct nw_netlist *netlist, struct nw_location location, const char *name,
                               struct nw_raw_value input);

/* Returns null if the class has no such parameter. */
const struct nw_param *nw_find_param(const struct nw_class *class, const char *name);

/* Whether `name`, up to its last dot, matches the instance's `class` or `path`. */
bool nw_is_selected_instance(const char *name, const struct nw_class *class, const char *path);

/* Short forms for testbenches in C. `settings` is "name=value ...". */
#define nw_clock(netlist, name, frequency) \
    nw_netlist_add_clock(netlist, NW_HERE, name, (struct nw_raw_value){.text = (frequency)})
#define nw_add(netlist, class, path, clock, settings) \
    nw_netlist_set_params(netlist, NW_HERE, nw_netlist_add_instance(netlist, NW_HERE, class, path, clock), settings)
#define nw_connect(netlist, from, to, latency, depth)                                       \
    nw_netlist_connect(netlist, NW_HERE, from, to, nw_value_format(latency, NW_COUNT).text, \
                       nw_value_format(depth, NW_COUNT).text)

bool nw_netlist_set_params(struct nw_netlist *netlist, struct nw_location location, struct nw_instance *instance,
                           const char *settings);
