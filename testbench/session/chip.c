#include "testbench/session/chip.h"

#include <stdlib.h>
#include <string.h>

#include "model/engine/loop.h"
#include "model/lua/netlist/netlist_file.h"
#include "testbench/session/data_paths.h"

/* Polls only after 0.5 s, so that a netlist that loads quickly completes and its run still has a summary. */
static bool is_interrupted(void *context)
{
    const struct chip *chip = context;
    return chip->sandbox->idle_s > 0.5 ? nw_loop_poll(chip->loop) : chip->loop->stop;
}

bool chip_load(struct chip *chip, const char *name, struct nw_overrides settings, const struct plugins *plugins,
               struct nw_error *error)
{
    chip->netlist = nw_netlist_new();
    char *library = data_get_directory(DATA_CHIP);
    chip->sandbox = nw_sandbox_new((struct nw_sandbox_options){
        .library_directory = library, .is_interrupted = chip->loop ? is_interrupted : nullptr, .context = chip});
    free(library);
    char *path = data_find_file(DATA_CHIP, name, error);
    bool loaded =
        path && (nw_netlist_load(chip->netlist, chip->sandbox, path, plugins_get_classes(plugins), settings) ||
                 nw_fail(error, "%s", chip->netlist->error.text));
    free(path);
    data_shorten_error_paths(error);
    return loaded;
}

void chip_free(struct chip *chip)
{
    nw_netlist_free(chip->netlist);
    if (chip->sandbox)
        nw_sandbox_free(chip->sandbox);
    *chip = (struct chip){};
}

bool chip_check_settings_used(const struct chip *chip, const struct nw_sandbox *scenario, struct nw_overrides settings,
                              struct nw_error *error)
{
    NW_EACH (setting, &settings) {
        bool chip_only = !strncmp(setting->name, "chip.", strlen("chip."));
        if (setting->used || (strchr(setting->name, '.') && !chip_only))
            continue;
        struct nw_suggestion guess = {.input = setting->name + (chip_only ? strlen("chip.") : 0)};
        if (scenario && !chip_only)
            NW_EACH (param, &scenario->params)
                nw_suggestion_add_candidate(&guess, param->name);
        NW_EACH (param, &chip->sandbox->params)
            nw_suggestion_add_candidate(&guess, param->name);
        return nw_fail(error, "%s has no param '%s'%s",
                       scenario && !chip_only ? "the scenario or its chip" : "the chip", guess.input, guess.hint);
    }
    return true;
}
