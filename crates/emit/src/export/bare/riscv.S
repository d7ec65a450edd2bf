/* Starts a hart of RISC-V in machine mode, for 32 or 64 bits. Register tp keeps the core's number,
 * and no test is given that register. */
#include "board.h"

#define STACK_BITS 13

    .section .text.start, "ax"
    .globl _start, this_core, restart_core, halt_core
_start:
    csrw mie, zero
    lla t0, trap
    csrw mtvec, t0

    /* A hart that is not in the list takes no part. */
    csrr t0, mhartid
    lla t1, core_ids
    li t2, CORES
    li tp, 0
1:  lw t3, 0(t1)
    beq t3, t0, restart_core
    addi t1, t1, 4
    addi tp, tp, 1
    bne tp, t2, 1b
halt_core:
    wfi
    j halt_core

restart_core:
    jal empty_stack
    mv a0, tp
    tail core_main

    .balign 64
trap:
    jal empty_stack
    csrr a0, mcause
    tail core_trapped

/* Points sp to the end of this core's stack. */
empty_stack:
    addi t0, tp, 1
    slli t0, t0, STACK_BITS
    lla sp, stacks
    add sp, sp, t0
    ret

this_core:
    mv a0, tp
    ret

    .section .rodata
    .balign 4
core_ids:
    .word CORE_IDS

    .section .stacks, "aw", @nobits
    .balign 128
stacks:
    .skip CORES << STACK_BITS
