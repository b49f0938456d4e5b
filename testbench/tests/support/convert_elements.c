/* Usage: convert_elements TO FROM ROUNDING SATURATES. Converts the packed elements of standard input to standard
 * output, for comparison with a reference in Python. */
#include <stdio.h>
#include <string.h>

#include "model/protocol/dtype.h"

static unsigned find_name(const char *const *names, const char *name)
{
    unsigned index = 0;
    while (names[index + 1] && strcmp(names[index], name) != 0)
        index++;
    return index;
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    enum dtype to = find_name(dtype_names, argv[1]), from = find_name(dtype_names, argv[2]);
    struct conversion conversion = {find_name(rounding_names, argv[3]), .saturates = argv[4][0] == '1'};
    uint8_t input[256], output[16 * sizeof(input)];
    for (size_t bytes = sizeof(input); bytes == sizeof(input);) {
        bytes = fread(input, 1, sizeof(input), stdin);
        size_t count = 8 * bytes / dtype_get_bits(from);
        dtype_convert_rounded(to, output, from, input, count, conversion);
        fwrite(output, 1, dtype_compute_size(to, count), stdout);
    }
    return 0;
}
