#include "testbench/sweep/pool.h"

#include <errno.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* The time that an interrupted worker has to close its files. */
constexpr int GRACE_PERIOD_SECONDS = 5;

struct worker {
    struct pool *pool;
    pid_t pid; /* 0 if the slot is free */
    size_t job;
    bool timed_out;
    struct event *readable, *deadline;
    struct evbuffer *report;
};

struct pool {
    struct nw_loop *loop;
    const struct pool_config *config;
    NW_VEC(struct worker) workers;
    size_t started_count, running_count;
    bool stopping;
};

static void set_deadline(struct worker *worker, double seconds)
{
    struct timeval delay = nw_seconds_to_timeval(seconds);
    evtimer_add(worker->deadline, &delay);
}

static void handle_deadline(evutil_socket_t, short, void *context)
{
    struct worker *worker = context;
    worker->timed_out = true;
    kill(worker->pid, SIGKILL);
}

static void reap_worker(struct worker *worker)
{
    struct pool *pool = worker->pool;
    int status = 0;
    waitpid(worker->pid, &status, 0);
    const char *text = (const char *)evbuffer_pullup(worker->report, -1);
    struct job_result result = {
        .job = worker->job,
        .report = json_loadb(text, evbuffer_get_length(worker->report), JSON_ALLOW_NUL, nullptr),
        .signal = WIFSIGNALED(status) ? WTERMSIG(status) : 0,
        .timed_out = worker->timed_out,
    };
    pool->stopping |= !pool->config->handle_result(pool->config->context, &result);
    pool->running_count--;
    json_decref(result.report);
    event_free(worker->readable);
    event_free(worker->deadline);
    evbuffer_free(worker->report);
    *worker = (struct worker){};
}

static void handle_readable(evutil_socket_t pipe_fd, short, void *context)
{
    struct worker *worker = context;
    if (evbuffer_read(worker->report, pipe_fd, -1) > 0)
        return;
    reap_worker(worker);
    close(pipe_fd);
}

/* The loop's descriptors and signal handlers belong to the parent, so the worker releases them before it unblocks
 * signals. */
[[noreturn]] static void run_worker(const struct pool *pool, int pipe_fd, const sigset_t *signals)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    event_reinit(pool->loop->base);
    nw_loop_free(pool->loop);
    sigprocmask(SIG_SETMASK, signals, nullptr);
    json_t *report = pool->config->run_job(pool->config->context, pool->started_count);
    FILE *pipe_file = fdopen(pipe_fd, "w");
    _exit(!pipe_file || json_dumpf(report, pipe_file, JSON_COMPACT) != 0 || fclose(pipe_file) != 0);
}

static pid_t fork_worker(const struct pool *pool, int pipe_fd)
{
    sigset_t all_signals, previous;
    sigfillset(&all_signals);
    sigprocmask(SIG_SETMASK, &all_signals, &previous);
    pid_t pid = fork();
    if (pid == 0)
        run_worker(pool, pipe_fd, &previous);
    sigprocmask(SIG_SETMASK, &previous, nullptr);
    return pid;
}

static bool start_worker(struct pool *pool, struct worker *worker)
{
    int pipe_fds[2];
    if (pipe(pipe_fds) != 0)
        return false;
    pid_t pid = fork_worker(pool, pipe_fds[1]);
    close(pipe_fds[1]);
    if (pid < 0) {
        close(pipe_fds[0]);
        return false;
    }
    *worker = (struct worker){
        .pool = pool,
        .pid = pid,
        .job = pool->started_count++,
        .readable = event_new(pool->loop->base, pipe_fds[0], EV_READ | EV_PERSIST, handle_readable, worker),
        .deadline = evtimer_new(pool->loop->base, handle_deadline, worker),
        .report = evbuffer_new(),
    };
    pool->running_count++;
    event_add(worker->readable, nullptr);
    if (pool->config->timeout_s > 0)
        set_deadline(worker, pool->config->timeout_s);
    return true;
}

/* Uses fewer workers if fork fails. Returns false if none is running. */
static bool start_workers(struct pool *pool)
{
    NW_EACH (worker, &pool->workers)
        if (!worker->pid && !pool->stopping && pool->started_count < pool->config->job_count &&
            !start_worker(pool, worker))
            return pool->running_count > 0;
    return true;
}

static void interrupt_workers(struct pool *pool)
{
    pool->stopping = true;
    NW_EACH (worker, &pool->workers) {
        if (worker->pid) {
            kill(worker->pid, SIGTERM);
            set_deadline(worker, GRACE_PERIOD_SECONDS);
        }
    }
}

bool pool_run(struct nw_loop *loop, const struct pool_config *config, struct nw_error *error)
{
    struct pool pool = {
        .loop = loop,
        .config = config,
        .workers = {nw_alloc(config->worker_count, sizeof(struct worker)), config->worker_count},
    };
    bool succeeded;
    while ((succeeded = start_workers(&pool)) && pool.running_count) {
        enum nw_stop previous = loop->stop;
        event_base_loop(loop->base, EVLOOP_ONCE);
        if (loop->stop != previous)
            interrupt_workers(&pool);
    }
    if (!succeeded)
        nw_fail(error, "cannot start a worker: %s", strerror(errno));
    free(pool.workers.at);
    return succeeded;
}
