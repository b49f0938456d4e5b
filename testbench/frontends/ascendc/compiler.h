/* Compiles Ascend C with clang's CUDA mode and npuwave-lower. The compiler's messages go to standard error. */
#pragma once

#include <stdint.h>

#include "model/base/error.h"

/* Of the headers and the CMake modules, among the data files. */
#define ASCENDC_DIRECTORY "testbench/frontends/ascendc"

typedef NW_VEC(const char *) argument_list;

struct compilation {
    const char *source;
    uint32_t architecture; /* __NPU_ARCH__ */
    argument_list flags;   /* for clang, such as -D and -I */
};

/* Writes a shared object, or with `is_linked` false a relocatable one. `dependency_file` gets a rule for make. */
[[nodiscard]] bool compile_ascendc(const struct compilation *compilation, const char *output, bool is_linked,
                                   const char *dependency_file, struct nw_error *error);

/* Links a shared object from `arguments`, which are objects and flags, and end with null. */
[[nodiscard]] bool link_ascendc(const char *output, const char *const *arguments, struct nw_error *error);

/* All else that an output depends on: the tools and their fixed flags. The caller frees it. */
char *describe_toolchain(void);
