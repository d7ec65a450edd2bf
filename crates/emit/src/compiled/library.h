
/* ---- What the code of a test can use: its places, and the library. ---- */

/* The address of as many low bytes of a long as a `carrier` has. */
#if __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__
#define LITMUS_LOW_PART(word, carrier) &(word)
#else
#define LITMUS_LOW_PART(word, carrier) ((char *)&(word) + sizeof(long) - sizeof(carrier))
#endif

/* The places that names stand for. Each has the type of a `carrier`, which is never evaluated. */
#define litmus_shared(index, carrier) (*(__typeof__(carrier) *)litmus_location(index))
#define litmus_variable(index, carrier) \
    (*(__typeof__(carrier) *)LITMUS_LOW_PART(litmus_word(index), carrier))

/* Gives a kept variable its first value. */
#define litmus_keep(index, carrier, ...) \
    ((__typeof__(carrier))(litmus_word(index) = (long)(__typeof__(carrier))(__VA_ARGS__)))
#define litmus_keep_inferred(index, ...) \
    ({ __auto_type litmus_value = (__VA_ARGS__); litmus_keep(index, litmus_value, litmus_value); })

#define __VERIFIER_assert assert
#define __VERIFIER_error abort
#define __builtin_unreachable abort

#define memset(...) __builtin_memset(__VA_ARGS__)
#define memcpy(...) __builtin_memcpy(__VA_ARGS__)
#define memmove(...) __builtin_memmove(__VA_ARGS__)
#define pthread_equal(one, other) ((one) == (other))

enum { NULL = 0, false = 0, true = 1 };
enum {
    memory_order_relaxed = __ATOMIC_RELAXED,
    memory_order_consume = __ATOMIC_CONSUME,
    memory_order_acquire = __ATOMIC_ACQUIRE,
    memory_order_release = __ATOMIC_RELEASE,
    memory_order_acq_rel = __ATOMIC_ACQ_REL,
    memory_order_seq_cst = __ATOMIC_SEQ_CST,
};

/* The type that `p` points to, without its qualifiers, and a value converted to that. */
#define LITMUS_TARGET(p) __typeof__((void)0, *(p))
#define LITMUS_FOR(p, value) ((LITMUS_TARGET(p))(value))
/* The builtins add to a pointer in bytes, and C11 in elements. Without objects those have 8. */
#define LITMUS_IS_POINTER(value) (__builtin_classify_type(value) == __builtin_classify_type((void *)0))
#define LITMUS_STEP(p) \
    (!LITMUS_IS_POINTER(*(p)) ? 1 : LITMUS_HAS_OBJECTS ? (long)(LITMUS_FOR(p, 0) + 1) : 8)

/* What is expected may be kept at another type than the object's. */
#define litmus_compare_exchange(p, expected, desired, is_weak, order, failure)                 \
    ({                                                                                         \
        __auto_type litmus_expected = (expected);                                              \
        LITMUS_TARGET(p) litmus_desired = LITMUS_FOR(p, desired);                              \
        LITMUS_TARGET(p) litmus_found = LITMUS_FOR(p, *litmus_expected);                       \
        _Bool litmus_wrote =                                                                   \
            __atomic_compare_exchange_n(p, &litmus_found, litmus_desired, is_weak, order, failure); \
        if (!litmus_wrote)                                                                     \
            *litmus_expected = LITMUS_FOR(litmus_expected, litmus_found);                      \
        litmus_wrote;                                                                          \
    })

#define atomic_init(p, value) ((void)(*(p) = LITMUS_FOR(p, value)))
#define atomic_thread_fence(order) __atomic_thread_fence(order)
#define atomic_signal_fence(order) __atomic_signal_fence(order)
#define atomic_load_explicit(p, order) __atomic_load_n(p, order)
#define atomic_store_explicit(p, value, order) __atomic_store_n(p, LITMUS_FOR(p, value), order)
#define atomic_exchange_explicit(p, value, order) __atomic_exchange_n(p, LITMUS_FOR(p, value), order)
/* A test's flag may be an int, of which the builtins take one byte: it must be the lowest. */
#define litmus_flag(p) ((char *)(p) + (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__) * (sizeof *(p) - 1))
#define atomic_flag_test_and_set_explicit(p, order) __atomic_test_and_set(litmus_flag(p), order)
#define atomic_flag_clear_explicit(p, order) __atomic_clear(litmus_flag(p), order)
#define atomic_fetch_add_explicit(p, n, order) __atomic_fetch_add(p, (n) * LITMUS_STEP(p), order)
#define atomic_fetch_sub_explicit(p, n, order) __atomic_fetch_sub(p, (n) * LITMUS_STEP(p), order)
#define atomic_fetch_and_explicit(p, bits, order) __atomic_fetch_and(p, bits, order)
#define atomic_fetch_or_explicit(p, bits, order) __atomic_fetch_or(p, bits, order)
#define atomic_fetch_xor_explicit(p, bits, order) __atomic_fetch_xor(p, bits, order)
#define atomic_fetch_nand_explicit(p, bits, order) __atomic_fetch_nand(p, bits, order)
#define atomic_compare_exchange_strong_explicit(p, expected, desired, order, failure) \
    litmus_compare_exchange(p, expected, desired, 0, order, failure)
#define atomic_compare_exchange_weak_explicit(p, expected, desired, order, failure) \
    litmus_compare_exchange(p, expected, desired, 1, order, failure)

#define atomic_load(p) atomic_load_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_store(p, value) atomic_store_explicit(p, value, __ATOMIC_SEQ_CST)
#define atomic_exchange(p, value) atomic_exchange_explicit(p, value, __ATOMIC_SEQ_CST)
#define atomic_flag_test_and_set(p) atomic_flag_test_and_set_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_flag_clear(p) atomic_flag_clear_explicit(p, __ATOMIC_SEQ_CST)
#define atomic_fetch_add(p, n) atomic_fetch_add_explicit(p, n, __ATOMIC_SEQ_CST)
#define atomic_fetch_sub(p, n) atomic_fetch_sub_explicit(p, n, __ATOMIC_SEQ_CST)
#define atomic_fetch_and(p, bits) atomic_fetch_and_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_or(p, bits) atomic_fetch_or_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_xor(p, bits) atomic_fetch_xor_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_fetch_nand(p, bits) atomic_fetch_nand_explicit(p, bits, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_strong(p, expected, desired) \
    litmus_compare_exchange(p, expected, desired, 0, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)
#define atomic_compare_exchange_weak(p, expected, desired) \
    litmus_compare_exchange(p, expected, desired, 1, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST)

/* A mutex is what it is to the simulator: an int that is 1 while it is held. */
enum { LITMUS_BUSY = 16 };

LITMUS_INLINE int litmus_trylock(void *mutex)
{
    int unlocked = 0;
    _Bool is_taken =
        __atomic_compare_exchange_n((int *)mutex, &unlocked, 1, 0, __ATOMIC_ACQUIRE, __ATOMIC_RELAXED);
    return is_taken ? 0 : LITMUS_BUSY;
}

#define pthread_mutex_init(mutex, attributes) (*(int *)(mutex) = 0)
#define pthread_mutex_trylock(mutex) litmus_trylock(mutex)
#define pthread_mutex_unlock(mutex) (__atomic_store_n((int *)(mutex), 0, __ATOMIC_RELEASE), 0)
#define pthread_mutex_lock(mutex) litmus_lock(mutex, (void)0)
#define litmus_lock(mutex, meanwhile)        \
    ({                                       \
        void *litmus_mutex = (mutex);        \
        while (litmus_trylock(litmus_mutex)) \
            meanwhile;                       \
        0;                                   \
    })
