/* The build fills in the names that start with a dollar sign. */
MEMORY
{
    FLASH (rx) : ORIGIN = 0x08000000, LENGTH = $flash_bytes
    RAM (rw) : ORIGIN = 0x20000000, LENGTH = $ram_bytes
}

ENTRY(mj_reset)

SECTIONS
{
    .vectors : { KEEP(*(.vectors)) KEEP(*(.rodata.mj_image_settings)) } > FLASH
    .harness : { *harness.*.o(.text .text.* .rodata .rodata.*) } > FLASH
    /* A section for each of the runtime's files, so that unused kernels can be counted apart. */
    $runtime_sections
    .startup : { *(.text .text.* .rodata .rodata.*) . = ALIGN(4); } > FLASH

    .data : ALIGN(4) { mj_data_start = .; *(.data .data.*) . = ALIGN(4); mj_data_end = .; } > RAM AT > FLASH
    mj_data_load = LOADADDR(.data);
    .harness_ram (NOLOAD) : ALIGN(8) { mj_zeroed_start = .; *harness.*.o(.bss .bss.*) } > RAM
    .bss (NOLOAD) : ALIGN(4) { *(.bss .bss.* COMMON) . = ALIGN(4); mj_zeroed_end = .; } > RAM

    /* The model's blob follows the code, and its tensors take the rest of the RAM. */
    mj_blob_start = ALIGN(mj_data_load + SIZEOF(.data), 16);
    mj_blob_end = ORIGIN(FLASH) + LENGTH(FLASH);
    mj_arena_start = ALIGN(mj_zeroed_end, 16);
    mj_arena_end = ORIGIN(RAM) + LENGTH(RAM);

    /DISCARD/ : { *(.ARM.exidx .ARM.exidx.* .ARM.extab .ARM.extab.* .comment .debug_*) }
}
