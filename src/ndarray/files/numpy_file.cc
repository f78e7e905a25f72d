#include "ndarray/files/numpy_file.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <optional>

#include "ndarray/files/foreign_values.h"
#include "ndarray/files/zip_archive.h"

namespace mxnet {
namespace {

constexpr std::string_view kNpyMagic = "\x93NUMPY";
constexpr std::string_view kFormatMember = "format.npy";
constexpr uint64_t kLongestHeader = 10000;

// An npy header is a Python dict, such as {'descr': '<f4', 'fortran_order': False, 'shape': (2,), }
class HeaderText {
 public:
  explicit HeaderText(std::string_view text) : rest_(text) {}

  static void Check(bool condition) { Require(condition, "damaged: cannot parse the header"); }

  bool Take(std::string_view token) {
    rest_ = Trim(rest_);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  // Calls `item` for each of those that are between the brackets, with commas between them.
  void Items(std::string_view open, std::string_view close, FunctionRef<void()> item) {
    Check(Take(open));
    while (!Take(close)) {
      item();
      if (Take(close)) return;
      Check(Take(","));
    }
  }

  std::string_view String() {
    const bool is_single = Take("'");
    Check(is_single || Take("\""));
    const size_t end = rest_.find(is_single ? '\'' : '"');
    Check(end != std::string_view::npos);
    const std::string_view text = rest_.substr(0, end);
    rest_.remove_prefix(end + 1);
    return text;
  }

  bool Flag() {
    if (Take("True")) return true;
    Check(Take("False"));
    return false;
  }

  int64_t Size() {
    rest_ = Trim(rest_);
    int64_t size = 0;
    const auto [end, error] = std::from_chars(rest_.data(), rest_.data() + rest_.size(), size);
    Check(error == std::errc() && size >= 0);
    rest_.remove_prefix(end - rest_.data());
    Take("L");  // From Python 2.
    return size;
  }

 private:
  std::string_view rest_;
};

NDArray ReadAfterHeader(ByteReader& reader, HeaderText header) {
  std::optional<std::string_view> description;
  std::optional<bool> is_column_major;
  std::optional<Dims> dims;
  header.Items("{", "}", [&] {
    const std::string_view key = header.String();
    HeaderText::Check(header.Take(":"));
    if (key == "descr") {
      Require(!header.Take("["), "a structured dtype is not supported");
      description = header.String();
    } else if (key == "fortran_order") {
      is_column_major = header.Flag();
    } else {
      HeaderText::Check(key == "shape");
      Dims& sizes = dims.emplace();
      header.Items("(", ")", [&] { sizes.push_back(header.Size()); });
    }
  });
  if (!description || !is_column_major || !dims) Fail("damaged: the header lacks a key");
  return ReadForeignValues(reader, NumpyType(*description), *dims,
                           {description->starts_with('>'), *is_column_major});
}

NDArray ReadNpy(ByteReader reader) {
  const uint64_t start = std::min<uint64_t>(reader.remaining(), kNpyMagic.size());
  Require(IsNpy(reader.ReadString(start, "the start")), "not an array in NumPy's format");
  const int major = reader.ReadValue<uint8_t>("the version");
  const int minor = reader.ReadValue<uint8_t>("the version");
  Require(major >= 1 && major <= 3, "version ", major, ".", minor, " of NumPy's format is unknown");
  const uint32_t length = major == 1 ? reader.ReadValue<uint16_t>("the header")
                                     : reader.ReadValue<uint32_t>("the header");
  Require(length <= kLongestHeader, "damaged: the header claims ", length, " bytes; the limit is ",
          kLongestHeader);
  const std::string header = reader.ReadString(length, "the header");
  return ReadAfterHeader(reader, HeaderText(header));
}

// With its slash, or empty.
std::string FolderOf(const std::string& name) { return name.substr(0, name.rfind('/') + 1); }

class NpzArchive {
 public:
  explicit NpzArchive(InputStream& file) : file_(&file) {
    for (ZipMember& member : ListZipMembers(file)) {
      if (member.name.ends_with('/')) continue;
      if (!members_.contains(member.name)) names_.push_back(member.name);
      ZipMember& place = members_[member.name];  // As in NumPy, one that was added later wins.
      place = std::move(member);
    }
  }

  const std::vector<std::string>& names() const { return names_; }

  NDArray Array(const std::string& name) const {
    const auto found = members_.find(name);
    Require(found != members_.end(), name, " is missing");
    return Blame(name, [&] {
      const auto contents = ReadZipMember(*file_, found->second);
      return ReadNpy(ByteReader::OpenMemory({contents.get(), found->second.size}));
    });
  }

  // The storage type for each `NAME/` that holds a sparse array. SciPy's has no folder.
  std::map<std::string, StorageType> SparseFolders() const {
    std::map<std::string, StorageType> stypes;
    for (const auto& [name, member] : members_) {
      const std::string folder = FolderOf(name);
      if (name.substr(folder.size()) != kFormatMember || member.size > kLongestHeader) continue;
      const auto contents = Blame(name, [&] { return ReadZipMember(*file_, member); });
      const std::string_view text(contents.get(), member.size);
      // MXNet's header for this member cannot be parsed.
      if (text.ends_with("csr")) stypes[folder] = StorageType::kCsr;
      if (text.ends_with("row_sparse")) stypes[folder] = StorageType::kRowSparse;
    }
    return stypes;
  }

 private:
  InputStream* file_;
  std::vector<std::string> names_;
  std::map<std::string, ZipMember> members_;
};

}  // namespace

bool IsNpy(std::string_view start) { return start.starts_with(kNpyMagic); }

ArrayFile LoadNpy(InputStream& file) { return {{ReadNpy(ByteReader::OpenStream(file))}}; }

ArrayFile LoadNpz(InputStream& file, IndexOrder order) {
  const NpzArchive archive(file);
  Require(std::ranges::none_of(archive.names(),
                               [](const std::string& name) { return name.ends_with("/data.pkl"); }),
          "it is a PyTorch pickle; save its tensors with safetensors instead");
  const std::map<std::string, StorageType> stypes = archive.SparseFolders();
  ArrayFile contents;
  for (const std::string& member : archive.names()) {
    const std::string folder = FolderOf(member);
    const auto sparse = stypes.find(folder);
    if (sparse == stypes.end()) {
      contents.names.push_back(
          member.substr(0, member.size() - (member.ends_with(".npy") ? 4 : 0)));
      contents.arrays.push_back(archive.Array(member));
    } else if (member.substr(folder.size()) == kFormatMember) {
      const std::string name =
          folder.empty() ? NumberedName(0) : folder.substr(0, folder.size() - 1);
      const auto part = [&](std::string_view of) {
        return archive.Array(Text(folder, of, ".npy"));
      };
      contents.names.push_back(name);
      contents.arrays.push_back(
          Blame(folder.empty() ? "its array" : Text("array '", name, "'"),
                [&] { return SparseFromMembers(sparse->second, part, order); }));
    }
  }
  DropNumberedNames(contents);
  return contents;
}

}  // namespace mxnet
