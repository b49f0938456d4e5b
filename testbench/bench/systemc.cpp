// The benchmark's work on SystemC, with SC_METHOD throughout. KIND is timers, or a pipeline in one of two styles:
// clocked, on sc_fifo; or woken, on a channel with timed events, where a stage sleeps as it does in npuwave.
#include <cstdlib>
#include <string>
#include <systemc>
#include <utility>

#include "testbench/bench/work.h"

using namespace sc_core;

namespace
{

sc_time cycles_to_time(uint64_t count)
{
    return sc_time::from_value(count * CYCLE_PS);
}

uint64_t get_current_cycle()
{
    return sc_time_stamp().value() / CYCLE_PS;
}

struct timer : sc_module {
    struct work work = {};
    sc_event due;

    SC_CTOR(timer)
    {
        SC_METHOD(fire);
        sensitive << due;
    }

    void fire()
    {
        due.notify(cycles_to_time(timer_fire(&work, get_current_cycle())));
    }
};

// A token and its credit each take a cycle: sc_fifo shows a change only after the clock edge that made it.
struct clocked_stage : sc_module {
    struct work work = {};
    uint64_t free_at = 0;
    sc_in_clk clock;
    sc_port<sc_fifo_in_if<uint64_t>, 1, SC_ZERO_OR_MORE_BOUND> in;
    sc_port<sc_fifo_out_if<uint64_t>, 1, SC_ZERO_OR_MORE_BOUND> out;

    SC_CTOR(clocked_stage)
    {
        SC_METHOD(step);
        sensitive << clock.pos();
        dont_initialize();
    }

    void step()
    {
        uint64_t now = get_current_cycle(), token = 0;
        if (now < free_at || (out.size() && !out->num_free()) || (in.size() && !in->nb_read(token)))
            return;
        free_at = now + stage_serve(&work, now, &token);
        if (out.size())
            out->nb_write(token);
    }
};

// Each stage owns its input queue. `arrival` is that of an entry's token or, once it is empty, of its credit.
struct woken_stage : sc_module {
    struct entry {
        uint64_t token, arrival;
        bool full;
    };

    struct work work = {};
    uint64_t free_at = 0, head = 0, tail = 0;
    entry entries[QUEUE_DEPTH] = {};
    woken_stage *previous = nullptr, *next = nullptr;
    bool waits_for_token = false, waits_for_credit = false;
    sc_event due;

    SC_CTOR(woken_stage)
    {
        SC_METHOD(step);
        sensitive << due;
    }

    // Whether `awaited` is in the state `full` now. If not, the stage will be woken when it is.
    bool poll_entry(const entry &awaited, bool full, bool &waits, uint64_t now)
    {
        waits = awaited.full != full;
        if (!waits && awaited.arrival > now)
            due.notify(cycles_to_time(awaited.arrival - now));
        return !waits && awaited.arrival <= now;
    }

    void step()
    {
        uint64_t now = get_current_cycle(), token = 0;
        if ((previous && !poll_entry(entries[head % QUEUE_DEPTH], true, waits_for_token, now)) ||
            (next && !poll_entry(next->entries[tail % QUEUE_DEPTH], false, waits_for_credit, now)))
            return;
        if (previous) {
            token = entries[head % QUEUE_DEPTH].token;
            entries[head++ % QUEUE_DEPTH] = {0, now + 1, false};
            if (std::exchange(previous->waits_for_credit, false))
                previous->due.notify(cycles_to_time(1));
        }
        free_at = now + stage_serve(&work, now, &token);
        if (next) {
            next->entries[tail++ % QUEUE_DEPTH] = {token, now + 1, true};
            if (std::exchange(next->waits_for_token, false))
                next->due.notify(cycles_to_time(1));
        }
        due.notify(cycles_to_time(free_at - now));
    }
};

template <class module> void measure_run(sc_vector<module> &modules, uint64_t cycle_count)
{
    for (size_t i = 0; i < modules.size(); i++)
        modules[i].work = work_make(i);
    sc_start(SC_ZERO_TIME); // elaboration is not timed
    clock_t start = clock();
    sc_start(cycles_to_time(cycle_count));
    clock_t elapsed = clock() - start;
    struct work total = {};
    for (const module &instance : modules)
        work_add(&total, &instance.work);
    work_print(&total, elapsed);
}

void run_clocked(size_t count, uint64_t cycle_count)
{
    sc_clock clock("clock", cycles_to_time(1));
    sc_vector<clocked_stage> stages("stage", count);
    sc_vector<sc_fifo<uint64_t>> queues("queue");
    queues.init(count - 1, [](const char *name, size_t) { return new sc_fifo<uint64_t>(name, QUEUE_DEPTH); });
    for (clocked_stage &stage : stages)
        stage.clock(clock);
    for (size_t i = 0; i + 1 < count; i++) {
        stages[i].out(queues[i]);
        stages[i + 1].in(queues[i]);
    }
    measure_run(stages, cycle_count);
}

void run_woken(size_t count, uint64_t cycle_count)
{
    sc_vector<woken_stage> stages("stage", count);
    for (size_t i = 0; i + 1 < count; i++) {
        stages[i].next = &stages[i + 1];
        stages[i + 1].previous = &stages[i];
    }
    measure_run(stages, cycle_count);
}

void run_timers(size_t count, uint64_t cycle_count)
{
    // Never destroyed: SystemC takes quadratic time to destroy its modules.
    static auto *timers = new sc_vector<timer>("timer", count);
    measure_run(*timers, cycle_count);
}

} // namespace

int sc_main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    std::string kind = argv[1];
    auto run = kind == "timers" ? run_timers : kind == "clocked" ? run_clocked : run_woken;
    run(std::stoul(argv[2]), std::stoull(argv[3]));
    return EXIT_SUCCESS;
}
