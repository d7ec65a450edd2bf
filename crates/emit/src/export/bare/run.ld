/* Variables that start as 0 are part of the image, so no core has to clear them while others wait. */
ENTRY(_start)

PHDRS
{
    code PT_LOAD FLAGS(5);
    data PT_LOAD FLAGS(6);
}

SECTIONS
{
    .text : { KEEP(*(.text.start)) *(.text .text.*) } >ram :code
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) } >ram :code
    .tohost : ALIGN(4096) { *(.tohost) } >ram :data
    .data : ALIGN(4096) {
        *(.data .data.* .sdata .sdata.* .got .got.*)
        *(.bss .bss.* .sbss .sbss.* COMMON)
    } >ram :data
    .stacks (NOLOAD) : { *(.stacks) . = ALIGN(4096); heap_start = .; } >ram :NONE
    heap_end = ORIGIN(ram) + LENGTH(ram);

    /DISCARD/ : { *(.note .note.* .eh_frame .eh_frame_hdr) }
}
