/* Usage: npuwave-lower INPUT.bc OUTPUT.o HEADER_DIRECTORY ARCHITECTURE cube|vector */
#include <llvm-c/BitReader.h>
#include <llvm-c/Comdat.h>
#include <llvm-c/DebugInfo.h>
#include <llvm-c/TargetMachine.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/frontends/ascendc/lowering/exports.h"
#include "testbench/frontends/ascendc/lowering_status.h"

static LLVMTargetMachineRef create_host_machine(void)
{
    LLVMInitializeNativeTarget();
    LLVMInitializeNativeAsmPrinter();
    char *triple = LLVMGetDefaultTargetTriple(), *message;
    LLVMTargetRef target;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        exit_with_error("find the host's target", message);
    return LLVMCreateTargetMachine(target, triple, "", "", LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelDefault);
}

static LLVMModuleRef read_module(LLVMContextRef context, const char *path)
{
    LLVMMemoryBufferRef buffer;
    LLVMModuleRef module;
    char *message;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &message))
        exit_with_error("read its input", message);
    if (LLVMParseBitcodeInContext2(context, buffer, &module))
        exit_with_error("parse", path);
    return module;
}

static void make_internal(LLVMValueRef global)
{
    LLVMSetComdat(global, nullptr);
    LLVMSetLinkage(global, LLVMInternalLinkage);
}

/* clang compiled the module for NVPTX, whose types are laid out as the host's are. Only the kernels' entries stay
 * visible, and every function of the headers is inlined, so that each of its calls has a line of the user's. */
static void retarget_module(const struct lowering *lowering, LLVMTargetMachineRef machine)
{
    LLVMSetTarget(lowering->module, LLVMGetTargetMachineTriple(machine));
    LLVMSetModuleDataLayout(lowering->module, lowering->layout);
    EACH_FUNCTION (function, lowering->module) {
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, "target-cpu", strlen("target-cpu"));
        LLVMRemoveStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, "target-features",
                                         strlen("target-features"));
        /* C++ lets a compiler delete an endless loop; here it must run, and end as a livelock. */
        LLVMRemoveEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex, get_attribute_kind("mustprogress"));
        if (LLVMIsDeclaration(function))
            continue;
        make_internal(function);
        if (is_in_header(lowering, function))
            LLVMAddAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                    LLVMCreateEnumAttribute(lowering->context, get_attribute_kind("alwaysinline"), 0));
    }
    for (LLVMValueRef global = LLVMGetFirstGlobal(lowering->module), next; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (!strcmp(LLVMGetValueName2(global, &(size_t){}), "llvm.compiler.used"))
            LLVMDeleteGlobal(global);
        else if (!LLVMIsDeclaration(global) && LLVMGetLinkage(global) != LLVMAppendingLinkage)
            make_internal(global);
    }
}

static bool needs_cube_module(const struct lowering *lowering)
{
    NW_EACH (kernel, &lowering->kernels)
        if (kernel->cube_count || !kernel->vector_count)
            return !lowering->is_for_cube;
    return false;
}

int main(int argc, char **argv)
{
    if (argc != 6)
        exit_with_error("start", "expected INPUT.bc OUTPUT.o HEADER_DIRECTORY ARCHITECTURE cube|vector");
    LLVMTargetMachineRef machine = create_host_machine();
    LLVMContextRef context = LLVMContextCreate();
    struct lowering lowering = {
        .context = context,
        .module = read_module(context, argv[1]),
        .builder = LLVMCreateBuilderInContext(context),
        .layout = LLVMCreateTargetDataLayout(machine),
        .pointer_type = LLVMPointerTypeInContext(context, 0),
        .void_type = LLVMVoidTypeInContext(context),
        .i8_type = LLVMInt8TypeInContext(context),
        .i32_type = LLVMInt32TypeInContext(context),
        .i64_type = LLVMInt64TypeInContext(context),
        .header_directory = argv[3],
        .architecture = (uint32_t)strtoul(argv[4], nullptr, 10),
        .is_for_cube = !strcmp(argv[5], "cube"),
    };
    lower_annotations(&lowering);
    lower_global_ub_arrays(&lowering);
    bool has_exports = rename_exports(&lowering);
    retarget_module(&lowering, machine);
    publish_exports(&lowering);
    add_kernel_entries(&lowering);
    lower_simt_functions(&lowering);
    run_passes(&lowering, machine, "globaldce,function(sroa,simplifycfg),always-inline,globaldce");
    add_call_locations(&lowering);
    lower_loop_indices(&lowering);
    run_passes(&lowering, machine, "default<O2>");
    reject_native_simt_calls(&lowering);
    instrument_functions(&lowering);
    add_module_descriptor(&lowering);
    LLVMStripModuleDebugInfo(lowering.module);
    char *message;
    if (LLVMTargetMachineEmitToFile(machine, lowering.module, argv[2], LLVMObjectFile, &message))
        exit_with_error("write its output", message);
    _exit(needs_cube_module(&lowering) || (has_exports && !lowering.is_for_cube) ? LOWERING_NEEDS_CUBE : LOWERING_DONE);
}
