/* A netlist as a Graphviz graph. */
#include <ctype.h>
#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>

#include "model/protocol/mem.h"
#include "testbench/output/netlist_print.h"

/* The instances with one folded path, such as "block*.aiv*.ub". */
struct node {
    const char *path;
    const struct nw_instance *instance; /* the first */
    size_t instance_count;
};

struct graph {
    const struct nw_netlist *netlist;
    bool fold;
    NW_VEC(struct node) nodes;
    const char **node_paths; /* by instance index */
    json_t *paths;           /* a key for each instance */
    json_t *repeats;         /* by format_repeat_key: an object with a key for each numbered name */
    json_t *scope_members;   /* by folded scope: an object with a key for each scope that it stands for */
    uint64_t *signatures;    /* by instance index: which ports it has connected, and to which classes */
    struct nw_arena arena;
};

static void add_member(json_t *sets, const char *key, const char *member, size_t member_length)
{
    if (!json_object_get(sets, key))
        json_object_set_new(sets, key, json_object());
    json_object_setn_new(json_object_get(sets, key), member, member_length, json_true());
}

/* The length of the name that ends at `path[end]`, with its scopes but without its trailing digits. */
static size_t find_stem_end(const char *path, size_t end)
{
    while (end && isdigit((unsigned char)path[end - 1]))
        end--;
    return end;
}

static uint64_t hash_text(uint64_t hash, const char *text)
{
    for (; *text; text++) {
        hash ^= (unsigned char)*text;
        hash = nw_random(&hash);
    }
    return hash;
}

static void compute_signatures(struct graph *graph)
{
    NW_EACH (wire, &graph->netlist->wires) {
        const struct nw_endpoint *ends[] = {&(*wire)->from, &(*wire)->to};
        for (int i = 0; i < 2; i++)
            graph->signatures[ends[i]->instance->index] +=
                hash_text(hash_text(0, ends[i]->port->name), ends[!i]->instance->class->name);
    }
}

/* Names with equal keys are repeats: numbered scopes with one stem, or such instances of one class that count from 0 or
 * have equal signatures. So "mte2" and "mte3", which are wired differently, are not. The caller frees it. */
static char *format_repeat_key(const struct graph *graph, const struct nw_instance *instance, size_t end)
{
    int stem_end = (int)find_stem_end(instance->path, end);
    if (instance->path[end])
        return nw_format("%.*s", stem_end, instance->path);
    char *first_path = nw_format("%.*s0", stem_end, instance->path);
    uint64_t signature = json_object_get(graph->paths, first_path) ? 0 : graph->signatures[instance->index];
    free(first_path);
    return nw_format("%.*s %s %" PRIx64, stem_end, instance->path, instance->class->name, signature);
}

static size_t find_name_end(const char *path, size_t start)
{
    return start + strcspn(path + start, ".");
}

static void collect_repeats(struct graph *graph, const struct nw_instance *instance)
{
    for (size_t start = 0, end; start < strlen(instance->path); start = end + 1) {
        end = find_name_end(instance->path, start);
        char *key = format_repeat_key(graph, instance, end);
        if (find_stem_end(instance->path, end) < end)
            add_member(graph->repeats, key, instance->path, end);
        free(key);
    }
}

/* Replaces the number of each repeated name with '*'. */
static const char *fold_path(struct graph *graph, const struct nw_instance *instance)
{
    const char *path = instance->path;
    char *folded = nw_arena_copy_string(&graph->arena, path), *cursor = folded;
    for (size_t start = 0, end; start < strlen(path); start = end + 1) {
        end = find_name_end(path, start);
        char *key = format_repeat_key(graph, instance, end);
        size_t stem_end = find_stem_end(path, end);
        bool is_repeated = stem_end < end && json_object_size(json_object_get(graph->repeats, key)) > 1;
        free(key);
        cursor = mempcpy(cursor, path + start, (is_repeated ? stem_end : end) - start);
        cursor = stpcpy(cursor, is_repeated ? "*" : "");
        if (path[end]) {
            add_member(graph->scope_members, folded, path, end);
            *cursor++ = '.';
        }
    }
    return folded;
}

static int compare_nodes(const void *a, const void *b)
{
    const struct node *x = a, *y = b;
    int order = strverscmp(x->path, y->path);
    return order ? order : strcmp(x->instance->class->name, y->instance->class->name);
}

static void create_nodes(struct graph *graph)
{
    if (graph->fold) {
        compute_signatures(graph);
        NW_EACH (instance, &graph->netlist->instances)
            json_object_set_new(graph->paths, (*instance)->path, json_true());
        NW_EACH (instance, &graph->netlist->instances)
            collect_repeats(graph, *instance);
    }
    NW_EACH (instance, &graph->netlist->instances) {
        if (graph->fold && !(*instance)->class->ports)
            continue;
        graph->node_paths[(*instance)->index] = fold_path(graph, *instance);
        nw_push(&graph->nodes, (struct node){graph->node_paths[(*instance)->index], *instance, 1});
    }
    if (!graph->nodes.count)
        return;
    qsort(graph->nodes.at, graph->nodes.count, sizeof(struct node), compare_nodes);
    struct node *last = graph->nodes.at;
    for (const struct node *node = last + 1; node < graph->nodes.at + graph->nodes.count; node++) {
        if (!compare_nodes(last, node))
            last->instance_count++;
        else
            *++last = *node;
    }
    graph->nodes.count = (size_t)(last + 1 - graph->nodes.at);
}

/* Prints the name from `name` to `end`. If it is folded, adds `count`, its number of copies in the chip. */
static void print_name(const char *name, const char *end, size_t count, FILE *stream)
{
    fprintf(stream, "%.*s", (int)(end - name), name);
    if (end[-1] == '*')
        fprintf(stream, " (%zu)", count);
}

/* Closes the clusters of `previous_path` that do not contain `path`, and opens those of `path`. Returns the last
 * component of `path`. */
static const char *change_cluster(const struct graph *graph, const char *previous_path, const char *path, int *depth,
                                  FILE *stream)
{
    const char *name = path;
    for (size_t i = 0; previous_path[i] && previous_path[i] == path[i]; i++)
        name = path[i] == '.' ? path + i + 1 : name;
    for (const char *dot = previous_path + (name - path); (dot = strchr(dot, '.')); dot++)
        fprintf(stream, "%*s}\n", 2 * --*depth, "");
    for (const char *dot; (dot = strchr(name, '.')); name = dot + 1) {
        fprintf(stream, "%*ssubgraph \"cluster_%.*s\" { label = \"", 2 * (*depth)++, "", (int)(dot - path), path);
        print_name(name, dot, json_object_size(json_object_getn(graph->scope_members, path, (size_t)(dot - path))),
                   stream);
        fputs("\"\n", stream);
    }
    return name;
}

static void print_nodes(const struct graph *graph, FILE *stream)
{
    const char *previous_path = "";
    int depth = 1;
    NW_EACH (node, &graph->nodes) {
        const char *name = change_cluster(graph, previous_path, node->path, &depth, stream),
                   *class = node->instance->class->name;
        fprintf(stream, "%*s\"%s %s\" [label = <<b>", 2 * depth, "", node->path, class);
        print_name(name, name + strlen(name), node->instance_count, stream);
        fprintf(stream, "</b>%s%s>]\n", strcmp(name, class) ? "<br/>" : "", strcmp(name, class) ? class : "");
        previous_path = node->path;
    }
    change_cluster(graph, previous_path, "", &depth, stream);
}

/* The caller frees it. */
static char *format_node_id(const struct graph *graph, const struct nw_instance *instance)
{
    return nw_format("\"%s %s\"", graph->node_paths[instance->index], instance->class->name);
}

static const char *get_last_name(const struct graph *graph, const struct nw_instance *instance)
{
    const char *path = graph->node_paths[instance->index], *dot = strrchr(path, '.');
    return dot ? dot + 1 : path;
}

static bool is_memory_port(const struct nw_port *port)
{
    return port->protocol == &mem_protocol || port->protocol->base == &mem_protocol;
}

/* Adds `wire` to `edges`, which maps "A -> B" to an object. Its "links" has counts by description; "both" is set if a
 * link runs back, and "memory" if one carries memory transactions. */
static void add_link(const struct graph *graph, const struct nw_wire *wire, json_t *edges)
{
    char *from = format_node_id(graph, wire->from.instance), *to = format_node_id(graph, wire->to.instance);
    char *forward = nw_format("%s -> %s", from, to), *backward = nw_format("%s -> %s", to, from);
    json_t *edge = json_object_get(edges, forward);
    if (!edge && graph->fold && (edge = json_object_get(edges, backward)))
        json_object_set_new(edge, "both", json_true());
    if (!edge)
        json_object_set_new(edges, forward, edge = json_pack("{s{}}", "links"));
    if (is_memory_port(wire->from.port) || is_memory_port(wire->to.port))
        json_object_set_new(edge, "memory", json_true());
    json_t *links = json_object_get(edge, "links");
    char *description =
        nw_format("%s.%s > %s.%s: %" PRIu32 "cy, depth %" PRIu32, get_last_name(graph, wire->from.instance),
                  graph->fold ? wire->from.port->name : wire->from.label, get_last_name(graph, wire->to.instance),
                  graph->fold ? wire->to.port->name : wire->to.label, wire->latency, wire->depth);
    json_object_set_new(links, description, json_integer(json_integer_value(json_object_get(links, description)) + 1));
    free(description);
    free(backward);
    free(forward);
    free(to);
    free(from);
}

/* Links are described in tooltips: with edge labels between clusters, dot fails to rank the nodes and drops edges. */
static void print_edges(const struct graph *graph, FILE *stream)
{
    json_t *edges = json_object(), *edge, *count;
    NW_EACH (wire, &graph->netlist->wires)
        add_link(graph, *wire, edges);
    const char *ends, *description;
    json_object_foreach (edges, ends, edge) {
        bool is_first = true;
        json_object_foreach (json_object_get(edge, "links"), description, count) {
            if (is_first || !graph->fold)
                fprintf(stream, "%s  %s [%s%stooltip = \"", is_first ? "" : "\"]\n", ends,
                        json_object_get(edge, "both") ? "dir = both, " : "",
                        json_object_get(edge, "memory") ? "color = steelblue4, penwidth = 1.6, " : "");
            else
                fputs("&#10;", stream);
            if (graph->fold)
                fprintf(stream, "%" JSON_INTEGER_FORMAT " x ", json_integer_value(count));
            fputs(description, stream);
            is_first = false;
        }
        fputs("\"]\n", stream);
    }
    json_decref(edges);
}

void netlist_print_dot(const struct nw_netlist *netlist, bool fold, FILE *stream)
{
    struct graph graph = {.netlist = netlist,
                          .fold = fold,
                          .paths = json_object(),
                          .repeats = json_object(),
                          .scope_members = json_object()};
    graph.node_paths = nw_alloc(netlist->instances.count, sizeof(const char *));
    graph.signatures = nw_alloc(netlist->instances.count, sizeof(uint64_t));
    create_nodes(&graph);
    fputs("digraph netlist {\n"
          "  graph [newrank = true, ranksep = 0.35, nodesep = 0.15, fontname = Helvetica, labeljust = l, style = "
          "rounded, color = gray60]\n"
          "  node [shape = box, height = 0.3, fontname = Helvetica, fontsize = 12, style = filled, fillcolor = "
          "aliceblue]\n"
          "  edge [color = gray65, arrowsize = 0.6]\n",
          stream);
    print_nodes(&graph, stream);
    print_edges(&graph, stream);
    fputs("}\n", stream);
    json_decref(graph.paths);
    json_decref(graph.repeats);
    json_decref(graph.scope_members);
    free(graph.signatures);
    free(graph.node_paths);
    free(graph.nodes.at);
    nw_arena_release(&graph.arena);
}
