// Asks ROCm's own reader whether the file `bundle` has a code object for each target on the command line.
#include <amd_comgr/amd_comgr.h>
#include <fstream>
#include <iostream>

amd_comgr_data_t data(amd_comgr_data_kind_t kind, const std::string &bytes) {
  amd_comgr_data_t data;
  amd_comgr_create_data(kind, &data);
  amd_comgr_set_data(data, bytes.size(), bytes.data());
  amd_comgr_set_data_name(data, "bundle.hipfb");
  return data;
}

bool in_plain(const std::string &bytes, const std::string &target) {
  amd_comgr_code_object_info_t query = {target.c_str()};
  amd_comgr_lookup_code_object(data(AMD_COMGR_DATA_KIND_FATBIN, bytes), &query, 1);
  return query.size && bytes.substr(query.offset, 4) == "\177ELF";
}

bool in_compressed(const std::string &bytes, const std::string &target) {
  amd_comgr_data_set_t in, out;
  amd_comgr_create_data_set(&in);
  amd_comgr_create_data_set(&out);
  amd_comgr_data_set_add(in, data(AMD_COMGR_DATA_KIND_OBJ_BUNDLE, bytes));
  amd_comgr_action_info_t action;
  amd_comgr_create_action_info(&action);
  std::string id = "hipv4-" + target;
  const char *ids[] = {id.c_str()};
  amd_comgr_action_info_set_bundle_entry_ids(action, ids, 1);
  amd_comgr_data_t object;
  size_t size = 0;
  if (!amd_comgr_do_action(AMD_COMGR_ACTION_UNBUNDLE, action, in, out) &&
      !amd_comgr_action_data_get_data(out, AMD_COMGR_DATA_KIND_EXECUTABLE, 0, &object))
    amd_comgr_get_data(object, &size, nullptr);
  return size;
}

int main(int argc, char **argv) {
  std::ifstream file("bundle");
  std::string bytes(std::istreambuf_iterator<char>(file), {});
  auto holds = bytes.substr(0, 4) == "CCOB" ? in_compressed : in_plain;
  for (int i = 1; i < argc; i++)
    std::cout << argv[i] << (holds(bytes, std::string("amdgcn-amd-amdhsa--") + argv[i]) ? " found\n" : " absent\n");
}
