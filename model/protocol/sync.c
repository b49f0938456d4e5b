#include "model/protocol/sync.h"

const struct nw_protocol sync_protocol = {"sync", nullptr};
const struct nw_topic flag_topic = {"flag"};
const struct nw_topic handover_topic = {"handover"};
