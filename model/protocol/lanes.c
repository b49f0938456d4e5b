#include "model/protocol/lanes.h"

#include <string.h>

const struct nw_protocol lanes_protocol = {"lanes", nullptr};
const struct nw_topic warp_topic = {"warp"}, touch_topic = {"touch"}, warp_access_topic = {"warp_access"},
                      spin_topic = {"spin"};

const char *const warp_state_names[] = {"run", "dependency", "shared", "global", "barrier", "fence", nullptr};

static void apply_lane_atomic(struct lane_access *access, unsigned lane, struct nw_store *store)
{
    uint8_t old_value[sizeof(int64_t)], new_value[sizeof(int64_t)];
    nw_store_read(store, access->addresses[lane], old_value, access->bytes);
    memcpy(new_value, old_value, sizeof(new_value));
    mem_combine_bytes(access->dtype, access->combine, new_value, lane_get_bytes(access, lane),
                      access->expected + lane * access->bytes, access->bytes);
    nw_store_write(store, access->addresses[lane], new_value, access->bytes);
    memcpy(lane_get_bytes(access, lane), old_value, access->bytes);
}

unsigned lanes_count_contiguous(const struct lane_access *access, unsigned first)
{
    unsigned end = first + 1;
    while (end < WARP_LANES && access->lanes >> end & 1 &&
           access->addresses[end] == access->addresses[end - 1] + access->bytes)
        end++;
    return end - first;
}

void lanes_serve_access(struct lane_access *access, struct nw_store *store)
{
    for (uint64_t remaining = access->lanes; remaining;) {
        unsigned lane = nw_find_lowest_bit(remaining),
                 count = access->op <= MEM_WRITE ? lanes_count_contiguous(access, lane) : 1;
        if (access->op == MEM_READ)
            nw_store_read(store, access->addresses[lane], lane_get_bytes(access, lane), count * access->bytes);
        else if (access->op == MEM_WRITE)
            nw_store_write(store, access->addresses[lane], lane_get_bytes(access, lane), count * access->bytes);
        else
            apply_lane_atomic(access, lane, store);
        remaining &= -nw_bit(lane + count);
    }
}
