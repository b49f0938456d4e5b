#include "testbench/session/netlist_cache.h"

#include <stdlib.h>

#include "model/lua/netlist/netlist_file.h"

/* Each cached chip slows every fork slightly. */
constexpr int MAX_CACHED_CHIPS = 8;

/* Returns null if `name` or a setting is not valid UTF-8. */
static json_t *create_key(const char *name, struct nw_overrides settings)
{
    json_t *key = json_pack("[s]", name);
    NW_EACH (setting, &settings) {
        if (nw_netlist_get_param_name(setting->name) &&
            json_array_append_new(key, json_pack("[ss]", setting->name, setting->text)) != 0) {
            json_decref(key);
            return nullptr;
        }
    }
    return key;
}

static struct netlist_cache_entry *find_entry(const struct netlist_cache *cache, const json_t *key)
{
    NW_EACH (entry, &cache->entries)
        if (json_equal(entry->key, key))
            return entry;
    return nullptr;
}

bool netlist_cache_load_chip(struct netlist_cache *cache, struct chip *chip, const char *name,
                             struct nw_overrides settings, const struct plugins *plugins, struct nw_error *error)
{
    if (!cache)
        return chip_load(chip, name, settings, plugins, error);
    json_t *key = create_key(name, settings);
    struct netlist_cache_entry *entry = find_entry(cache, key);
    if (!entry) {
        cache->missed_keys = cache->missed_keys ? cache->missed_keys : json_array();
        json_array_append(cache->missed_keys, key);
    }
    json_decref(key);
    if (!entry || !entry->chip.netlist)
        return chip_load(chip, name, settings, plugins, error);

    *chip = entry->chip;
    entry->chip = (struct chip){};
    const struct nw_override *param = entry->params.at;
    NW_EACH (setting, &settings)
        if (nw_netlist_get_param_name(setting->name))
            setting->used |= param++->used;
    return nw_netlist_override_modules(chip->netlist, settings) || nw_fail(error, "%s", chip->netlist->error.text);
}

static void load_entry(struct netlist_cache *cache, json_t *key, const struct plugins *plugins)
{
    size_t count = json_array_size(key) - 1;
    struct netlist_cache_entry entry = {.key = json_incref(key),
                                        .params = {nw_alloc(count, sizeof(struct nw_override)), count}};
    for (size_t i = 0; i < count; i++)
        json_unpack(json_array_get(key, 1 + i), "[ss]", &entry.params.at[i].name, &entry.params.at[i].text);
    if (!chip_load(&entry.chip, json_string_value(json_array_get(key, 0)), entry.params, plugins, &(struct nw_error){}))
        chip_free(&entry.chip);
    nw_push(&cache->entries, entry);
}

void netlist_cache_fill(struct netlist_cache *cache, const json_t *missed_keys, const struct plugins *plugins)
{
    cache->requested_keys = cache->requested_keys ? cache->requested_keys : json_object();
    size_t index;
    json_t *key;
    json_array_foreach (missed_keys, index, key) {
        char *key_text = json_dumps(key, JSON_COMPACT);
        if (json_object_get(cache->requested_keys, key_text) && !find_entry(cache, key) &&
            cache->entries.count < MAX_CACHED_CHIPS)
            load_entry(cache, key, plugins);
        json_object_set_new(cache->requested_keys, key_text, json_true());
        free(key_text);
    }
}

void netlist_cache_release(struct netlist_cache *cache)
{
    NW_EACH (entry, &cache->entries) {
        chip_free(&entry->chip);
        free(entry->params.at);
        json_decref(entry->key);
    }
    free(cache->entries.at);
    json_decref(cache->missed_keys);
    json_decref(cache->requested_keys);
}
