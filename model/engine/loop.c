#include "model/engine/loop.h"

#include <event2/event.h>
#include <stdlib.h>

#include "model/base/host_clock.h"

/* Large enough that a loop iteration costs under 1%, and small enough to respond within milliseconds. */
constexpr int SLICE_EVENTS = 1 << 16;

static const int stop_signals[NW_STOP_SIGNAL_COUNT] = {SIGINT, SIGTERM, SIGHUP};

static void stop_loop(struct nw_loop *loop, enum nw_stop reason)
{
    loop->stop = reason > loop->stop ? reason : loop->stop;
    event_base_loopbreak(loop->base);
}

static void handle_stop_event(evutil_socket_t source, short event_flags, void *context)
{
    struct nw_loop *loop = context;
    loop->received_sighup |= source == SIGHUP;
    stop_loop(loop, event_flags & EV_SIGNAL ? NW_INTERRUPTED : NW_TIMED_OUT);
}

/* A zero timeout, unlike an activation, lets the loop poll its other sources first. */
static void schedule_slice(struct nw_loop *loop)
{
    evtimer_add(loop->slice, &(struct timeval){});
}

sigset_t nw_get_stop_signals(void)
{
    sigset_t signals;
    sigemptyset(&signals);
    for (size_t i = 0; i < NW_STOP_SIGNAL_COUNT; i++)
        sigaddset(&signals, stop_signals[i]);
    struct sigaction hangup_action;
    if (sigaction(SIGHUP, nullptr, &hangup_action) == 0 && hangup_action.sa_handler == SIG_IGN)
        sigdelset(&signals, SIGHUP);
    return signals;
}

/* libevent is not reentrant, so signals are blocked during a slice, where nw_loop_poll finds them pending. */
static enum nw_stop run_slice(struct nw_loop *loop)
{
    if (!loop->catches_signals)
        return nw_sim_slice(loop->sim, SLICE_EVENTS);
    sigset_t previous_mask;
    pthread_sigmask(SIG_BLOCK, &loop->caught_signals, &previous_mask);
    enum nw_stop outcome = nw_sim_slice(loop->sim, SLICE_EVENTS);
    pthread_sigmask(SIG_SETMASK, &previous_mask, nullptr);
    return outcome;
}

static bool has_pending_signal(const struct nw_loop *loop)
{
    sigset_t pending;
    sigpending(&pending);
    for (size_t i = 0; i < NW_STOP_SIGNAL_COUNT; i++)
        if (sigismember(&pending, stop_signals[i]) && sigismember(&loop->caught_signals, stop_signals[i]))
            return true;
    return false;
}

static void poll_in_slice(struct nw_loop *loop)
{
    if (has_pending_signal(loop))
        stop_loop(loop, NW_INTERRUPTED);
    else if (loop->deadline_seconds > 0 && nw_read_clock_seconds(CLOCK_MONOTONIC) > loop->deadline_seconds)
        stop_loop(loop, NW_TIMED_OUT);
    loop->sim->slice_events = 0;
}

static void handle_slice_event(evutil_socket_t, short, void *context)
{
    struct nw_loop *loop = context;
    loop->outcome = run_slice(loop);
    if (loop->outcome == NW_RUNNING)
        schedule_slice(loop);
    else
        event_base_loopbreak(loop->base);
}

struct nw_loop *nw_loop_new(void)
{
    struct event_base *base = event_base_new();
    if (!base)
        return nullptr;
    struct nw_loop *loop = nw_alloc(1, sizeof(*loop));
    loop->base = base;
    loop->slice = evtimer_new(base, handle_slice_event, loop);
    loop->deadline = evtimer_new(base, handle_stop_event, loop);
    sigemptyset(&loop->caught_signals);
    for (size_t i = 0; i < NW_STOP_SIGNAL_COUNT; i++)
        loop->signals[i] = evsignal_new(base, stop_signals[i], handle_stop_event, loop);
    return loop;
}

void nw_loop_free(struct nw_loop *loop)
{
    if (!loop)
        return;
    for (size_t i = 0; i < NW_STOP_SIGNAL_COUNT; i++)
        event_free(loop->signals[i]);
    event_free(loop->slice);
    event_free(loop->deadline);
    event_base_free(loop->base);
    free(loop);
}

void nw_loop_catch_signals(struct nw_loop *loop)
{
    loop->catches_signals = true;
    loop->caught_signals = nw_get_stop_signals();
    for (size_t i = 0; i < NW_STOP_SIGNAL_COUNT; i++)
        if (sigismember(&loop->caught_signals, stop_signals[i]))
            evsignal_add(loop->signals[i], nullptr);
}

struct timeval nw_seconds_to_timeval(double seconds)
{
    long microseconds = (long)(seconds * 1e6);
    return (struct timeval){microseconds / 1000000, microseconds % 1000000};
}

void nw_loop_set_timeout(struct nw_loop *loop, double seconds)
{
    struct timeval delay = nw_seconds_to_timeval(seconds);
    loop->deadline_seconds = nw_read_clock_seconds(CLOCK_MONOTONIC) + seconds;
    evtimer_add(loop->deadline, &delay);
}

enum nw_stop nw_loop_run(struct nw_loop *loop, struct nw_sim *sim)
{
    loop->sim = sim;
    loop->outcome = NW_RUNNING;
    schedule_slice(loop);
    while (loop->outcome == NW_RUNNING && loop->stop == NW_RUNNING)
        event_base_dispatch(loop->base);
    evtimer_del(loop->slice);
    loop->sim = nullptr;
    return loop->stop ? loop->stop : loop->outcome;
}

enum nw_stop nw_loop_poll(struct nw_loop *loop)
{
    if (loop->sim)
        poll_in_slice(loop);
    else
        event_base_loop(loop->base, EVLOOP_NONBLOCK);
    return loop->stop;
}
