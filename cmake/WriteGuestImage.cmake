# Writes the source file OUTPUT, whose function NAME returns the bytes of the file IMAGE, if any.
if(IMAGE)
  set(contents ".incbin \"${IMAGE}\"")
  # A compiler cache may not see what the assembler includes, and would then serve an old image.
  file(SHA256 "${IMAGE}" digest)
endif()
file(CONFIGURE OUTPUT "${OUTPUT}" @ONLY CONTENT [[
#include "lab/system/guest_images.hpp"

static_assert(true, "@digest@");
asm(R"asm(
.pushsection .rodata
.balign 64
@NAME@_start:
@contents@
@NAME@_end:
.popsection)asm");
extern "C" const std::byte @NAME@_start[], @NAME@_end[];

std::span<const std::byte> pvlab::@NAME@() { return {@NAME@_start, @NAME@_end}; }
]])
