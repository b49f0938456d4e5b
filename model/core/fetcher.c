#include "model/core/fetcher.h"

bool fetcher_setup(struct fetcher *fetcher, struct nw_error *error)
{
    const struct nw_module *cache = nw_receiver(&fetcher->req);
    if (cache != nw_get_sender(&fetcher->rsp))
        return nw_fail(error, "code_req and code_rsp must connect to the same cache, or both be unconnected");
    if (!cache)
        return true;
    if (!nw_has_param(cache, "line") || !nw_has_param(cache, "size"))
        return nw_fail(error, "code_req must connect to a cache, but connects to %s", cache->path);
    fetcher->line_bytes = (uint32_t)nw_get_param(cache, "line");
    fetcher->capacity = (uint32_t)nw_get_param(cache, "size");
    return true;
}

void fetcher_begin_program(struct fetcher *fetcher, const struct program *program)
{
    if (!fetcher->line_bytes || fetcher->task_number == program->party.task)
        return;
    fetcher->task_number = program->party.task;
    fetcher->line_address = 0;
    fetcher->must_invalidate = fetcher->invalidates_at_start;
    fetcher->must_preload = fetcher->preloads_at_start && program->preload_bytes;
}

static struct mem_txn *send_request(struct nw_module *scalar, struct fetcher *fetcher, enum mem_op op, uint64_t address,
                                    nw_cycle now)
{
    mem_begin(&fetcher->txn, op, address, 1, nw_time_of(scalar, now));
    fetcher->txn.is_instruction_fetch = true;
    fetcher->has_pending_request = true;
    fetcher->request_cycle = now;
    nw_send(&fetcher->req, &fetcher->txn, now);
    return &fetcher->txn;
}

struct mem_txn *fetcher_preload_lines(struct nw_module *scalar, struct fetcher *fetcher, uint64_t address,
                                      uint64_t line_count, nw_cycle now)
{
    struct mem_txn *txn = send_request(scalar, fetcher, MEM_PRELOAD, address, now);
    txn->lines = (uint16_t)nw_min(line_count, UINT16_MAX);
    return txn;
}

bool fetcher_is_ready(struct nw_module *scalar, struct fetcher *fetcher, const struct program *program, nw_cycle now)
{
    if (fetcher->has_pending_request) {
        if (!nw_ready(&fetcher->rsp, now))
            return false;
        mem_drop_data(scalar, nw_take(&fetcher->rsp, now));
        fetcher->has_pending_request = false;
        fetcher->wait_cycles += now - fetcher->request_cycle;
    }
    if (!fetcher->must_invalidate && !fetcher->must_preload)
        return true;
    if (!nw_can_send(&fetcher->req, now))
        return false;
    if (fetcher->must_invalidate) {
        fetcher->must_invalidate = false;
        send_request(scalar, fetcher, MEM_DISCARD, program->entry_address, now)->part = PART_ALL;
    } else {
        uint64_t line_count = nw_div_ceil(nw_min(program->preload_bytes, fetcher->capacity), fetcher->line_bytes);
        fetcher->must_preload = false;
        fetcher_preload_lines(scalar, fetcher, program->entry_address, line_count, now);
    }
    return false;
}

bool fetcher_look_up_line(struct fetcher *fetcher, const struct instr *instr)
{
    if (!fetcher->line_bytes || !instr->pc || instr->pc - fetcher->line_address < fetcher->line_bytes)
        return true;
    struct mem_access lookup = {.kind = ACCESS_LOOK_UP, .address = instr->pc};
    mem_pass(nw_receiver(&fetcher->req), &lookup);
    if (lookup.served)
        fetcher->line_address = instr->pc - instr->pc % fetcher->line_bytes;
    return lookup.served;
}

bool fetcher_fetch_line(struct nw_module *scalar, struct fetcher *fetcher, const struct instr *instr, nw_cycle now)
{
    if (fetcher_look_up_line(fetcher, instr))
        return true;
    if (nw_can_send(&fetcher->req, now)) {
        send_request(scalar, fetcher, MEM_READ, instr->pc, now)->site = instr->site;
        fetcher->line_address = instr->pc - instr->pc % fetcher->line_bytes;
    }
    return false;
}
