#include "model/core/vector/vector_code.h"

#include "model/core/vector/vector_ops.h"

static bool is_function(const struct instr *instr)
{
    return instr->op == OP_VF || instr_is_vector(instr);
}

/* The code of a standalone instruction is at its call site. */
static uint32_t get_entry_address(const struct instr *function)
{
    return function->op == OP_VF ? function->function.entry : function->pc;
}

static void begin_prefetch(struct vector_code *code, const struct instr *function)
{
    code->prefetch_sequence++;
    code->prefetch_address = get_entry_address(function);
    code->prefetch_end =
        code->prefetch_address + (function->op == OP_VF ? function->function.bytes : function->pc != 0);
}

static struct code_reservation claim_line(const struct vector_code *code, uint64_t address, uint64_t sequence,
                                          uint64_t current_sequence)
{
    struct code_reservation claim = {{.kind = ACCESS_RESERVE, .address = address},
                                     .function_sequence = sequence,
                                     .current_sequence = current_sequence};
    mem_pass(nw_receiver(&code->fetcher.req), &claim.access);
    return claim;
}

void vector_code_record_dequeue(struct vector_code *code, const struct instr *instr)
{
    if (code->scanned_count)
        code->scanned_count--;
    else if (is_function(instr))
        begin_prefetch(code, instr);
    if (!is_function(instr))
        return;
    code->started_sequence++;
    code->fetcher.line_address = code->pc = code->pc_end = code->loop_start = code->loop_end = 0;
    claim_line(code, get_entry_address(instr), code->started_sequence, code->started_sequence);
}

static bool is_buffered(const struct vector_code *code, uint32_t pc)
{
    return pc >= code->loop_start && pc < code->loop_end;
}

uint32_t vector_code_advance_pc(struct vector_code *code, uint32_t pc, uint32_t bytes)
{
    bool is_back_edge = code->pc_end && pc <= code->pc && !is_buffered(code, pc);
    bool fits_in_buffer = code->pc_end - pc < code->buffer_instructions * MACHINE_INSTRUCTION_BYTES;
    if (is_back_edge || !is_buffered(code, pc)) {
        code->loop_start = pc;
        code->loop_end = is_back_edge && fits_in_buffer ? code->pc_end : pc;
    }
    code->buffered_count += is_buffered(code, pc);
    code->pc = pc;
    code->pc_end = pc + bytes;
    return is_back_edge && !fits_in_buffer ? code->refill_cycles : 0;
}

bool vector_code_fetch_instruction(struct nw_module *vector, struct vector_code *code, const struct instr *instr,
                                   nw_cycle now)
{
    struct fetcher *fetcher = &code->fetcher;
    if (is_buffered(code, instr->pc))
        return true;
    /* An outstanding preload delays only a miss. */
    bool is_idle = fetcher_is_ready(vector, fetcher, nullptr, now);
    return (is_idle || (fetcher->txn.op == MEM_PRELOAD && fetcher_look_up_line(fetcher, instr))) &&
           fetcher_fetch_line(vector, fetcher, instr, now);
}

/* Advances the prefetcher to the next queued function. Returns false if there is none within `prefetch_functions`. */
static bool select_next_function(struct vector_code *code, const struct instr_in *queue, nw_cycle now)
{
    while (code->prefetch_sequence < code->started_sequence + code->prefetch_functions) {
        const struct instr *instr = nw_link_peek_at(queue->in.link, code->scanned_count, now);
        if (!instr)
            break;
        code->scanned_count++;
        if (is_function(instr)) {
            begin_prefetch(code, instr);
            return true;
        }
    }
    return false;
}

void vector_code_prefetch_functions(struct nw_module *vector, struct vector_code *code, const struct instr_in *queue,
                                    bool is_running, nw_cycle now)
{
    struct fetcher *fetcher = &code->fetcher;
    if (!fetcher->line_bytes || !fetcher_is_ready(vector, fetcher, nullptr, now))
        return;
    uint64_t current_sequence = code->started_sequence + !is_running;
    do {
        for (; code->prefetch_sequence >= current_sequence && code->prefetch_address < code->prefetch_end;
             code->prefetch_address += fetcher->line_bytes) {
            struct code_reservation line =
                claim_line(code, code->prefetch_address, code->prefetch_sequence, current_sequence);
            if (line.access.served)
                continue;
            if (line.can_allocate && nw_can_send(&fetcher->req, now))
                fetcher_preload_lines(vector, fetcher, code->prefetch_address, 1, now)->id = code->prefetch_sequence;
            return;
        }
    } while (select_next_function(code, queue, now));
}
