#include "testbench/runtime/state.h"

#include <stdlib.h>

enum nw_status nw_runtime_get_status(const struct nw_runtime *runtime)
{
    return runtime->status;
}

bool end_run(struct nw_runtime *runtime)
{
    runtime->status = NW_STATUS_ENDED;
    return false;
}

void nw_runtime_stop(struct nw_runtime *runtime)
{
    end_run(runtime);
}

bool fail_invalid(struct nw_runtime *runtime, const char *format, ...)
{
    if (runtime->status)
        return false;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(runtime->error.text, sizeof(runtime->error.text), format, arguments);
    va_end(arguments);
    runtime->status = NW_STATUS_INVALID;
    return false;
}

bool fail_with_finding(struct nw_runtime *runtime, enum nw_finding_kind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *message = nw_vformat(format, arguments);
    va_end(arguments);
    nw_report(runtime->session.sim, kind, runtime->site, 0, "%s", message);
    free(message);
    return end_run(runtime);
}

const char *nw_runtime_take_error(struct nw_runtime *runtime)
{
    if (runtime->status != NW_STATUS_INVALID)
        return nullptr;
    runtime->status = NW_STATUS_OK;
    return runtime->error.text;
}

void escalate_invalid_status(struct nw_runtime *runtime)
{
    struct session *session = &runtime->session;
    if (runtime->status != NW_STATUS_INVALID)
        return;
    if (runtime->site)
        nw_fail_at(&session->error, nw_site_get_location(session->sim, runtime->site), "%s", runtime->error.text);
    else
        nw_fail(&session->error, "%s", runtime->error.text);
    end_run(runtime);
}

bool begin_host_call(struct nw_runtime *runtime, nw_site site, const char *call)
{
    return begin_call(runtime, site) &&
           (!runtime->running_core ||
            fail_invalid(runtime, "%s belongs to the host side; a program cannot call it", call));
}

enum nw_status nw_runtime_require_host(struct nw_runtime *runtime, const char *call)
{
    begin_host_call(runtime, 0, call);
    return runtime->status;
}

bool start_simulation(struct nw_runtime *runtime)
{
    const struct nw_frontend *frontend = &runtime->frontend;
    if (runtime->has_started)
        return true;
    if ((frontend->confirm_start && !frontend->confirm_start(frontend->context)) || nw_runtime_is_dry_run(runtime))
        return end_run(runtime);
    runtime->has_started = true;
    return true;
}

bool nw_runtime_is_dry_run(const struct nw_runtime *runtime)
{
    return runtime->frontend.is_dry_run || runtime->session.options->check_only;
}

enum nw_status nw_runtime_poll(struct nw_runtime *runtime)
{
    struct session *session = &runtime->session;
    if (nw_loop_poll(session->loop)) {
        session->stop = session->loop->stop;
        end_run(runtime);
    }
    return runtime->status;
}

nw_site nw_runtime_make_site(struct nw_runtime *runtime, const char *file, int line)
{
    return runtime->session.sim ? nw_make_site(runtime->session.sim, file, line) : 0;
}

nw_site nw_runtime_make_library_site(struct nw_runtime *runtime, nw_site line, nw_site user_line)
{
    struct nw_sim *sim = runtime->session.sim;
    if (!sim || !line || !user_line)
        return line;
    struct nw_library_call caller = nw_site_get_call(sim, user_line);
    return nw_make_library_site(
        sim, (struct nw_library_call){nw_site_get_line(sim, line), caller.user_line ? caller.user_line : caller.line});
}

bool check_byte_dtype(struct nw_runtime *runtime, int64_t dtype)
{
    return check_dtype(runtime, dtype) &&
           (dtype_get_bits((enum dtype)dtype) % 8 == 0 ||
            fail_invalid(runtime, "this needs a type of whole bytes, which %s is not", dtype_names[dtype]));
}

enum nw_status nw_runtime_require_byte_dtype(struct nw_runtime *runtime, enum dtype dtype)
{
    check_byte_dtype(runtime, dtype);
    return runtime->status;
}
