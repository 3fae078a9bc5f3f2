#include "program.hpp"

#include <fmt/core.h>
#include <gelf.h>

#include <algorithm>
#include <bit>
#include <cstring>

#include "elf_image.hpp"

namespace pvlab {
namespace {

// Linkers make about ten.
constexpr u64 most_program_headers = 1024;
constexpr u64 largest_thread_local_alignment = 4096;

constexpr std::string_view how_to_build =
    "Build it for x86-64 with `cc -O2 -ffreestanding -fno-pie -fno-stack-protector -nostdlib "
    "-static -no-pie guest.c -o guest.elf`.";
constexpr std::string_view how_to_place =
    "Link it at the linker's default address: leave out `-Ttext`, or start the linker script at "
    "0x100000.";

struct Headers {
  GElf_Ehdr file{};
  std::vector<GElf_Phdr> program;

  [[nodiscard]] FileRange program_table() const {
    return {file.e_phoff, u64{file.e_phnum} * file.e_phentsize};
  }
  [[nodiscard]] FileRange section_table() const {
    return {file.e_shoff, u64{file.e_shnum} * file.e_shentsize};
  }
  [[nodiscard]] bool has(u32 type) const {
    return std::any_of(program.begin(), program.end(),
                       [&](const GElf_Phdr& header) { return header.p_type == type; });
  }
};

[[noreturn]] void refuse_damaged(const ImageFile& file, std::string_view damage) {
  file.require_unchanged();
  file.refuse(fmt::format("is damaged: {}", damage), "Build or copy it again.");
}

std::string machine_name(u32 machine) {
  switch (machine) {
    case EM_AARCH64:
      return "AArch64";
    case EM_RISCV:
      return "RISC-V";
    case EM_PPC64:
      return "PowerPC";
    default:
      return fmt::format("ELF machine {}", machine);
  }
}

// libelf would only say that it does not know the file.
void check_identity(const ImageFile& file) {
  if (file.size() == 0) {
    file.refuse("is empty", how_to_build);
  }
  const std::vector<std::byte> magic = file.read({0, std::min<u64>(file.size(), SELFMAG)}, "it");
  if (std::memcmp(magic.data(), ELFMAG, magic.size()) != 0) {
    file.refuse("is not an ELF file", how_to_build);
  }
  const std::vector<std::byte> identity = file.read({0, EI_NIDENT}, "its ELF header");
  if (identity[EI_CLASS] == std::byte{ELFCLASS32}) {
    file.refuse("is 32-bit, but guests start in 64-bit mode", how_to_build);
  }
  if (identity[EI_DATA] == std::byte{ELFDATA2MSB}) {
    file.refuse("is big-endian, so it is not for x86-64", how_to_build);
  }
  if (identity[EI_CLASS] != std::byte{ELFCLASS64} || identity[EI_DATA] != std::byte{ELFDATA2LSB} ||
      identity[EI_VERSION] != std::byte{EV_CURRENT}) {
    refuse_damaged(file, "its ELF class, byte order or version is unknown");
  }
  file.require({0, sizeof(Elf64_Ehdr)}, "its ELF header");
}

void check_file_header(const ImageFile& file, const GElf_Ehdr& header) {
  if (header.e_machine != EM_X86_64) {
    file.refuse(fmt::format("is for {}, not x86-64", machine_name(header.e_machine)), how_to_build);
  }
  if (header.e_type == ET_REL) {
    file.refuse("is an object file that has not been linked", how_to_build);
  }
  if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
    file.refuse(header.e_type == ET_CORE ? "is a core dump" : "is not an executable", how_to_build);
  }
  if (header.e_phnum == 0) {
    file.refuse("has nothing to load", how_to_build);
  }
  if (header.e_phnum > most_program_headers) {
    refuse_damaged(file, fmt::format("it claims {} program headers, and the limit is {}",
                                     header.e_phnum, most_program_headers));
  }
  if (header.e_phentsize != sizeof(Elf64_Phdr)) {
    refuse_damaged(file, fmt::format("its program headers have {} bytes each, not {}",
                                     header.e_phentsize, sizeof(Elf64_Phdr)));
  }
}

Headers read_headers(const ImageFile& file) {
  check_identity(file);
  const ElfHandle elf = file.open_elf();
  Headers headers;
  if (!elf || gelf_getehdr(elf.get(), &headers.file) == nullptr) {
    refuse_damaged(file, "its ELF header cannot be read");
  }
  check_file_header(file, headers.file);
  file.require(headers.program_table(), "its program headers");
  headers.program.resize(headers.file.e_phnum);
  int index = 0;
  for (GElf_Phdr& header : headers.program) {
    if (gelf_getphdr(elf.get(), index++, &header) == nullptr) {
      refuse_damaged(file, "its program headers cannot be read");
    }
  }
  return headers;
}

void check_static(const ImageFile& file, const Headers& headers) {
  const bool movable = headers.file.e_type == ET_DYN;
  if (headers.has(PT_INTERP) || (!movable && headers.has(PT_DYNAMIC))) {
    file.refuse("is dynamically linked, but a guest has no loader or libraries", how_to_build);
  }
  if (movable) {
    file.refuse("is position-independent (a PIE or a shared library), so it needs a dynamic loader",
                how_to_build);
  }
}

// With -Ttext=0x100000, ld maps the file's headers and notes just below the code. No guest needs
// them, so they can be left out.
bool starts_with_headers_only(const ImageFile& file, const Headers& headers,
                              const GElf_Phdr& segment, u64 length) {
  if (segment.p_offset != 0 || length > segment.p_filesz) {
    return false;
  }
  std::vector<std::byte> bytes = file.read({0, length}, "its segments");
  const auto erase = [&](FileRange range) {
    if (range.offset < length) {
      std::fill_n(&bytes[range.offset], std::min(range.size, length - range.offset), std::byte{0});
    }
  };
  erase({0, sizeof(Elf64_Ehdr)});
  erase(headers.program_table());
  for (const GElf_Phdr& header : headers.program) {
    if (header.p_type == PT_NOTE) {
      erase({header.p_offset, header.p_filesz});
    }
  }
  return std::all_of(bytes.begin(), bytes.end(), [](std::byte b) { return b == std::byte{0}; });
}

// The part of the segment that goes into RAM, which may be empty.
GElf_Phdr placed(const ImageFile& file, const Headers& headers, GElf_Phdr segment) {
  constexpr u64 floor = number(lowest_image_address);
  constexpr u64 ceiling = largest_memory_bytes;
  if (segment.p_filesz > segment.p_memsz) {
    refuse_damaged(file, "a segment is larger in the file than in memory");
  }
  if (segment.p_memsz == 0) {
    return segment;
  }
  if (segment.p_vaddr >= ceiling) {
    file.refuse(fmt::format("is linked at {:#x}, above the 3 GiB that a guest's RAM can reach",
                            segment.p_vaddr),
                how_to_place);
  }
  if (segment.p_memsz > ceiling - segment.p_vaddr) {
    file.refuse(fmt::format("is too big for any guest's RAM: its segment of {} bytes at {:#x} ends "
                            "above 3 GiB",
                            segment.p_memsz, segment.p_vaddr),
                "Make its static data smaller, or link it lower.");
  }
  file.require({segment.p_offset, segment.p_filesz}, "its segments");
  if (segment.p_vaddr < floor) {
    const u64 below = std::min(floor - segment.p_vaddr, segment.p_memsz);
    if (!starts_with_headers_only(file, headers, segment, below)) {
      file.refuse(fmt::format("is linked at {:#x}, but RAM below 1 MiB holds the boot information",
                              segment.p_vaddr),
                  how_to_place);
    }
    segment.p_vaddr += below;
    segment.p_offset += below;
    segment.p_filesz -= below;
    segment.p_memsz -= below;
  }
  return segment;
}

// With -Ttext, lld leaves the headers at its default address even if the BSS grows over them.
void drop_covered_headers(const ImageFile& file, const Headers& headers,
                          std::vector<GElf_Phdr>& loads) {
  const auto first = std::find_if(loads.begin(), loads.end(), [](const GElf_Phdr& load) {
    return load.p_offset == 0 && load.p_filesz != 0;
  });
  const auto covers_first = [&](const GElf_Phdr& other) {
    return &other != &*first && other.p_vaddr < first->p_vaddr + first->p_memsz &&
           first->p_vaddr < other.p_vaddr + other.p_memsz;
  };
  if (first != loads.end() && std::any_of(loads.begin(), loads.end(), covers_first) &&
      starts_with_headers_only(file, headers, *first, first->p_memsz)) {
    loads.erase(first);
  }
}

std::vector<Segment> read_segments(const ImageFile& file, const Headers& headers) {
  std::vector<GElf_Phdr> loads;
  for (const GElf_Phdr& header : headers.program) {
    if (header.p_type == PT_LOAD) {
      loads.push_back(placed(file, headers, header));
    }
  }
  std::erase_if(loads, [](const GElf_Phdr& load) { return load.p_memsz == 0; });
  if (loads.empty()) {
    file.refuse("has nothing to load", how_to_build);
  }
  drop_covered_headers(file, headers, loads);
  std::sort(loads.begin(), loads.end(),
            [](const GElf_Phdr& a, const GElf_Phdr& b) { return a.p_vaddr < b.p_vaddr; });

  std::vector<Segment> segments;
  for (const GElf_Phdr& load : loads) {
    const GuestAddress start{load.p_vaddr};
    if (!segments.empty() && start < segments.back().end) {
      file.refuse(fmt::format("has segments that overlap at {:#x}", load.p_vaddr),
                  "Give each section addresses of its own in the linker script.");
    }
    segments.push_back({.start = start,
                        .end = start + load.p_memsz,
                        .initial = file.read({load.p_offset, load.p_filesz}, "its segments"),
                        .executable = (load.p_flags & PF_X) != 0});
  }
  return segments;
}

void check_entry(const ImageFile& file, const Program& program) {
  const auto holds_entry = [&](const Segment& segment) {
    return segment.executable && program.entry >= segment.start &&
           program.entry < segment.start + segment.initial.size();
  };
  if (std::none_of(program.segments.begin(), program.segments.end(), holds_entry)) {
    file.refuse(
        fmt::format("has its entry point at {:#x}, outside its code", number(program.entry)),
        "Define the function `_start` (`extern \"C\"` in C++), or name another with "
        "`-Wl,-e,NAME`.");
  }
}

void read_thread_locals(const ImageFile& file, const Headers& headers, Program& program) {
  for (const GElf_Phdr& header : headers.program) {
    if (header.p_type != PT_TLS || header.p_memsz == 0) {
      continue;
    }
    const u64 alignment = std::max<u64>(header.p_align, 1);
    if (program.thread_local_size != 0 || header.p_filesz > header.p_memsz ||
        !std::has_single_bit(alignment)) {
      refuse_damaged(file, "its thread-local segment is malformed");
    }
    if (alignment > largest_thread_local_alignment) {
      file.refuse(fmt::format("aligns its thread-local data to {} bytes", alignment),
                  fmt::format("Align it to {} at most.", largest_thread_local_alignment));
    }
    // Linkers disagree on the variables' offsets in this case.
    if (header.p_vaddr % alignment != 0) {
      file.refuse("has a misaligned thread-local segment",
                  fmt::format("Align .tdata to {} bytes in the linker script.", alignment));
    }
    if (header.p_memsz > largest_memory_bytes) {
      file.refuse("is too big for any guest's RAM: its thread-local data exceeds 3 GiB",
                  "Make that data smaller.");
    }
    program.thread_local_initial =
        file.read({header.p_offset, header.p_filesz}, "its thread-local data");
    program.thread_local_size = (header.p_memsz + alignment - 1) / alignment * alignment;
    program.thread_local_alignment = alignment;
  }
}

}  // namespace

Program read_program(const ImageFile& file) {
  const Headers headers = read_headers(file);
  check_static(file, headers);
  Program program{.entry = GuestAddress{headers.file.e_entry},
                  .segments = read_segments(file, headers)};
  read_thread_locals(file, headers, program);
  // Loading does not need these, but they come last, so they show that the file is whole.
  file.require(headers.section_table(), "its section headers");
  check_entry(file, program);
  file.require_unchanged();
  return program;
}

}  // namespace pvlab
