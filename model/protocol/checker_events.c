#include "model/protocol/checker_events.h"

const struct nw_topic order_topic = {"order"};
const struct nw_topic line_topic = {"line"};
const struct nw_topic drop_topic = {"drop"};
const struct nw_topic served_topic = {"served"};
