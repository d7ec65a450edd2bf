/* The platform layer for POSIX systems: options, CPUs, threads, and a process for each test.
 * Threads are pinned only on Linux. */
#define _GNU_SOURCE
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "driver.h"
#include "platform.h"

static const char USAGE[] = "usage: run.exe [-s SIZE] [-r RUNS] [-a COUNT] [-p CPU,CPU,...]";

/* A delay of some thousand cycles is as long as a few misses in the cache. */
enum { SKEW_BITS = 11 };
/* After so many looks for another thread, that one has probably lost its CPU. */
enum { LOOKS_BEFORE_YIELD = 1000000 };

/* What errors are about: the program, or the test in hand. */
static const char *subject = "run.exe";

void platform_fail(const char *why)
{
    fprintf(stderr, "error: %s: %s\n", subject, why);
    exit(2);
}

void platform_write(const char *text)
{
    fputs(text, stdout);
}

void *platform_allocate(size_t size)
{
    /* With no bytes, malloc() may return a null pointer. */
    void *memory = malloc(size + 1);
    if (!memory)
        platform_fail("out of memory");
    return memory;
}

char *platform_map(uintptr_t hint, size_t size)
{
    void *memory = mmap((void *)hint, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED)
        platform_fail("out of memory");
    return memory;
}

void platform_yield(void)
{
    sched_yield();
}

void platform_watchdog(unsigned seconds)
{
    alarm(seconds);
}

bool platform_time(uint64_t *microseconds)
{
    struct timeval now;
    gettimeofday(&now, NULL);
    *microseconds = (uint64_t)now.tv_sec * 1000000 + now.tv_usec;
    return true;
}

#ifdef __linux__

/* More CPUs than any kernel can be built for. */
enum { CPU_LIMIT = 1 << 16 };

/* A set of CPUs with room for them all, where a plain cpu_set_t stops at 1,024. */
static cpu_set_t *empty_cpu_set(void)
{
    cpu_set_t *set = CPU_ALLOC(CPU_LIMIT);
    if (!set)
        platform_fail("out of memory");
    CPU_ZERO_S(CPU_ALLOC_SIZE(CPU_LIMIT), set);
    return set;
}

static bool may_use_cpu(int cpu)
{
    static cpu_set_t *allowed;
    if (!allowed) {
        allowed = empty_cpu_set();
        if (sched_getaffinity(0, CPU_ALLOC_SIZE(CPU_LIMIT), allowed) != 0)
            platform_fail("cannot read the affinity mask");
    }
    return CPU_ISSET_S(cpu, CPU_ALLOC_SIZE(CPU_LIMIT), allowed);
}

static void pin_this_thread(int cpu)
{
    cpu_set_t *set = empty_cpu_set();
    CPU_SET_S(cpu, CPU_ALLOC_SIZE(CPU_LIMIT), set);
    if (sched_setaffinity(0, CPU_ALLOC_SIZE(CPU_LIMIT), set) != 0)
        platform_fail("cannot pin a thread");
    CPU_FREE(set);
}

/* Reads the first word of a small file into 64 bytes, and says whether there was one. */
static bool read_word(const char *path, char *word)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    bool has_word = fscanf(file, "%63s", word) == 1;
    fclose(file);
    return has_word;
}

/* Names a CPU's core by the lowest CPU on it. With no topology, each CPU is a core. */
static int core_of(int cpu)
{
    char path[96];
    char siblings[64];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    return read_word(path, siblings) ? atoi(siblings) : cpu;
}

/* CPUs of one core may share a store buffer, which hides weak outcomes, and on POWER they have
 * consecutive numbers. So one CPU of each core comes first. */
static void choose_cpus(struct settings *settings)
{
    int cores[MAX_THREADS];
    int siblings[MAX_THREADS];
    int sibling_count = 0;

    for (int cpu = 0; cpu < CPU_LIMIT && settings->cpu_count < MAX_THREADS; cpu++) {
        if (!may_use_cpu(cpu))
            continue;
        int core = core_of(cpu);
        bool is_taken = false;
        for (int n = 0; n < settings->cpu_count; n++) {
            if (cores[n] == core)
                is_taken = true;
        }
        if (!is_taken) {
            cores[settings->cpu_count] = core;
            settings->cpus[settings->cpu_count++] = cpu;
        } else if (sibling_count < MAX_THREADS) {
            siblings[sibling_count++] = cpu;
        }
    }
    for (int n = 0; n < sibling_count && settings->cpu_count < MAX_THREADS; n++)
        settings->cpus[settings->cpu_count++] = siblings[n];
}

/* An emulator answers uname() for the processor that it plays, but this file is the kernel's. */
static const char *emulator_host(void)
{
    static char host[64];
    if (!read_word("/proc/sys/kernel/arch", host))
        return NULL;
    return strncmp(host, processor, strlen(processor)) == 0 ? NULL : host;
}

#else

static bool may_use_cpu(int cpu)
{
    (void)cpu;
    platform_fail("not supported: -p, since threads are pinned only on Linux");
}

static void pin_this_thread(int cpu)
{
    (void)cpu;
}

static void choose_cpus(struct settings *settings)
{
    long online = sysconf(_SC_NPROCESSORS_ONLN);
    if (online < 1)
        online = 1;
    if (online > MAX_THREADS)
        online = MAX_THREADS;
    settings->cpu_count = (int)online;
}

static const char *emulator_host(void)
{
    return NULL;
}

#endif

struct worker {
    pthread_t thread;
    void (*work)(int core);
    int core;
    int cpu;
};

static void *start_worker(void *argument)
{
    struct worker *worker = argument;
    pin_this_thread(worker->cpu);
    worker->work(worker->core);
    return NULL;
}

void platform_run_on_cpus(const int *cpus, int count, void (*work)(int core))
{
    struct worker workers[MAX_THREADS];
    for (int core = 0; core < count; core++) {
        workers[core] = (struct worker){.work = work, .core = core, .cpu = cpus[core]};
        if (pthread_create(&workers[core].thread, NULL, start_worker, &workers[core]) != 0)
            platform_fail("cannot start a thread");
    }
    for (int core = 0; core < count; core++)
        pthread_join(workers[core].thread, NULL);
}

/* Reads a count such as 5000, 100k or 1M. The product of two of them fits 64 bits. */
static uint64_t parse_count(const char *text)
{
    char *unit;
    uint64_t count = strtoull(text, &unit, 10);
    uint64_t scale = 0;
    if (strcmp(unit, "") == 0)
        scale = 1;
    else if (strcmp(unit, "k") == 0 || strcmp(unit, "K") == 0)
        scale = 1000;
    else if (strcmp(unit, "m") == 0 || strcmp(unit, "M") == 0)
        scale = 1000000;
    if (unit == text || scale == 0 || count > 4000000000u / scale)
        platform_fail("expected a number such as 5000, 100k or 1M");
    return count * scale;
}

/* Reads a list of CPUs such as 0,8,16. */
static void parse_cpus(const char *text, struct settings *settings)
{
    settings->cpu_count = 0;
    for (;;) {
        char *end;
        long cpu = strtol(text, &end, 10);
        if (end == text || cpu < 0 || cpu > INT_MAX || (*end != ',' && *end != '\0'))
            platform_fail("expected a list of CPUs such as 0,8,16 after -p");
        if (!may_use_cpu((int)cpu))
            platform_fail("-p names a CPU that this process may not use");
        /* Two threads on one CPU would take turns, and the log would not say so. */
        for (int n = 0; n < settings->cpu_count; n++) {
            if (settings->cpus[n] == cpu)
                platform_fail("-p names a CPU twice");
        }
        if (settings->cpu_count < MAX_THREADS)
            settings->cpus[settings->cpu_count++] = (int)cpu;
        if (*end == '\0')
            return;
        text = end + 1;
    }
}

static struct settings parse_options(int argc, char **argv)
{
    struct settings settings = {
        .skew_bits = SKEW_BITS,
        .looks_before_yield = LOOKS_BEFORE_YIELD,
        .emulated_on = emulator_host(),
    };
    uint64_t size = 100000;
    uint64_t runs = 10;
    uint64_t most_cpus = 0;

    int option;
    while ((option = getopt(argc, argv, "s:r:a:p:")) != -1) {
        switch (option) {
        case 's':
            size = parse_count(optarg);
            break;
        case 'r':
            runs = parse_count(optarg);
            break;
        case 'a':
            most_cpus = parse_count(optarg);
            break;
        case 'p':
            parse_cpus(optarg, &settings);
            break;
        default:
            platform_fail(USAGE);
        }
    }
    settings.outcomes = size * runs;
    if (optind < argc || settings.outcomes == 0)
        platform_fail(USAGE);
    if (settings.cpu_count == 0)
        choose_cpus(&settings);
    if (most_cpus != 0 && most_cpus < (uint64_t)settings.cpu_count)
        settings.cpu_count = (int)most_cpus;
    return settings;
}

/* Runs a test in a process of its own, so that a crash or a hang costs only that test. Gives the
 * status from waitpid(). */
static int run_apart(const struct test *test, const struct settings *settings)
{
    subject = test->name;
    pid_t child = fork();
    if (child < 0)
        platform_fail("cannot start a process");
    if (child == 0) {
        run_test(test, settings);
        if (fflush(stdout) != 0 || ferror(stdout))
            platform_fail("cannot write the log");
        exit(0);
    }
    int status;
    while (waitpid(child, &status, 0) < 0) {
        if (errno != EINTR)
            platform_fail("cannot wait for a process");
    }
    return status;
}

int main(int argc, char **argv)
{
    struct settings settings = parse_options(argc, argv);
    bool has_failed = false;

    for (int n = 0; tests[n]; n++) {
        int status = run_apart(tests[n], &settings);
        if (WIFSIGNALED(status)) {
            int cause = WTERMSIG(status);
            /* Nothing reads the log any more. */
            if (cause == SIGPIPE)
                break;
            const char *why = cause == SIGALRM ? "it hangs" : strsignal(cause);
            fprintf(stderr, "error: %s: %s\n", tests[n]->name, why);
        }
        if (status != 0)
            has_failed = true;
    }
    return has_failed ? 2 : 0;
}
