/* The entry of each kernel, and the nw_asc_module that lists them. */
#include <stdlib.h>
#include <string.h>

#include "model/base/arith.h"
#include "testbench/frontends/ascendc/lowering/lowering.h"

static constexpr char VARIABLES_SECTION[] = "nw_asc_variables";

/* The host's stub packs the arguments in order, each at its own alignment. */
static LLVMValueRef build_argument(const struct lowering *lowering, LLVMValueRef kernel, unsigned index,
                                   LLVMValueRef packed, uint64_t *offset)
{
    LLVMAttributeRef by_value = get_parameter_attribute(kernel, index, "byval");
    LLVMTypeRef type = by_value ? LLVMGetTypeAttributeValue(by_value) : LLVMTypeOf(LLVMGetParam(kernel, index));
    *offset = nw_round_up(*offset, by_value ? LLVMGetEnumAttributeValue(get_parameter_attribute(kernel, index, "align"))
                                            : LLVMABIAlignmentOfType(lowering->layout, type));
    LLVMValueRef position = make_i32(lowering, *offset);
    LLVMValueRef pointer = LLVMBuildGEP2(lowering->builder, lowering->i8_type, packed, &position, 1, "");
    *offset += LLVMABISizeOfType(lowering->layout, type);
    return by_value ? pointer : LLVMBuildLoad2(lowering->builder, type, pointer, "");
}

void add_kernel_entries(struct lowering *lowering)
{
    NW_EACH (kernel, &lowering->kernels) {
        kernel->name = nw_format("%s", LLVMGetValueName2(kernel->function, &(size_t){}));
        kernel->location = make_location(lowering, kernel->function);
        LLVMSetLinkage(kernel->location, LLVMExternalLinkage); /* until the descriptor refers to it */
        kernel->entry = LLVMAddFunction(lowering->module, "nw_entry",
                                        LLVMFunctionType(lowering->void_type, &lowering->pointer_type, 1, false));
        LLVMSetFunctionCallConv(kernel->function, LLVMCCallConv);
        LLVMPositionBuilderAtEnd(lowering->builder,
                                 LLVMAppendBasicBlockInContext(lowering->context, kernel->entry, ""));
        LLVMSetCurrentDebugLocation2(lowering->builder, nullptr);
        unsigned count = LLVMCountParams(kernel->function);
        LLVMValueRef *arguments = (LLVMValueRef *)nw_alloc(count, sizeof(LLVMValueRef));
        uint64_t offset = 0;
        for (unsigned i = 0; i < count; i++)
            arguments[i] = build_argument(lowering, kernel->function, i, LLVMGetParam(kernel->entry, 0), &offset);
        LLVMValueRef call = LLVMBuildCall2(lowering->builder, LLVMGlobalGetValueType(kernel->function),
                                           kernel->function, arguments, count, "");
        for (unsigned i = 0; i < count; i++) {
            if (get_parameter_attribute(kernel->function, i, "byval")) {
                LLVMAddCallSiteAttribute(call, i + 1, get_parameter_attribute(kernel->function, i, "byval"));
                LLVMAddCallSiteAttribute(call, i + 1, get_parameter_attribute(kernel->function, i, "align"));
            }
        }
        /* The entry has no debug information, so inlining the kernel there would lose its lines. */
        add_call_attribute(lowering, call, "noinline");
        LLVMBuildRetVoid(lowering->builder);
        free((void *)arguments);
    }
}

/* Adds `function` and all that it calls to `total`, unless `visited` has them. */
static void sum_reachable_code(const struct lowering *lowering, LLVMValueRef function, bool *visited,
                               struct function_summary *total)
{
    size_t index = 0;
    while (index < lowering->functions.count && lowering->functions.at[index].function != function)
        index++;
    if (index == lowering->functions.count || visited[index])
        return;
    visited[index] = true;
    total->code_bytes += lowering->functions.at[index].code_bytes;
    total->uses_unit |= lowering->functions.at[index].uses_unit;
    EACH_BLOCK (block, function)
        EACH_INSTRUCTION (instruction, block)
            if (LLVMIsACallInst(instruction))
                sum_reachable_code(lowering, LLVMGetCalledValue(instruction), visited, total);
}

static LLVMValueRef make_byte(const struct lowering *lowering, uint64_t value)
{
    return LLVMConstInt(lowering->i8_type, value, false);
}

static LLVMValueRef make_kernel_descriptor(const struct lowering *lowering, const struct kernel *kernel)
{
    struct function_summary total = {};
    bool *visited = nw_alloc(lowering->functions.count, sizeof(bool));
    sum_reachable_code(lowering, kernel->entry, visited, &total);
    free(visited);
    LLVMSetLinkage(kernel->entry, LLVMInternalLinkage);
    LLVMSetLinkage(kernel->location, LLVMPrivateLinkage);
    LLVMValueRef fields[] = {make_string(lowering, kernel->name),
                             kernel->entry,
                             kernel->location,
                             make_i32(lowering, total.code_bytes),
                             make_byte(lowering, kernel->cube_count),
                             make_byte(lowering, kernel->vector_count),
                             make_byte(lowering, total.uses_unit)};
    return LLVMConstStructInContext(lowering->context, fields, NW_LENGTH(fields), false);
}

/* The linker gathers the variables of every module into one section, and defines its bounds. */
static LLVMValueRef declare_section_bound(const struct lowering *lowering, const char *prefix)
{
    char *name = nw_format("%s%s", prefix, VARIABLES_SECTION);
    LLVMValueRef bound = LLVMAddGlobal(lowering->module, lowering->i8_type, name);
    LLVMSetLinkage(bound, LLVMExternalWeakLinkage);
    free(name);
    return bound;
}

void add_module_descriptor(const struct lowering *lowering)
{
    for (LLVMValueRef global = LLVMGetFirstGlobal(lowering->module); global; global = LLVMGetNextGlobal(global))
        if (!LLVMIsGlobalConstant(global) && !LLVMIsDeclaration(global) &&
            strncmp(LLVMGetValueName2(global, &(size_t){}), "nw_data", strlen("nw_data")) != 0)
            LLVMSetSection(global, VARIABLES_SECTION);
    size_t count = lowering->kernels.count;
    LLVMValueRef *kernels = (LLVMValueRef *)nw_alloc(count, sizeof(LLVMValueRef));
    for (size_t i = 0; i < count; i++)
        kernels[i] = make_kernel_descriptor(lowering, &lowering->kernels.at[i]);
    LLVMValueRef fields[] = {
        make_global(lowering, LLVMConstStructInContext(lowering->context, kernels, (unsigned)count, false)),
        declare_section_bound(lowering, "__start_"),
        declare_section_bound(lowering, "__stop_"),
        make_i32(lowering, count),
        make_i32(lowering, lowering->architecture),
        make_byte(lowering, lowering->is_for_cube),
    };
    free((void *)kernels);
    LLVMValueRef descriptor =
        make_global(lowering, LLVMConstStructInContext(lowering->context, fields, NW_LENGTH(fields), false));

    LLVMValueRef constructor =
        LLVMAddFunction(lowering->module, "nw_register", LLVMFunctionType(lowering->void_type, nullptr, 0, false));
    LLVMSetLinkage(constructor, LLVMInternalLinkage);
    LLVMPositionBuilderAtEnd(lowering->builder, LLVMAppendBasicBlockInContext(lowering->context, constructor, ""));
    LLVMSetCurrentDebugLocation2(lowering->builder, nullptr);
    build_call(lowering, "nw_asc_register_module", lowering->void_type, &descriptor, 1);
    LLVMBuildRetVoid(lowering->builder);
    LLVMSetSection(make_global(lowering, constructor), ".init_array.0");
}
