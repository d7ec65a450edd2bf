/* Starts a core of AArch64, at any exception level, and takes it to EL1 with the MMU and the caches
 * on. With those off all memory is a device's, whose accesses are never reordered. TPIDR_EL1 keeps
 * the core's number. */
#include "board.h"

#define STACK_BITS 13

/* The bits of MPIDR_EL1 that name a core. */
#define AFFINITY 0xff00ffffff
/* EL1, with its own stack pointer and every interrupt masked. */
#define RETURN_TO_EL1 0x3c5
/* The bits of SCTLR_EL1 that must be set, and those for the MMU and both caches. */
#define CONTROL_RESERVED 0x30d00800
#define CONTROL_ON 0x1005
/* Addresses of 39 bits and pages of 4 KiB, in tables that are cached and shared, and no upper half. */
#define TRANSLATION_CONTROL 0x80803519
/* Attribute 0 is for devices, and 1 for memory with write-back caches. */
#define ATTRIBUTES 0xff00
/* A block of such memory that is inner shareable, one of devices that cannot be run, and a table. */
#define MEMORY_BLOCK 0x705
#define DEVICE_BLOCK 0x60000000000401
#define TABLE 0x3

    .section .text.start, "ax"
    .globl _start, this_core, restart_core, halt_core
_start:
    /* A core that is not in the list takes no part. */
    mrs x0, mpidr_el1
    ldr x1, =AFFINITY
    and x0, x0, x1
    ldr x1, =core_ids
    mov x19, #0
1:  ldr x2, [x1, x19, lsl #3]
    cmp x2, x0
    b.eq descend
    add x19, x19, #1
    cmp x19, #CORES
    b.ne 1b
halt_core:
    wfi
    b halt_core

descend:
    ldr x0, =CONTROL_RESERVED
    msr sctlr_el1, x0
    mov x1, #RETURN_TO_EL1
    adr x2, at_el1
    mrs x0, CurrentEL
    cmp x0, #(2 << 2)
    b.lo at_el1
    b.eq at_el2
    /* The level below has 64 bits. It stays secure, so EL2 is out of the way. */
    mov x0, #0x430
    msr scr_el3, x0
    msr spsr_el3, x1
    msr elr_el3, x2
    eret
at_el2:
    /* The level below has 64 bits, and nothing of it is trapped. */
    mov x0, #(1 << 31)
    msr hcr_el2, x0
    msr spsr_el2, x1
    msr elr_el2, x2
    eret

at_el1:
    msr tpidr_el1, x19
    ldr x0, =vectors
    msr vbar_el1, x0
    mov x0, #ATTRIBUTES
    msr mair_el1, x0
    /* Physical addresses have as many bits as this processor gives them. */
    ldr x0, =TRANSLATION_CONTROL
    mrs x1, id_aa64mmfr0_el1
    bfi x0, x1, #32, #3
    msr tcr_el1, x0
    ldr x0, =gibibytes
    msr ttbr0_el1, x0
    isb
    tlbi vmalle1
    ic iallu
    dsb sy
    isb
    ldr x0, =(CONTROL_RESERVED | CONTROL_ON)
    msr sctlr_el1, x0
    isb

restart_core:
    bl empty_stack
    mrs x0, tpidr_el1
    b core_main

trap:
    bl empty_stack
    mrs x0, esr_el1
    b core_trapped

/* Points sp to the end of this core's stack. */
empty_stack:
    mrs x0, tpidr_el1
    add x0, x0, #1
    ldr x1, =stacks
    add x1, x1, x0, lsl #STACK_BITS
    mov sp, x1
    ret

this_core:
    mrs x0, tpidr_el1
    ret

    .ltorg
    .balign 2048
vectors:
    .rept 16
    .balign 128
    b trap
    .endr

/* Each address stands for itself. The memory is at most a gibibyte, so it lies within two, and those
 * are mapped in blocks of 2 MiB. The tables are constants, so that nothing is written with caches off. */
#define FIRST_GIBIBYTE (MEMORY_START >> 30)

    .section .rodata
    .balign 4096
gibibytes:
    .set index, 0
    .rept 512
    .if index == FIRST_GIBIBYTE || index == FIRST_GIBIBYTE + 1
    .quad blocks + (index - FIRST_GIBIBYTE) * 4096 + TABLE
    .else
    .quad (index << 30) + DEVICE_BLOCK
    .endif
    .set index, index + 1
    .endr
blocks:
    .set index, FIRST_GIBIBYTE << 9
    .rept 1024
    .if index >= (MEMORY_START >> 21) && (index << 21) < MEMORY_END
    .quad (index << 21) + MEMORY_BLOCK
    .else
    .quad (index << 21) + DEVICE_BLOCK
    .endif
    .set index, index + 1
    .endr

core_ids:
    .quad CORE_IDS

    .section .stacks, "aw", @nobits
    .balign 128
stacks:
    .skip CORES << STACK_BITS
