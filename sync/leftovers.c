#include "sync/leftovers.h"

#include "sync/classes.h"
#include "sync/ffts.h"
#include "sync/flags.h"

void sync_report_leftovers(struct nw_sim *sim, uint64_t task)
{
    NW_EACH (module, &sim->modules) {
        if ((*module)->class == &flags_class)
            flags_report_leftovers(*module, task);
        else if ((*module)->class == &ffts_class)
            ffts_report_leftovers(*module, task);
    }
}
