#include "testbench/frontends/ascendc/lowering/exports.h"

#include <stdlib.h>
#include <string.h>

/* The driver gives every function this attribute. */
static constexpr char ATTRIBUTE[] = "nw-exports";

static bool has_attribute(LLVMValueRef function, const char *name)
{
    return LLVMGetStringAttributeAtIndex(function, LLVMAttributeFunctionIndex, name, (unsigned)strlen(name));
}

static const char *get_suffix(const struct lowering *lowering)
{
    return lowering->is_for_cube ? ".nw_cube" : ".nw_vector";
}

static void add_suffix(const struct lowering *lowering, LLVMValueRef symbol)
{
    char *name = nw_format("%s%s", get_name(symbol), get_suffix(lowering));
    LLVMSetValueName2(symbol, name, strlen(name));
    free(name);
}

/* An undefined function with a C name, or of namespace std, is npuwave's or a library's. */
static bool is_shared_function(LLVMValueRef function)
{
    const char *name = get_name(function);
    return LLVMGetLinkage(function) == LLVMExternalLinkage &&
           LLVMGetFunctionCallConv(function) != LLVMPTXKernelCallConv && !has_attribute(function, SIMT_CALLEE) &&
           !strncmp(name, "_Z", 2) && strncmp(name, "_ZSt", 4) != 0;
}

bool rename_exports(const struct lowering *lowering)
{
    bool has_exports = false;
    EACH_FUNCTION (function, lowering->module)
        has_exports |= has_attribute(function, ATTRIBUTE);
    if (!has_exports)
        return false;
    EACH_FUNCTION (function, lowering->module)
        if (is_shared_function(function))
            add_suffix(lowering, function);
    for (LLVMValueRef global = LLVMGetFirstGlobal(lowering->module); global; global = LLVMGetNextGlobal(global)) {
        LLVMLinkage linkage = LLVMGetLinkage(global);
        if (!LLVMIsGlobalConstant(global) && (linkage == LLVMExternalLinkage || linkage == LLVMLinkOnceODRLinkage))
            add_suffix(lowering, global);
    }
    return true;
}

static void publish_symbol(const struct lowering *lowering, LLVMValueRef symbol)
{
    if (strstr(get_name(symbol), get_suffix(lowering)) && !LLVMIsDeclaration(symbol)) {
        LLVMSetLinkage(symbol, LLVMWeakODRLinkage);
        LLVMSetVisibility(symbol, LLVMHiddenVisibility);
    }
}

void publish_exports(const struct lowering *lowering)
{
    EACH_FUNCTION (function, lowering->module)
        publish_symbol(lowering, function);
    for (LLVMValueRef global = LLVMGetFirstGlobal(lowering->module); global; global = LLVMGetNextGlobal(global))
        publish_symbol(lowering, global);
}
