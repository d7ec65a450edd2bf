// The work-stealing deque of Chase and Lev (2005), at a fixed size. Its owner pushes and takes at the
// bottom, and thieves steal at the top.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>

// The owner claims a task, and then looks for thieves. This fence keeps the two in order.
#ifndef CLAIM
#define CLAIM memory_order_seq_cst
#endif

enum { CAPACITY = 4, TASKS = 2, NOTHING = -1 };

struct deque {
    atomic_long top;
    atomic_long bottom;
    atomic_int tasks[CAPACITY];
};

static struct deque deque;
static int runs[TASKS];

static void push(struct deque *deque, int task)
{
    long bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed);
    atomic_store_explicit(&deque->tasks[bottom % CAPACITY], task, memory_order_relaxed);
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
}

static int take(struct deque *deque)
{
    long bottom = atomic_load_explicit(&deque->bottom, memory_order_relaxed) - 1;
    atomic_store_explicit(&deque->bottom, bottom, memory_order_release);
    atomic_thread_fence(CLAIM);
    long top = atomic_load_explicit(&deque->top, memory_order_relaxed);
    int task = NOTHING;
    if (top <= bottom) {
        task = atomic_load_explicit(&deque->tasks[bottom % CAPACITY], memory_order_relaxed);
        if (top < bottom)
            return task;
        // This is the last task, so the owner competes for it as a thief would.
        if (!atomic_compare_exchange_strong(&deque->top, &top, top + 1))
            task = NOTHING;
    }
    atomic_store_explicit(&deque->bottom, bottom + 1, memory_order_release);
    return task;
}

static int steal(struct deque *deque)
{
    long top = atomic_load_explicit(&deque->top, memory_order_acquire);
    atomic_thread_fence(memory_order_seq_cst);
    long bottom = atomic_load_explicit(&deque->bottom, memory_order_acquire);
    if (top >= bottom)
        return NOTHING;
    int task = atomic_load_explicit(&deque->tasks[top % CAPACITY], memory_order_relaxed);
    if (!atomic_compare_exchange_strong(&deque->top, &top, top + 1))
        return NOTHING;
    return task;
}

static void run(int task)
{
    if (task != NOTHING)
        runs[task]++;
}

static void *thieve(void *unused)
{
    for (int i = 0; i < TASKS; i++)
        run(steal(&deque));
    return NULL;
}

int main(void)
{
    pthread_t thief;
    pthread_create(&thief, NULL, thieve, NULL);
    for (int task = 0; task < TASKS; task++)
        push(&deque, task);
    for (int i = 0; i < TASKS; i++)
        run(take(&deque));
    pthread_join(thief, NULL);
    for (int task = 0; task < TASKS; task++)
        assert(runs[task] == 1);
    return 0;
}
