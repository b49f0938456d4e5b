/* The table of operations, for `npuwave describe` and the manual. */
#pragma once

#include "model/engine/netlist.h"
#include "model/protocol/operations.h"

/* Returns the name of the call, such as "vadd" or "reg.add", or null if the table has no such row. */
const char *operation_get_name(const struct operation *operation);
void operation_print(const struct operation *operation, FILE *stream);

/* Whether parameters of the netlist have its rates. */
bool operation_has_parameters(const struct operation *operation);
/* Prints the values that those have in `netlist`. */
void operation_print_parameters(const struct operation *operation, const struct nw_netlist *netlist, FILE *stream);

/* All of the table, as Markdown. */
void operations_print_reference(FILE *stream);
