/* The platform layer for a machine with no operating system. board.h says what the machine has.
 *
 * The first core leads: it goes through the tests, and hands out work. The others wait for that.
 * There is no process to throw away after a fault. Instead every core gives up what it is doing,
 * and starts again in core_main() with an empty stack. */
#include "board.h"
#include "driver.h"
#include "machine.h"
#include "platform.h"

enum {
    /* How often the leader looks for cores that have not started, before it begins without them.
     * Firmware may take long, and so may the host of an emulator. A reset does not. */
#if defined(PSCI_CALL) || defined(IS_EMULATED)
    LOOKS_FOR_CORES = 20000000,
#else
    LOOKS_FOR_CORES = 20000,
#endif
    /* How often a core looks for another, before it asks whether that has given up. */
    LOOKS_BEFORE_YIELD = 100,
    /* After so many rounds of a loop, a test is taken to hang. That is some seconds under qemu. */
    MOST_ROUNDS = 1 << 23,
    /* The cores leave a meeting within a few cycles of each other, so short delays are enough. */
    SKEW_BITS = 6,
    /* No two allocations share a cache line of this size. */
    LINE_BYTES = 128,
};

/* What the leader and one other core tell each other. */
static struct __attribute__((aligned(LINE_BYTES))) post {
    /* The core sets this once it has started. */
    volatile uintptr_t is_present;
    /* The leader sets this to make it call work(role), and the core clears it afterwards. */
    volatile uintptr_t is_busy;
    void (*work)(int core);
    int role;
    /* Why the core has given a test up, if that was its own fault. */
    const char *failure;
} posts[CORES];

/* Whether some core has given up the test in hand. */
static volatile uintptr_t is_abandoned;

/* What only the leader uses. It is not on the stack, since that is lost after a fault. */
static bool has_started;
static bool has_failed;
static int tests_begun;
static const struct test *test_in_hand;
static struct settings settings = {
    .outcomes = OUTCOMES,
    .skew_bits = SKEW_BITS,
    .looks_before_yield = LOOKS_BEFORE_YIELD,
    .most_rounds = MOST_ROUNDS,
    .emulated_on = EMULATED_ON,
};

/* The linker script leaves all of memory between these. Each test has all of it. */
extern char heap_start[];
extern char heap_end[];
static char *heap_next;

void platform_fail(const char *why)
{
    posts[this_core()].failure = why;
    signal_with(&is_abandoned, true);
    restart_core();
}

void platform_yield(void)
{
    if (is_abandoned)
        restart_core();
}

/* There are no interrupts, so the driver counts the rounds of loops instead. */
void platform_watchdog(unsigned seconds)
{
    (void)seconds;
}

void *platform_allocate(size_t size)
{
    size = (size + LINE_BYTES - 1) & -(size_t)LINE_BYTES;
    if (size > (size_t)(heap_end - heap_next))
        platform_fail("out of memory");
    char *memory = heap_next;
    heap_next += size;
    return memory;
}

char *platform_map(uintptr_t hint, size_t size)
{
    (void)hint;
    return platform_allocate(size);
}

static void wait_for_followers(void)
{
    for (int core = 1; core < CORES; core++) {
        while (posts[core].is_busy)
            continue;
    }
    heed_signals();
}

/* The first of the CPUs is always the leader. */
void platform_run_on_cpus(const int *cpus, int count, void (*work)(int core))
{
    for (int role = 1; role < count; role++) {
        struct post *post = &posts[cpus[role]];
        post->work = work;
        post->role = role;
        signal_with(&post->is_busy, true);
    }
    work(0);
    wait_for_followers();
}

static void follow(struct post *post)
{
    /* If it comes here after a fault, its work is over. */
    signal_with(&post->is_busy, false);
    signal_with(&post->is_present, true);
    for (;;) {
        while (!post->is_busy)
            continue;
        heed_signals();
        post->work(post->role);
        signal_with(&post->is_busy, false);
    }
}

static void start_followers(void)
{
    int looks = 0;
    for (int core = 1; core < CORES; core++) {
        if (!start_core(core))
            continue;
        while (!posts[core].is_present && looks < LOOKS_FOR_CORES)
            looks++;
    }
}

/* This is done before each test, so a core that has started late is used from then on. */
static void list_present_cores(void)
{
    settings.cpu_count = 0;
    for (int core = 0; core < CORES; core++) {
        if (core == 0 || posts[core].is_present) {
            settings.cpus[settings.cpu_count] = core;
            settings.cpu_count++;
        }
    }
    heed_signals();
}

static void report(const char *subject, const char *why)
{
    has_failed = true;
    platform_write("error: ");
    platform_write(subject);
    platform_write(": ");
    platform_write(why);
    platform_write("\n\n");
}

/* Reports why the test in hand was given up, and waits until every core has left it. */
static void recover(void)
{
    heed_signals();
    const struct test *test = test_in_hand;
    /* Outside a test, it is the console or the like that faults, and so nothing can be said. */
    if (!test)
        halt_core();
    test_in_hand = NULL;
    for (int core = 0; core < CORES; core++) {
        if (posts[core].failure) {
            report(test->name, posts[core].failure);
            break;
        }
    }
    wait_for_followers();
    for (int core = 0; core < CORES; core++)
        posts[core].failure = NULL;
    is_abandoned = false;
}

static void lead(void)
{
    if (has_started) {
        recover();
    } else {
        has_started = true;
        /* By this, a reader of the log can tell that a test has no result. */
        platform_write("Tests in this batch: " TEST_COUNT "\n\n");
        if (!is_memory_cached()) {
            report("run.elf", "its memory is not cached and shared, so a run would mean nothing");
            stop_machine(false);
        }
        start_followers();
    }
    while (tests[tests_begun]) {
        test_in_hand = tests[tests_begun];
        tests_begun++;
        heap_next = heap_start;
        list_present_cores();
        run_test(test_in_hand, &settings);
    }
    test_in_hand = NULL;
    stop_machine(!has_failed);
}

void core_main(int core)
{
    if (CORES == 1 || core == 0)
        lead();
    else
        follow(&posts[core]);
}
