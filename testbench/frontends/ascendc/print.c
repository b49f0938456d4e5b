/* printf in device code. Its arguments come as a list, so a format that does not match them cannot crash. */
#include <stdio.h>
#include <string.h>

#include "testbench/frontends/ascendc/state.h"

constexpr size_t MAX_FLAG_CHARACTERS = 16;

/* `flags` is "%" with the flags, width and precision. */
static void print_argument(const char *flags, int flag_length, char conversion, bool is_wide,
                           struct nw_asc_print_argument argument)
{
    bool is_float = strchr("fFeEgGaA", conversion), is_signed = strchr("di", conversion);
    int64_t integer = argument.is_float ? (int64_t)argument.value.real : argument.value.integer;
    char format[MAX_FLAG_CHARACTERS + 4];
    snprintf(format, sizeof(format), "%.*s%s%c", flag_length, flags,
             is_signed || strchr("uxXo", conversion) ? "ll" : "", conversion);
    if (is_float)
        printf(format, argument.is_float ? argument.value.real : (double)integer);
    else if (conversion == 's')
        printf(format, (const char *)integer); // NOLINT(performance-no-int-to-ptr)
    else if (conversion == 'p')
        printf("0x%llx", (unsigned long long)integer & ~(NW_ASC_GM_TAG | NW_ASC_LOCAL_TAG));
    else if (conversion == 'c')
        printf(format, (int)integer);
    else
        printf(format, (long long)(is_signed || is_wide || integer >= 0 ? integer : (uint32_t)integer));
}

void nw_asc_print(const char *format, const struct nw_asc_print_argument *arguments, uint32_t argument_count)
{
    const struct nw_asc_print_argument *end = arguments + argument_count;
    for (const char *percent; (percent = strchr(format, '%'));) {
        fwrite(format, 1, (size_t)(percent - format), stdout);
        size_t flag_length = 1 + strspn(percent + 1, "-+ #0123456789."),
               size_length = strspn(percent + flag_length, "lhzjt");
        char conversion = percent[flag_length + size_length];
        format = percent + flag_length + size_length + (conversion != '\0');
        if (conversion == '%')
            putchar('%');
        else if (conversion && strchr("diuxXofFeEgGaAspc", conversion) && flag_length <= MAX_FLAG_CHARACTERS &&
                 arguments < end)
            print_argument(percent, (int)flag_length, conversion, size_length && percent[flag_length] != 'h',
                           *arguments++);
        else
            fwrite(percent, 1, (size_t)(format - percent), stdout);
    }
    fputs(format, stdout);
}
