/* What the driver's core and the platform layer give each other. To run the tests on another
 * system, replace platform.c: the core uses no library, and nothing but GNU C's builtins. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct test;

/* The most threads that litmuskit lets a test have. */
enum { MAX_THREADS = 64 };

/* How to run each test. */
struct settings {
    /* How many times. */
    uint64_t outcomes;
    /* The CPUs to use, the best first. A test with more threads is folded onto them. */
    int cpus[MAX_THREADS];
    int cpu_count;
    /* Before a batch, a core waits for fewer turns of an empty loop than 2 to this power. */
    int skew_bits;
    /* A core that waits for another calls platform_yield() after so many looks. */
    int looks_before_yield;
    /* If this is not 0, the core is its own watchdog: every thread comes back to it in each round of
     * a loop, and a test hangs if a batch takes more rounds than this. */
    uint32_t most_rounds;
    /* The real processor, if an emulator runs this program, or else a null pointer. */
    const char *emulated_on;
};

/* The core: runs one test and prints its entry of the log. It frees nothing, and a test can crash
 * or hang it, so the platform should call it in a process of its own if it has those. */
void run_test(const struct test *test, const struct settings *settings);

/* Reports an error, and ends the test in hand. */
__attribute__((noreturn)) void platform_fail(const char *why);

/* Adds some text to the log. */
void platform_write(const char *text);

/* Memory that lasts until the test in hand ends. It need not be zeroed. */
void *platform_allocate(size_t size);

/* The same for the test's locations. It starts a cache line, and is at `hint` if that is possible. */
char *platform_map(uintptr_t hint, size_t size);

/* Calls work(n) on cpus[n] for each n below `count`, all at once, and waits for them to return. */
void platform_run_on_cpus(const int *cpus, int count, void (*work)(int core));

/* Is called now and then by a core that is waiting for another. */
void platform_yield(void);

/* Ends the test as hung unless this is called again within so many seconds. 0 turns that off. */
void platform_watchdog(unsigned seconds);

/* Gives the microseconds since any fixed moment, or else says that there is no clock. */
bool platform_time(uint64_t *microseconds);

/* Cores signal to each other with ordinary stores and fences alone, so that a processor without
 * atomic instructions can run the tests that have none. This sets a word after all earlier accesses. */
static inline void signal_with(volatile uintptr_t *word, uintptr_t value)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
    *word = value;
}

/* Once a core has seen such a word set, this makes it see what came before. */
static inline void heed_signals(void)
{
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
}
