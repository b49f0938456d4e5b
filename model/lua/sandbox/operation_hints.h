/* A well-known mathematical function is no typing error, so the nearest defined name would mislead: vsin is not vmin.
 */
#pragma once

/* Returns the text to append to the error about the undefined `name`, or null unless it is such a function. */
const char *find_operation_hint(const char *name);
