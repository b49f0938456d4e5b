/* The calls of the ACL runtime that a program needs around its kernels. Valid as C and as C++. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

typedef int aclError;
typedef void *aclmdlRI;
typedef void *aclrtContext;
typedef void *aclrtEvent;
typedef void *aclrtStream;
typedef uint16_t aclFloat16;

#define ACL_SUCCESS 0
#define ACL_ERROR_NONE 0
#define ACL_ERROR_INVALID_PARAM 100000
#define ACL_ERROR_UNINITIALIZE 100001
#define ACL_ERROR_RT_INVALID_DEVICEID 107001
#define ACL_ERROR_BAD_ALLOC 200000

#define ACL_EVENT_SYNC 0x1U
#define ACL_EVENT_CAPTURE_STREAM_PROGRESS 0x2U
#define ACL_EVENT_TIME_LINE 0x8U

typedef enum { ACL_DEVICE, ACL_HOST } aclrtRunMode;
typedef enum { ACL_RT_THREAD_LEVEL } aclrtLastErrLevel;

typedef enum {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL,
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL,
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED,
} aclmdlRICaptureMode;

typedef enum {
    ACL_MEM_MALLOC_HUGE_FIRST,
    ACL_MEM_MALLOC_HUGE_ONLY,
    ACL_MEM_MALLOC_NORMAL_ONLY,
} aclrtMemMallocPolicy;

typedef enum {
    ACL_MEMCPY_HOST_TO_HOST,
    ACL_MEMCPY_HOST_TO_DEVICE,
    ACL_MEMCPY_DEVICE_TO_HOST,
    ACL_MEMCPY_DEVICE_TO_DEVICE,
    ACL_MEMCPY_DEFAULT,
} aclrtMemcpyKind;

typedef enum {
    ACL_DEV_ATTR_AICORE_CORE_NUM = 101,
    ACL_DEV_ATTR_CUBE_CORE_NUM = 102,
    ACL_DEV_ATTR_VECTOR_CORE_NUM = 201,
    ACL_DEV_ATTR_L2_CACHE_SIZE = 302,
} aclrtDevAttr;

aclError aclInit(const char *config_path);
aclError aclFinalize(void);
const char *aclGetRecentErrMsg(void);
aclError aclrtGetLastError(aclrtLastErrLevel level);
aclError aclrtGetRunMode(aclrtRunMode *mode);
aclError aclrtPeekAtLastError(aclrtLastErrLevel level);
const char *aclrtGetSocName(void);

aclError aclrtGetDeviceCount(uint32_t *count);
aclError aclrtGetDevice(int32_t *device);
aclError aclrtSetDevice(int32_t device);
aclError aclrtResetDevice(int32_t device);
aclError aclrtGetDeviceInfo(uint32_t device, aclrtDevAttr attribute, int64_t *value);
aclError aclrtSynchronizeDevice(void);

aclError aclrtCreateContext(aclrtContext *context, int32_t device);
aclError aclrtSetCurrentContext(aclrtContext context);
aclError aclrtDestroyContext(aclrtContext context);

aclError aclrtCreateStream(aclrtStream *stream);
aclError aclrtSynchronizeStream(aclrtStream handle);
aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout_ms);
aclError aclrtDestroyStream(aclrtStream stream);

aclError aclrtCreateEvent(aclrtEvent *event);
aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags);
aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags);
aclError aclrtRecordEvent(aclrtEvent handle, aclrtStream stream_handle);
aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent handle);
aclError aclrtSynchronizeEvent(aclrtEvent event);
aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end);
aclError aclrtDestroyEvent(aclrtEvent event);

aclError aclrtMalloc(void **pointer, size_t bytes, aclrtMemMallocPolicy policy);
aclError aclrtFree(void *pointer);
aclError aclrtMallocHost(void **pointer, size_t bytes);
aclError aclrtFreeHost(void *pointer);
aclError aclrtMemcpy(void *dst, size_t dst_bytes, const void *src, size_t bytes, aclrtMemcpyKind kind);
aclError aclrtMemcpyAsync(void *dst, size_t dst_bytes, const void *src, size_t bytes, aclrtMemcpyKind kind,
                          aclrtStream stream);
aclError aclrtMemset(void *dst, size_t dst_bytes, int32_t value, size_t bytes);
aclError aclrtMemsetAsync(void *dst, size_t dst_bytes, int32_t value, size_t bytes, aclrtStream stream);

aclError aclmdlRICaptureBegin(aclrtStream handle, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream handle, aclmdlRI *model);
aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream handle);
aclError aclmdlRIDebugJsonPrint(aclmdlRI model, const char *path, uint32_t flags);
aclError aclmdlRIDestroy(aclmdlRI model);

float aclFloat16ToFloat(aclFloat16 value);
aclFloat16 aclFloatToFloat16(float value);

/* Gives findings the line of the next call, and an allocation the name of its variable. */
void nw_asc_set_host_location(const char *file, uint32_t line, const char *arguments);

#ifdef __cplusplus
}

#define NW_ACL_CALL(function, ...) (nw_asc_set_host_location(__FILE__, __LINE__, #__VA_ARGS__), function(__VA_ARGS__))
#define aclrtMalloc(...) NW_ACL_CALL(aclrtMalloc, __VA_ARGS__)
#define aclrtFree(...) NW_ACL_CALL(aclrtFree, __VA_ARGS__)
#define aclrtMemcpy(...) NW_ACL_CALL(aclrtMemcpy, __VA_ARGS__)
#define aclrtMemcpyAsync(...) NW_ACL_CALL(aclrtMemcpyAsync, __VA_ARGS__)
#define aclrtMemset(...) NW_ACL_CALL(aclrtMemset, __VA_ARGS__)
#define aclrtMemsetAsync(...) NW_ACL_CALL(aclrtMemsetAsync, __VA_ARGS__)
#endif
