#include "model/protocol/snoop.h"

const struct nw_protocol snoop_protocol = {"snoop", nullptr};
