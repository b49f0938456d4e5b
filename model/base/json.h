/* Converts arbitrary bytes to a JSON string. */
#pragma once

#include <jansson.h>

/* JSON requires UTF-8. If `bytes` is not valid UTF-8, each non-ASCII byte becomes '?'. */
json_t *json_create_sanitized_string(const char *bytes);
