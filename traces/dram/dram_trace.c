#include "traces/dram/dram_trace.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "model/base/arith.h"
#include "model/base/value.h"

constexpr int BUFFER_BYTES = 1 << 16;
constexpr int MAX_QUOTED_LENGTH = 40;
constexpr int MAX_UNCHECKED_DIGITS = 16;

struct dram_trace {
    gzFile file;
    struct nw_location where;
    struct dram_trace_limits limits;
    struct nw_error *error;
    bool has_cycles; /* a line had one, so a later line without one is truncated */
    /* `buffer` has complete lines up to `lines_end`, so parsing a line needs no bounds check. */
    const char *next, *lines_end, *end;
    char buffer[BUFFER_BYTES + 1];
};

struct dram_trace *dram_trace_open(const char *path, struct dram_trace_limits limits, struct nw_error *error)
{
    gzFile file = gzopen(path, "rbe");
    if (!file) {
        nw_fail(error, "cannot read %s: %s", path, strerror(errno));
        return nullptr;
    }
    struct dram_trace *trace = nw_alloc(1, sizeof(*trace));
    trace->file = file;
    trace->where = (struct nw_location){path, 1};
    trace->limits = limits;
    trace->error = error;
    trace->next = trace->lines_end = trace->end = trace->buffer;
    return trace;
}

void dram_trace_close(struct dram_trace *trace)
{
    if (trace)
        gzclose(trace->file);
    free(trace);
}

static bool refill_buffer(struct dram_trace *trace)
{
    size_t partial_line_bytes = (size_t)(trace->end - trace->lines_end);
    memmove(trace->buffer, trace->lines_end, partial_line_bytes);
    int status, bytes_read = gzread(trace->file, trace->buffer + partial_line_bytes,
                                    (unsigned)(BUFFER_BYTES - partial_line_bytes));
    const char *cause = gzerror(trace->file, &status);
    if (bytes_read < 0 || status != Z_OK)
        return nw_fail(trace->error, "cannot read %s", cause); /* zlib's message names the file */

    size_t size = partial_line_bytes + (size_t)bytes_read;
    if (size && size < BUFFER_BYTES)
        trace->buffer[size++] = '\n'; /* the last line may have no newline */
    const char *last = memrchr(trace->buffer, '\n', size);
    if (!last)
        last = memrchr(trace->buffer, '\r', size);
    if (!last)
        return size &&
               nw_fail_at(trace->error, trace->where, "line is too long: it exceeds %d bytes", BUFFER_BYTES - 1);
    bool has_byte_order_mark = trace->where.line == 1 && !strncmp(trace->buffer, "\xef\xbb\xbf", 3);
    trace->next = trace->buffer + (has_byte_order_mark ? 3 : 0);
    trace->lines_end = last + 1;
    trace->end = trace->buffer + size;
    return true;
}

/* Tokens. Each consume_ function advances `*text` past its token and trailing blanks, or fails and leaves it. */

static bool is_blank(char c)
{
    return c == ' ' || c == '\t';
}

static bool is_line_end(char c)
{
    return c == '\n' || c == '\r';
}

static bool is_request_end(char c)
{
    return is_line_end(c) || c == '#';
}

static const char *skip_blanks(const char *text)
{
    while (is_blank(*text))
        text++;
    return text;
}

static inline bool consume_token(const char **text, const char *end)
{
    if (!is_blank(*end) && !is_request_end(*end))
        return false;
    *text = skip_blanks(end);
    return true;
}

static char to_lower_case(char letter)
{
    return (char)(letter | ('a' ^ 'A'));
}

static inline bool consume_keyword(const char **text, const char *word)
{
    const char *cursor = *text;
    for (; *word; word++, cursor++)
        if (to_lower_case(*cursor) != to_lower_case(*word))
            return false;
    return consume_token(text, cursor);
}

/* Uses a table, because a branch on the digits of random addresses is unpredictable. */
static unsigned get_digit_value(char c)
{
    static const uint8_t plus_one[UINT8_MAX + 1] = {
        ['0'] = 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, ['A'] = 11, 12, 13, 14, 15, 16, ['a'] = 11, 12, 13, 14, 15, 16,
    };
    return plus_one[(uint8_t)c] - 1U;
}

static bool has_overflow(const char *digits, unsigned base)
{
    errno = 0;
    return strtoull(digits, nullptr, (int)base) == ULLONG_MAX && errno == ERANGE;
}

static inline bool consume_number(const char **text, unsigned base, uint64_t *value)
{
    const char *cursor = *text;
    uint64_t number = 0;
    for (unsigned digit; (digit = get_digit_value(*cursor)) < base; cursor++)
        number = number * base + digit;
    if (nw_unlikely(cursor - *text > MAX_UNCHECKED_DIGITS) && has_overflow(*text, base))
        return false;
    *value = number;
    return cursor != *text && consume_token(text, cursor);
}

static bool has_hex_prefix(const char *text)
{
    return text[0] == '0' && to_lower_case(text[1]) == 'x';
}

static inline bool consume_address(const char **text, bool always_hex, uint64_t *address)
{
    bool prefixed = has_hex_prefix(*text);
    const char *cursor = *text + (prefixed ? 2 : 0);
    if (!(prefixed || always_hex ? consume_number(&cursor, 16, address) : consume_number(&cursor, 10, address)))
        return false;
    *text = cursor;
    return true;
}

/* Lines */

static bool report_syntax_error(const struct dram_trace *trace, const char *expected, const char *text)
{
    int length = 0;
    while (length < MAX_QUOTED_LENGTH && text[length] > ' ' && text[length] <= '~')
        length++;
    if (is_request_end(*text))
        return nw_fail_at(trace->error, trace->where, "expected %s, but found the end of the line", expected);
    if (!is_blank(text[length]) && !is_line_end(text[length]) && length < MAX_QUOTED_LENGTH)
        return nw_fail_at(trace->error, trace->where, "expected %s, but found the byte 0x%02x; a trace is ASCII text",
                          expected, (uint8_t)text[length]);
    return nw_fail_at(trace->error, trace->where, "expected %s, but found '%.*s'", expected, length, text);
}

/* DRAMsim3 takes every word but its four for writes as a read. These are the words of DRAMSim2's traces, which it
 * inherits, and the letters of Ramulator 1. */
static bool consume_operation(const char **text, bool *is_write)
{
    static const struct {
        const char *word;
        bool is_write;
    } operations[] = {{"r", false},      {"w", true},        {"p_mem_rd", false},  {"p_mem_wr", true},  {"boff", true},
                      {"ifetch", false}, {"p_fetch", false}, {"p_lock_rd", false}, {"p_lock_wr", false}};
    if (consume_keyword(text, "read") || (*is_write = consume_keyword(text, "write")))
        return true;
    for (size_t i = 0; i < NW_LENGTH(operations); i++) {
        *is_write = operations[i].is_write;
        if (consume_keyword(text, operations[i].word))
            return true;
    }
    return false;
}

/* Leaves `trace->next` at the character that ends the request. */
static bool parse_request(struct dram_trace *trace, const char *text, struct dram_trace_request *request)
{
    *request = (struct dram_trace_request){};
    if (consume_keyword(&text, "ld") || (request->is_write = consume_keyword(&text, "st"))) {
        if (!consume_address(&text, false, &request->address))
            return report_syntax_error(trace, "a 64-bit address", text);
    } else {
        bool may_be_bare = has_hex_prefix(text) && !trace->has_cycles; /* Ramulator 1 reads such an address */
        if (!consume_address(&text, true, &request->address))
            return report_syntax_error(trace, "a 64-bit hexadecimal address, LD or ST", text);
        if (!(may_be_bare && is_request_end(*text)) && !consume_operation(&text, &request->is_write))
            return report_syntax_error(trace, "READ or WRITE, or another spelling such as R or P_MEM_WR", text);
        trace->has_cycles = trace->has_cycles || !is_request_end(*text);
        if (trace->has_cycles && !consume_number(&text, 10, &request->cycle))
            return report_syntax_error(trace, "a cycle, as a decimal integer", text);
    }
    trace->next = text;
    return is_request_end(*text) || report_syntax_error(trace, "the end of the line", text);
}

static bool check_request(const struct dram_trace *trace, const struct dram_trace_request *request)
{
    if (request->address >= trace->limits.capacity)
        return nw_fail_at(trace->error, trace->where, "address 0x%" PRIX64 " exceeds the chip's %s of DRAM",
                          request->address, nw_value_format(trace->limits.capacity, NW_BYTES).text);
    if (request->cycle >= trace->limits.cycles)
        return nw_fail_at(trace->error, trace->where, "cycle %" PRIu64 " exceeds the maximum of %" PRIu64,
                          request->cycle, trace->limits.cycles - 1);
    return true;
}

bool dram_trace_read_request(struct dram_trace *trace, struct dram_trace_request *request)
{
    for (bool found = false; !found; trace->where.line += trace->where.line < INT_MAX) {
        if (trace->next == trace->lines_end && !refill_buffer(trace))
            return false;
        trace->next = skip_blanks(trace->next);
        found = !is_request_end(*trace->next);
        if (found && !(parse_request(trace, trace->next, request) && check_request(trace, request)))
            return false;
        const char *end = trace->next;
        while (!is_line_end(*end))
            end++;
        trace->next = end + 1 + (end[0] == '\r' && end + 1 < trace->lines_end && end[1] == '\n');
    }
    return true;
}
