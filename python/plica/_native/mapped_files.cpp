#include "_native/mapped_files.h"

#include <cstdint>
#include <string>

#if defined(__APPLE__)
#include <libproc.h>
#include <mach/vm_region.h>
#include <unistd.h>
#else
#include <fstream>
#include <limits>
#endif

namespace plica::python {
namespace {

struct FilePlace {
  std::string device;
  std::uint64_t inode = 0;  // 0 for memory that maps no file
  std::uint64_t offset = 0;
  bool is_shared = false;
};

#if defined(__APPLE__)
FilePlace place_of(std::uintptr_t address) {
  proc_regionwithpathinfo found{};
  proc_pidinfo(getpid(), PROC_PIDREGIONPATHINFO, address, &found, sizeof found);
  const proc_regioninfo& region = found.prp_prinfo;
  const vinfo_stat& file = found.prp_vip.vip_vi.vi_stat;
  if (region.pri_address > address) return {};
  return {std::to_string(file.vst_dev), file.vst_ino,
          region.pri_offset + (address - region.pri_address), region.pri_share_mode != SM_COW};
}
#else
// A line is "start-end permissions offset device inode path", in the order of the addresses.
FilePlace place_of(std::uintptr_t address) {
  std::ifstream maps("/proc/self/maps");
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;
  char dash = 0;
  while (maps >> std::hex >> start >> dash >> end && start <= address) {
    if (address < end) {
      FilePlace place;
      std::string permissions;
      maps >> permissions >> place.offset >> place.device >> std::dec >> place.inode;
      place.offset += address - start;
      place.is_shared = permissions.ends_with('s');
      return place;
    }
    maps.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  return {};
}
#endif

}  // namespace

std::optional<MappedAlias> alias_of(const ConstView& in, const ConstView& out) {
  const auto out_address = reinterpret_cast<std::uintptr_t>(out.data);
  const FilePlace written = place_of(out_address);
  if (written.inode == 0 || !written.is_shared) return {};
  const FilePlace read = place_of(reinterpret_cast<std::uintptr_t>(in.data));
  if (read.inode != written.inode || read.device != written.device) return {};
  MappedAlias alias = {in, read.is_shared};
  alias.view.data = reinterpret_cast<const void*>(out_address + read.offset - written.offset);
  return alias;
}

}  // namespace plica::python
