
/* ---- Each function that is left says something about the target. ---- */

#define LITMUS_HAS(fact, number) int litmus_has_##fact(void) { return number; }

#if defined(__ELF__) && defined(__LP64__)
#if defined(__x86_64__)
LITMUS_HAS(X86_64, 1)
#elif defined(__aarch64__)
LITMUS_HAS(AArch64, 1)
#elif defined(__powerpc64__)
LITMUS_HAS(PPC, 1)
#elif defined(__riscv)
LITMUS_HAS(RISCV, 1)
#endif
#endif

#if __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
LITMUS_HAS(big_endian, 2)
#endif

#if defined(__powerpc64__) && _CALL_ELF != 2
LITMUS_HAS(descriptors, 3)
#endif

#ifdef __riscv_ztso
LITMUS_HAS(ztso, 4)
#endif
