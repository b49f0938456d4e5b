/* Computes the differences between two explanations. */
#include <math.h>
#include <string.h>

#include "traces/explain/explain.h"
#include "traces/explain/formatting.h"
#include "traces/explain/json_helpers.h"

/* The `keys` that identify an entry of a list, and the key of the `number` to compare. */
struct metric {
    const char *const *keys;
    const char *number;
};

static void add_change(json_t *changes, const json_t *before, const json_t *after, struct metric metric)
{
    json_t *change = json_object();
    for (const char *const *key = metric.keys; *key; key++)
        json_object_set(change, *key, json_object_get(before ? before : after, *key));
    double old_value = get_number(before, metric.number), new_value = get_number(after, metric.number);
    json_object_set_new(change, "before", json_real(old_value));
    json_object_set_new(change, "after", json_real(new_value));
    json_object_set_new(change, "change", make_json_ratio(new_value - old_value, 1));
    json_array_append_new(changes, change);
}

/* Returns the changes in `list`, largest first. An entry that is missing on one side counts as 0 there. */
static json_t *compare_lists(const json_t *before, const json_t *after, const char *list, struct metric metric)
{
    json_t *changes = json_array(), *entry, *old_value = json_object_get(before, list),
           *new_value = json_object_get(after, list);
    size_t index;
    json_array_foreach (old_value, index, entry)
        add_change(changes, entry, find_json_element(new_value, entry, metric.keys), metric);
    json_array_foreach (new_value, index, entry)
        if (!find_json_element(old_value, entry, metric.keys))
            add_change(changes, nullptr, entry, metric);
    sort_json_array(changes, "change");
    return changes;
}

static void compare_values(json_t *changes, json_t *before, json_t *after)
{
    json_t *merged = json_object(), *value;
    json_object_update(merged, before);
    json_object_update(merged, after);
    const char *name;
    json_object_foreach (merged, name, value) {
        json_t *old_value = json_object_get(before, name), *new_value = json_object_get(after, name);
        if (json_is_object(value))
            compare_values(changes, old_value, new_value);
        else if (!json_equal(old_value, new_value))
            json_array_append_new(
                changes, json_pack("{s:s, s:O?, s:O?}", "name", name, "before", old_value, "after", new_value));
    }
    json_decref(merged);
}

static json_t *compare_buffers(const json_t *before, const json_t *after)
{
    json_t *changes = json_array(), *buffer;
    size_t index;
    json_array_foreach (json_object_get(before, "buffers"), index, buffer) {
        json_t *later = find_json_element(json_object_get(after, "buffers"), buffer, (const char *[]){"name", nullptr});
        if (later)
            json_array_append_new(changes, json_pack("{s:s, s:O, s:O}", "name", get_string(buffer, "name"), "before",
                                                     buffer, "after", later));
    }
    return changes;
}

/* Returns the advice of `run` whose kind `other` does not have. */
static json_t *find_unique_advice(const json_t *run, const json_t *other)
{
    json_t *unique = json_array(), *advice;
    size_t index;
    json_array_foreach (json_object_get(run, "advice"), index, advice)
        if (!find_json_element(json_object_get(other, "advice"), advice, (const char *[]){"kind", nullptr}))
            json_array_append(unique, advice);
    return unique;
}

static json_t *summarize_run(const json_t *run)
{
    static const char *const keys[] = {"answer", "settings", "status", "cut_short", "time_ns", "limit", "advice"};
    json_t *summary = json_object();
    for (size_t i = 0; i < NW_LENGTH(keys); i++)
        json_object_set(summary, keys[i], json_object_get(run, keys[i]));
    return summary;
}

static json_t *format_answer(double old_value, double new_value, const json_t *causes)
{
    const json_t *largest = json_array_get(causes, 0);
    if (get_number(largest, "change") == 0)
        return format_json_string("Both runs take %s, on the same critical path.", format_duration(new_value).text);
    double change = get_number(largest, "change");
    json_t *comparison = new_value < old_value
                             ? format_json_string("is %.2f times as fast", compute_ratio(old_value, new_value))
                             : format_json_string("takes %.2f times as long", compute_ratio(new_value, old_value));
    json_t *sentence = format_json_string("The second run %s: %s against %s. The largest change is %s %s in %s.",
                                          json_string_value(comparison), format_duration(new_value).text,
                                          format_duration(old_value).text, format_duration(fabs(change)).text,
                                          change < 0 ? "less" : "more", format_cause(largest).text);
    json_decref(comparison);
    return sentence;
}

#define METRIC(number, ...) ((struct metric){(const char *[]){__VA_ARGS__, nullptr}, number})

json_t *explain_changes(json_t *before, json_t *after)
{
    const json_t *old_value = json_object_get(before, "critical_path"),
                 *new_value = json_object_get(after, "critical_path");
    double first = get_number(before, "time_ns"), second = get_number(after, "time_ns");
    json_t *causes = compare_lists(old_value, new_value, "by_cause", METRIC("ns", "cause", "pipe")),
           *settings = json_array();
    compare_values(settings, json_object_get(before, "settings"), json_object_get(after, "settings"));
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o, s:o}", "answer",
                     format_answer(first, second, causes), "before", summarize_run(before), "after",
                     summarize_run(after), "change_ns", make_json_ns(1000 * (second - first)), "speedup",
                     make_json_ratio(first, second), "settings", settings, "by_cause", causes, "by_line",
                     compare_lists(old_value, new_value, "by_line", METRIC("ns", "where", "instruction", "pipe")),
                     "pipes", compare_lists(before, after, "pipes", METRIC("busy", "core_kind", "pipe")), "resources",
                     compare_lists(before, after, "resources", METRIC("share", "kind", "label")), "buffers",
                     compare_buffers(before, after), "advice_gone", find_unique_advice(before, after), "advice_new",
                     find_unique_advice(after, before));
}
