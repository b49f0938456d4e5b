/* What a run depends on that no published timing covers. */
#pragma once

#include <jansson.h>

/* Returns a new array of short phrases, which is empty if `summary` shows nothing of the kind. */
json_t *unvalidated_collect(const json_t *summary);
