// Reads registered images, independently of fatlink's own readers. Inputs are trusted.
#include "model.h"
#include <cstring>
#include <elf.h>

namespace model {
namespace {

template <class T> T at(const char *bytes, size_t offset) {
  T value;
  memcpy(&value, bytes + offset, sizeof value);
  return value;
}

void read_symbols(const char *elf, Image &image) {
  // Older architectures may lack a kernel, so a symbol in any of them counts.
  image.readable = true;
  auto header = at<Elf64_Ehdr>(elf, 0);
  REQUIRE(!memcmp(header.e_ident, ELFMAG, SELFMAG), "the image's machine code is not ELF");
  REQUIRE(header.e_type != ET_REL, "the image holds device code that was never linked");
  auto section = [&](size_t index) { return at<Elf64_Shdr>(elf, header.e_shoff + index * sizeof(Elf64_Shdr)); };
  for (size_t index = 0; index < header.e_shnum; index++) {
    auto table = section(index);
    if (table.sh_type != SHT_SYMTAB)
      continue;
    for (size_t offset = 0; offset < table.sh_size; offset += sizeof(Elf64_Sym)) {
      auto symbol = at<Elf64_Sym>(elf, table.sh_offset + offset);
      if (symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= SHN_LORESERVE)
        continue;
      std::string name = elf + section(table.sh_link).sh_offset + symbol.st_name;
      auto home = section(symbol.st_shndx);
      bool cuda = header.e_machine == EM_CUDA;
      if (cuda ? symbol.st_other & 0x10 : name.ends_with(".kd")) {
        image.symbols[cuda ? name : name.substr(0, name.size() - 3)] = {true, false, 0, nullptr};
      } else if (ELF64_ST_TYPE(symbol.st_info) == STT_OBJECT) {
        const char *initial = elf + home.sh_offset + symbol.st_value - home.sh_addr;
        bool managed = cuda && symbol.st_other & 0x04;
        image.symbols[name] = {false, managed, symbol.st_size, home.sh_type == SHT_NOBITS ? nullptr : initial};
      }
    }
  }
}

} // namespace

Image read_fatbin(const char *bytes) {
  REQUIRE(uintptr_t(bytes) % 8 == 0, "the fatbin is not aligned to 8 bytes");
  REQUIRE(at<uint32_t>(bytes, 0) == 0xBA55ED50, "the image is not a fatbin");
  Image image;
  const char *entry = bytes + 16, *end = entry + at<uint64_t>(bytes, 8);
  while (entry < end) {
    bool cubin = at<uint16_t>(entry, 0) == 2, compressed = at<uint64_t>(entry, 40) & 0xA000;
    const char *payload = entry + at<uint32_t>(entry, 4);
    image.contents += (cubin ? " sm_" : " compute_") + std::to_string(at<uint32_t>(entry, 28));
    if (cubin && !compressed)
      read_symbols(payload, image);
    entry = payload + at<uint64_t>(entry, 8);
  }
  REQUIRE(entry == end, "the fatbin's entries overrun it");
  return image;
}

Image read_bundle(const char *bytes) {
  REQUIRE(uintptr_t(bytes) % 4096 == 0, "the bundle is not aligned to 4096 bytes");
  Image image;
  if (!memcmp(bytes, "CCOB", 4)) {
    image.contents = " compressed";
    return image;
  }
  REQUIRE(!memcmp(bytes, "__CLANG_OFFLOAD_BUNDLE__", 24), "the image is not an offload bundle");
  const char *entry = bytes + 32;
  for (auto count = at<uint64_t>(bytes, 24); count--;) {
    std::string id(entry + 24, at<uint64_t>(entry, 16));
    if (!id.starts_with("host")) {
      image.contents += " " + id.substr(id.find("gfx"));
      read_symbols(bytes + at<uint64_t>(entry, 0), image);
    }
    entry += 24 + id.size();
  }
  // A managed `x` is a pointer; `x.managed` is the object.
  for (auto &[name, symbol] : image.symbols)
    if (auto object = image.symbols.find(name + ".managed"); object != image.symbols.end())
      symbol = {false, true, object->second.size, object->second.initial};
  return image;
}

} // namespace model
