/* Runs exported litmus tests: allocates, pins, sweeps settings and tallies. Usage: run.exe [-s SIZE] [-r RUNS] [-a CPUS] */
#define _GNU_SOURCE
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>
#include "driver.h"

enum { MAX_THREADS = 64, MAX_FRAME = 528, AREA = 1 << 16, SWEEP = 256, STATES = 1 << 16, WATCHDOG = 20, REACH = 1 << 20 };
#define FOR(i, n) for (int i = 0; i < (n); i++)

static const struct test *test;
static uint64_t outcomes, seed, counts[STATES];
static int cpus, cores, folded, cpu[MAX_THREADS], states;
static char *memory, *frames, *lines, real_processor[64];
static struct value *table, *state;
static struct { uint64_t round; char padding[248]; } arrived[MAX_THREADS];

static void fail(const char *why) { fprintf(stderr, "error: %s: %s\n", test ? test->name : "run.exe", why); exit(2); }
static void *allocate(size_t size) { void *p = calloc(1, size + 1); if (!p) fail("out of memory"); return p; }
static int below(uint64_t *random, int n) { return (int)((*random = *random * 6364136223846793005u + 1) >> 33) % n; }

static void meet(int core) {
    uint64_t round = arrived[core].round + 1;
    __atomic_store_n(&arrived[core].round, round, __ATOMIC_RELEASE);
    FOR(other, cores) for (int looks = 0; __atomic_load_n(&arrived[other].round, __ATOMIC_ACQUIRE) < round;)
        if (++looks > 1000000) looks = 0, sched_yield();
}

static uint64_t peek(const char *at, int size) {
    return size == 1 ? *(uint8_t *)at : size == 2 ? *(uint16_t *)at : size == 4 ? *(uint32_t *)at : *(uint64_t *)at;
}

static void poke(char *at, int size, uint64_t n) {
    if (size == 1) *(uint8_t *)at = n; else if (size == 2) *(uint16_t *)at = n;
    else if (size == 4) *(uint32_t *)at = n; else *(uint64_t *)at = n;
}

static char *frame(int thread, int instance) {
    return frames + thread * SWEEP * MAX_FRAME + instance * test->thread[thread].frame[folded];
}

static struct value final_value(const struct slot *s, int instance, char *base) {
    struct value v = s->constant;
    if (s->source == FRAME) v.number = peek(frame(s->owner, instance) + s->offset, 8);
    if (s->source == MEMORY) v.number = peek(base + test->location[s->owner].offset + s->offset, s->size);
    int64_t raw = v.number, nearest = REACH;
    if (s->pointer && s->source != CONSTANT) FOR(l, test->locations) {
        int64_t offset = (uint64_t)raw - (uintptr_t)(base + test->location[l].offset);
        if (offset > -nearest && offset < nearest) nearest = llabs(offset), v = (struct value){l, offset};
    }
    if (v.location >= 0) return v;
    v.number >>= s->shift;
    uint64_t top = (uint64_t)v.number << (64 - s->bits);
    v.number = s->is_signed ? (int64_t)top >> (64 - s->bits) : (int64_t)(top >> (64 - s->bits));
    return v;
}

static void tally(int instance, char *base) {
    uint64_t hash = 0;
    FOR(s, test->slots) state[s] = final_value(&test->slot[s], instance, base);
    if (!test->keeps(state)) return;
    FOR(s, test->shown) hash = (hash + state[s].number + state[s].location) * 0x9E3779B97F4A7C15u;
    size_t row = hash >> 48, size = test->shown * sizeof *state;
    while (counts[row] && memcmp(table + row * test->shown, state, size)) row = (row + 1) % STATES;
    if (!counts[row]++ && (memcpy(table + row * test->shown, state, size), ++states > STATES / 2)) fail("too many states");
}

/* Runs one batch of the threads that this core has, in `order`. A core fences whenever it turns to another thread. */
static void run_batch(struct call *call, const int *order, int count, int first, int end, int stall) {
    call->resume = 0;
    do {
        call->pending = 0;
        FOR(n, count) {
            call->frame = (uintptr_t)frame(order[n], first), call->minus_end = -(uintptr_t)frame(order[n], end);
            call->stall = !call->resume && n == count - 1 ? stall : 0;
            const struct thread *thread = &test->thread[order[n]];
            if (!call->resume || thread->run[0] != thread->run[1]) thread->run[folded](call);
            if (folded) __atomic_thread_fence(__ATOMIC_SEQ_CST);
        }
        call->resume = 1;
    } while (call->pending);
}

/* Every core draws the same settings for a sweep from its own copy of `shared`. */
static void *work(void *argument) {
    int core = (int)(intptr_t)argument, order[MAX_THREADS], mine[MAX_THREADS];
    uint64_t shared = seed, own = seed + 1 + core;
#ifdef __linux__
    cpu_set_t set; CPU_ZERO(&set); CPU_SET(cpu[core], &set);
    if (sched_setaffinity(0, sizeof set, &set)) fail("cannot pin a thread");
#endif
    for (uint64_t left = outcomes; left;) {
        int stride = below(&shared, 2) && test->size < test->line ? test->line : test->size;
        int batch = 1 << below(&shared, 7), count = AREA / stride < SWEEP ? AREA / stride : SWEEP, threads = 0;
        int stall = below(&own, 2) * below(&own, 5), skew = below(&own, 2) << below(&own, 12), alone = below(&shared, 2);
        if ((uint64_t)count > left) count = (int)left;
        FOR(t, test->threads) { int other = below(&shared, t + 1); order[t] = other == t ? t : order[other]; order[other] = t; }
        FOR(n, test->threads) if ((alone && n && cores > 1 ? 1 + (n - 1) % (cores - 1) : n % cores) == core) mine[threads++] = order[n];
        FOR(c, test->cells) if (below(&shared, cores) == core) {
            const struct cell *cell = &test->cell[c];
            FOR(i, count) {
                char *base = memory + i * stride;
                uint64_t to = cell->initial.location < 0 ? 0 : (uintptr_t)(base + test->location[cell->initial.location].offset);
                poke(base + test->location[cell->location].offset + cell->offset, cell->size, to + cell->initial.number);
            }
        }
        for (int first = 0; first < count; first += batch) {
            struct call call = {(uintptr_t)(memory + first * stride), stride, 0, 0, 0, 0, 0, (uintptr_t)(lines + core * 4096)};
            int turns = below(&own, skew + 1);
            meet(core);
            FOR(turn, turns) __asm__ volatile("");
            run_batch(&call, mine, threads, first, first + batch < count ? first + batch : count, stall);
        }
        meet(core);
        if (core == 0) { FOR(i, count) tally(i, memory + i * stride); alarm(WATCHDOG); }
        meet(core);
        left -= count;
    }
    return NULL;
}

static void report(double seconds) {
    uint64_t holds = 0, fails = 0;
    printf("Test %s %s\nHistogram (%d states)\n", test->name, (const char *[]){"Allowed", "Forbidden", "Required"}[test->quantifier], states);
    FOR(row, STATES) if (counts[row]) {
        const struct value *v = table + (size_t)row * test->shown;
        *(test->satisfies(v) ? &holds : &fails) += counts[row];
        printf("%-6" PRIu64 "%c>", counts[row], test->satisfies(v) != (test->quantifier == FORALL) ? '*' : ':');
        FOR(s, test->shown) {
            printf("%s%s", test->slot[s].before, v[s].location < 0 ? "" : test->location[v[s].location].name);
            if (v[s].location < 0) printf(test->slot[s].is_signed ? "%" PRId64 : "%" PRIu64, v[s].number);
            else if (v[s].number) printf("%+" PRId64, v[s].number);
            printf("%s", test->slot[s].after);
        }
        printf("\n");
    }
    int negated = test->quantifier == NOT_EXISTS, ok = test->quantifier == FORALL ? !fails : negated ? !holds : holds > 0;
    printf("%s\n\nWitnesses\nPositive: %" PRIu64 ", Negative: %" PRIu64 "\n", ok ? "Ok" : "No", negated ? fails : holds, negated ? holds : fails);
    printf("Condition %s is %svalidated\nHash=%s\n", test->condition, ok ? "" : "NOT ", test->hash);
    if (*real_processor) printf("Emulated=on %s, whose reorderings these are\n", real_processor);
    if (folded) printf("Folded=%d threads on %d %s\n", test->threads, cores, cores > 1 ? "CPUs" : "CPU, where no weak outcome can appear");
    printf("Observation %s %s %" PRIu64 " %" PRIu64 "\n", test->name, !holds ? "Never" : fails ? "Sometimes" : "Always", holds, fails);
    printf("Time %s %.2f\n\n", test->name, seconds);
    if (fflush(stdout) || ferror(stdout)) fail("cannot write the log");
}

static double now(void) { struct timeval t; gettimeofday(&t, NULL); return t.tv_sec + t.tv_usec / 1e6; }

static void run_test(void) {
    pthread_t threads[MAX_THREADS];
    double start = now();
    if (test->order == (*(char *)&(int){1} ? BIG : LITTLE))
        fail("not supported: accesses of mixed sizes on a machine whose byte order is not the one simulated");
    /* Tests keep pointers in 32 bits, so they get low memory where the system grants it. */
    memory = mmap((void *)(uintptr_t)test->start, test->extent, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED || (test->stores_pointers && (uintptr_t)memory >> 31)) fail("cannot get memory below 2 GiB");
    frames = allocate(test->threads * SWEEP * MAX_FRAME), lines = (char *)allocate((MAX_THREADS + 1) * 4096) + 2048;
    table = allocate(sizeof *table * STATES * test->shown), state = allocate(sizeof *state * test->slots);
    cores = test->threads < cpus ? test->threads : cpus, folded = cores < test->threads, seed = (uint64_t)(start * 1e6);
    alarm(WATCHDOG);
    FOR(core, cores) if (pthread_create(&threads[core], NULL, work, (void *)(intptr_t)core)) fail("cannot start a thread");
    FOR(core, cores) pthread_join(threads[core], NULL);
    alarm(0);
    report(now() - start);
}

static uint64_t number(const char *text) {
    char *unit;
    uint64_t n = strtoull(text, &unit, 10), scale = !*unit ? 1 : unit[1] ? 0 : strchr("kK", *unit) ? 1000 : strchr("mM", *unit) ? 1000000 : 0;
    if (unit == text || !scale || n > 4000000000u / scale) fail("expected a number such as 5000, 100k or 1M");
    return n * scale;
}

int main(int argc, char **argv) {
    uint64_t size = 100000, runs = 10, avail = 0;
    int failed = 0, status;
    for (int option; (option = getopt(argc, argv, "s:r:a:")) != -1 && !failed;)
        if (option == '?') failed = 1; else *(option == 's' ? &size : option == 'r' ? &runs : &avail) = number(optarg);
    if (failed || optind < argc || !(outcomes = size * runs)) fail("usage: run.exe [-s SIZE] [-r RUNS] [-a CPUS]");
#ifdef __linux__
    cpu_set_t set;
    if (sched_getaffinity(0, sizeof set, &set)) fail("cannot read the affinity mask");
    FOR(n, CPU_SETSIZE) if (CPU_ISSET(n, &set) && cpus < MAX_THREADS) cpu[cpus++] = n;
    FILE *kernel = fopen("/proc/sys/kernel/arch", "r");
    if (!kernel || fscanf(kernel, "%63s", real_processor) != 1 || !strncmp(real_processor, processor, strlen(processor))) *real_processor = 0;
    if (kernel) fclose(kernel);
#else
    cpus = (int)sysconf(_SC_NPROCESSORS_ONLN);
#endif
    if (avail && avail < (uint64_t)cpus) cpus = (int)avail;
    for (int n = 0; (test = tests[n]); n++) {
        pid_t child = fork();
        if (child == 0) run_test(), exit(0);
        if (child < 0 || waitpid(child, &status, 0) < 0) fail("cannot start a process");
        if (WIFSIGNALED(status) && WTERMSIG(status) == SIGPIPE) break;
        if (WIFSIGNALED(status)) fprintf(stderr, "error: %s: %s\n", test->name, WTERMSIG(status) == SIGALRM ? "it hangs" : strsignal(WTERMSIG(status)));
        failed |= status != 0;
    }
    return failed ? 2 : 0;
}
