/* Small queries and builders on LLVM IR. */
#include <llvm-c/DebugInfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "testbench/frontends/ascendc/lowering/lowering.h"
#include "testbench/frontends/ascendc/lowering_status.h"

constexpr unsigned MAX_CALL_ARGUMENTS = 4;

/* LLVM's objects are not freed, so this skips the exit handlers that would look for them. */
void exit_with_error(const char *step, const char *message)
{
    fprintf(stderr, "npuwave-lower: cannot %s: %s\n", step, message);
    _exit(LOWERING_FAILED);
}

const char *get_name(LLVMValueRef value)
{
    return LLVMGetValueName2(value, &(size_t){});
}

uint32_t intern_value(value_list *list, LLVMValueRef value)
{
    uint32_t index = 0;
    while (index < list->count && list->at[index] != value)
        index++;
    if (index == list->count)
        nw_push(list, value);
    return index;
}

unsigned get_attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

LLVMAttributeRef get_parameter_attribute(LLVMValueRef function, unsigned index, const char *name)
{
    return LLVMGetEnumAttributeAtIndex(function, index + 1, get_attribute_kind(name));
}

LLVMTypeRef get_by_value_type(LLVMValueRef function, unsigned index)
{
    LLVMAttributeRef attribute = get_parameter_attribute(function, index, "byval");
    return attribute ? LLVMGetTypeAttributeValue(attribute) : nullptr;
}

void add_call_attribute(const struct lowering *lowering, LLVMValueRef call, const char *name)
{
    LLVMAddCallSiteAttribute(call, LLVMAttributeFunctionIndex,
                             LLVMCreateEnumAttribute(lowering->context, get_attribute_kind(name), 0));
}

void set_role(LLVMValueRef function, const char *role, int64_t value)
{
    char *text = nw_format("%lld", (long long)value);
    LLVMAddTargetDependentFunctionAttr(function, role, text);
    free(text);
}

void replace_instruction(LLVMValueRef instruction, LLVMValueRef value)
{
    if (LLVMGetFirstUse(instruction))
        LLVMReplaceAllUsesWith(instruction, value);
    LLVMInstructionEraseFromParent(instruction);
}

bool is_address_taken(LLVMValueRef function)
{
    EACH_USE(use, function)
    if (!LLVMIsACallInst(LLVMGetUser(use)) || LLVMGetCalledValue(LLVMGetUser(use)) != function)
        return true;
    return false;
}

LLVMValueRef declare_function(const struct lowering *lowering, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetNamedFunction(lowering->module, name);
    return function ? function : LLVMAddFunction(lowering->module, name, type);
}

LLVMValueRef make_i32(const struct lowering *lowering, uint64_t value)
{
    return LLVMConstInt(lowering->i32_type, value, false);
}

LLVMValueRef make_global(const struct lowering *lowering, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(lowering->module, LLVMTypeOf(value), "nw_data");
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

LLVMValueRef make_string(const struct lowering *lowering, const char *text)
{
    char *name = nw_format("nw_string %s", text);
    LLVMValueRef global = LLVMGetNamedGlobal(lowering->module, name);
    if (!global) {
        global = make_global(lowering, LLVMConstStringInContext2(lowering->context, text, strlen(text), false));
        LLVMSetGlobalConstant(global, true);
        LLVMSetValueName2(global, name, strlen(name));
    }
    free(name);
    return global;
}

LLVMValueRef build_call(const struct lowering *lowering, const char *name, LLVMTypeRef result_type,
                        LLVMValueRef *arguments, unsigned count)
{
    LLVMTypeRef types[MAX_CALL_ARGUMENTS];
    for (unsigned i = 0; i < count; i++)
        types[i] = LLVMTypeOf(arguments[i]);
    LLVMTypeRef type = LLVMFunctionType(result_type, types, count, false);
    return LLVMBuildCall2(lowering->builder, type, declare_function(lowering, name, type), arguments, count, "");
}

LLVMValueRef build_enter_call(const struct lowering *lowering, LLVMValueRef location, uint32_t flags)
{
    LLVMValueRef arguments[] = {location, make_i32(lowering, flags), make_i32(lowering, 0), make_i32(lowering, 0)};
    return build_call(lowering, "nw_asc_enter_call", lowering->i32_type, arguments, NW_LENGTH(arguments));
}

bool is_call_to(LLVMValueRef instruction, const char *prefix)
{
    return LLVMIsACallInst(instruction) &&
           !strncmp(LLVMGetValueName2(LLVMGetCalledValue(instruction), &(size_t){}), prefix, strlen(prefix));
}

LLVMValueRef find_base_object(LLVMValueRef pointer)
{
    for (;; pointer = LLVMGetOperand(pointer, 0)) {
        LLVMOpcode opcode = LLVMIsAInstruction(pointer)    ? LLVMGetInstructionOpcode(pointer)
                            : LLVMIsAConstantExpr(pointer) ? LLVMGetConstOpcode(pointer)
                                                           : LLVMUnreachable;
        if (opcode != LLVMGetElementPtr && opcode != LLVMAddrSpaceCast)
            return pointer;
    }
}

/* As the compiler was given it. The text is not null-terminated. */
static const char *get_file_name(LLVMMetadataRef scope, unsigned *length)
{
    LLVMMetadataRef file = scope ? LLVMDIScopeGetFile(scope) : nullptr;
    *length = 0;
    return file ? LLVMDIFileGetFilename(file, length) : "";
}

static bool is_header_scope(const struct lowering *lowering, LLVMMetadataRef scope)
{
    unsigned length;
    const char *name = get_file_name(scope, &length);
    size_t prefix_length = strlen(lowering->header_directory);
    return length > prefix_length && !memcmp(name, lowering->header_directory, prefix_length);
}

bool is_in_header(const struct lowering *lowering, LLVMValueRef value)
{
    if (LLVMIsAFunction(value))
        return is_header_scope(lowering, LLVMGetSubprogram(value));
    LLVMMetadataRef location = LLVMInstructionGetDebugLoc(value);
    return location && is_header_scope(lowering, LLVMDILocationGetScope(location));
}

/* An instruction that the optimiser has merged has no line of its own, and takes that of the next. */
static LLVMMetadataRef find_user_location(const struct lowering *lowering, LLVMValueRef instruction)
{
    for (; instruction; instruction = LLVMGetNextInstruction(instruction))
        for (LLVMMetadataRef location = LLVMInstructionGetDebugLoc(instruction); location;
             location = LLVMDILocationGetInlinedAt(location))
            if (LLVMDILocationGetLine(location) && !is_header_scope(lowering, LLVMDILocationGetScope(location)))
                return location;
    return nullptr;
}

struct source_line find_source_line(const struct lowering *lowering, LLVMValueRef value)
{
    LLVMMetadataRef location = LLVMIsAInstruction(value) ? find_user_location(lowering, value) : nullptr;
    LLVMValueRef function = LLVMIsAFunction(value) ? value : LLVMGetBasicBlockParent(LLVMGetInstructionParent(value));
    LLVMMetadataRef scope = location ? LLVMDILocationGetScope(location) : LLVMGetSubprogram(function);
    return (struct source_line){scope ? LLVMDIScopeGetFile(scope) : nullptr, location ? LLVMDILocationGetLine(location)
                                                                             : scope  ? LLVMDISubprogramGetLine(scope)
                                                                                      : 0};
}

LLVMValueRef make_location_value(const struct lowering *lowering, struct source_line line)
{
    unsigned length;
    const char *name = get_file_name(line.file, &length);
    char *file = nw_format("%.*s", (int)length, name);
    LLVMValueRef fields[] = {make_string(lowering, file), make_i32(lowering, line.number), make_i32(lowering, 0)};
    free(file);
    return LLVMConstStructInContext(lowering->context, fields, NW_LENGTH(fields), false);
}

LLVMValueRef make_location(const struct lowering *lowering, LLVMValueRef value)
{
    return make_global(lowering, make_location_value(lowering, find_source_line(lowering, value)));
}

void exit_with_source_error(const struct lowering *lowering, LLVMValueRef value, const char *format, ...)
{
    struct source_line line = find_source_line(lowering, value);
    unsigned length;
    const char *file = get_file_name(line.file, &length);
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%.*s:%u: error: %s\n", (int)length, file, line.number, nw_vformat(format, arguments));
    va_end(arguments);
    _exit(LOWERING_FAILED);
}

const char *get_called_api_name(const struct lowering *lowering, LLVMValueRef call)
{
    constexpr int NAME_OPERAND = 2; /* of a DISubprogram */
    const char *name = get_name(LLVMGetCalledValue(call));
    for (LLVMMetadataRef location = LLVMInstructionGetDebugLoc(call);
         location && is_header_scope(lowering, LLVMDILocationGetScope(location));
         location = LLVMDILocationGetInlinedAt(location)) {
        LLVMValueRef scope = LLVMMetadataAsValue(lowering->context, LLVMDILocationGetScope(location));
        unsigned length;
        const char *text = LLVMGetMetadataKind(LLVMDILocationGetScope(location)) == LLVMDISubprogramMetadataKind
                               ? LLVMGetMDString(LLVMGetOperand(scope, NAME_OPERAND), &length)
                               : nullptr;
        name = text ? nw_format("%.*s", (int)length, text) : name;
    }
    return name;
}
