/* Any tensor file is rejected with a message, or yields as many bytes as its header declares. */
#include "model/base/arith.h"
#include "testbench/fuzz/fuzz.h"
#include "testbench/runtime/tensor_reader.h"

constexpr uint64_t MAX_TENSOR_BYTES = 1 << 20; /* as the size of a buffer limits it in a run */

static void read_tensor(const char *path, const char *name)
{
    struct tensor_reader reader;
    bool is_valid = tensor_reader_open(&reader, path, name);
    uint8_t chunk[64];
    for (uint64_t offset = 0; is_valid && reader.header.bytes <= MAX_TENSOR_BYTES && offset < reader.header.bytes;
         offset += sizeof(chunk))
        is_valid = tensor_reader_read(&reader, chunk, nw_min(sizeof(chunk), reader.header.bytes - offset));
    require_true(is_valid != nw_has_error(&reader.error));
    tensor_reader_close(&reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t count)
{
    struct memory_file input = open_memory_file();
    fwrite(bytes, 1, count, input.file);
    fflush(input.file);
    read_tensor(input.path, nullptr);
    read_tensor(input.path, "x");
    fclose(input.file);
    return 0;
}
