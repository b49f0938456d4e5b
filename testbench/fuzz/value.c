/* Any text is rejected with a message, or parses to a value that survives a format and parse round trip. */
#include "model/base/value.h"

#include <string.h>

#include "model/engine/clock.h"
#include "testbench/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    char *text = strndup((const char *)bytes, count);
    for (enum nw_unit unit = NW_COUNT; unit <= NW_VOLTAGE; unit++) {
        struct nw_error error = {};
        uint64_t value, reparsed;
        bool parsed = nw_value_parse(text, unit, NW_MAX_CLOCK_HZ, &value, &error);
        require_true(parsed != nw_has_error(&error));
        require_true(!parsed || (nw_value_parse(nw_value_format(value, unit).text, unit, 1, &reparsed, &error) &&
                                 reparsed == value));
    }
    nw_value_detect_unit(text);
    free(text);
    return 0;
}
