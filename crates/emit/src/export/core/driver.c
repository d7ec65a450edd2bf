/* The heart of the driver: runs one test many times.
 *
 * The test runs in sweeps. A sweep lays out many instances of the test's memory, and draws at
 * random how they are spaced, which core runs which thread, and how the cores are put out of step.
 * The cores go through the instances a batch at a time, and meet before each batch. Then one core
 * counts the final states. All that depends on the system is in platform.c.
 *
 * A simulated processor may be slow, and may have no multiplier. So what is done for each instance
 * is a few additions, and all else is done once for a batch or for a sweep. */
#include "core.h"

enum {
    /* A batch has a power of two of instances, up to this many. */
    BATCH_BITS = 6,
    MAX_BATCH = 1 << BATCH_BITS,
    /* The most stores that stall a thread, and the memory that each core has to itself for them. */
    MAX_STALL = 4,
    STALL_BYTES = 4096,
    SECONDS_FOR_A_SWEEP = 20,
};

/* The run in hand. */
static const struct test *test;
static const struct settings *settings;
static uint32_t seed;
static int cores;
/* Whether there are fewer cores than threads. */
static bool is_folded;

/* The instances of the test's memory, the frames of its threads, and the cores' own memory. */
static char *instances;
static struct frames *frames;
static char *stall_memory;
/* The stacks of a test in C, when it is folded. */
static char *stacks;

/* How many times each core has come to the barrier, each in a cache line of its own. */
static struct arrival {
    volatile uintptr_t count;
    char padding[256 - sizeof(uintptr_t)];
} *arrivals;

/* One thread, as a core goes through a sweep with it. */
struct lane {
    const struct form *form;
    /* Whether it may put an instance aside. */
    bool can_wait;
    char *stacks;
    /* The frames of the batch in hand start here, and end there. */
    char *first_frame;
    char *end_frame;
};

/* How one sweep is run. */
struct sweep {
    /* These are the same on every core. */
    struct layout layout;
    int batch_bits;
    /* This core's threads, in the order in which it runs them. */
    struct lane lanes[MAX_THREADS];
    int lane_count;
    /* How many stores stall this core's last thread. */
    int stall;
    /* How many turns of an empty loop this core may wait before a batch. It is a mask. */
    uint32_t most_skew;
};

/* The next number of a xorshift generator, whose state is never 0. */
static uint32_t next_random(uint32_t *generator)
{
    uint32_t state = *generator;
    state ^= state << 13;
    state ^= state >> 17;
    state ^= state << 5;
    *generator = state;
    return state;
}

/* A random number below `limit`. */
static int draw(uint32_t *generator, int limit)
{
    int mask = 0;
    while (mask < limit - 1)
        mask = 2 * mask + 1;
    for (;;) {
        int number = (int)(next_random(generator) >> 8) & mask;
        if (number < limit)
            return number;
    }
}

static bool toss(uint32_t *generator)
{
    return draw(generator, 2) == 1;
}

static int min(int a, int b)
{
    return a < b ? a : b;
}

/* Returns once every core has called it as often as this one. */
static void meet(int core)
{
    if (cores == 1)
        return;
    int patience = settings->looks_before_yield;
    uintptr_t before = arrivals[core].count;
    signal_with(&arrivals[core].count, before + 1);
    for (int other = 0; other < cores; other++) {
        /* No core is more than one meeting behind, so the counts may wrap round. */
        int looks = 0;
        while (arrivals[other].count == before) {
            looks++;
            if (looks > patience) {
                looks = 0;
                platform_yield();
            }
        }
    }
    heed_signals();
}

/* The form in which a thread is run this time. */
static const struct form *form_of(const struct thread *thread)
{
    return is_folded || settings->most_rounds != 0 ? &thread->folded : &thread->plain;
}

static void add_lane(struct sweep *sweep, int number)
{
    const struct thread *thread = &test->thread[number];
    struct lane *lane = &sweep->lanes[sweep->lane_count];
    sweep->lane_count++;
    lane->form = form_of(thread);
    lane->can_wait = thread->plain.run != thread->folded.run;
    lane->stacks = stacks + (size_t)test->stack * MAX_BATCH * number;
    lane->end_frame = frames[number].first;
}

/* Deals the threads to the cores in a random order, and keeps those of this core. */
static void deal_threads(struct sweep *sweep, int core, uint32_t *shared)
{
    /* An inside-out shuffle: each thread takes a random place, whose holder moves to the end. */
    int order[MAX_THREADS];
    for (int thread = 0; thread < test->threads; thread++) {
        int place = draw(shared, thread + 1);
        order[thread] = place == thread ? thread : order[place];
        order[place] = thread;
    }
    /* When threads are folded, some outcomes need one of them to have a core to itself. */
    bool first_is_alone = toss(shared) && cores > 1;
    int owner = 0;
    sweep->lane_count = 0;
    for (int place = 0; place < test->threads; place++) {
        if (owner == core)
            add_lane(sweep, order[place]);
        owner++;
        if (owner == cores)
            owner = first_is_alone ? 1 : 0;
    }
}

/* Each core has a copy of the generator `shared`, and makes the same draws from it, so the cores
 * agree on a sweep without a word between them. `own` differs from core to core. */
static void draw_sweep(struct sweep *sweep, int core, uint32_t *shared, uint32_t *own)
{
    struct layout *layout = &sweep->layout;
    bool has_own_lines = toss(shared) && test->size < test->line;
    layout->memory = instances;
    layout->stride = has_own_lines ? test->line : test->size;
    /* The stride and the area are powers of two. */
    layout->instances = 1;
    for (int used = layout->stride; used < test->area; used *= 2)
        layout->instances *= 2;
    layout->instances = min(layout->instances, MAX_INSTANCES);

    sweep->batch_bits = draw(shared, BATCH_BITS + 1);
    deal_threads(sweep, core, shared);
    sweep->stall = toss(own) ? draw(own, MAX_STALL + 1) : 0;
    int skew_bits = toss(own) ? 1 + draw(own, settings->skew_bits) : 0;
    sweep->most_skew = (1u << skew_bits) - 1;
}

static inline void store(char *address, int size, uint64_t word)
{
    switch (size) {
    case 1:
        *(uint8_t *)address = (uint8_t)word;
        break;
    case 2:
        *(uint16_t *)address = (uint16_t)word;
        break;
    case 4:
        *(uint32_t *)address = (uint32_t)word;
        break;
    default:
        *(uint64_t *)address = word;
    }
}

/* Gives one cell of every instance its initial value. */
static void set_cell(const struct layout *layout, const struct cell *cell)
{
    char *address = layout->memory + test->offset[cell->location] + cell->offset;
    int stride = layout->stride;
    char *end = address + stride * layout->instances;
    uint64_t word = cell->initial.number;

    if (cell->initial.location != NO_LOCATION) {
        /* Each instance points into its own memory. */
        word += (uintptr_t)(layout->memory + test->offset[cell->initial.location]);
        for (; address != end; address += stride, word += stride)
            store(address, cell->size, word);
    } else if (cell->size == 4) {
        /* The usual size has a loop of its own, with no choice in it. */
        for (; address != end; address += stride)
            store(address, 4, word);
    } else {
        for (; address != end; address += stride)
            store(address, cell->size, word);
    }
}

/* Each cell is set by a random core, which thus starts with it in its cache. */
static void set_initial_state(const struct layout *layout, int core, uint32_t *shared)
{
    for (int n = 0; n < test->cells; n++) {
        if (draw(shared, cores) == core)
            set_cell(layout, &test->cell[n]);
    }
}

/* Notes that a batch needs one more round, if the core is its own watchdog. */
static void count_round(uint32_t *rounds)
{
    if (settings->most_rounds == 0)
        return;
    *rounds += 1;
    if (*rounds > settings->most_rounds)
        platform_fail("it hangs");
    platform_yield();
}

/* Runs this core's threads on the batch in hand. A folded thread puts an instance aside in a wait
 * loop, so the threads take turns until none has any left. */
static void run_batch(const struct sweep *sweep, struct call *call)
{
    bool resume = false;
    uint32_t rounds = 0;
    do {
        if (resume)
            count_round(&rounds);
        call->resume = resume;
        call->pending = false;
        for (int n = 0; n < sweep->lane_count; n++) {
            const struct lane *lane = &sweep->lanes[n];
            if (resume && !lane->can_wait)
                continue;
            bool is_last = n == sweep->lane_count - 1;
            call->frame = (uintptr_t)lane->first_frame;
            call->minus_end = -(uintptr_t)lane->end_frame;
            call->stacks = (uintptr_t)lane->stacks;
            call->stall = is_last && !resume ? sweep->stall : 0;
            lane->form->run(call);
            /* Without this, the next thread could read this one's stores before other cores can,
             * which would show states that the model forbids. */
            if (is_folded)
                __atomic_thread_fence(__ATOMIC_SEQ_CST);
        }
        resume = true;
    } while (call->pending);
}

/* Moves each lane on to the frames of the next batch, which has so many instances. */
static void take_frames(struct sweep *sweep, int count)
{
    bool is_whole = count == 1 << sweep->batch_bits;
    for (int n = 0; n < sweep->lane_count; n++) {
        struct lane *lane = &sweep->lanes[n];
        int size = lane->form->frame;
        lane->first_frame = lane->end_frame;
        lane->end_frame += is_whole ? size << sweep->batch_bits : size * count;
    }
}

static void run_sweep(struct sweep *sweep, int core, uint32_t *own)
{
    const struct layout *layout = &sweep->layout;
    int batch = 1 << sweep->batch_bits;
    struct call call = {
        .memory = (uintptr_t)layout->memory,
        .stride = layout->stride,
        .line = (uintptr_t)(stall_memory + core * STALL_BYTES),
        .offsets = (uintptr_t)test->offset,
        .yields = true,
    };
    for (int left = layout->instances; left > 0; left -= batch) {
        take_frames(sweep, min(left, batch));
        uint32_t skew = next_random(own) & sweep->most_skew;
        meet(core);
        for (uint32_t turn = 0; turn < skew; turn++)
            __asm__ volatile("");
        run_batch(sweep, &call);
        call.memory += layout->stride << sweep->batch_bits;
    }
}

/* All that one core does. */
static void work(int core)
{
    /* The lowest bit keeps a generator from being 0. */
    uint32_t shared = seed | 1;
    uint32_t own = (seed + 0x9E3779B9u * (core + 1)) | 1;
    uint64_t outcomes_left = settings->outcomes;
    struct sweep sweep;

    while (outcomes_left > 0) {
        draw_sweep(&sweep, core, &shared, &own);
        if ((uint64_t)sweep.layout.instances > outcomes_left)
            sweep.layout.instances = (int)outcomes_left;
        set_initial_state(&sweep.layout, core, &shared);
        run_sweep(&sweep, core, &own);
        meet(core);
        if (core == 0) {
            histogram_add(&sweep.layout);
            platform_watchdog(SECONDS_FOR_A_SWEEP);
        }
        meet(core);
        outcomes_left -= sweep.layout.instances;
    }
}

static enum order byte_order(void)
{
    const int one = 1;
    return *(const char *)&one == 1 ? LITTLE : BIG;
}

static void allocate_memory(void)
{
    instances = platform_map(test->start, test->extent);
    /* Such a test may extend the sign of a pointer, too. */
    if (test->needs_low_memory && ((uintptr_t)instances + test->extent) >> 31 != 0)
        platform_fail("cannot get memory below 2 GiB");

    frames = platform_allocate(sizeof(struct frames) * test->threads);
    for (int thread = 0; thread < test->threads; thread++) {
        int size = form_of(&test->thread[thread])->frame;
        frames[thread].size = size;
        frames[thread].first = platform_allocate((size_t)size * MAX_INSTANCES);
    }
    /* Each core's pointer is in the middle of its part, away from all other data. */
    stall_memory = (char *)platform_allocate((size_t)cores * STALL_BYTES) + STALL_BYTES / 2;
    stacks = platform_allocate((size_t)test->stack * MAX_BATCH * test->threads);

    /* The first is left unused, so that no count shares a line with what lies before. */
    arrivals = (struct arrival *)platform_allocate(sizeof(struct arrival) * (cores + 1)) + 1;
    for (int core = 0; core < cores; core++)
        arrivals[core].count = 0;
}

void run_test(const struct test *chosen_test, const struct settings *chosen_settings)
{
    uint64_t start = 0;
    platform_time(&start);
    test = chosen_test;
    settings = chosen_settings;
    seed = 0x2545F491u * (uint32_t)(start + 1);
    cores = min(test->threads, settings->cpu_count);
    is_folded = cores < test->threads;

    if (test->order != ANY_ORDER && test->order != byte_order())
        platform_fail("not supported: accesses of mixed sizes on a machine whose byte order is "
                      "not the one simulated");
    allocate_memory();
    histogram_start(test, frames, settings->outcomes);

    platform_watchdog(SECONDS_FOR_A_SWEEP);
    platform_run_on_cpus(settings->cpus, cores, work);
    platform_watchdog(0);

    struct circumstances run = {.cores = cores, .emulated_on = settings->emulated_on};
    run.has_time = platform_time(&run.microseconds);
    run.microseconds -= start;
    log_entry(test, histogram_rows(), &run);
}
