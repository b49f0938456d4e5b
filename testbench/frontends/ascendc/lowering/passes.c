/* Runs LLVM's passes. The chip's scalar pipe has no vector instructions, and unrolling would only slow compilation. */
#include <llvm-c/Transforms/PassBuilder.h>

#include "testbench/frontends/ascendc/lowering/lowering.h"

static LLVMPassBuilderOptionsRef create_options(void)
{
    LLVMPassBuilderOptionsRef options = LLVMCreatePassBuilderOptions();
    LLVMPassBuilderOptionsSetLoopVectorization(options, false);
    LLVMPassBuilderOptionsSetSLPVectorization(options, false);
    LLVMPassBuilderOptionsSetLoopInterleaving(options, false);
    LLVMPassBuilderOptionsSetLoopUnrolling(options, false);
    return options;
}

static void check_pass_error(LLVMErrorRef error)
{
    if (error)
        exit_with_error("optimise", LLVMGetErrorMessage(error));
}

void run_passes(const struct lowering *lowering, LLVMTargetMachineRef machine, const char *passes)
{
    check_pass_error(LLVMRunPasses(lowering->module, passes, machine, create_options()));
}

void run_function_passes(LLVMValueRef function, const char *passes)
{
    check_pass_error(LLVMRunPassesOnFunction(function, passes, nullptr, create_options()));
}
