// The queue lock of Mellor-Crummey and Scott (1991). Each thread waits on a node on its own stack.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

// A thread links its node behind its predecessor's with this order.
#ifndef LINK
#define LINK memory_order_release
#endif

enum { THREADS = 3 };

struct waiter {
    _Atomic(struct waiter *) next;
    atomic_bool must_wait;
};

static _Atomic(struct waiter *) tail;
static int counter;

static void lock(struct waiter *self)
{
    atomic_store_explicit(&self->next, NULL, memory_order_relaxed);
    struct waiter *previous = atomic_exchange_explicit(&tail, self, memory_order_acq_rel);
    if (!previous)
        return;
    atomic_store_explicit(&self->must_wait, true, memory_order_relaxed);
    atomic_store_explicit(&previous->next, self, LINK);
    while (atomic_load_explicit(&self->must_wait, memory_order_acquire))
        ;
}

static void unlock(struct waiter *self)
{
    struct waiter *next = atomic_load_explicit(&self->next, memory_order_acquire);
    if (!next) {
        struct waiter *expected = self;
        if (atomic_compare_exchange_strong_explicit(&tail, &expected, NULL, memory_order_release,
                                                    memory_order_relaxed))
            return;
        while (!(next = atomic_load_explicit(&self->next, memory_order_acquire)))
            ;
    }
    atomic_store_explicit(&next->must_wait, false, memory_order_release);
}

static void *work(void *unused)
{
    struct waiter self;
    lock(&self);
    counter++;
    unlock(&self);
    return NULL;
}

int main(void)
{
    pthread_t workers[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&workers[i], NULL, work, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i], NULL);
    assert(counter == THREADS);
    return 0;
}
