/* npuwave --complete WORD...: prints the completions of the last word, one per line, for scripts/completion.bash. */
#include <stdlib.h>
#include <string.h>

#include "testbench/cli/cli.h"
#include "testbench/session/class_registry.h"
#include "testbench/session/data_paths.h"

static void print_if_matching(const char *prefix, const char *word)
{
    if (!strncmp(word, prefix, strlen(prefix)))
        puts(word);
}

static void print_and_free_candidate(const char *prefix, char *word)
{
    print_if_matching(prefix, word);
    free(word);
}

static void complete_builtin_name(const char *prefix, enum data_kind kind)
{
    data_name_list names = data_list_names(kind);
    NW_EACH (name, &names)
        print_if_matching(prefix, *name);
    data_free_names(&names);
}

/* `placeholder` names the value in the help. Plugins are not loaded: completion must not execute their code. */
static void complete_value(const char *prefix, const char *placeholder)
{
    bool any_name = !strcmp(placeholder, "NAME"), setting = !strncmp(placeholder, "NAME=", strlen("NAME="));
    if (any_name || !strcmp(placeholder, "SCENARIO"))
        complete_builtin_name(prefix, DATA_SCENARIO);
    if (any_name || !strcmp(placeholder, "CHIP") || !strcmp(placeholder, options[OPTION_CHIP].value))
        complete_builtin_name(prefix, DATA_CHIP);
    for (const struct nw_class *const *class = builtin_classes; *class; class++) {
        if (any_name)
            print_if_matching(prefix, (*class)->name);
        if (setting)
            NW_EACH_DECLARED (param, (*class)->params)
                print_and_free_candidate(prefix, nw_format("%s.%s=", (*class)->name, param->name));
    }
}

/* The placeholder of the value of the option `word`, or null if it has none. */
static const char *find_value_placeholder(const char *word)
{
    for (enum option_id id = 0; word[0] == '-' && word[1] && id < OPTION_COUNT; id++)
        if (word[1] == '-' ? !strcmp(word + 2, options[id].name) : word[1] == options[id].letter && !word[2])
            return options[id].value;
    return nullptr;
}

/* Bash splits each '=' into a separate word. */
static void complete_argument(const struct command *command, const char *prefix, char **previous_word)
{
    bool after_equals = !strcmp(prefix, "=") || !strcmp(*previous_word, "=");
    const char *placeholder = find_value_placeholder(previous_word[-!strcmp(*previous_word, "=")]);
    if (placeholder) {
        complete_value(prefix + (prefix[0] == '='), placeholder);
    } else if (prefix[0] == '-') {
        for (enum option_id id = 0; id < OPTION_COUNT; id++)
            if (command_accepts_option(command, id))
                print_and_free_candidate(prefix, nw_format("--%s", options[id].name));
    } else if (command->operand && !after_equals) {
        complete_value(prefix, command->operand);
    }
}

void print_completions(const struct command *commands, int count, char **words)
{
    NW_EACH_DECLARED (command, commands) {
        if (count == 1)
            print_if_matching(words[0], command->name);
        else if (count > 1 && !strcmp(words[0], command->name))
            complete_argument(command, words[count - 1], words + count - 2);
    }
}
