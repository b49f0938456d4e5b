/* The compiler and linker commands of the CMake package. Each takes the arguments after its option. */
#pragma once

#include "testbench/frontends/ascendc/compiler.h"

/* SOURCE OBJECT [FLAG...], with the vendor's --npu-arch and --cce-auto-sync among clang's flags. */
[[nodiscard]] bool run_compile_command(int argc, char **argv, struct nw_error *error);
/* OUTPUT [OBJECT OR FLAG...] */
[[nodiscard]] bool run_link_command(int argc, char **argv, struct nw_error *error);
