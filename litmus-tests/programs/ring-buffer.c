// A ring buffer for one producer and one consumer. Each owns one counter, and reads the other's.
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

// The consumer hands a slot back with this order.
#ifndef HAND_BACK
#define HAND_BACK memory_order_release
#endif

enum { CAPACITY = 2, MESSAGES = 3 };

struct ring {
    int slots[CAPACITY];
    atomic_uint head;
    atomic_uint tail;
};

static struct ring ring;

static bool try_put(struct ring *ring, int message)
{
    unsigned tail = atomic_load_explicit(&ring->tail, memory_order_relaxed);
    unsigned head = atomic_load_explicit(&ring->head, memory_order_acquire);
    if (tail - head == CAPACITY)
        return false;
    ring->slots[tail % CAPACITY] = message;
    atomic_store_explicit(&ring->tail, tail + 1, memory_order_release);
    return true;
}

static bool try_get(struct ring *ring, int *message)
{
    unsigned head = atomic_load_explicit(&ring->head, memory_order_relaxed);
    unsigned tail = atomic_load_explicit(&ring->tail, memory_order_acquire);
    if (head == tail)
        return false;
    *message = ring->slots[head % CAPACITY];
    atomic_store_explicit(&ring->head, head + 1, HAND_BACK);
    return true;
}

static void *produce(void *unused)
{
    for (int message = 1; message <= MESSAGES; message++) {
        while (!try_put(&ring, message))
            ;
    }
    return NULL;
}

int main(void)
{
    pthread_t producer;
    pthread_create(&producer, NULL, produce, NULL);
    for (int expected = 1; expected <= MESSAGES; expected++) {
        int message;
        while (!try_get(&ring, &message))
            ;
        assert(message == expected);
    }
    pthread_join(producer, NULL);
    return 0;
}
