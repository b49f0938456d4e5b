#include "mem/in_flight.h"

#include <string.h>

void in_flight_access_bytes(const struct mem_access *access, uint64_t address, uint8_t *bytes, uint32_t count)
{
    uint64_t first = nw_max(address, access->address), end = nw_min(address + count, access->address + access->bytes);
    if (first >= end)
        return;
    uint8_t *overlap = bytes + (first - address);
    if (access->kind == ACCESS_PEEK)
        memcpy(access->data + (first - access->address), overlap, end - first);
    else if (access->kind == ACCESS_FILL && access->data)
        memcpy(overlap, access->data + (first - access->address), end - first);
    else if (access->kind == ACCESS_FILL)
        memset(overlap, 0, end - first);
}

void in_flight_access_txn(const struct nw_module *module, const struct mem_access *access, struct mem_txn *txn)
{
    if (txn->address / MEM_LINE != access->address / MEM_LINE || !mem_has_request_data(txn->op) ||
        txn->flags & MEM_SUPERSEDED)
        return;
    if (txn->op == MEM_WRITE) {
        if (!txn->data)
            memset(mem_allocate_bytes(module, txn), 0, txn->bytes);
        in_flight_access_bytes(access, txn->address, mem_get_bytes(txn), txn->bytes);
    } else if (access->kind == ACCESS_PEEK) {
        uint8_t line[MEM_LINE] = {}, *target = line + txn->address % MEM_LINE;
        memcpy(line + access->address % MEM_LINE, access->data, access->bytes);
        mem_combine_atomic(txn, target);
        in_flight_access_bytes(access, txn->address, target, txn->bytes);
    }
}

void in_flight_access_queue(const struct nw_module *module, const struct mem_access *access,
                            const struct mem_queue *queue)
{
    for (struct mem_txn *txn = queue->first; txn; txn = txn->next)
        in_flight_access_txn(module, access, txn);
}

void in_flight_access_link(const struct nw_module *module, const struct mem_access *access,
                           const struct mem_req_out *port)
{
    struct mem_txn *txn;
    for (unsigned i = 0; (txn = nw_link_get_message(port->out.link, i)); i++)
        in_flight_access_txn(module, access, txn);
}
