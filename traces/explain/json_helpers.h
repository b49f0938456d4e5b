/* Helpers that create, read and sort the JSON of an explanation. */
#pragma once

#include "model/base/alloc.h"
#include "model/base/json.h"

static inline double compute_ratio(double part, double total)
{
    return total > 0 ? part / total : 0;
}

static inline double get_number(const json_t *object, const char *key)
{
    return json_number_value(json_object_get(object, key));
}

/* Returns "" if `object` has no string under `key`. */
static inline const char *get_string(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

json_t *make_json_ns(double picoseconds);
/* Returns `part` / `total`, rounded to four decimals. */
json_t *make_json_ratio(double part, double total);
json_t *format_json_string(const char *format, ...) NW_PRINTF(1);
/* A stable sort by the magnitude of each element's `key`, largest first. */
void sort_json_array(json_t *array, const char *key);
/* Returns the first element of `array` that equals `pattern` in each of the null-terminated `keys`, or null. */
json_t *find_json_element(const json_t *array, const json_t *pattern, const char *const *keys);
