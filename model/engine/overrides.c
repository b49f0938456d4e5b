/* Applies a setting to the instances or links that its name selects. */
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "model/engine/netlist.h"

static const char LINK_PREFIX[] = "link.";

bool nw_is_selected_instance(const char *name, const struct nw_class *class, const char *path)
{
    const char *dot = strrchr(name, '.');
    char pattern[NW_MAX_PATH_LENGTH + 1];
    if (!dot || dot - name > NW_MAX_PATH_LENGTH)
        return false;
    *(char *)mempcpy(pattern, name, (size_t)(dot - name)) = '\0';
    return !strcmp(pattern, class->name) || !fnmatch(pattern, path, 0);
}

static bool has_link_prefix(const char *name)
{
    return !strncmp(name, LINK_PREFIX, strlen(LINK_PREFIX));
}

/* `selector` is "SENDER.PORT". The name of an array of ports selects all of its elements. */
static bool is_selected_wire(const char *selector, const struct nw_wire *wire)
{
    const char *dot = strrchr(selector, '.');
    if (!dot)
        return !strcmp(selector, "*");
    return (!strcmp(dot + 1, wire->from.label) || !fnmatch(dot + 1, wire->from.port->name, 0)) &&
           nw_is_selected_instance(selector, wire->from.instance->class, wire->from.instance->path);
}

/* Returns whether `name` is "link.SENDER.PORT.param" and selects a link. */
static bool override_wires(struct nw_netlist *netlist, struct nw_location location, const char *name,
                           struct nw_raw_value input)
{
    const char *dot = strrchr(name, '.');
    if (!has_link_prefix(name) || dot < name + strlen(LINK_PREFIX))
        return false;
    char *selector = nw_format("%.*s", (int)(dot - name) - (int)strlen(LINK_PREFIX), name + strlen(LINK_PREFIX));
    bool matched = false;
    NW_EACH_DECLARED (param, nw_wire_params) {
        NW_EACH (wire, &netlist->wires) {
            if (strcmp(param->name, dot + 1) != 0 || nw_has_error(&netlist->error))
                break;
            if (is_selected_wire(selector, *wire)) {
                matched = true;
                nw_netlist_set_wire_param(netlist, location, *wire, (enum nw_wire_param)(param - nw_wire_params),
                                          input);
            }
        }
    }
    free(selector);
    return matched;
}

/* Returns whether `name` selects a parameter of an instance. */
static bool override_instances(struct nw_netlist *netlist, struct nw_location location, const char *name,
                               struct nw_raw_value input)
{
    const char *dot = strrchr(name, '.');
    bool matched = false;
    NW_EACH (instance, &netlist->instances) {
        if (dot && nw_find_param((*instance)->class, dot + 1) &&
            nw_is_selected_instance(name, (*instance)->class, (*instance)->path)) {
            matched = true;
            nw_netlist_set_param(netlist, location, *instance, dot + 1, input);
        }
    }
    return matched;
}

/* Adds each of `params` as "class.param" or "link.class.port.param", and also with the instance's path for the class
 * if the input has more dots than that form. `prefix` and `port_name` are empty for a module's parameters. */
static void add_candidates(struct nw_suggestion *suggestion, const char *prefix, const struct nw_instance *instance,
                           const char *port_name, const struct nw_param *params)
{
    size_t dot_count = 0;
    for (const char *character = suggestion->input; *character; character++)
        dot_count += *character == '.';
    const char *owners[] = {instance->class->name, instance->path};
    size_t form_count = dot_count > (*port_name ? 3 : 1) ? 2 : 1;
    NW_EACH_DECLARED (param, params) {
        for (size_t form = 0; form < form_count; form++) {
            char name[2 * NW_MAX_PATH_LENGTH];
            snprintf(name, sizeof(name), "%s%s%s%s.%s", prefix, owners[form], *port_name ? "." : "", port_name,
                     param->name);
            nw_suggestion_add_candidate(suggestion, name);
        }
    }
}

bool nw_netlist_override_param(struct nw_netlist *netlist, struct nw_location location, const char *name,
                               struct nw_raw_value input)
{
    bool matches_instance = override_instances(netlist, location, name, input);
    if (override_wires(netlist, location, name, input) || matches_instance)
        return !nw_has_error(&netlist->error);
    struct nw_suggestion suggestion = {.input = name};
    if (has_link_prefix(name)) {
        NW_EACH (wire, &netlist->wires)
            add_candidates(&suggestion, LINK_PREFIX, (*wire)->from.instance, (*wire)->from.port->name, nw_wire_params);
        return nw_fail_at(&netlist->error, location,
                          "'%s' selects no link: write link.SENDER.PORT.depth or link.SENDER.PORT.latency%s", name,
                          suggestion.hint);
    }
    NW_EACH (instance, &netlist->instances)
        add_candidates(&suggestion, "", *instance, "", (*instance)->class->params);
    return nw_fail_at(&netlist->error, location, "no module has a parameter '%s'%s", name, suggestion.hint);
}
