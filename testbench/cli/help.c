/* --help, of the program and of a command. */
#include "testbench/cli/cli.h"

void usage_print(const struct command *commands, FILE *stream)
{
    fputs("Usage: npuwave COMMAND [ARGUMENTS]\n\nA discrete-event model of NPUs.\n\n", stream);
    NW_EACH_DECLARED (command, commands)
        fprintf(stream, "  %-9s %-12s %s\n", command->name, command->operand ? command->operand : "", command->help);
    fputs("\n'npuwave COMMAND --help' lists a command's options, and 'npuwave --version' gives the version.\n", stream);
}

static int print_option(enum option_id id, FILE *stream)
{
    const char *value = options[id].value;
    return fprintf(stream, " --%s%s%s", options[id].name, value ? " " : "", value ? value : "");
}

void command_print_help(const struct command *command, FILE *stream)
{
    constexpr int OPTION_WIDTH = 22;
    fprintf(stream, "Usage: npuwave %s", command->name);
    if (command->operand)
        fprintf(stream, " %s", command->operand);
    for (uint64_t required = command->required_options; required; required &= required - 1)
        print_option(nw_find_lowest_bit(required), stream);
    fprintf(stream, " [OPTIONS]\n\n%s\n\n", command->help);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (!command_accepts_option(command, id))
            continue;
        if (options[id].letter)
            fprintf(stream, "  -%c,", options[id].letter);
        else
            fputs("     ", stream);
        int width = print_option(id, stream);
        fprintf(stream, "%*s%s\n", OPTION_WIDTH - width, "", options[id].help);
    }
}
