/* The core of the driver: runs one test many times, and prints its histogram.
 *
 * The test runs in sweeps. A sweep lays out many instances of the test's memory, and draws at
 * random how they are spaced, which core runs which thread, and how the cores are put out of step.
 * The cores go through the instances a batch at a time, and meet before each batch. Then one core
 * counts the final states. All that depends on the system is in platform.c. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "driver.h"
#include "platform.h"

enum {
    /* A sweep has at most this many instances, in at most this many bytes. */
    MAX_INSTANCES = 256,
    SWEEP_BYTES = 1 << 16,
    /* A batch has a power of two of them, up to this many. */
    BATCH_BITS = 6,
    MAX_BATCH = 1 << BATCH_BITS,
    /* The largest frame, in which a thread leaves the registers of one instance. The code in
     * tests.c counts on this much. */
    MAX_FRAME = 528,
    /* The histogram is a hash table of this many rows, and is kept at most half full. */
    ROW_BITS = 16,
    ROWS = 1 << ROW_BITS,
    /* A word this near to a location, in a slot that may hold an address, is an offset from it.
     * Each test's `start` keeps its memory this far from its numbers. */
    ADDRESS_REACH = 1 << 20,
    /* The memory that each core has to itself, for the stores that stall it. */
    STALL_BYTES = 4096,
    LOOKS_BEFORE_YIELD = 1000000,
    SECONDS_FOR_A_SWEEP = 20,
};

/* The run in hand. */
static const struct test *test;
static const struct settings *settings;
static uint64_t seed;
static int cores;
/* Whether there are fewer cores than threads. */
static bool is_folded;

/* The instances of the test's memory, the frames of its threads, and the cores' own memory. */
static char *instances;
static char *frames;
static char *stall_memory;
/* The stacks of a test in C, when it is folded. */
static char *stacks;

/* How many times each core has come to the barrier, each in a cache line of its own. */
static struct {
    uint64_t count;
    char padding[248];
} arrivals[MAX_THREADS];

/* The histogram: for each row, its count and the shown slots of its state. */
static uint64_t counts[ROWS];
static struct value *states;
static int state_count;
/* Every slot of the state that is being counted. */
static struct value *final_state;

/* How one sweep is run. */
struct sweep {
    /* These are the same on every core. */
    int instances;
    int stride;
    int batch;
    /* This core's threads, in the order in which it runs them. */
    int threads[MAX_THREADS];
    int thread_count;
    /* How many stores stall this core's last thread. */
    int stall;
    /* How many turns of an empty loop this core may wait before a batch. */
    int most_skew;
};

static void *allocate(size_t size)
{
    /* A test may show no slot, and calloc() may then return a null pointer. */
    void *memory = calloc(1, size + 1);
    if (!memory)
        platform_fail("out of memory");
    return memory;
}

/* The next number below `limit`, from a linear congruential generator. */
static int draw(uint64_t *generator, int limit)
{
    *generator = *generator * 6364136223846793005u + 1;
    return (int)(*generator >> 33) % limit;
}

static bool toss(uint64_t *generator)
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
    uint64_t count = arrivals[core].count + 1;
    __atomic_store_n(&arrivals[core].count, count, __ATOMIC_RELEASE);
    for (int other = 0; other < cores; other++) {
        int looks = 0;
        while (__atomic_load_n(&arrivals[other].count, __ATOMIC_ACQUIRE) < count) {
            looks++;
            if (looks > LOOKS_BEFORE_YIELD) {
                looks = 0;
                platform_yield();
            }
        }
    }
}

static uint64_t load(const char *address, int size)
{
    switch (size) {
    case 1:
        return *(const uint8_t *)address;
    case 2:
        return *(const uint16_t *)address;
    case 4:
        return *(const uint32_t *)address;
    default:
        return *(const uint64_t *)address;
    }
}

static void store(char *address, int size, uint64_t word)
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

static char *instance_memory(const struct sweep *sweep, int instance)
{
    return instances + instance * sweep->stride;
}

static char *location_in(char *memory, int location)
{
    return memory + test->offset[location];
}

/* The form in which a thread is run this time. */
static const struct form *form_of(const struct thread *thread)
{
    return is_folded ? &thread->folded : &thread->plain;
}

static char *frame_of(int thread, int instance)
{
    char *first = frames + thread * MAX_INSTANCES * MAX_FRAME;
    return first + instance * form_of(&test->thread[thread])->frame;
}

/* A word as an offset from the nearest location, if one is in reach, or else as a number. */
static struct value as_address(int64_t word, char *memory)
{
    struct value value = {.location = NO_LOCATION, .number = word};
    int64_t nearest = ADDRESS_REACH;
    for (int location = 0; location < test->locations; location++) {
        int64_t offset = (uint64_t)word - (uintptr_t)location_in(memory, location);
        if (offset > -nearest && offset < nearest) {
            nearest = llabs(offset);
            value = (struct value){.location = location, .number = offset};
        }
    }
    return value;
}

/* The bits of a word that a slot shows, extended as its type says. */
static int64_t shown_bits(const struct slot *slot, int64_t word)
{
    int unused = 64 - slot->bits;
    uint64_t at_top = (uint64_t)(word >> slot->shift) << unused;
    return slot->is_signed ? (int64_t)at_top >> unused : (int64_t)(at_top >> unused);
}

static struct value final_value(const struct slot *slot, int instance, char *memory)
{
    struct value value = slot->constant;
    if (slot->source == FRAME)
        value.number = load(frame_of(slot->owner, instance) + slot->offset, 8);
    if (slot->source == MEMORY)
        value.number = load(location_in(memory, slot->owner) + slot->offset, slot->size);
    if (slot->may_be_address && slot->source != CONSTANT)
        value = as_address(value.number, memory);
    if (value.location == NO_LOCATION)
        value.number = shown_bits(slot, value.number);
    return value;
}

static struct value *state_in_row(size_t row)
{
    return states + row * test->shown;
}

/* Adds the final state of one instance to the histogram, unless the filter leaves it out. */
static void count_instance(int instance, char *memory)
{
    for (int slot = 0; slot < test->slots; slot++)
        final_state[slot] = final_value(&test->slot[slot], instance, memory);
    if (!test->keeps(final_state))
        return;

    uint64_t hash = 0;
    for (int slot = 0; slot < test->shown; slot++) {
        hash += (uint64_t)final_state[slot].number + (uint64_t)final_state[slot].location;
        hash *= 0x9E3779B97F4A7C15u;
    }
    size_t size = test->shown * sizeof(struct value);
    size_t row = hash >> (64 - ROW_BITS);
    while (counts[row] != 0 && memcmp(state_in_row(row), final_state, size) != 0)
        row = (row + 1) % ROWS;

    if (counts[row] == 0) {
        state_count++;
        if (state_count > ROWS / 2)
            platform_fail("too many states");
        memcpy(state_in_row(row), final_state, size);
    }
    counts[row]++;
}

/* Deals the threads to the cores in a random order, and keeps those of this core. */
static void deal_threads(struct sweep *sweep, int core, uint64_t *shared)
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
    sweep->thread_count = 0;
    for (int place = 0; place < test->threads; place++) {
        int owner = place % cores;
        if (first_is_alone && place > 0)
            owner = 1 + (place - 1) % (cores - 1);
        if (owner == core)
            sweep->threads[sweep->thread_count++] = order[place];
    }
}

/* Each core has a copy of the generator `shared`, and makes the same draws from it, so the cores
 * agree on a sweep without a word between them. `own` differs from core to core. */
static struct sweep draw_sweep(int core, uint64_t outcomes_left, uint64_t *shared, uint64_t *own)
{
    struct sweep sweep;
    bool has_own_lines = toss(shared) && test->size < test->line;
    sweep.stride = has_own_lines ? test->line : test->size;
    sweep.batch = 1 << draw(shared, BATCH_BITS + 1);
    sweep.instances = min(SWEEP_BYTES / sweep.stride, MAX_INSTANCES);
    if ((uint64_t)sweep.instances > outcomes_left)
        sweep.instances = (int)outcomes_left;
    deal_threads(&sweep, core, shared);
    sweep.stall = toss(own) ? draw(own, 5) : 0;
    sweep.most_skew = toss(own) ? 1 << draw(own, 12) : 0;
    return sweep;
}

/* Each cell is set by a random core, which thus starts with it in its cache. */
static void set_initial_state(const struct sweep *sweep, int core, uint64_t *shared)
{
    for (int n = 0; n < test->cells; n++) {
        const struct cell *cell = &test->cell[n];
        if (draw(shared, cores) != core)
            continue;
        for (int instance = 0; instance < sweep->instances; instance++) {
            char *memory = instance_memory(sweep, instance);
            uint64_t word = cell->initial.number;
            if (cell->initial.location != NO_LOCATION)
                word += (uintptr_t)location_in(memory, cell->initial.location);
            store(location_in(memory, cell->location) + cell->offset, cell->size, word);
        }
    }
}

/* Runs this core's threads on the instances from `first` up to `end`. A folded thread puts an
 * instance aside in a wait loop, so the threads take turns until none has any left. */
static void run_batch(const struct sweep *sweep, struct call *call, int first, int end)
{
    call->resume = false;
    do {
        call->pending = false;
        for (int n = 0; n < sweep->thread_count; n++) {
            int number = sweep->threads[n];
            const struct thread *thread = &test->thread[number];
            bool can_wait = thread->plain.run != thread->folded.run;
            bool is_last = n == sweep->thread_count - 1;

            call->frame = (uintptr_t)frame_of(number, first);
            call->minus_end = -(uintptr_t)frame_of(number, end);
            call->stacks = (uintptr_t)(stacks + (size_t)number * MAX_BATCH * test->stack);
            call->stall = is_last && !call->resume ? sweep->stall : 0;
            if (!call->resume || can_wait)
                form_of(thread)->run(call);
            /* Without this, the next thread could read this one's stores before other cores can,
             * which would show states that the model forbids. */
            if (is_folded)
                __atomic_thread_fence(__ATOMIC_SEQ_CST);
        }
        call->resume = true;
    } while (call->pending);
}

static void run_sweep(const struct sweep *sweep, int core, uint64_t *own)
{
    for (int first = 0; first < sweep->instances; first += sweep->batch) {
        struct call call = {
            .memory = (uintptr_t)instance_memory(sweep, first),
            .stride = sweep->stride,
            .line = (uintptr_t)(stall_memory + core * STALL_BYTES),
            .offsets = (uintptr_t)test->offset,
            .yields = true,
        };
        int skew = draw(own, sweep->most_skew + 1);
        meet(core);
        for (int turn = 0; turn < skew; turn++)
            __asm__ volatile("");
        run_batch(sweep, &call, first, min(first + sweep->batch, sweep->instances));
    }
}

/* All that one core does. */
static void work(int core)
{
    uint64_t shared = seed;
    uint64_t own = seed + 1 + core;
    uint64_t outcomes_left = settings->outcomes;

    while (outcomes_left > 0) {
        struct sweep sweep = draw_sweep(core, outcomes_left, &shared, &own);
        set_initial_state(&sweep, core, &shared);
        run_sweep(&sweep, core, &own);
        meet(core);
        if (core == 0) {
            for (int instance = 0; instance < sweep.instances; instance++)
                count_instance(instance, instance_memory(&sweep, instance));
            platform_watchdog(SECONDS_FOR_A_SWEEP);
        }
        meet(core);
        outcomes_left -= sweep.instances;
    }
}

static void print_value(const struct slot *slot, struct value value)
{
    if (value.location != NO_LOCATION) {
        printf("%s", test->location[value.location].name);
        if (value.number != 0)
            printf("%+" PRId64, value.number);
    } else if (slot->is_signed) {
        printf("%" PRId64, value.number);
    } else {
        printf("%" PRIu64, (uint64_t)value.number);
    }
}

/* How many outcomes satisfy the condition's proposition, and how many do not. */
struct totals {
    uint64_t satisfying;
    uint64_t others;
};

static struct totals print_histogram(void)
{
    struct totals totals = {0, 0};
    printf("Histogram (%d states)\n", state_count);
    for (size_t row = 0; row < ROWS; row++) {
        if (counts[row] == 0)
            continue;
        const struct value *state = state_in_row(row);
        bool satisfies = test->satisfies(state);
        if (satisfies)
            totals.satisfying += counts[row];
        else
            totals.others += counts[row];

        /* The star marks what the test looks for: under `forall`, that is a state that fails. */
        bool is_sought = test->quantifier == FORALL ? !satisfies : satisfies;
        printf("%-6" PRIu64 "%c>", counts[row], is_sought ? '*' : ':');
        for (int n = 0; n < test->shown; n++) {
            printf("%s", test->slot[n].before);
            print_value(&test->slot[n], state[n]);
            printf("%s", test->slot[n].after);
        }
        printf("\n");
    }
    return totals;
}

static void print_verdict(struct totals totals)
{
    bool is_negated = test->quantifier == NOT_EXISTS;
    uint64_t positive = is_negated ? totals.others : totals.satisfying;
    uint64_t negative = is_negated ? totals.satisfying : totals.others;
    bool holds = test->quantifier == EXISTS ? positive > 0 : negative == 0;

    printf("%s\n\n", holds ? "Ok" : "No");
    printf("Witnesses\nPositive: %" PRIu64 ", Negative: %" PRIu64 "\n", positive, negative);
    printf("Condition %s is %svalidated\n", test->condition, holds ? "" : "NOT ");
}

static void print_entry(double seconds)
{
    static const char *const KINDS[] = {
        [EXISTS] = "Allowed",
        [NOT_EXISTS] = "Forbidden",
        [FORALL] = "Required",
    };
    printf("Test %s %s\n", test->name, KINDS[test->quantifier]);
    struct totals totals = print_histogram();
    print_verdict(totals);

    printf("Hash=%s\n", test->hash);
    if (test->compiler)
        printf("Compiler=%s\n", test->compiler);
    /* `litmuskit compare` knows these keys, and the words "on 1 CPU". */
    if (settings->emulated_on)
        printf("Emulated=on %s, whose reorderings these are\n", settings->emulated_on);
    if (is_folded && cores > 1)
        printf("Folded=%d threads on %d CPUs\n", test->threads, cores);
    if (is_folded && cores == 1)
        printf("Folded=%d threads on 1 CPU, where no weak outcome can appear\n", test->threads);

    const char *observation = "Sometimes";
    if (totals.satisfying == 0)
        observation = "Never";
    else if (totals.others == 0)
        observation = "Always";
    printf("Observation %s %s ", test->name, observation);
    printf("%" PRIu64 " %" PRIu64 "\n", totals.satisfying, totals.others);
    printf("Time %s %.2f\n\n", test->name, seconds);

    if (fflush(stdout) != 0 || ferror(stdout))
        platform_fail("cannot write the log");
}

static enum order byte_order(void)
{
    const int one = 1;
    return *(const char *)&one == 1 ? LITTLE : BIG;
}

static void allocate_memory(void)
{
    instances = platform_map(test->start, test->extent);
    /* Tests keep pointers in 32 bits, and may extend their sign. */
    if (test->stores_pointers && (uintptr_t)instances >> 31 != 0)
        platform_fail("cannot get memory below 2 GiB");
    frames = allocate(test->threads * MAX_INSTANCES * MAX_FRAME);
    /* Each core's pointer is in the middle of its part, away from all other data. */
    stall_memory = (char *)allocate((MAX_THREADS + 1) * STALL_BYTES) + STALL_BYTES / 2;
    stacks = allocate((size_t)test->threads * MAX_BATCH * test->stack);
    states = allocate(sizeof(struct value) * ROWS * test->shown);
    final_state = allocate(sizeof(struct value) * test->slots);
}

void run_test(const struct test *chosen_test, const struct settings *chosen_settings)
{
    double start = platform_seconds();
    test = chosen_test;
    settings = chosen_settings;
    seed = (uint64_t)(start * 1e6);
    cores = min(test->threads, settings->cpu_count);
    is_folded = cores < test->threads;

    if (test->order != ANY_ORDER && test->order != byte_order())
        platform_fail("not supported: accesses of mixed sizes on a machine whose byte order is "
                      "not the one simulated");
    allocate_memory();

    platform_watchdog(SECONDS_FOR_A_SWEEP);
    platform_run_on_cpus(settings->cpus, cores, work);
    platform_watchdog(0);
    print_entry(platform_seconds() - start);
}
