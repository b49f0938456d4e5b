#include "model/protocol/scratch.h"

const struct nw_protocol scratch_protocol = {"scratch", nullptr};
