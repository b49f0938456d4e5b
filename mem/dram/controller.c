/* Reports a controller's commands to its probe and its signals. */
#include "mem/dram/controller.h"

#include "model/engine/signals.h"

enum { SIGNAL_BANK_STATE, SIGNAL_OPEN_ROW, SIGNAL_BANK_TXN, SIGNAL_DATA_BUS, SIGNAL_POWER_STATE };
enum bank_state { BANK_IDLE, BANK_ACTIVATING, BANK_OPEN, BANK_PRECHARGING, BANK_REFRESHING };
enum power_state { POWER_ACTIVE, POWER_DOWN, POWER_EXITING };

static const char *const bank_state_names[] = {"idle", "activating", "open", "precharging", "refreshing", nullptr};
static const char *const power_state_names[] = {"active", "power_down", "exiting", nullptr};

// clang-format off
const struct nw_signal dram_signals[] = {
    [SIGNAL_BANK_STATE] = NW_SIGNAL("bank{N}.state", STATE, "Activating lasts tRCD, precharging tRP, and refreshing tRFC.", .value_names = bank_state_names),
    [SIGNAL_OPEN_ROW] = NW_SIGNAL("bank{N}.open_row", NUMBER, "From its ACT until its precharge begins."),
    [SIGNAL_BANK_TXN] = NW_SIGNAL("bank{N}.txn", TXN, "A request, from its arrival at the scheduler to the end of its data."),
    [SIGNAL_DATA_BUS] = NW_SIGNAL("data_bus", TXN, "Whose burst is on the data pins."),
    [SIGNAL_POWER_STATE] = NW_SIGNAL("power_state", STATE, "Exiting lasts tXP.", .value_names = power_state_names),
    {},
};
// clang-format on

static void set_precharge_signals(const struct dram_controller *controller, unsigned bank, nw_cycle cycle)
{
    const struct nw_module *module = controller->module;
    nw_set_signal(module, NW_ELEMENT(SIGNAL_OPEN_ROW, bank), NW_IDLE_VALUE, cycle);
    nw_set_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, bank), BANK_IDLE, cycle);
    nw_pulse_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, bank), BANK_PRECHARGING, cycle, controller->datasheet.tRP);
}

static void set_activate_signals(const struct dram_controller *controller, struct dram_address address, nw_cycle cycle)
{
    const struct nw_module *module = controller->module;
    bool is_write = controller->write_banks & nw_bit(address.bank);
    nw_cycle duration = is_write ? controller->datasheet.tRCDWR : controller->datasheet.tRCDRD;
    nw_set_signal(module, NW_ELEMENT(SIGNAL_OPEN_ROW, address.bank), address.row, cycle);
    nw_pulse_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, address.bank), BANK_ACTIVATING, cycle, duration);
    nw_set_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, address.bank), BANK_OPEN, cycle + duration);
}

static void set_command_signals(const struct dram_controller *controller, enum dram_command command,
                                struct dram_address address, nw_cycle cycle)
{
    const struct nw_module *module = controller->module;
    const struct dram_datasheet *datasheet = &controller->datasheet;
    switch (command) {
    case DRAM_ACT:
        set_activate_signals(controller, address, cycle);
        break;
    case DRAM_PRE:
        set_precharge_signals(controller, address.bank, cycle);
        break;
    case DRAM_RDA:
    case DRAM_WRA:
        set_precharge_signals(controller, address.bank, controller->timing.bank[GATE_PRE][address.bank]);
        break;
    case DRAM_PRE_ALL:
        for (uint64_t banks = controller->open_banks; banks; banks &= banks - 1)
            set_precharge_signals(controller, nw_find_lowest_bit(banks), cycle);
        break;
    case DRAM_REF_ALL:
        for (unsigned bank = 0; bank < dram_get_bank_count(&controller->geometry); bank++)
            nw_pulse_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, bank), BANK_REFRESHING, cycle, datasheet->tRFCab);
        break;
    case DRAM_REF_BANK:
        nw_pulse_signal(module, NW_ELEMENT(SIGNAL_BANK_STATE, address.bank), BANK_REFRESHING, cycle, datasheet->tRFCpb);
        break;
    case DRAM_POWER_DOWN:
        nw_set_signal(module, SIGNAL_POWER_STATE, POWER_DOWN, cycle);
        break;
    case DRAM_POWER_UP:
        nw_set_signal(module, SIGNAL_POWER_STATE, POWER_ACTIVE, cycle);
        nw_pulse_signal(module, SIGNAL_POWER_STATE, POWER_EXITING, cycle, datasheet->tXP);
        break;
    default:
        break;
    }
}

void dram_report_command(const struct dram_controller *controller, enum dram_command command,
                         struct dram_address address, nw_cycle cycle)
{
    nw_fire_probe(controller->module, &controller->probe,
                  &(struct dram_command_event){cycle, command, address.bank, address.row, address.column});
    set_command_signals(controller, command, address, cycle);
}

void dram_report_bursts(const struct dram_controller *controller, const struct dram_row_request *request,
                        nw_cycle first, nw_cycle stride, unsigned count)
{
    const struct dram_datasheet *datasheet = &controller->datasheet;
    struct dram_address address = request->address;
    for (unsigned i = 0; i + 1 < count; i++, address.column++)
        dram_report_command(controller, request->is_write ? DRAM_WR : DRAM_RD, address, first + i * stride);

    nw_cycle start = first + (request->is_write ? datasheet->CWL : datasheet->CL);
    nw_cycle end = start + (count - 1) * stride + datasheet->tBL;
    nw_cycle duration = stride == datasheet->tBL ? end - start : datasheet->tBL;
    for (nw_cycle cycle = start; cycle < end; cycle += nw_max(stride, duration))
        nw_pulse_signal(controller->module, SIGNAL_DATA_BUS, request->txn, cycle, duration);
    if (count == request->burst_count)
        nw_pulse_signal(controller->module, NW_ELEMENT(SIGNAL_BANK_TXN, request->address.bank), request->txn,
                        request->arrival_cycle, end - request->arrival_cycle);
}
