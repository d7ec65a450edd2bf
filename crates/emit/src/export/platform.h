/* What the driver's core and the platform layer give each other. To run the tests on another
 * system, replace platform.c: driver.c uses nothing else but standard C and GNU C's builtins. */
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
    /* The real processor, if an emulator runs this program, or else a null pointer. */
    const char *emulated_on;
};

/* The core: runs one test and prints its entry of the log. It frees nothing, and a test can crash
 * or hang it, so the platform should call it in a process of its own. */
void run_test(const struct test *test, const struct settings *settings);

/* Reports an error, and ends the test in hand. */
__attribute__((noreturn)) void platform_fail(const char *why);

/* Zeroed memory for the test's locations, at `hint` if that is possible. */
char *platform_map(uintptr_t hint, size_t size);

/* Calls work(n) on cpus[n] for each n below `count`, all at once, and waits for them to return. */
void platform_run_on_cpus(const int *cpus, int count, void (*work)(int core));

/* Lets another thread have this CPU. */
void platform_yield(void);

/* Ends the test as hung unless this is called again within so many seconds. 0 turns that off. */
void platform_watchdog(unsigned seconds);

/* The time, in seconds since any fixed moment. */
double platform_seconds(void);
