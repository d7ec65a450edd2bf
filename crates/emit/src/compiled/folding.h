
/* ---- The same for a folded thread, each of whose instances has a stack and can be suspended. ---- */

typedef void litmus_instance(char *memory, const unsigned long *offsets, long *results,
                             struct litmus_fiber *fiber);

/* Saves on this stack the registers that a function must preserve, and leaves the stack pointer in
 * `*from`. Then it goes on where `to` was saved likewise. With `start`, `to` is instead the top of a
 * fresh stack, on which it calls start(to). That never returns. */
__attribute__((visibility("hidden"))) void
litmus_switch(void **from, void *to, void (*start)(void *)) __asm__("litmus_switch");

#define LITMUS_SWITCH_IS(code) \
    __asm__(".text\n .p2align 4\n .globl litmus_switch\n litmus_switch:\n" code)

#if defined(__x86_64__)
LITMUS_SWITCH_IS(
    "push %rbx\n push %rbp\n push %r12\n push %r13\n push %r14\n push %r15\n"
    "mov %rsp, (%rdi)\n mov %rsi, %rsp\n"
    "test %rdx, %rdx\n jz 1f\n"
    "mov %rsi, %rdi\n call *%rdx\n"
    "1:\n pop %r15\n pop %r14\n pop %r13\n pop %r12\n pop %rbp\n pop %rbx\n ret\n");
#elif defined(__aarch64__)
#define LITMUS_PRESERVED(op)                                                              \
    op " x19, x20, [sp]\n" op " x21, x22, [sp, 16]\n" op " x23, x24, [sp, 32]\n"          \
    op " x25, x26, [sp, 48]\n" op " x27, x28, [sp, 64]\n" op " x29, x30, [sp, 80]\n"      \
    op " d8, d9, [sp, 96]\n" op " d10, d11, [sp, 112]\n" op " d12, d13, [sp, 128]\n"      \
    op " d14, d15, [sp, 144]\n"
LITMUS_SWITCH_IS(
    "sub sp, sp, 160\n" LITMUS_PRESERVED("stp")
    "mov x3, sp\n str x3, [x0]\n mov sp, x1\n"
    "cbz x2, 1f\n"
    "mov x0, x1\n blr x2\n"
    "1:\n" LITMUS_PRESERVED("ldp") "add sp, sp, 160\n ret\n");
#elif defined(__riscv)
#ifdef __riscv_float_abi_double
#define LITMUS_PRESERVED_FLOAT(op) "f" op " fs\\n, 104 + 8 * \\n(sp)\n"
#else
#define LITMUS_PRESERVED_FLOAT(op)
#endif
#define LITMUS_PRESERVED(op)                           \
    op " ra, 96(sp)\n"                                 \
    ".irp n, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11\n"   \
    op " s\\n, 8 * \\n(sp)\n" LITMUS_PRESERVED_FLOAT(op) ".endr\n"
LITMUS_SWITCH_IS(
    "addi sp, sp, -208\n" LITMUS_PRESERVED("sd")
    "sd sp, (a0)\n mv sp, a1\n"
    "beqz a2, 1f\n"
    "mv a0, a1\n jalr a2\n"
    "1:\n" LITMUS_PRESERVED("ld") "addi sp, sp, 208\n ret\n");
#elif defined(__powerpc64__)
#define LITMUS_PRESERVED(word, real, vector)                                            \
    ".irp n, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"  \
    word " \\n, 8 * \\n(1)\n" real " \\n, 144 + 8 * \\n(1)\n .endr\n"                   \
    ".irp n, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31\n"                          \
    "li 6, 80 + 16 * \\n\n" vector " \\n, 1, 6\n .endr\n"
LITMUS_SWITCH_IS(
    "stdu 1, -592(1)\n mflr 0\n std 0, 32(1)\n mfcr 0\n std 0, 40(1)\n"
    LITMUS_PRESERVED("std", "stfd", "stvx")
    "std 1, 0(3)\n mr 1, 4\n"
    "cmpdi 5, 0\n beq 1f\n"
    "stdu 1, -32(1)\n mr 3, 4\n mr 12, 5\n mtctr 12\n bctrl\n"
    "1:\n" LITMUS_PRESERVED("ld", "lfd", "lvx")
    "ld 0, 32(1)\n mtlr 0\n ld 0, 40(1)\n mtcr 0\n addi 1, 1, 592\n blr\n");
#else
#error "threads in C can be folded only on x86-64, AArch64, Power and RISC-V"
#endif

/* An instance of a folded thread. It lies just above its own stack. */
struct __attribute__((aligned(64))) litmus_fiber {
    /* Its stack pointer while it is suspended, and null once it has finished. */
    void *suspended;
    /* That of the core which is running it. */
    void *caller;
    /* A bit for each place that it has yet to pass, the next lowest: whether it is cut there. */
    unsigned long cuts;
    unsigned long yields;
    litmus_instance *instance;
    char *memory;
    const unsigned long *offsets;
    long *results;
};

static void litmus_start(void *stack)
{
    struct litmus_fiber *fiber = stack;
    void *unused;
    fiber->instance(fiber->memory, fiber->offsets, fiber->results, fiber);
    fiber->suspended = 0;
    litmus_switch(&unused, fiber->caller, 0);
}

__attribute__((noinline, unused)) static void litmus_suspend_if_cut(struct litmus_fiber *fiber)
{
    unsigned long is_cut = fiber->cuts & 1;
    fiber->cuts >>= 1;
    if (is_cut)
        litmus_switch(&fiber->suspended, fiber->caller, 0);
}

__attribute__((noinline, unused)) static void litmus_suspend_in_loop(struct litmus_fiber *fiber)
{
    if (fiber->yields)
        litmus_switch(&fiber->suspended, fiber->caller, 0);
}

#define litmus_cut() litmus_suspend_if_cut(litmus_self->fiber)
#define litmus_yield() litmus_suspend_in_loop(litmus_self->fiber)
#define litmus_yield_if(...) ((__VA_ARGS__) && (litmus_yield(), 1))
#define litmus_lock_yielding(mutex) litmus_lock(mutex, litmus_yield())

/* Starts each instance, or takes it up where it was suspended, which may have been on another core. */
__attribute__((noinline, unused)) static void
litmus_run_folded(struct call *call, litmus_instance *instance, int frame_size, int stack_size)
{
    char *memory = (char *)call->memory;
    unsigned long top = call->stacks;
    litmus_stall(call);
    for (unsigned long frame = call->frame; frame != -call->minus_end; frame += frame_size) {
        top += stack_size;
        struct litmus_fiber *fiber = (struct litmus_fiber *)(top & -_Alignof(struct litmus_fiber)) - 1;
        if (!call->resume) {
            /* A cut before the first access would part it from nothing. */
            fiber->cuts = call->cuts << 1;
            fiber->yields = call->yields;
            fiber->instance = instance;
            fiber->memory = memory;
            fiber->offsets = (const unsigned long *)call->offsets;
            fiber->results = (long *)frame;
            litmus_switch(&fiber->caller, fiber, litmus_start);
        } else if (fiber->suspended) {
            litmus_switch(&fiber->caller, fiber->suspended, 0);
        }
        if (fiber->suspended)
            call->pending = 1;
        memory += call->stride;
    }
}

#define LITMUS_FOLDED(name, instance, frame_size, stack_size)      \
    void name(struct call *call)                                   \
    {                                                              \
        litmus_run_folded(call, instance, frame_size, stack_size); \
    }
