/* The descriptor of a module class: the only declaration of its ports, parameters, statistics, signals
 * and probes. The macros check each field's type at compile time. */
#pragma once

#include "model/base/param.h"
#include "model/engine/clock.h"

struct nw_module;

/* The message type of a port. A port also connects to a port of its protocol's `base`. */
struct nw_protocol {
    const char *name;
    const struct nw_protocol *base;
};

enum nw_port_flags {
    NW_OUTPUT = 1,
    NW_ARRAY = 2,    /* as many elements as the netlist connects, from 0 */
    NW_OPTIONAL = 4, /* may be left unconnected */
};

struct nw_port {
    const char *name, *help;
    const struct nw_protocol *protocol;
    size_t offset;
    unsigned flags;
};

struct nw_stat {
    const char *name, *help;
    enum nw_unit unit;
    size_t offset;
};

/* What a signal's values mean, what it shows when it has none, and how values that overlap in time combine. */
enum nw_signal_type {
    NW_SIGNAL_BIT,    /* idle 0; OR */
    NW_SIGNAL_COUNT,  /* idle 0; sum */
    NW_SIGNAL_MASK,   /* idle 0; bitwise OR; `width` bits */
    NW_SIGNAL_STATE,  /* idle 0; the newest; an index into `value_names` */
    NW_SIGNAL_CHOICE, /* this and the rest: idle z; the newest. An index into `value_names` */
    NW_SIGNAL_NUMBER, /* below 2^32 */
    NW_SIGNAL_BITS,   /* `width` bits, at most 63 */
    NW_SIGNAL_MODULE, /* a module's id */
    NW_SIGNAL_TXN,    /* the address of a struct mem_txn that has been sent on a link */
};

/* A part of a module's state that waveforms show; see signals.h. A dot in `name` makes a scope. A placeholder in
 * braces, as in "bank{N}.state", makes an array: it stands for the index, or for its entry in `element_names`. */
struct nw_signal {
    const char *name, *help;
    enum nw_signal_type type;
    unsigned width;
    const char *const *value_names, *const *element_names; /* null-terminated */
};

/* What a probe reports. Listeners subscribe by topic. */
struct nw_topic {
    const char *name;
};

struct nw_probe_point {
    const struct nw_topic *topic;
    size_t offset;
};

struct nw_class {
    const char *name, *help;
    size_t size; /* of the state, which starts with a struct nw_module and is zeroed */

    /* Optional. Runs once every module has its parameters and links. */
    bool (*setup)(struct nw_module *module, struct nw_error *error);
    /* Optional. Runs after every module's `setup`, to check what depends on others. No later callback may fail. */
    bool (*validate)(const struct nw_module *module, struct nw_error *error);
    /* Optional. For `validate`: says where a message would go next; the protocol defines the type of `query`. */
    void (*route)(const struct nw_module *module, void *query);
    /* Does the work of cycle `now`, and returns the cycle to wake at, or NW_NEVER. A module is also woken
     * when a message reaches the head of an input, and when an output that it found full gets a credit.
     * Wakes may be spurious. */
    nw_cycle (*step)(struct nw_module *module, nw_cycle now);
    /* Optional. Returns how many messages the pipeline in front of the output `port` holds: its latency, if it takes
     * one per cycle. `port` is the address of the field. It runs before `setup`, and may read only parameters. The
     * default is the sum of the module's parameters in cycles. */
    uint64_t (*get_pipeline_length)(const struct nw_module *module, const void *port);
    /* Optional. Serves an untimed access; the protocol defines the type of `access`. */
    void (*untimed)(struct nw_module *module, void *access);
    /* Optional. Describes a message's passage for the loosely timed mode; the protocol defines the type of `plan`. */
    void (*plan_flow)(struct nw_module *module, void *plan);
    /* Optional. Brings lazily counted statistics up to `now`. It must change no timing. */
    void (*settle)(struct nw_module *module, nw_cycle now);
    /* Optional. Called when no event is pending: reports what the module still waits for, as findings. */
    void (*stuck)(struct nw_module *module);
    /* Optional. Called after the last run: reports unfinished work to the module's probes. */
    void (*abandon)(struct nw_module *module);
    /* Optional. Called after the last run: reports utilisation to `sink`, whose type the protocol defines. */
    void (*gauge)(struct nw_module *module, void *sink);
    /* Optional. Frees memory outside the arena. `setup` may not have run. */
    void (*release)(struct nw_module *module);

    /* For modules that share state outside links, as programs do: they step last in a slot, in
     * the order of their paths. */
    bool ordered;

    /* Each list may be null. */
    const struct nw_port *ports;
    const struct nw_param *params;
    const struct nw_stat *stats;
    const struct nw_signal *signals;
    const struct nw_probe_point *probes;
};

/* The `get_pipeline_length` of a class whose parameters in cycles delay no message. */
uint64_t nw_get_zero_pipeline_length(const struct nw_module *module, const void *port);

#define NW_PORTS(...) ((const struct nw_port[]){__VA_ARGS__, {}})
#define NW_PARAMS(...) ((const struct nw_param[]){__VA_ARGS__, {}})
#define NW_STATS(...) ((const struct nw_stat[]){__VA_ARGS__, {}})
#define NW_SIGNALS(...) ((const struct nw_signal[]){__VA_ARGS__, {}})
#define NW_PROBES(...) ((const struct nw_probe_point[]){__VA_ARGS__, {}})

// clang-format off
#define NW_FIELD(type, field) (((type *)0)->field)
#define NW_OFFSET(type, field, expected) _Generic(NW_FIELD(type, field), expected: offsetof(type, field))

/* A port of `proto`: its field's type gives the direction, and whether it is an array. */
#define NW_PORT_AS(label, type, field, proto, options, text)                                             \
    {.name = (label), .help = (text), .protocol = &proto##_protocol, .offset = offsetof(type, field),    \
     .flags = (options) | _Generic(NW_FIELD(type, field),                                                \
         struct proto##_in: 0, struct proto##_ins: NW_ARRAY,                                             \
         struct proto##_out: NW_OUTPUT, struct proto##_outs: NW_OUTPUT | NW_ARRAY)}

/* A number from `low` to `high`, in a uint32_t or uint64_t. */
#define NW_PARAM_AS(label, type, field, in_unit, initial, low, high, text)                               \
    {.name = (label), .help = (text), .default_text = (initial), .kind = NW_NUMBER, .unit = (in_unit),       \
     .min = (low), .max = (high), .offset = offsetof(type, field),                                       \
     .size = _Generic(NW_FIELD(type, field), uint32_t: 4, uint64_t: 8)}

/* One of `names`, as its index in an enum. */
#define NW_CHOICE_AS(label, type, field, names, initial, text)                                           \
    {.name = (label), .help = (text), .default_text = (initial), .kind = NW_CHOICE, .choices = (names),      \
     .offset = NW_OFFSET(type, field, unsigned), .size = sizeof(unsigned)}

#define NW_SWITCH_AS(label, type, field, initial, text)                                                  \
    {.name = (label), .help = (text), .default_text = (initial), .kind = NW_SWITCH,                          \
     .offset = NW_OFFSET(type, field, bool), .size = sizeof(bool)}

#define NW_TEXT_AS(label, type, field, initial, text)                                                    \
    {.name = (label), .help = (text), .default_text = (initial), .kind = NW_TEXT,                            \
     .offset = NW_OFFSET(type, field, const char *)}

#define NW_STAT_AS(label, type, field, in_unit, text)                                                    \
    {.name = (label), .help = (text), .unit = (in_unit), .offset = NW_OFFSET(type, field, uint64_t)}

/* `kind` is an enum nw_signal_type without its prefix. Other fields may follow, such as `.width = 4`. */
#define NW_SIGNAL(label, kind, text, ...) {.name = (label), .help = (text), .type = NW_SIGNAL_##kind, __VA_ARGS__}

#define NW_PROBE(type, field, topic_name) {.topic = &topic_name##_topic, .offset = NW_OFFSET(type, field, struct nw_probe)}
// clang-format on

/* The same, named after the field. */
#define NW_PORT(type, field, proto, text) NW_PORT_AS(#field, type, field, proto, 0, text)
#define NW_OPTIONAL_PORT(type, field, proto, text) NW_PORT_AS(#field, type, field, proto, NW_OPTIONAL, text)
#define NW_PARAM(type, field, ...) NW_PARAM_AS(#field, type, field, __VA_ARGS__)
#define NW_CHOICE(type, field, ...) NW_CHOICE_AS(#field, type, field, __VA_ARGS__)
#define NW_SWITCH(type, field, ...) NW_SWITCH_AS(#field, type, field, __VA_ARGS__)
#define NW_TEXT(type, field, ...) NW_TEXT_AS(#field, type, field, __VA_ARGS__)
#define NW_STAT(type, field, ...) NW_STAT_AS(#field, type, field, __VA_ARGS__)

/* The usual upper limit of a latency, in cycles. */
constexpr int NW_LONGEST_LATENCY = 1000000;
