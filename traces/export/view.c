#include "traces/export/view.h"

#include <inttypes.h>
#include <string.h>

#include "model/base/value.h"
#include "traces/export/print.h"

struct profiler_track view_get_profiler_track(const struct trace *trace, uint64_t pipe)
{
    static const struct {
        const char *pipe, *track;
    } tracks[] = {
        {"S", "SCALAR"}, {"MTE1", "MTE1"}, {"M", "CUBE"}, {"FIX", "FIXP"},  {"MTE2", "MTE2"},
        {"V", "VECTOR"}, {"MTE3", "MTE3"}, {"IO", "IO"},  {"MOVE", "MOVE"}, {"COMPUTE", "COMPUTE"},
    };
    const char *name = trace_get_text(trace, TABLE_PIPE, pipe);
    for (unsigned rank = 0; rank < NW_LENGTH(tracks); rank++)
        if (!strcmp(name, tracks[rank].pipe))
            return (struct profiler_track){tracks[rank].track, rank};
    return (struct profiler_track){name, NW_LENGTH(tracks)};
}

NW_PRINTF(1) static struct view_text format_text(const char *format, ...)
{
    struct view_text out;
    va_list args;
    va_start(args, format);
    vsnprintf(out.text, sizeof(out.text), format, args);
    va_end(args);
    return out;
}

struct view_text view_format_site(const struct trace *trace, uint64_t site)
{
    struct nw_location where = trace_get_location(trace, site);
    return site ? format_text("%s:%d", basename(where.file), where.line) : (struct view_text){""};
}

/* Exports format a flag for every arrow, for which vsnprintf is too slow. */
struct view_text view_format_flag(const struct trace *trace, struct trace_flag_name flag)
{
    constexpr size_t MAX_NAME_LENGTH = (sizeof(struct view_text) - MAX_DIGITS) / 2 - 2;
    const char *names[] = {flag.from ? trace_get_text(trace, TABLE_PIPE, flag.from - 1)
                                     : trace_get_text(trace, TABLE_FLAG_KIND, flag.kind),
                           trace_get_text(trace, TABLE_PIPE, flag.to - 1)};
    struct view_text out;
    char *end = out.text;
    for (size_t i = 0; i < (flag.from ? 2 : 1); i++) {
        end = mempcpy(end, names[i], strnlen(names[i], MAX_NAME_LENGTH));
        *end++ = '_';
    }
    *format_digits(end, flag.id, 10, 1) = '\0';
    return out;
}

/* Returns the name of the buffer of `operand`, or else of its space; null for no operand. */
static const char *get_operand_name(const struct trace *trace, struct trace_operand operand)
{
    if (!operand.space)
        return nullptr;
    const struct trace_buffer *buffer = trace_find_buffer(trace, operand.space - 1, operand.address);
    return buffer ? buffer->name : trace_get_text(trace, TABLE_SPACE, operand.space - 1);
}

struct view_instr_key view_get_instr_key(const struct trace *trace, const struct trace_instr *instr)
{
    return (struct view_instr_key){instr->op,
                                   instr->mode,
                                   instr->role,
                                   instr->bytes,
                                   instr->flag,
                                   get_operand_name(trace, instr->from[0]),
                                   get_operand_name(trace, instr->to)};
}

struct view_text view_format_instr(const struct trace *trace, const struct trace_instr *instr)
{
    const char *op = trace_get_text(trace, TABLE_OPCODE, instr->op);
    if (instr->mode)
        return format_text("%s %s mode %" PRIu64, op, view_format_flag(trace, instr->flag).text, instr->mode - 1);
    if (instr->role == ROLE_SET || instr->role == ROLE_WAIT)
        return format_text("%s %s", op, view_format_flag(trace, instr->flag).text);
    const char *from = get_operand_name(trace, instr->from[0]), *to = get_operand_name(trace, instr->to);
    if (!from && !to)
        return format_text("%s", op);
    struct nw_value_text size = nw_value_format(instr->bytes, NW_BYTES);
    if (!from || !to || from == to)
        return format_text("%s %s %s", op, to ? to : from, size.text);
    return format_text("%s %s->%s %s", op, from, to, size.text);
}
