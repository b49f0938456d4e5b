#include "traces/explain/json_helpers.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

json_t *make_json_ns(double picoseconds)
{
    return json_real(round(picoseconds) / 1000);
}

json_t *make_json_ratio(double part, double total)
{
    return json_real(round(1e4 * compute_ratio(part, total)) / 1e4);
}

json_t *format_json_string(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = nw_vformat(format, args);
    va_end(args);
    json_t *sentence = json_create_sanitized_string(text);
    free(text);
    return sentence;
}

struct sort_entry {
    double magnitude;
    size_t index;
    json_t *value;
};

static int compare_magnitudes(const void *first, const void *second)
{
    const struct sort_entry *a = first, *b = second;
    if (a->magnitude != b->magnitude)
        return a->magnitude > b->magnitude ? -1 : 1;
    return a->index < b->index ? -1 : 1;
}

void sort_json_array(json_t *array, const char *key)
{
    size_t count = json_array_size(array), index;
    struct sort_entry *result = nw_alloc(count + 1, sizeof(*result));
    json_t *value;
    json_array_foreach (array, index, value)
        result[index] = (struct sort_entry){fabs(get_number(value, key)), index, json_incref(value)};
    qsort(result, count, sizeof(*result), compare_magnitudes);
    for (index = 0; index < count; index++)
        json_array_set_new(array, index, result[index].value);
    free(result);
}

json_t *find_json_element(const json_t *array, const json_t *pattern, const char *const *keys)
{
    size_t index;
    json_t *value;
    json_array_foreach (array, index, value) {
        const char *const *key = keys;
        while (*key && !strcmp(get_string(value, *key), get_string(pattern, *key)))
            key++;
        if (!*key)
            return value;
    }
    return nullptr;
}
