#include "traces/format/scan.h"

#include <stdlib.h>
#include <string.h>

#include "traces/format/event_queue.h"

/* Many blocks may overlap in time: one long wait makes its block begin early, and idle DRAM channels
 * report late. Above this limit, each cursor keeps only its next rows, and reloads the rest when needed. */
constexpr size_t MAX_CACHED_WORDS = (32 << 20) / sizeof(uint64_t);

struct cursor {
    struct trace_block *block;
    struct trace_shape shape;
    uint64_t *rows; /* the selected rows in time order, with indices from `first` up to `cached_end` */
    size_t first, next, cached_end, selected_count;
};

struct scanner {
    struct trace *trace;
    const struct trace_scan *scan;
    event_queue cursors; /* keyed by the time of the next row, or by the block's start before the first load */
    size_t cached_words;
};

static bool is_row_selected(const struct trace *trace, const bool *modules, enum trace_kind kind, const uint64_t *row)
{
    if (kind == TRACE_HOP)
        return trace_is_module_selected(trace, modules, trace_get_name(trace, TABLE_INPUT, row[0]).value) ||
               trace_is_module_selected(trace, modules, trace_get_name(trace, TABLE_OUTPUT, row[0]).value);
    return trace_is_module_selected(trace, modules, row[0]) ||
           (kind == TRACE_TXN && trace_is_module_selected(trace, modules, ((const struct trace_txn *)row)->home - 1));
}

/* Appends the selected rows of `block` to `selected`. They point into the result, which the caller frees. */
static uint64_t *load_selected_rows(const struct scanner *scanner, struct trace_block *block, event_list *selected)
{
    enum trace_kind kind = block->header.kind;
    struct trace_shape shape = trace_get_shape(kind);
    uint64_t *rows = trace_load_block(scanner->trace, block);
    for (size_t i = 0; rows && i < block->header.count; i++) {
        uint64_t *row = rows + i * shape.word_count;
        struct trace_span span = trace_compute_span(shape, row);
        if (trace_has_overlap(span, scanner->scan->kinds[kind].span) &&
            is_row_selected(scanner->trace, scanner->scan->modules, kind, row))
            nw_push(selected, (struct timed_event){.time = span.earliest, .item = row});
    }
    return rows;
}

static void visit_row(const struct scanner *scanner, const struct trace_block *block, const void *row)
{
    scanner->scan->kinds[block->header.kind].visit(scanner->scan->context, row);
}

static void visit_block(const struct scanner *scanner, struct trace_block *block)
{
    event_list selected = {};
    uint64_t *rows = load_selected_rows(scanner, block, &selected);
    NW_EACH (row, &selected)
        visit_row(scanner, block, row->item);
    free(selected.at);
    free(rows);
}

static uint64_t *get_row(const struct cursor *cursor, size_t index)
{
    return cursor->rows + (index - cursor->first) * cursor->shape.word_count;
}

/* Allocates `cursor->rows` for the next `count` rows. The caller frees the old array. */
static void allocate_rows(struct scanner *scanner, struct cursor *cursor, size_t count)
{
    scanner->cached_words += (count - (cursor->cached_end - cursor->first)) * cursor->shape.word_count;
    cursor->rows = count ? nw_resize(nullptr, count * cursor->shape.word_count, sizeof(uint64_t)) : nullptr;
    cursor->first = cursor->next;
    cursor->cached_end = cursor->next + count;
}

/* Shrinks the cursors' caches to equal shares of half of MAX_CACHED_WORDS. */
static void trim_caches(struct scanner *scanner)
{
    size_t loaded_cursors = 1;
    NW_EACH (event, &scanner->cursors)
        loaded_cursors += ((struct cursor *)event->item)->rows != nullptr;
    NW_EACH (event, &scanner->cursors) {
        struct cursor *cursor = event->item, old = *cursor;
        size_t count =
            nw_min(old.cached_end - old.next, MAX_CACHED_WORDS / 2 / loaded_cursors / old.shape.word_count + 1);
        if (!old.rows || !count || count == old.cached_end - old.first)
            continue;
        allocate_rows(scanner, cursor, count);
        memcpy(cursor->rows, get_row(&old, old.next), count * old.shape.word_count * sizeof(uint64_t));
        free(old.rows);
    }
}

static void load_cursor(struct scanner *scanner, struct cursor *cursor)
{
    if (scanner->cached_words > MAX_CACHED_WORDS)
        trim_caches(scanner);
    event_list selected = {};
    uint64_t *rows = load_selected_rows(scanner, cursor->block, &selected);
    event_list_sort(&selected);
    cursor->selected_count = nw_max(selected.count, cursor->next);
    allocate_rows(scanner, cursor, cursor->selected_count - cursor->next);
    for (size_t i = cursor->next; i < selected.count; i++)
        memcpy(get_row(cursor, i), selected.at[i].item, cursor->shape.word_count * sizeof(uint64_t));
    free(selected.at);
    free(rows);
}

/* A cursor with no cached rows keeps its time in the queue until it has loaded more. */
static void advance_cursor(struct scanner *scanner, struct timed_event event)
{
    struct cursor *cursor = event.item;
    if (cursor->rows)
        visit_row(scanner, cursor->block, get_row(cursor, cursor->next++));
    else
        load_cursor(scanner, cursor);

    if (cursor->next < cursor->cached_end) {
        event.time = trace_compute_span(cursor->shape, get_row(cursor, cursor->next)).earliest;
    } else {
        free(cursor->rows);
        allocate_rows(scanner, cursor, 0);
    }
    if (cursor->next < cursor->selected_count)
        event_queue_push(&scanner->cursors, event);
}

void trace_scan_records(struct trace *trace, const struct trace_scan *scan)
{
    struct scanner scanner = {.trace = trace, .scan = scan};
    struct cursor *cursors = nw_alloc(trace->blocks.count + 1, sizeof(*cursors));
    for (size_t i = 0; i < trace->blocks.count; i++) {
        struct trace_block *block = &trace->blocks.at[i];
        enum trace_kind kind = block->header.kind;
        if (!scan->kinds[kind].visit || !trace_has_overlap(block->header.span, scan->kinds[kind].span))
            continue;
        cursors[i] = (struct cursor){.block = block, .shape = trace_get_shape(kind)};
        if (scan->any_order)
            visit_block(&scanner, block);
        else
            event_queue_push(&scanner.cursors, (struct timed_event){block->header.span.earliest, i, &cursors[i]});
    }
    for (struct timed_event event; event_queue_pop(&scanner.cursors, NW_NEVER, &event);)
        advance_cursor(&scanner, event);
    free(cursors);
    free(scanner.cursors.at);
}
