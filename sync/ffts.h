/* Diagnostics for the sets that FFTS has not collected. */
#pragma once

#include "model/protocol/sync.h"

/* Describes which core's set is missing for the cross-core `wait` in the core of `flags`. The caller frees the text. */
char *ffts_explain_wait(struct nw_module *module, const struct nw_module *flags, const struct sync_msg *wait);

void ffts_report_leftovers(struct nw_module *module, uint64_t task);
