/* For any file, the parser returns requests within the limits until the end of the file or an error. */
#include "traces/dram/dram_trace.h"

#include "testbench/fuzz/fuzz.h"

constexpr int REFILL_BOUNDARY = 1 << 16;

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct memory_file input = open_memory_file();
    if (count && bytes[0] == '#') /* a long comment line moves the input to the reader's refill boundary */
        fprintf(input.file, "%*s\n", REFILL_BOUNDARY - 32, "#");
    fwrite(bytes, 1, count, input.file);
    fflush(input.file);

    struct nw_error error = {};
    const struct dram_trace_limits limits = {.capacity = UINT64_C(1) << 40, .cycles = UINT64_C(1) << 40};
    struct dram_trace *trace = dram_trace_open(input.path, limits, &error);
    for (struct dram_trace_request request; dram_trace_read_request(trace, &request);)
        require_true(!nw_has_error(&error) && request.address < limits.capacity && request.cycle < limits.cycles);
    dram_trace_close(trace);
    fclose(input.file);
    return 0;
}
