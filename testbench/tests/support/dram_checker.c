#include "testbench/tests/support/dram_checker.h"

#include <stdlib.h>

typedef const struct dram_command_event command_event;

static void record_command(void *context, const struct nw_module *, const void *command)
{
    nw_push(&((struct dram_log *)context)->commands, *(command_event *)command);
}

void dram_log_attach_listener(struct dram_log *log, struct nw_sim *sim)
{
    nw_add_listener(sim, &dram_command_topic, record_command, log);
}

size_t dram_log_count_commands(const struct dram_log *log, enum dram_command command)
{
    size_t count = 0;
    NW_EACH (logged, &log->commands)
        count += logged->command == command;
    return count;
}

/* The properties of a command that the rules depend on. */
struct command_traits {
    bool act, pre, read, write, closes, refresh, all_banks, row;
};

static struct command_traits classify_command(command_event *event)
{
    struct command_traits traits = {
        .act = event->command == DRAM_ACT,
        .pre = event->command == DRAM_PRE || event->command == DRAM_PRE_ALL,
        .read = event->command == DRAM_RD || event->command == DRAM_RDA,
        .write = event->command == DRAM_WR || event->command == DRAM_WRA,
        .closes = event->command == DRAM_RDA || event->command == DRAM_WRA,
        .refresh = event->command == DRAM_REF_ALL || event->command == DRAM_REF_BANK,
        .all_banks = event->command == DRAM_PRE_ALL || event->command == DRAM_REF_ALL,
    };
    traits.row = traits.act || traits.pre || traits.refresh;
    return traits;
}

static const char *check_pair(const struct dram_spec *spec, command_event *earlier, command_event *later)
{
    struct command_traits a = classify_command(earlier), b = classify_command(later);
    bool same_bank = a.all_banks || b.all_banks || earlier->bank == later->bank;
    bool same_group = earlier->bank / spec->banks == later->bank / spec->banks;
    bool same_sid = earlier->bank / (spec->banks * spec->groups) == later->bank / (spec->banks * spec->groups);
    bool opens = b.act || b.refresh, same_direction = (a.read && b.read) || (a.write && b.write);
    uint64_t write_data_end = spec->CWL + spec->tBL;
    const struct {
        const char *name;
        bool applies;
        uint64_t distance;
    } rules[] = {
        {"tRCDRD", a.act && b.read && same_bank, spec->tRCDRD},
        {"tRCDWR", a.act && b.write && same_bank, spec->tRCDWR},
        {"tRAS", a.act && b.pre && same_bank, spec->tRAS},
        {"tRC", a.act && opens && same_bank, spec->tRC},
        {"tRP", a.pre && opens && same_bank, spec->tRP},
        {"tRTP", a.read && b.pre && same_bank, spec->tRTP},
        {"tWR", a.write && b.pre && same_bank, write_data_end + spec->tWR},
        {"tRP after tRAS", a.act && opens && same_bank, spec->tRAS + spec->tRP},
        {"tRP after RDA", a.read && a.closes && opens && same_bank, spec->tRTP + spec->tRP},
        {"tRP after WRA", a.write && a.closes && opens && same_bank, write_data_end + spec->tWR + spec->tRP},
        {"tRRD_S", a.act && opens, spec->tRRD_S},
        {"tRRD_L", a.act && b.act && same_group, spec->tRRD_L},
        {"tPPD", a.pre && b.pre, spec->tPPD},
        {"tBL", (a.read || a.write) && (b.read || b.write), spec->tBL},
        {"tCCD_S", same_direction && same_sid, spec->tCCD_S},
        {"tCCD_L", same_direction && same_group, spec->tCCD_L},
        {"tCCD_R", a.read && b.read && !same_sid, spec->tCCD_R},
        {"tRTW", a.read && b.write, spec->tRTW},
        {"tWTR_S", a.write && b.read, write_data_end + spec->tWTR_S},
        {"tWTR_L", a.write && b.read && same_group, write_data_end + spec->tWTR_L},
        {"tRFCab", earlier->command == DRAM_REF_ALL && opens, spec->tRFCab},
        {"tRFCpb", earlier->command == DRAM_REF_BANK && opens && same_bank, spec->tRFCpb},
        {"tRREFD", earlier->command == DRAM_REF_BANK && opens, spec->tRREFD},
        {"tRFCpb between rounds",
         earlier->command == DRAM_REF_BANK && b.refresh && same_sid && earlier->bank > later->bank, spec->tRFCpb},
        {"tXP", earlier->command == DRAM_POWER_UP, spec->tXP},
        {"tCKE", earlier->command == DRAM_POWER_DOWN, spec->tCKE},
        {"power-down in a read", a.read && later->command == DRAM_POWER_DOWN, spec->CL + spec->tBL},
        {"power-down in a write", a.write && later->command == DRAM_POWER_DOWN, write_data_end},
        {"row command bus", a.row && b.row, a.act ? spec->tACT : 1},
    };
    for (size_t i = 0; i < NW_LENGTH(rules); i++)
        if (rules[i].applies && later->cycle - earlier->cycle < rules[i].distance)
            return rules[i].name;
    return nullptr;
}

struct device {
    uint64_t open;
    uint32_t rows[64];
    nw_cycle acts[4];
    uint64_t act_count, refreshes;
    bool is_powered_down;
};

/* Refreshes must visit the banks in order, and each must be issued within tREFI / 4 of its nominal cycle. */
static const char *check_refresh(const struct dram_spec *spec, struct device *device, command_event *event)
{
    uint64_t refreshes_per_period = event->command == DRAM_REF_ALL ? 1 : spec->sids * spec->groups * spec->banks;
    if (event->bank != device->refreshes % refreshes_per_period)
        return "refresh order";
    nw_cycle due = ++device->refreshes * (spec->tREFI / refreshes_per_period);
    return event->cycle < due || event->cycle > due + spec->tREFI / 4 ? "tREFI" : nullptr;
}

static const char *check_state(const struct dram_spec *spec, struct device *device, command_event *event)
{
    struct command_traits traits = classify_command(event);
    uint64_t banks = traits.all_banks ? UINT64_MAX : nw_bit(event->bank);
    bool open = device->open & banks;
    if (device->is_powered_down != (event->command == DRAM_POWER_UP))
        return "power state";
    device->is_powered_down = event->command == DRAM_POWER_DOWN;
    if ((traits.act || traits.refresh) && open)
        return "bank is open";
    if ((traits.read || traits.write) && (!open || device->rows[event->bank] != event->row))
        return "row is not open";
    if (traits.pre || traits.closes)
        device->open &= ~banks;
    if (traits.act) {
        nw_cycle *fourth_last = &device->acts[device->act_count % 4];
        if (device->act_count++ >= 4 && event->cycle < *fourth_last + spec->tFAW)
            return "tFAW";
        *fourth_last = event->cycle;
        device->open |= banks;
        device->rows[event->bank] = event->row;
    }
    return traits.refresh ? check_refresh(spec, device, event) : nullptr;
}

static int compare_cycles(const void *a, const void *b)
{
    nw_cycle first = ((command_event *)a)->cycle, second = ((command_event *)b)->cycle;
    return (first > second) - (first < second);
}

const char *dram_log_find_violation(struct dram_log *log, const struct dram_spec *spec)
{
    qsort(log->commands.at, log->commands.count, sizeof(command_event), compare_cycles);
    nw_cycle max_distance = spec->tRFCab + spec->tRFCpb; /* no rule is longer */
    struct device device = {};
    const char *violation = nullptr;
    for (size_t i = 0; !violation && i < log->commands.count; i++) {
        command_event *later = &log->commands.at[i];
        violation = check_state(spec, &device, later);
        for (size_t j = i; !violation && j > 0 && later->cycle - log->commands.at[j - 1].cycle < max_distance; j--)
            violation = check_pair(spec, &log->commands.at[j - 1], later);
    }
    return violation ? violation : "";
}
