/* npuwave report: executes scripts/report.py, which reads the output directory and writes the page. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/cli/cli.h"
#include "testbench/session/data_paths.h"

/* Debian's packages are installed for this interpreter, regardless of PATH. */
constexpr char python[] = "/usr/bin/python3";

enum exit_status command_report(const struct arguments *arguments)
{
    char *program = realpath("/proc/self/exe", nullptr);
    if (!program)
        return print_error(EXIT_NOT_WRITTEN, "cannot resolve the path of the executable: %s", strerror(errno));
    char *script = data_get_path("scripts/report.py");
    if (access(script, R_OK) != 0) {
        print_error(EXIT_NOT_WRITTEN, "cannot read %s: %s", script, strerror(errno));
    } else {
        /* -E and -s exclude the user's own packages, which could change the output. */
        execl(python, python, "-EsB", script, program, arguments->operand, arguments->option_values[OPTION_OUTPUT],
              nullptr);
        print_error(EXIT_NOT_WRITTEN,
                    "cannot start %s: %s\nA report needs the Debian packages python3, python3-jinja2 and "
                    "python3-matplotlib.",
                    python, strerror(errno));
    }
    free(script);
    free(program);
    return EXIT_NOT_WRITTEN;
}
