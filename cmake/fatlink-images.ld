/* Moves GPU images behind all code and data, so that more than 2 GiB of them leave the rest within
   reach of 32-bit relocations. For GNU ld and lld: -Wl,-T,fatlink-images.ld */
SECTIONS {
  .nv_fatbin ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.nv_fatbin) }
  .hip_fatbin ALIGN(CONSTANT(MAXPAGESIZE)) : { *(.hip_fatbin) }
} INSERT AFTER .bss;
