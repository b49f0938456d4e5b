/* Prints a netlist in several formats. */
#pragma once

#include <stdio.h>

#include "model/engine/netlist.h"

struct nw_sandbox;

/* A netlist file with one line for each clock, instance and link. It loads back to the same netlist. */
void netlist_print_flat(const struct nw_netlist *netlist, FILE *stream);

/* A Graphviz graph, with a cluster for each scope. With `fold`, repeated scopes and instances are drawn once, and all
 * links between two nodes as one edge. */
void netlist_print_dot(const struct nw_netlist *netlist, bool fold, FILE *stream);

/* Every value, including defaults, with its origin and source. Instances with equal values share a row. */
void netlist_print_values(const struct nw_netlist *netlist, FILE *stream);

/* The param() calls that a netlist or scenario made. */
void script_params_print(const struct nw_sandbox *sandbox, FILE *stream);

/* Returns `text`, with the unit of `param` added to a bare number. The result may point into `scratch`. */
const char *format_param_value(const struct nw_param *param, const char *text, struct nw_value_text *scratch);
