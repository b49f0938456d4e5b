#include "model/protocol/scratchpad_request.h"

const struct nw_protocol piece_protocol = {"piece", nullptr};
