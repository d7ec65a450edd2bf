/* What start.S, devices.c and platform.c give each other. A core's number is its place in the
 * CORE_IDS of board.h. */
#include <stdbool.h>
#include <stdint.h>

/* start.S calls this on each core, and again after restart_core(). */
void core_main(int core);

/* It calls this after an exception, with mcause or ESR_EL1. */
__attribute__((noreturn)) void core_trapped(uintptr_t cause);

/* These are in start.S. */
int this_core(void);
__attribute__((noreturn)) void restart_core(void);
__attribute__((noreturn)) void halt_core(void);

/* Asks for another core to be started, and says whether it may come. */
bool start_core(int core);

/* Whether the memory for tests is ordinary: cached, and kept coherent between the cores. */
bool is_memory_cached(void);

/* Ends the run, and tells whoever can hear whether every test ran. */
__attribute__((noreturn)) void stop_machine(bool has_passed);
