/* npuwave --man: the tables of commands and options, in roff. */
#include "testbench/cli/cli.h"

/* `text` must not start a line, where roff would read a dot or an apostrophe as a request. */
static void print_escaped(const char *prefix, const char *text)
{
    fputs(prefix, stdout);
    for (; *text; text++) {
        const char *escape = *text == '-' ? "\\-" : *text == '\'' ? "\\(aq" : *text == '\\' ? "\\e" : nullptr;
        escape ? fputs(escape, stdout) : putchar(*text);
    }
}

static void print_option(enum option_id id)
{
    print_escaped("\\fB\\-\\-", options[id].name);
    if (options[id].value)
        print_escaped(" \\fI", options[id].value);
    fputs("\\fR", stdout);
}

static void print_command(const struct command *command)
{
    print_escaped(".TP\n\\fBnpuwave ", command->name);
    print_escaped(" \\fI", command->operand ? command->operand : "");
    for (uint64_t required = command->required_options; required; required &= required - 1) {
        putchar(' ');
        print_option(nw_find_lowest_bit(required));
    }
    print_escaped("\\fR\n\\&", command->help);
    const char *separator = "\n.br\nOptions: ";
    for (uint64_t optional = command->accepted_options & ~command->required_options; optional;
         optional &= optional - 1, separator = ", ") {
        print_escaped(separator, "--");
        print_escaped("", options[nw_find_lowest_bit(optional)].name);
    }
    putchar('\n');
}

void man_page_print(const struct command *commands)
{
    puts(".TH NPUWAVE 1 \"\" \"npuwave " NPUWAVE_VERSION "\"\n.nh\n.ad l\n"
         ".SH NAME\nnpuwave \\- a discrete-event model of NPUs\n"
         ".SH SYNOPSIS\n.B npuwave\n.I COMMAND\n.RI [ ARGUMENTS ]\n.br\n.B npuwave \\-\\-version\n"
         ".SH DESCRIPTION\nRuns a kernel, written as a Lua scenario, on a chip, written as a Lua netlist.\n"
         "It gives the time, the races and hangs, a waveform, and sweeps over any latency or depth.\n"
         ".SH COMMANDS");
    NW_EACH_DECLARED (command, commands)
        print_command(command);
    puts(".SH OPTIONS");
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        puts(".TP");
        if (options[id].letter)
            printf("\\fB\\-%c\\fR, ", options[id].letter);
        print_option(id);
        print_escaped("\n\\&", options[id].help);
        putchar('\n');
    }
    printf(".SH EXIT STATUS\n"
           ".TP\n%d\nFinished; warnings at most.\n"
           ".TP\n%d\nThe simulated program is wrong.\n"
           ".TP\n%d\nBad input.\n"
           ".TP\n%d\nDeadlock or livelock, or a limit was reached.\n"
           ".TP\n%d\nOutput could not be written, or an internal fault.\n"
           ".TP\n%d\nInterrupted.\n",
           EXIT_OK, EXIT_FAILED, EXIT_BAD_INPUT, EXIT_STUCK, EXIT_NOT_WRITTEN, EXIT_INTERRUPTED);
    puts(".SH FILES\nUnder the prefix of the installation:\n"
         ".TP\n.I share/doc/npuwave/\nThe manual. Begin with\n.IR docs/tutorial.md .\n"
         ".TP\n.I share/npuwave/\nThe shipped chips, scenarios, examples and scripts.");
}
