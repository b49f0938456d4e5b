/* Exports transactions as CSV: one row each, in start order. */
#include <csv.h>
#include <stdlib.h>
#include <string.h>

#include "traces/export/print.h"
#include "traces/export/view.h"

/* Prefixes an apostrophe to text that a spreadsheet would evaluate as a formula. */
static void put_text(FILE *out, const char *text)
{
    if (*text && strchr("=+-@\t\r", *text)) {
        char *escaped = nw_format("'%s", text);
        csv_fwrite(out, escaped, strlen(escaped));
        free(escaped);
    } else if (strpbrk(text, ",\"\r\n ")) {
        csv_fwrite(out, text, strlen(text));
    } else {
        fputs_unlocked(text, out);
    }
}

static void put_name(const struct view *view, enum trace_table table, uint64_t index)
{
    put_text(view->out, trace_get_text(view->trace, table, index));
    putc_unlocked(',', view->out);
}

static void put_number(FILE *out, uint64_t number)
{
    print_decimal(out, number);
    putc_unlocked(',', out);
}

static void put_cause(const struct view *view, struct trace_ref cause)
{
    if (!cause.number) {
        fputs_unlocked(",,", view->out);
        return;
    }
    put_name(view, TABLE_MODULE, cause.module);
    put_number(view->out, cause.number);
}

static void put_address(const struct view *view, uint64_t address)
{
    const struct trace_buffer *buffer = trace_find_buffer(view->trace, TRACE_GM, address);
    print_hex(view->out, address);
    putc_unlocked(',', view->out);
    put_text(view->out, buffer ? buffer->name : "");
    putc_unlocked(',', view->out);
    if (buffer)
        print_decimal(view->out, address - buffer->base);
    putc_unlocked(',', view->out);
}

static void put_flags(const struct view *view, uint64_t flags)
{
    for (; flags; flags &= flags - 1) {
        put_text(view->out, trace_get_text(view->trace, TABLE_MEM_FLAG, (unsigned)__builtin_ctzll(flags)));
        if (flags & (flags - 1))
            putc_unlocked('|', view->out);
    }
}

static void put_ns(FILE *out, nw_time time)
{
    putc_unlocked(',', out);
    print_thousandths(out, time);
}

static void write_txn_row(void *context, const void *row)
{
    const struct view *view = context;
    const struct trace_txn *txn = row;
    FILE *out = view->out;
    put_name(view, TABLE_MODULE, txn->module);
    put_number(out, txn->id);
    struct nw_location where = trace_get_location(view->trace, txn->site);
    put_text(out, where.file);
    putc_unlocked(',', out);
    if (txn->site)
        print_decimal(out, (uint64_t)where.line);
    putc_unlocked(',', out);
    put_cause(view, txn->cause);
    put_name(view, TABLE_MEM_OP, txn->op);
    put_address(view, txn->address);
    put_number(out, txn->bytes);
    put_name(view, TABLE_HINT, txn->hint);
    put_name(view, TABLE_OUTCOME, txn->outcome);
    put_name(view, TABLE_MODULE, txn->home - 1);
    put_flags(view, txn->flags);
    put_ns(out, txn->entered[0]);
    put_ns(out, txn->ended);
    put_ns(out, txn->ended - txn->entered[0]);
    for (size_t stage = 0; stage < TRACE_STAGES; stage++)
        put_ns(out, trace_get_stage_end(txn, stage) - txn->entered[stage]);
    putc_unlocked('\n', out);
}

void view_write_csv(const struct view *view)
{
    fputs("module,id,file,line,pipe,instr,op,address,buffer,offset,bytes,hint,outcome,home,flags,"
          "start_ns,end_ns,total_ns",
          view->out);
    for (size_t stage = 0; stage < TRACE_STAGES; stage++) {
        char *name = nw_format("%s_ns", trace_get_text(view->trace, TABLE_STAGE, stage));
        putc(',', view->out);
        put_text(view->out, name);
        free(name);
    }
    putc('\n', view->out);
    struct trace_scan scan = {
        .kinds[TRACE_TXN] = {write_txn_row, view->window}, .modules = view->modules, .context = (void *)view};
    trace_scan_records(view->trace, &scan);
}
