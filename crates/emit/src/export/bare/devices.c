/* The console, the clock, exceptions, and the ways to start cores and to stop. board.h chooses
 * among them. */
#include "board.h"
#include "machine.h"
#include "platform.h"

#define DEVICE(type, address) (*(volatile type *)(uintptr_t)(address))

enum { LONGEST_UART_QUEUE = 34 };

#if defined(CONSOLE_HTIF) || defined(STOP_HTIF)

/* A simulator finds these by their names. */
volatile uint64_t tohost __attribute__((section(".tohost"), aligned(64)));
volatile uint64_t fromhost __attribute__((section(".tohost"), aligned(64)));

/* With 32 bits, the lower half is stored first. */
static void tell_host(uint64_t request)
{
    while (tohost != 0)
        continue;
    fromhost = 0;
#if __riscv_xlen == 32
    volatile uint32_t *halves = (volatile uint32_t *)&tohost;
    halves[0] = (uint32_t)request;
    halves[1] = (uint32_t)(request >> 32);
#else
    tohost = request;
#endif
}

#endif

static void write_byte(unsigned char byte)
{
#ifdef CONSOLE_HTIF
    /* Device 1 is the console, and its command 1 prints. */
    tell_host((uint64_t)1 << 56 | (uint64_t)1 << 48 | byte);
#else
#ifdef UART_STATUS
    while ((DEVICE(UART_REGISTER, UART_STATUS) & (UART_READY | UART_BUSY)) != UART_READY)
        continue;
#endif
    DEVICE(UART_REGISTER, UART_DATA) = byte;
#endif
}

void platform_write(const char *text)
{
    for (; *text; text++)
        write_byte((unsigned char)*text);
}

#ifdef PSCI_CALL

#define PSCI_CPU_ON 0xC4000003u
#define PSCI_SYSTEM_OFF 0x84000008u

/* Calls the firmware, which gives 0 on success and may change the registers up to x17. */
static int call_psci(uint64_t function, uint64_t first, uint64_t second)
{
    register uint64_t x0 __asm__("x0") = function;
    register uint64_t x1 __asm__("x1") = first;
    register uint64_t x2 __asm__("x2") = second;
    __asm__ volatile("dsb sy\n" PSCI_CALL " #0"
                     : "+r"(x0), "+r"(x1), "+r"(x2)
                     :
                     : "x3", "x4", "x5", "x6", "x7", "x8", "x9", "x10", "x11", "x12", "x13", "x14",
                       "x15", "x16", "x17", "memory");
    return (int)x0;
}

bool start_core(int core)
{
    extern char _start[];
    static const uint64_t ids[] = {CORE_IDS};
    return call_psci(PSCI_CPU_ON, ids[core], (uintptr_t)_start) == 0;
}

#else

/* Every core leaves its reset by itself. */
bool start_core(int core)
{
    (void)core;
    return true;
}

#endif

void stop_machine(bool has_passed)
{
    (void)has_passed;
#if defined(UART_STATUS) && !defined(IS_EMULATED)
    /* What is still in the UART's queue will be lost, so that had better be blank lines. */
    for (int line = 0; line < LONGEST_UART_QUEUE; line++)
        write_byte('\n');
#endif
    /* The console and the way to stop are different devices, whose stores need not keep their order. */
#ifdef __aarch64__
    __asm__ volatile("dsb sy" ::: "memory");
#else
    __asm__ volatile("fence iorw, iorw" ::: "memory");
#endif
#if defined(STOP_HTIF)
    /* The lowest bit asks to exit, and the others are the status. */
    tell_host(has_passed ? 1 : 2 << 1 | 1);
#elif defined(STOP_PSCI)
    call_psci(PSCI_SYSTEM_OFF, 0, 0);
#elif defined(STOP_ADDRESS)
    DEVICE(uint32_t, STOP_ADDRESS) = has_passed ? STOP_PASSED : STOP_FAILED;
#endif
    halt_core();
}

/* Whole seconds are taken apart from the rest, so that no product overflows. */
static inline uint64_t in_microseconds(uint64_t ticks, uint64_t hertz)
{
    return ticks / hertz * 1000000 + ticks % hertz * 1000000 / hertz;
}

static const char NO_SUCH_INSTRUCTION[] = "it runs an instruction that this processor does not have";
static const char MISALIGNED[] = "it makes a misaligned access";
static const char REFUSED_ACCESS[] = "it makes an access that the memory refuses";
static const char OTHER_EXCEPTION[] = "it raises an exception";

#ifdef __aarch64__

bool platform_time(uint64_t *microseconds)
{
    uint64_t hertz;
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntfrq_el0" : "=r"(hertz));
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
    /* It is firmware that sets the frequency, and there may be none. */
    if (hertz == 0)
        return false;
    *microseconds = in_microseconds(ticks, hertz);
    return true;
}

/* Asks the MMU itself how it sees the memory for tests. */
bool is_memory_cached(void)
{
    enum { MMU_AND_DATA_CACHE = 0x5, FAULT = 0x1, SHAREABLE = 0x100, WRITE_BACK = 0xff };
    extern char heap_start[];
    uint64_t control;
    uint64_t translation;
    __asm__ volatile("mrs %0, sctlr_el1" : "=r"(control));
    __asm__ volatile("at s1e1w, %1\nisb\nmrs %0, par_el1" : "=r"(translation) : "r"(heap_start));
    bool is_on = (control & MMU_AND_DATA_CACHE) == MMU_AND_DATA_CACHE;
    bool is_shared = (translation & (FAULT | SHAREABLE)) == SHAREABLE;
    return is_on && is_shared && translation >> 56 == WRITE_BACK;
}

void core_trapped(uintptr_t syndrome)
{
    enum { UNKNOWN_INSTRUCTION = 0x00, DATA_ABORT = 0x25, ALIGNMENT_FAULT = 0x21 };
    unsigned class = syndrome >> 26 & 0x3f;
    if (class == UNKNOWN_INSTRUCTION)
        platform_fail(NO_SUCH_INSTRUCTION);
    if (class == DATA_ABORT)
        platform_fail((syndrome & 0x3f) == ALIGNMENT_FAULT ? MISALIGNED : REFUSED_ACCESS);
    platform_fail(OTHER_EXCEPTION);
}

#else

bool platform_time(uint64_t *microseconds)
{
#ifdef CLOCK_ADDRESS
    /* The counter is read in halves, and again if the upper one has changed meanwhile. */
    uint32_t upper;
    uint32_t lower;
    do {
        upper = DEVICE(uint32_t, CLOCK_ADDRESS + 4);
        lower = DEVICE(uint32_t, CLOCK_ADDRESS);
    } while (upper != DEVICE(uint32_t, CLOCK_ADDRESS + 4));
    *microseconds = in_microseconds((uint64_t)upper << 32 | lower, CLOCK_HERTZ);
    return true;
#else
    (void)microseconds;
    return false;
#endif
}

/* On RISC-V the hardware settles that for each range of addresses. */
bool is_memory_cached(void)
{
    return true;
}

void core_trapped(uintptr_t cause)
{
    enum { ILLEGAL = 2, MISALIGNED_LOAD = 4, LOAD_FAULT = 5, MISALIGNED_STORE = 6, STORE_FAULT = 7 };
    if (cause == ILLEGAL)
        platform_fail(NO_SUCH_INSTRUCTION);
    if (cause == MISALIGNED_LOAD || cause == MISALIGNED_STORE)
        platform_fail(MISALIGNED);
    if (cause == LOAD_FAULT || cause == STORE_FAULT)
        platform_fail(REFUSED_ACCESS);
    platform_fail(OTHER_EXCEPTION);
}

#endif
