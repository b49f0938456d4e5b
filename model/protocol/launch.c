#include "model/protocol/launch.h"

const struct nw_topic launch_topic = {"launch"};
